"""The BPF programs leave the verifier room to spare. tests/vm asks the same of older kernels."""

import json

from harness import verifier


def test_every_program_stays_within_the_verifiers_budget(cgroup, namespace, isolated_profiler,
                                                         build, tmp_path):
    program, stats = build("triggers", "triggers.c"), tmp_path / "stats.json"
    namespace.run("mount", "--mkdir", "-t", "tracefs", "nodev", tmp_path / "tracefs")
    run = isolated_profiler.run(*verifier.widest_run(cgroup), "-e", f"uprobe:{program}:probed",
                                "--stats", stats, "--", "true")

    verifier.assert_within_budget(run.stderr, json.loads(stats.read_text()))
