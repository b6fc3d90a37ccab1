"""Under sudo, what we write belongs to the caller, and no stranger's link decides where it goes."""

import os
import re

import pytest

from harness.programs import PROFILE
from harness.sandbox import wait_until
from harness.tmux import Tmux

CALLER, STRANGER = (12345, 12346), (23456, 23456)
UNDER_SUDO = {"SUDO_UID": str(CALLER[0]), "SUDO_GID": str(CALLER[1])}
OLD_PROFILE = "profile-20200101T000000.000Z.pb.gz"


def owner(path):
    return path.stat().st_uid, path.stat().st_gid


def plant(link, target):
    link.symlink_to(target)
    os.lchown(link, *STRANGER)
    return link


@pytest.fixture
def precious(tmp_path):
    """A folder that must stay as it is. The daemon would prune its file."""
    folder = tmp_path / "precious"
    folder.mkdir(0o700)
    (folder / OLD_PROFILE).write_text("precious")
    os.utime(folder / OLD_PROFILE, (0, 0))
    yield folder
    assert os.listdir(folder) == [OLD_PROFILE]
    assert (folder / OLD_PROFILE).read_text() == "precious"
    assert owner(folder) == owner(folder / OLD_PROFILE) == (0, 0)


@pytest.mark.parametrize("words, count", [
    ("-o OUT/a.html -o OUT/a.pb.gz --stats OUT/stats --events OUT/events", 4),
    ("daemon --dir OUT/new/profiles --stats OUT/stats", 4),
    ("top --stats OUT/stats", 1),
], ids=["record", "daemon", "top"])
def test_outputs_belong_to_the_caller_and_the_cache_to_root(isolated_profiler, tmp_path, words,
                                                            count):
    out = tmp_path / "out"
    out.mkdir()
    isolated_profiler.run(*words.replace("OUT", str(out)).split(), "-d", "100ms", env=UNDER_SUDO)

    written = list(out.rglob("*"))
    assert len(written) >= count and {owner(path) for path in written} == {CALLER}
    assert owner(out) == owner(tmp_path / "cache/profile") == (0, 0)


def test_page_that_top_saves_belongs_to_the_caller(namespace, tmp_path):
    terminal = Tmux(namespace, tmp_path)
    namespace.start("sh", "-c", "while :; do :; done")
    terminal.enter("env", *map("=".join, UNDER_SUDO.items()), PROFILE, "top", "--interval", "100ms")
    terminal.await_screen(lambda screen: re.search(r"\d% +\S+%", screen))
    terminal.press("w")
    name = re.search(r"Saved (\S+)", terminal.await_text("Saved", ".html"))[1]

    assert owner(tmp_path / name) == CALLER


@pytest.mark.parametrize("words", [
    "-o FILE", "-o FOLDER/a.txt", "--stats FILE", "--events FOLDER/events", "top --stats FILE",
    "daemon --keep 1s --dir FOLDER", "daemon --dir FOLDER/new/profiles",
])
def test_planted_link_is_refused(isolated_profiler, tmp_path, precious, words):
    words = words.replace("FILE", str(plant(tmp_path / "a.txt", precious / OLD_PROFILE)))
    words = words.replace("FOLDER", str(plant(tmp_path / "folder", precious)))
    run = isolated_profiler.run(*words.split(), "-d", "100ms", env=UNDER_SUDO, status=1)

    assert f"belongs to another user (uid {STRANGER[0]})" in run.stderr


def test_link_planted_while_the_daemon_runs_is_refused(isolated_profiler, tmp_path, precious):
    folder = tmp_path / "out"
    folder.mkdir()
    (folder / OLD_PROFILE).write_text("ours")
    run = isolated_profiler.start("daemon", "--dir", folder, "--interval", "500ms", "--max-size",
                                  "1", env=UNDER_SUDO).await_recording()
    link = plant(tmp_path / "link", precious)
    while not folder.is_symlink():  # The daemon may make its folder again in between.
        folder.rename(tmp_path / f"moved-{len(os.listdir(tmp_path))}")
        if not folder.exists():
            link.rename(folder)

    wait_until(lambda: "belongs to another user" in run.stderr, "the warning")


@pytest.mark.parametrize("below", ["", "new/cache"])
def test_cache_behind_a_planted_link_is_not_used(profiler, tmp_path, precious, below):
    folder = plant(tmp_path / "link", precious) / below
    run = profiler.record("--cache-dir", folder, "--", "true", env=UNDER_SUDO)

    assert "cache" in run.stderr and "belongs to another user" in run.stderr


def test_hard_link_is_replaced_and_not_written_through(profiler, tmp_path, precious):
    os.link(precious / OLD_PROFILE, tmp_path / "a.json")
    profiler.run("-o", tmp_path / "a.json", "--", "true", env=UNDER_SUDO)

    assert (tmp_path / "a.json").read_text().startswith("{")


def test_strangers_fifo_in_a_public_folder_is_refused(profiler, tmp_path):
    fifo = tmp_path / "public/a.txt"
    fifo.parent.mkdir()
    fifo.parent.chmod(0o1777)
    os.mkfifo(fifo)
    os.chown(fifo, *STRANGER)

    assert "another user" in profiler.run("-o", fifo, "--", "true", status=1).stderr
