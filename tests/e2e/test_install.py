"""make install and make uninstall."""

import os

from harness.programs import BUILD, PROFILE, ROOT, files_in, make, output_of


def stage(target, destination):
    # Other tests are running the program, so it must not be linked again.
    build = os.path.relpath(BUILD, ROOT)
    make(target, f"--assume-old={build}/profile", f"BUILD={build}", f"DESTDIR={destination}",
         "PREFIX=/opt/tools")
    return destination / "opt/tools"


def test_install_follows_prefix_and_enables_nothing(tmp_path):
    prefix = stage("install", tmp_path / "a root")
    pages = ["README.md", "CONTRIBUTING.md", *(f"docs/{name}" for name in files_in(ROOT / "docs"))]
    assert files_in(tmp_path) == {f"a root/opt/tools/{name}" for name in [
        "bin/profile", "share/man/man1/profile.1", "share/bash-completion/completions/profile",
        "share/zsh/site-functions/_profile", "lib/systemd/system/profile.service",
        "lib/sysusers.d/profile.conf", *(f"share/doc/profile/{page}" for page in pages)]}
    assert output_of(prefix / "bin/profile", "--version") == output_of(PROFILE, "--version")
    unit = (prefix / "lib/systemd/system/profile.service").read_text()
    assert "\nExecStart=/opt/tools/bin/profile daemon " in unit
    assert "/opt/tools/share/doc/profile/" in (prefix / "share/man/man1/profile.1").read_text()


def test_uninstall_removes_all_of_ours_and_nothing_else(tmp_path):
    prefix = stage("install", tmp_path)
    (prefix / "bin/neighbour").touch()
    for _ in range(2):
        stage("uninstall", tmp_path)
        assert files_in(tmp_path) == {"opt/tools/bin/neighbour"}
        assert not list(tmp_path.rglob("*profile*"))
