"""The systemd unit's capabilities, given with setpriv to a user other than root."""

import re
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from harness.compiled import CLASSES, JAVA, NODE, SCRIPTS
from harness.programs import PROFILE, ROOT, workload
from harness.sandbox import TIMEOUT, wait_until
from harness.saved import report_folded

SERVICE_USER, OTHER_USER = 61001, 61002


def as_user(uid):
    return "setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups", "--no-new-privs"


def capabilities(setting):
    unit = (ROOT / "packaging/profile.service").read_text().replace("\\\n", " ")
    names = re.search(rf"^{setting}=(.*)", unit, re.M)[1].lower().split()
    return ",".join(["-all", *(name.replace("cap_", "+") for name in names)])


@pytest.fixture
def home():
    with tempfile.TemporaryDirectory() as name:
        shutil.chown(name, SERVICE_USER)
        Path(name).chmod(0o755)
        yield Path(name)


def start_service(namespace, home):
    ambient = capabilities("AmbientCapabilities")
    with open(home / "stderr", "w") as stderr:
        return namespace.start(
            *as_user(SERVICE_USER), f"--bounding-set={capabilities('CapabilityBoundingSet')}",
            f"--inh-caps={ambient}", f"--ambient-caps={ambient}", shutil.copy(PROFILE, home),
            "daemon", "-F", 199, "--interval", "100ms", "--dir", home / "out",
            "--cache-dir", home / "cache", stderr=stderr)


def test_the_unit_may_name_a_private_program_of_another_user(namespace, home):
    (home / "private").mkdir()
    program = namespace.start_gated(
        "unshare", "--mount", "sh", "-ec",
        f'mount -t tmpfs -o mode=700,uid={OTHER_USER} private "$0"; cp "$1" "$0"; shift; exec "$@"',
        home / "private", workload("spin"), *as_user(OTHER_USER), home / "private/spin", 0.5)
    daemon = start_service(namespace, home)
    wait_until(lambda: daemon.poll() or any(home.glob("out/*")), "the first interval")
    program.finish()
    namespace.run("sh", "-c", "head -c 8G /dev/zero >/dev/null")
    daemon.send_signal(signal.SIGTERM)
    assert (daemon.wait(TIMEOUT), (home / "stderr").read_text()) == (0, "")
    folded = report_folded(home / "out")
    assert folded.leaves["work"] > 0
    assert folded.tally(lambda stack: "vfs_read" in stack)[True] > 0


def test_the_unit_may_read_java_and_node_in_containers_of_another_user(namespace, home):
    def has_lines():
        frames = report_folded("--lines", home / "out").frames if any(home.glob("out/*")) else set()
        return frames >= {"shop.Split.tax (Split.java:12)", "tax (/mnt/split.js:15)"}

    for folder, command in ((CLASSES, [JAVA.tool("java"), "-XX:-UsePerfData", "shop.Split"]),
                            (SCRIPTS, [NODE.tool("node"), "split.js"])):
        namespace.start("unshare", "--mount", "--pid", "--fork", "--mount-proc", "sh", "-ec",
                        'mount --bind "$0" /mnt; cd /mnt; exec "$@"', folder,
                        *as_user(OTHER_USER), *command, TIMEOUT)
    daemon = start_service(namespace, home)

    wait_until(has_lines, "the frames of both")
    daemon.send_signal(signal.SIGTERM)
    assert (daemon.wait(TIMEOUT), (home / "stderr").read_text()) == (0, "")
