"""Ruby, PHP and Perl wherever they are, and in each mode: short lives, containers and a service."""

import json
import re
import shutil
from pathlib import Path

from harness.interpreters import (INTERPRETERS, PERL, PHP, USUAL, WITH_JIT, names_in, on,
                                  script_of, through_function)
from harness.roots import place
from harness.saved import report_folded
from harness.scripts import assert_nearly_all, attach_warm, await_interpreter, losses
from harness.sites import Site


def assert_recursion(interpreter, folded, fewest=50):
    expected = interpreter.functions("recursion", "ping", "pong", "burn")
    assert_nearly_all(through_function(folded, expected[-2]), lambda stack: tuple(
        name for name in names_in(stack) if name in expected) == expected, fewest)


@on(USUAL)
def test_processes_of_20_ms_are_named_though_all_are_gone_by_the_end(interpreter, profiler):
    command = " ".join(map(str, (*interpreter.command, interpreter.script("scenes"), "brief")))
    run = profiler.record("--", "sh", "-c", f"for i in $(seq 200); do {command}; done")
    in_script = run.stats["script_stacks"] + sum(run.stats["script_frames_lost_by_cause"].values())
    named = run.folded.where(lambda stack: script_of(stack) and "[unknown]" not in stack)
    print(f"FIGURES {named.total} of {in_script}")

    assert through_function(run.folded, interpreter.function("brief")).total \
        > 0.7 * 200 * 0.02 * 999
    assert named.total >= 0.95 * in_script


@on(USUAL)
def test_a_renamed_interpreter_in_a_container(interpreter, profiler, host, tmp_path):
    root = tmp_path / "root"
    place(interpreter.program, root / "billing")
    shutil.copytree(interpreter.script("scenes").parent, root / "app")
    for folder in "lib", "lib64":
        (root / folder).symlink_to(f"usr/{folder}")
    unshare = host.start_gated(
        "unshare", "--mount", "--pid", "--fork", "--kill-child", "sh", "-c",
        'mount --mkdir --bind -o ro /usr "$0/usr" && exec chroot "$0" "$@"', root, "/billing",
        *interpreter.flags, f"/app/{interpreter.script('scenes').name}", "recursion", 2)
    run = attach_warm(profiler, unshare, "--children")
    unshare.finish()

    assert_recursion(interpreter, run.wait().folded.under("billing"))


def test_the_slow_function_of_a_site_leads_the_summary_of_the_machine(
        isolated_profiler, namespace, tmp_path):
    site = Site(namespace, tmp_path, PHP.script("shop").parent)
    run = isolated_profiler.start().await_recording()
    assert all('{"repeats":0,"cached":true}' in site.get("/shop.php") for _ in range(100))
    summary = run.stop().stdout

    print(summary)
    assert re.search(r"FUNCTION +MODULE\n *([5-9]\d|100)\.\d% .* "
                     r"find_repeats \(shop\.php\) +shop\.php\n", summary)
    assert "debug symbols of php" not in summary


@on(USUAL)
def test_waits_and_the_stream_have_the_frames_and_tell_the_language(
        interpreter, profiler, host, module_cache, saved, tmp_path):
    target = host.start_gated(*interpreter.command, interpreter.script("scenes"), "naps")
    run = attach_warm(profiler, target, "--wall", "--events", tmp_path / "events", "-o", saved,
                      env=module_cache)
    target.finish()
    run.wait()
    naps = f"{interpreter.function('naps')} ({interpreter.script('scenes').name})"
    waits = report_folded(saved).through(naps).through("[sleeping]")
    frames = [frame for line in (tmp_path / "events").read_text().splitlines()
              for frame in json.loads(line).get("stack", ()) if frame["name"] == naps]

    assert waits.total > 200_000
    assert {(frame["kind"], frame["language"]) for frame in frames} \
        == {("jit", interpreter.language)}


@on([PERL, *(each for each in WITH_JIT if each.source == "system")])
def test_the_advice_asks_for_no_debug_file_and_no_perf_map(interpreter, profiler):
    run = profiler.run("-F", 999, "--", *interpreter.command, interpreter.script("split"), 0.3)
    quality = " ".join(run.stdout.partition("Quality:")[2].split())

    assert "unnamed" in quality
    assert not re.search("perf-PID|cannot read|symbols of (perl|php|libruby)", quality)


@on(INTERPRETERS)
def test_doctor_names_the_version(interpreter, profiler, host):
    target = host.start_gated(*interpreter.command, interpreter.script("scenes"), "brief")
    findings = " ".join(profiler.run("doctor", "-p", target.pid, status=None).stdout.split())
    title = {"ruby": "Ruby", "php": "PHP", "perl": "Perl"}[interpreter.language]

    assert re.search(rf"ok runtime {title} {interpreter.version}\.\d+, in \S+, is read", findings)


def test_a_version_that_is_too_new_has_native_frames_and_one_line(profiler, tmp_path):
    program = tmp_path / "php9"
    program.write_bytes(Path(PHP.program).read_bytes().replace(b"By: PHP/8.2", b"By: PHP/9.2"))
    program.chmod(0o755)
    run = profiler.record("--", program, "-n", PHP.script("split"), 0.5)
    [warning] = [line for line in run.stderr.splitlines() if "PHP" in line]

    assert re.search(r"the frames of PHP 9\.2\.\d+ are not read, as it is newer than", warning)
    assert not run.folded.where(script_of)
    assert losses(run)["unknown_version"] > 0.6 * run.folded.through("execute_ex").total > 200


def test_a_probe_has_the_frames(profiler, host, saved):
    target = host.start_gated(*PERL.command, PERL.script("scenes"), "naps")
    run = profiler.start("-e", "tracepoint:syscalls:sys_enter_pselect6", "-o", saved, "-p",
                         target.pid).await_recording()
    await_interpreter(run)
    target.release()
    run.wait()

    assert through_function(report_folded(saved), "main::naps").total == 6
