"""The image under crun, as the DaemonSet has it, beside pods. There is no real kubelet."""

import base64
import re
from urllib.parse import urlsplit

import pytest

import pod
from bench.push_server import read_profiles
from harness.programs import compile_program
from harness.roots import place

OWN_CGROUP = "/kubepods/burstable/pod00000000-0000-4000-8000-000000000000/" + "0" * 64
SERVER = urlsplit({each["name"]: each.get("value") for each in pod.CONTAINER["env"]}["PUSH_URL"])
VOLUMES = " ".join(f"/volumes/{each['name']}" for each in pod.POD["volumes"])
# For each container: its pod's namespace, name and UID, its ID, and where its runtime puts it.
PODS = {
    "web": ("shop", "cart-0", "7c1e0a42-5b1d-4f0e-9d3c-0123456789ab", "a" * 64,
            "/kubepods/burstable/pod{uid}/{id}"),
    "db": ("store", "postgres-0", "9f00aa11-5b1d-4f0e-9d3c-0123456789ab", "b" * 64,
           "/kubepods.slice/kubepods-pod{escaped}.slice/crio-{id}.scope"),
}
RUN = "crun run --no-pivot --bundle"
LOSSES = {"BPF": "capabilities", "PERFMON": "capabilities", "SYS_PTRACE": "file access",
          "DAC_READ_SEARCH": "file access", "SYSLOG": "kernel names",
          "CHECKPOINT_RESTORE": "file access"}

# It keeps the body of each request.
SINK = r"""#!/bin/sh
while read -r name value && [ -n "$value" ]; do
    [ "$name" != Content-Length: ] || length=${value%?}
done
head -c "$length" | base64 -w 0 >/tmp/pushed/$$
printf 'HTTP/1.1 200 OK\r\nContent-Length: 0\r\nConnection: close\r\n\r\n'
"""

SCENARIOS = {
    "node": f"""
        sysctl -qw kernel.perf_event_paranoid=2
        mkdir -p /run /tmp/pushed
        mkdir -p -m 777 {VOLUMES}
        echo 127.0.0.1 {SERVER.hostname} >/volumes/hosts
        beside nc -ll -p {SERVER.port} -e /bundles/sink
        for name in {" ".join(PODS)}; do {RUN} /bundles/$name --detach $name; done
    """,
    "daemonset": f"""
        {RUN} /bundles/daemon daemon 2>daemonset.err &
        daemon=$!
        until ls -l /proc/$(pidof profile | cut -d " " -f 1)/fd 2>/dev/null | grep -q bpf.link; do
            kill -0 $daemon
            sleep 0.2
        done
        sleep 6
        (cd /sys/fs/cgroup{OWN_CGROUP} && cat memory.peak memory.events) >daemonset.out
        crun kill daemon TERM
        status=0
        wait $daemon || status=$?
        echo $status >daemonset.status
        profile report -f --by cgroup /volumes/profiles >daemonset.folded
        for body in /tmp/pushed/*; do cat $body && echo; done >daemonset.events
        for name in {" ".join(PODS)}; do crun delete --force $name; done
    """,
    **{f"doctor_{name}": f"{RUN} /bundles/doctor_{name} doctor >doctor_{name}.out || true"
       for name in ["all", *pod.CAPABILITIES]},
    "features": f"{RUN} /bundles/features features >features.out 2>features.err",
}


def files(suite, _folder):
    return suite.installed("usr/bin/crun")


def folders(_suite, folder):
    image, config = pod.unpack_image(folder)
    bundles, logs = folder / "bundles", folder / "log"
    texts = {
        "daemon": pod.profiler_bundle(config, OWN_CGROUP),
        "features": pod.profiler_bundle(config, OWN_CGROUP, ["daemon", "-d", "0.1", "--listen", "0",
                                                             "--debuginfod", "--comm", "none"],
                                        env=["DEBUGINFOD_URLS=file:///nowhere"]),
        **{f"doctor_{name}": pod.profiler_bundle(config, OWN_CGROUP, ["doctor"], name)
           for name in ["all", *pod.CAPABILITIES]},
    }
    for number, (name, (namespace, pod_name, uid, id, path)) in enumerate(PODS.items()):
        program = compile_program(folder / name, "spin.c", f"-DWORK={name}_work", "-static")
        place(program, bundles / name / "root" / name)
        texts[name] = pod.bundle("root", [f"/{name}", "600"],
                                 path.format(uid=uid, escaped=uid.replace("-", "_"), id=id),
                                 uid=1000 + number)
        (logs / "pods" / f"{namespace}_{pod_name}_{uid}" / name).mkdir(parents=True)
        place("/dev/null", logs / "containers" / f"{pod_name}_{namespace}_{name}-{id}.log")
    for name, text in texts.items():
        (bundles / name).mkdir(exist_ok=True)
        (bundles / name / "config.json").write_text(text)
    (bundles / "sink").write_text(SINK)
    (bundles / "sink").chmod(0o755)
    return {"/image": image, "/bundles": bundles, "/var/log": logs}


def verdicts(recording):
    return dict(map(reversed, re.findall(r"^(\w+) +(\S+(?: \S+)?)  ", recording.text("out"), re.M)))


class Checks:
    @pytest.mark.parametrize("name", PODS)
    def test_another_users_container_is_whole_and_named(self, recordings, name):
        work = recordings["daemonset"].folded.through(f"{name}_work")
        assert {(PODS[name][3] in stack[0], *stack[1:3]) for stack in work} \
            == {(True, name, "_start")}

    def test_each_container_is_pushed_as_a_service(self, recordings):
        series = [profile.labels for line in recordings["daemonset"].text("events").split()
                  for profile in read_profiles(base64.b64decode(line))]
        assert {(labels["service_name"], labels["namespace"], labels["pod"], labels["container"],
                 labels["container_id"], labels["host"]) for labels in series if "pod" in labels} \
            == {(f"{namespace}/{name}", namespace, pod_name, name, id, pod.NODE_NAME)
                for name, (namespace, pod_name, _, id, _) in PODS.items()}

    def test_it_keeps_within_its_limits_and_warns_of_nothing(self, recordings):
        run = recordings["daemonset"]
        peak, *events = run.text("out").splitlines()
        print(int(peak) >> 20, "MiB at the peak")
        assert int(peak) < pod.mebibytes(pod.CONTAINER["resources"]["requests"]["memory"])
        assert {"max 0", "oom_kill 0"} <= set(events) and run.text("err") == ""

    def test_the_doctor_misses_nothing_that_the_daemon_needs(self, recordings):
        found = verdicts(recordings["doctor_all"])
        assert {subject for subject in found if found[subject] != "ok"} == {"PMU", "tracefs"}
        assert {"pods", "cgroup v2", "kernel stacks"} < set(found)

    @pytest.mark.parametrize("capability", pod.CAPABILITIES)
    def test_no_capability_can_be_spared(self, recordings, capability):
        assert verdicts(recordings[f"doctor_{capability}"])[LOSSES[capability]] != "ok"

    def test_the_image_has_the_libraries_of_the_other_features(self, recordings):
        assert "http://127.0.0.1:" in recordings["features"].text("err")
