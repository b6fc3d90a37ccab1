"""make deb."""

import re
import subprocess

import pytest

from harness.folded import Folded
from harness.programs import PROFILE, ROOT, files_in, make, output_of, workload


def sources():
    """The places where Debian's tools would leave something."""
    return set(ROOT.iterdir()), files_in(ROOT / "debian"), set(ROOT.parent.glob("profile_*"))


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    """Compiled anew with Debian's flags, but at -O1, which is quicker and still fortifies."""
    build, before = tmp_path_factory.mktemp("build"), sources()
    make("deb", f"BUILD={build}", DEB_CFLAGS_APPEND="-O1 -g0")
    assert sources() == before
    [path] = build.glob("profile_*.deb")
    return path


@pytest.fixture(scope="module")
def unpacked(package, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unpacked")
    output_of("dpkg-deb", "--raw-extract", package, folder)
    return folder


def test_the_package_records_a_command_outside_the_checkout(unpacked, namespace):
    output_of("cp", workload("spin"), unpacked)
    folded = Folded.parse(namespace.run(
        "sh", "-ec", 'cd "$0"; mount -t tmpfs hidden "$1"; '
        "usr/bin/profile --no-cache -F 999 -f -- ./spin 0.3", unpacked, ROOT))
    assert folded.through("main").through("work").total > folded.total / 2


def test_lintian_finds_no_error(package):
    output = subprocess.run(["lintian", "--fail-on", "error", package], text=True,
                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert output.returncode == 0, output.stdout


def test_the_package_has_the_version_of_the_program(package):
    version = output_of("dpkg-deb", "--field", package, "Version")
    assert output_of(PROFILE, "--version") == f"profile {version}"


def test_the_package_is_built_with_debians_flags(unpacked):
    dynamic = output_of("readelf", "-W", "--dynamic", "--dyn-syms", unpacked / "usr/bin/profile")
    for sign in "BIND_NOW", "__stack_chk_fail", "__fprintf_chk":  # LDFLAGS, CFLAGS, CPPFLAGS
        assert sign in dynamic


def test_the_package_recommends_each_library_that_is_loaded_later(package):
    loaded = {name for path in ROOT.glob("user/*/*.c")
              for name in re.findall(r'plugin_load\("[^"]+",\s+\S+,\s+"(\S+)"',
                                     path.read_text())}
    recommended = output_of("dpkg-deb", "--field", package, "Recommends")
    assert set(recommended.strip().split(", ")) == loaded


def test_the_package_neither_enables_nor_starts_the_service(unpacked):
    assert "\nExecStart=/usr/bin/profile " in (
        unpacked / "lib/systemd/system/profile.service").read_text()
    script = (unpacked / "DEBIAN/postinst").read_text()
    assert not re.search(r"\b(?<!try-)(re)?start\b", script)
    # Of debhelper's snippets, only that of --no-enable has this guard.
    assert "deb-systemd-helper debian-installed" in script
