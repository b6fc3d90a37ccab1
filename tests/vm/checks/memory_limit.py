"""A limit in cgroup v2, under which one kill would take every process, as in Kubernetes."""

import os

from harness.programs import compile_program, output_of

LIMIT_MIB, SHARED_MIB, DWARF_MIB = 96, 48, 56  # Either would fit without the other.

SCENARIOS = {
    "memory_limit": f"""
        echo +memory >/sys/fs/cgroup/cgroup.subtree_control
        mkdir -p /sys/fs/cgroup/limited/inner
        echo {LIMIT_MIB}M >/sys/fs/cgroup/limited/memory.max
        echo 1 >/sys/fs/cgroup/limited/memory.oom.group
        echo $$ >/sys/fs/cgroup/limited/inner/cgroup.procs
        dd if=/dev/zero of=/tmp/shared bs=1M count={SHARED_MIB} 2>/dev/null
        record memory_limit -F 199 -U -- sh -c 'spin 0.1; bloated 0.1'
        rm /tmp/shared
        echo $$ >/sys/fs/cgroup/cgroup.procs
    """,
}


def files(suite, folder):
    """A small program whose DWARF takes DWARF_MIB once it is inflated."""
    program, zeroes = compile_program(folder / "bloated", "spin.c", "-g"), folder / "zeroes"
    zeroes.touch()
    os.truncate(zeroes, DWARF_MIB << 20)
    output_of("objcopy", f"--add-section=.debug_addr={zeroes}", program)
    output_of("objcopy", "--compress-debug-sections", program)
    return [program, *suite.workloads("spin")]


class Checks:
    def test_a_memory_limit_costs_one_files_names_and_no_process(self, recordings):
        run = recordings["memory_limit"]
        run.assert_one_warning(f"bloated: the cgroup's memory limit of {LIMIT_MIB} MiB", "raise")
        assert run.folded.under("spin").ending("main", "work").total > 0
        assert run.folded.under("bloated").total > 0
