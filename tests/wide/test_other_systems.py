"""The single file among musl's, the perf engine on arm64, and the image's other format."""

import json
import shutil

import pod
from checks import unprivileged
from checks.core import START, assert_exact
from checks.suite import Suite
from harness.folded import Folded
from harness.profiler import Profiler
from harness.programs import BUILD, compile_program, output_of
from harness.roots import place

MUSL = "lib/ld-musl-x86_64.so.1"


class TestOldArm64(unprivileged.Checks, Suite):
    kernel = "5.10-arm64"

    def test_a_leaf_has_its_callers(self, recordings):
        assert_exact(recordings["own_command"].folded.through("burn_20"), f"{START};burn_20")


def test_the_single_file_names_a_program_on_a_system_of_musl(namespace, tmp_path):
    root = tmp_path / "root"
    place(f"/{MUSL}", root / MUSL)
    shutil.copy(BUILD / "static/profile", root)
    compile_program(root / "spin", "spin.c", compiler=["musl-gcc"])
    for kind, folder in (("proc", "proc"), ("sysfs", "sys")):
        namespace.run("mount", "--mkdir", "-r", "-t", kind, kind, root / folder)
    run = Profiler(namespace, tmp_path, "/profile").run("-f", "--no-cache", "--", "/spin", 0.5,
                                                        prefix=("chroot", root))

    assert run.stderr == "" and Folded.parse(run.stdout).ending("main", "work").total > 20


def test_the_image_is_also_an_archive_of_oci():
    described = json.loads(output_of("skopeo", "inspect", f"oci-archive:{pod.IMAGE}"))
    assert (described["Os"], described["Architecture"]) == ("linux", "amd64")
