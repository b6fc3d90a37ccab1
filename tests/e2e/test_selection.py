"""Choosing and grouping by process, container, unit and pod, in a recording and in saved files."""

import json
import re

import pytest

from harness.diff import diff_json
from harness.programs import workload
from harness.sandbox import wait_until
from harness.saved import go_stacks, refusal, report, report_folded, run_report
from harness.summary import section
from harness.terminal import run_in_terminal

IDS = {"alpha": "a1b2c3d4e5f6" + "0" * 52, "beta": "a1ffeeddccbb" + "1" * 52,
       "spin": "99887766aabb" + "2" * 52}
UID = "7c1e0a42-5b1d-4f0e-9d3c-0123456789ab"
CGROUPS = {
    "alpha": f"system.slice/docker-{IDS['alpha']}.scope",
    "beta": f"system.slice/docker-{IDS['beta']}.scope",
    "spin": f"kubepods/burstable/pod{UID}/{IDS['spin']}",
    "split": "system.slice/shop.service",
}
CHOICES = [
    (("--container", IDS["alpha"][:12]), {"alpha"}),
    (("--container", "a1"), {"alpha", "beta"}),
    (("--container", f"containerd://{IDS['spin']}"), {"spin"}),
    (("--container", "web"), {"spin"}),
    (("--unit", "shop"), {"split"}),
    (("--unit", "shop.service"), {"split"}),
    (("--pod", "cart-*"), {"spin"}),
    (("--pod", "shop/cart-1"), {"spin"}),
    (("--container", "a1", "--comm", "b*"), {"beta"}),
]


@pytest.fixture
def enter(cgroup, namespace):
    def start(path, *command):
        (cgroup / path).mkdir(parents=True)
        process = namespace.start_gated(*command)
        (cgroup / path / "cgroup.procs").write_text(str(process.pid))
        process.release()
        return process
    return start


@pytest.fixture
def services(enter, namespace, spinners, tmp_path):
    """Three containers, of which one is in a pod, and a service. By the names of their programs."""
    logs = tmp_path / "log"
    (logs / "pods" / f"shop_cart-1_{UID}").mkdir(parents=True)
    (logs / "containers").mkdir()
    (logs / "containers" / f"cart-1_shop_web-{IDS['spin']}.log").touch()
    namespace.run("mount", "--bind", logs, "/var/log")
    return {program.name: enter(CGROUPS[program.name], program, 60)
            for program in (*spinners, workload("spin"), workload("split"))}


@pytest.fixture
def folder(services, isolated_profiler, tmp_path):
    isolated_profiler.run("daemon", "-F", 499, "--interval", "400ms", "-d", 1.6, "--dir",
                          tmp_path / "folder")
    return tmp_path / "folder"


def test_one_command_gives_one_container_s_interval(folder):
    files = sorted(folder.iterdir())
    chosen = ("--container", IDS["beta"][:12], "--since", "+400ms", "--until", "+800ms")
    by_go = go_stacks(files[1], "-sample_index=samples", f"-tagfocus=container_id={IDS['beta']}")
    folded = report_folded(folder, *chosen)
    assert set(folded.roots) == {"beta"} and folded.total == sum(by_go.values())

    title, window, totals, *_ = report(folder, *chosen).splitlines()
    assert f"container {IDS['beta'][:12]}" in title and f" {folded.total} samples" in totals
    assert re.fullmatch(r"From [\d-]+ [\d:.]+ to [\d:.]+ [+-]\d+ \(\+0.4\d*s to \+0.8\d*s\)",
                        window)


def test_saved_profiles_are_chosen_from_and_grouped(folder, services, cgroup, tmp_path):
    whole = report_folded(folder)
    inner = str(cgroup / "system.slice")
    for choice, names in [*CHOICES, (("--cgroup", inner), {"alpha", "beta", "split"}),
                          (("--cgroup", inner[inner.index("/profile-test"):][:-2]), set()),
                          (("-p", services["spin"].inner_pid), {"spin"}),
                          (("-L", services["beta"].inner_pid), {"beta"})]:
        if not names:
            assert "no cgroup matches" in refusal(folder, *choice)
            continue
        wanted = whole.where(lambda stack: stack[0] in names).counts
        assert report_folded(folder, *choice).counts == wanted, choice
        report(folder, *choice, "-o", tmp_path / "chosen.pb.gz")
        assert report_folded(tmp_path / "chosen.pb.gz").counts == wanted

    def owners(root):
        return {stack[1]: stack[0] for stack in report_folded(folder, "--by", root)
                if stack[1] in CGROUPS}

    assert owners("container") == {"alpha": IDS["alpha"][:12], "beta": IDS["beta"][:12],
                                   "spin": "shop/cart-1/web", "split": "[no container]"}
    assert owners("pod")["spin"] == "shop/cart-1" and owners("unit")["split"] == "shop.service"
    rows = section(report(folder, "--by", "container"), "CONTAINER")
    assert {IDS["alpha"][:12], "shop/cart-1/web"} <= {row.split()[-1] for row in rows}
    assert "try shop.service" in refusal(folder, "--unit", "shpo.service")


def test_a_folder_has_a_timeline_and_two_windows_can_be_compared(folder):
    values = json.loads(report(folder, "--format", "json"))["timeline"]["values"]
    totals = [report_folded(path).total for path in sorted(folder.iterdir())]
    assert sum(values) == sum(totals) and values[:3] == pytest.approx(totals[:3], rel=0.1)
    assert "LOAD OVER TIME, in steps of 4" in report(folder)

    sides = diff_json(folder, "--before", "..+400ms", "--after", "+800ms..+1.2s", "--unit", "shop")
    assert [sides[side]["total"] for side in ("before", "after")] == [
        report_folded(sorted(folder.iterdir())[i]).under("split").total for i in (0, 2)]


def test_a_recording_takes_only_the_chosen(services, isolated_profiler):
    for choice, names in CHOICES[::2]:
        assert set(isolated_profiler.record("-d", 0.3, *choice).folded.roots) == names, choice


def test_the_perf_engine_chooses_too(services, cgroup, isolated_profiler):
    run = isolated_profiler.record("--engine", "perf", "--cgroup", cgroup, "--unit", "shop",
                                   "-d", 0.3)
    assert set(run.folded.roots) == {"split"}


def test_top_chooses_and_groups(services, isolated_profiler):
    shown = isolated_profiler.run("top", "--container", "a1", "--by", "container", "-d", 0.6,
                                  "--interval", "500ms").stdout
    assert IDS["alpha"][:12] in shown and IDS["beta"][:12] in shown
    assert "cart-1" not in shown


def test_a_cut_path_keeps_the_start_of_a_container_s_id(services, isolated_profiler):
    _, shown = run_in_terminal(isolated_profiler, "--by", "cgroup", "-d", 0.3, columns=80)
    assert f"docker-{IDS['alpha'][:12]}" in shown


def test_a_unit_is_followed_through_a_restart(enter, cgroup, isolated_profiler, spinners):
    first = enter(CGROUPS["split"], spinners[0], 60)
    run = isolated_profiler.attach("--unit", "shop")
    wait_until(lambda: run.map_entries("processes"), "a sample")
    first.kill()
    first.wait()
    (cgroup / CGROUPS["split"]).rmdir()
    enter(CGROUPS["split"], spinners[1], 0.5).finish()
    roots = run.stop().folded.roots
    assert set(roots) == {"alpha", "beta"} and roots["beta"] > 0.7 * 0.5 * 999


def test_an_owner_that_is_not_there_is_refused(services, isolated_profiler):
    run = isolated_profiler.run("--unit", "shpo.service", "-d", 1, status=1)
    assert "no unit matches 'shpo.service'; try shop.service" in run.stderr


def test_too_many_cgroups_are_refused(cgroup, isolated_profiler):
    for number in range(4096):
        (cgroup / "crowd.service" / str(number)).mkdir(parents=True)
    run = isolated_profiler.run("--unit", "crowd", "-d", 1, status=1)
    assert "more than 4096 cgroups match" in run.stderr


def test_a_process_is_chosen_and_grouped_with_all_its_threads(profiler, saved):
    whole = profiler.record("-o", saved, "--", workload("renamed"), 0.1, "one", "two").folded
    assert len(whole.roots) > 1
    assert report_folded(saved, "--comm", "renamed").total == whole.total
    assert report_folded(saved, "--by", "process").roots == {"renamed": whole.total}
    assert b"use --comm renamed" in run_report(saved, "--focus", "renamed").stderr
    assert not run_report(saved, "--focus", "main").stderr
