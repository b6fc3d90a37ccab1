"""A kernel whose BTF shows another tree of mappings than the one that the programs walk."""

import struct
from pathlib import Path

import pytest

from harness.programs import workload

BTF = Path("/sys/kernel/btf/vmlinux")
STRUCT, ENUM = 4, 6


def altered_btf(name, kind, change):
    """change(BYTES, OFFSET) gets the type's header: its name, its info and its size."""
    btf = bytearray(BTF.read_bytes())
    header, types, _, strings = struct.unpack_from("4I", btf, 4)
    name_at = btf.index(f"\0{name}\0".encode(), header + strings) + 1 - header - strings
    at = header + types
    while btf[(at := btf.index(struct.pack("I", name_at), at + 1)) + 7] & 31 != kind or at % 4:
        pass
    change(btf, at)
    return btf


def double_size(btf, at):
    struct.pack_into("I", btf, at + 8, 2 * struct.unpack_from("I", btf, at + 8)[0])


def renumber_second_value(btf, at):
    struct.pack_into("I", btf, at + 12 + 8 + 4, 9)


@pytest.mark.parametrize("alteration", [("maple_node", STRUCT, double_size),
                                        ("maple_type", ENUM, renumber_second_value)],
                         ids=lambda alteration: alteration[0])
def test_another_tree_is_not_walked_and_stacks_stay_whole(namespace, isolated_profiler, tmp_path,
                                                          alteration):
    (tmp_path / "btf").write_bytes(altered_btf(*alteration))
    namespace.run("mount", "--bind", tmp_path / "btf", BTF)
    run = isolated_profiler.record("-U", "--", workload("split"), 0.2)

    assert run.stderr.count("this kernel keeps mappings in a new way") == 1
    assert run.stats["unwound_in_kernel"] == 0
    assert run.stats["whole_stacks"] >= 0.95 * run.stats["user_stacks"] > 0
    assert run.folded.ending("main", "burn_50").total > 0
