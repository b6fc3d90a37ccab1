"""Names from the kubelet's folders, which are made up here, and cgroup namespaces."""

import re
import shutil
import time

import pytest

from bench.push_server import PushServer
from harness.programs import workload
from harness.saved import go_pprof, report, report_folded

UID, CONTAINER = "7c1e0a42-5b1d-4f0e-9d3c-0123456789ab", "0123456789abcdef" * 4
POD = {"namespace": "shop", "pod": "cart-6d4b75cb6d-x2x9k"}
NAMED = POD | {"container": "web-1"}
ESCAPED = UID.replace("-", "_")
LAYOUTS = {
    "containerd, cgroupfs": f"kubepods/burstable/pod{UID}/{CONTAINER}",
    "containerd, systemd": f"kubepods.slice/kubepods-pod{ESCAPED}.slice/cri-containerd-{CONTAINER}"
                           ".scope",
    "CRI-O, cgroupfs": f"kubepods/pod{UID}/crio-{CONTAINER}",
    "CRI-O, systemd": f"kubepods.slice/kubepods-pod{ESCAPED}.slice/crio-{CONTAINER}.scope"
                      "/container",
    "Docker, systemd": f"kubepods.slice/kubepods-pod{ESCAPED}.slice/docker-{CONTAINER}.scope",
}
USUAL = LAYOUTS["containerd, systemd"]
# The profiler gets the cgroup $0 as the root of a namespace, and no other mount of any.
CONTAINED = ("sh", "-ec", 'echo $$ >"$0/cgroup.procs"; exec unshare --cgroup --mount sh -ec \''
             'umount -l /sys/fs/cgroup; mount -t cgroup2 own /sys/fs/cgroup; exec "$@"\' - "$@"')
# And then the first process of the tests' PID namespace loses its mount as well.
HIDDEN = ("sh", "-ec", 'nsenter -t 1 -m umount -l /sys/fs/cgroup; exec "$@"', "-")


@pytest.fixture
def logs(cgroup, namespace, tmp_path):
    """The namespace's /var/log."""
    folder = tmp_path / "log"
    (folder / "pods" / "{namespace}_{pod}_{0}".format(UID, **POD)).mkdir(parents=True)
    (folder / "containers").mkdir()
    (folder / "containers" / "{pod}_{namespace}_{container}-{0}.log".format(CONTAINER, **NAMED)
     ).symlink_to("gone")
    (folder / "containers/not_a_log").touch()
    namespace.run("mount", "--bind", folder, "/var/log")
    return folder


@pytest.fixture
def start_in(cgroup, namespace):
    def start(path):
        (cgroup / path).mkdir(parents=True)
        process = namespace.start_gated(workload("spin"), 60)
        (cgroup / path / "cgroup.procs").write_text(str(process.pid))
        process.release()
        return process
    return start


def labels_in(path):
    """According to Go's pprof. Each that the tests ask for has one value."""
    return dict(re.findall(r"^ *(namespace|pod|container): Total.*\n.*: (\S+)$",
                           go_pprof("-tags", path), re.M))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_sample_has_the_names_of_its_container(logs, start_in, isolated_profiler, saved, layout):
    start_in(LAYOUTS[layout])
    assert isolated_profiler.record("-d", 0.2, "-o", saved).stderr == ""
    assert labels_in(saved) == NAMED


def test_the_names_last_through_a_report(logs, start_in, isolated_profiler, saved, tmp_path):
    start_in(USUAL)
    isolated_profiler.record("-d", 0.2, "-o", saved)
    report(saved, saved, "-o", tmp_path / "sum.pb.gz")
    assert labels_in(tmp_path / "sum.pb.gz") == NAMED


def test_a_container_without_a_log_has_its_pod(logs, start_in, isolated_profiler, saved):
    start_in(USUAL.replace(CONTAINER, "f" * 64))
    isolated_profiler.record("-d", 0.2, "-o", saved)
    assert labels_in(saved) == POD


def test_a_pod_that_is_deleted_during_the_run_keeps_its_names(logs, start_in, isolated_profiler,
                                                              saved):
    start_in(USUAL)
    run = isolated_profiler.attach("-o", saved)
    shutil.rmtree(logs)
    time.sleep(0.2)
    run.stop()
    assert labels_in(saved) == NAMED


def test_a_pod_without_the_kubelets_folders_gets_one_warning(logs, start_in, isolated_profiler):
    shutil.rmtree(logs / "pods")
    start_in(USUAL)
    [warning] = isolated_profiler.record("-d", 0.2).stderr.splitlines()
    assert "pods have no names" in warning and "/var/log/pods" in warning


@pytest.mark.parametrize("options, expected", [
    ((), NAMED | {"service_name": CONTAINER[:12]}),
    (("--service-by", "container"), NAMED | {"service_name": "shop/web-1"}),
    (("--label", "namespace=ours"), NAMED | {"namespace": "ours"}),
], ids=["default", "by container", "the user's label"])
def test_a_pushed_series_has_the_names(logs, start_in, isolated_profiler, options, expected):
    target = start_in(USUAL)
    with PushServer() as server:
        server.start()
        isolated_profiler.run("daemon", "-F", 199, "-d", 0.3, "-p", target.inner_pid, "--push",
                              server.url, *options, env={"no_proxy": "*"})
    [profile] = server.profiles
    assert not server.violations and profile.labels.items() >= expected.items()


@pytest.mark.parametrize("options", ["--service-by container", "--push http://a --service-by pod",
                                     "--push http://a --service-by unit --label service_name=b"])
def test_a_wrong_choice_of_service_is_refused(profiler, options):
    assert "--service-by" in profiler.run("daemon", "-p", 1, *options.split(), status=2).stderr


def test_in_a_cgroup_namespace_the_first_process_leads_to_the_rest(cgroup, logs, start_in,
                                                                   isolated_profiler, saved):
    start_in(USUAL)
    (cgroup / "profiler").mkdir()
    contained = (*CONTAINED, cgroup / "profiler")
    run = isolated_profiler.record("-d", 0.2, "-o", saved, prefix=contained)
    [path] = report_folded("--by", "cgroup", saved).through("work").roots

    assert run.stderr == "" and path.endswith(f"/{cgroup.name}/{USUAL}")
    assert labels_in(saved) == NAMED
    assert re.search(r"ok +cgroup v2 +/proc/1/root/sys/fs/cgroup.*\nok +pods",
                     isolated_profiler.run("doctor", prefix=contained).stdout)


def test_cgroups_that_are_out_of_sight_are_warned_of(cgroup, start_in, isolated_profiler):
    start_in(USUAL)
    (cgroup / "profiler").mkdir()
    contained = (*CONTAINED, cgroup / "profiler", *HIDDEN)
    run = isolated_profiler.start("-d", 0.2, "--by", "cgroup", "-f", prefix=contained).wait()

    [warning] = run.stderr.splitlines()
    assert "only a part of the cgroups is in sight" in warning
    assert re.search(r"^\[unknown\];spin;.*work", run.stdout, re.M)


def test_the_doctor_sees_that_cgroups_are_out_of_sight(cgroup, isolated_profiler):
    run = isolated_profiler.run("doctor", prefix=(*CONTAINED, cgroup, *HIDDEN))
    assert re.search(r"limit +cgroup v2 +only a part", run.stdout)
