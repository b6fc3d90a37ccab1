"""The compiled BPF programs use only what CONTRIBUTING.md has found safe where they run."""

import re

from harness.programs import PROFILE, ROOT, output_of

OBJECT = PROFILE.parent / "bpf/profile.bpf.o"
ROWS = re.findall(r"^\| (`.*?) \| (Any|`iter/task`) \|", (ROOT / "CONTRIBUTING.md").read_text(),
                  re.M)
ALLOWED = {name: place.strip("`") for names, place in ROWS
           for name in re.findall(r"`(\w+)`", names)}


def calls():
    """Pairs of a helper and the section that calls it. Shared functions are in .text."""
    header = output_of("cpp", "-P", "-include", "bpf/bpf_helper_defs.h", "/dev/null")
    helpers = {number: name for name, number in re.findall(r"\(\*.*?(bpf_\w+)\).* (\d+);", header)}
    _, *parts = re.split(r"Disassembly of section \??(.*):",
                         output_of("llvm-objdump", "--disassemble", OBJECT))
    return {(helpers[number], section) for section, code in zip(parts[::2], parts[1::2])
            for number in re.findall(r"\t85 00 .*call (\d+)", code)}


def sources():
    return {path.name: path.read_text() for path in (ROOT / "bpf").rglob("*.[ch]")}


def map_types():
    return set(re.findall(r"BPF_MAP_TYPE_(\w+)", "".join(sources().values())))


def test_the_table_lists_just_the_helpers_and_maps_in_use():
    assert {helper for helper, _ in calls()} | map_types() == set(ALLOWED)


def test_each_helper_is_called_only_where_it_is_allowed():
    assert [call for call in calls() if ALLOWED.get(call[0]) not in ("Any", call[1])] == []


def test_no_kernel_function_is_called():
    assert output_of("llvm-nm", "--undefined-only", OBJECT) == ""


def test_programs_that_run_anywhere_change_hash_maps_only_if_no_change_is_under_way():
    def files_with(pattern):
        return {name for name, text in sources().items() if re.search(pattern, text)}

    assert files_with(r"\b(bpf_map_(update|delete)_elem|change_entry)\(") == {"updates.h"}
    assert files_with(r"\b(set|delete)_entry\(") == {"updates.h", "lifecycle.h", "open_waits.h"}
