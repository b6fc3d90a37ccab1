"""The systemd unit's capabilities, given with setpriv to a user other than root."""

import re
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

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


def test_the_unit_may_name_a_private_program_of_another_user(namespace, home):
    (home / "private").mkdir()
    program = namespace.start_gated(
        "unshare", "--mount", "sh", "-ec",
        f'mount -t tmpfs -o mode=700,uid={OTHER_USER} private "$0"; cp "$1" "$0"; shift; exec "$@"',
        home / "private", workload("spin"), *as_user(OTHER_USER), home / "private/spin", 0.5)
    ambient = capabilities("AmbientCapabilities")
    with open(home / "stderr", "w") as stderr:
        daemon = namespace.start(
            *as_user(SERVICE_USER), f"--bounding-set={capabilities('CapabilityBoundingSet')}",
            f"--inh-caps={ambient}", f"--ambient-caps={ambient}", shutil.copy(PROFILE, home),
            "daemon", "-F", 199, "--interval", "100ms", "--dir", home / "out",
            "--cache-dir", home / "cache", stderr=stderr)
    wait_until(lambda: daemon.poll() or any(home.glob("out/*")), "the first interval")
    program.finish()
    namespace.run("sh", "-c", "head -c 8G /dev/zero >/dev/null")
    daemon.send_signal(signal.SIGTERM)
    assert (daemon.wait(TIMEOUT), (home / "stderr").read_text()) == (0, "")
    folded = report_folded(home / "out")
    assert folded.leaves["work"] > 0
    assert folded.tally(lambda stack: "vfs_read" in stack)[True] > 0
