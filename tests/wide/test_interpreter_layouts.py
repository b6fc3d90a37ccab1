"""Our offsets for Ruby, PHP and Perl, against the headers of the builds that come with theirs."""

import struct

from harness.interpreters import WIDE, Interpreter, on
from harness.programs import output_of
from harness.scripts import attach_warm

LAYOUT_OFFSET = 48  # in a struct runtime_description
# The first members of each layout: how they are packed, and what they must be.
LAYOUTS = {
    "ruby": ("4B", ["AT(rb_execution_context_t, machine.stack_start)", "sizeof(rb_control_frame_t)",
                    "AT(struct rb_iseq_constant_body, insns_info)",
                    "__builtin_ctz(RUBY_FL_SINGLETON)"]),
    "php": ("H6B", ["AT(zend_executor_globals, current_execute_data)",
                    *(f"AT(zend_op_array, {name})" for name in ("last", "opcodes", "filename")),
                    *(f"AT(zend_generator, {name})"
                      for name in ("execute_data", "node.parent", "execute_fake"))]),
    "perl": ("6i", [f"AT(struct interpreter, I{name})" for name in (
        "stack_sp", "op", "curcop", "curstack", "curstackinfo", "top_env")]),
}


def header_options(interpreter):
    """None if it has no headers, or its variables have no offsets."""
    if interpreter.language == "ruby":
        return next((["-include", path] for path in interpreter.root.rglob("rb_mjit_min*.h")), None)
    if interpreter.language == "perl":
        return next((["-I", path.parent, "-include", "EXTERN.h", "-include", "perl.h"]
                     for path in interpreter.root.rglob("perl.h") if interpreter.source != "plain"),
                    None)
    return next(([*(f"-I{path.parents[1] / folder}" for folder in ("", "main", "Zend", "TSRM")),
                  "-include", "php.h", "-include", "zend_generators.h"]
                 for path in interpreter.root.rglob("main/php.h")), None)


@on([each for each in WIDE if header_options(each)])
def test_the_layout_is_that_of_the_headers(interpreter, host, profiler, tmp_path):
    packing, members = LAYOUTS[interpreter.language]
    (tmp_path / "layout.c").write_text("#define AT __builtin_offsetof\n"
                                       f"long layout[] = {{ {', '.join(members)} }};")
    output_of("gcc", "-w", "-c", "-O1", "-D_GNU_SOURCE", "-fdata-sections",
              *header_options(interpreter), tmp_path / "layout.c", "-o", tmp_path / "layout.o")
    output_of("objcopy", "-Obinary", "-j.data.layout", tmp_path / "layout.o", tmp_path / "layout")
    target = host.start_gated(*interpreter.command, interpreter.script("scenes"), "brief")
    [description] = attach_warm(profiler, target).runtimes.values()

    assert struct.unpack_from(packing, description, LAYOUT_OFFSET) \
        == struct.unpack(f"{len(members)}q", (tmp_path / "layout").read_bytes())


def test_a_ruby_that_is_too_old_is_not_read(profiler):
    run = profiler.record("--", *Interpreter("bullseye-ruby-2.7").command,
                          "-e", "(10**7).times {}")

    assert "the frames of Ruby 2.7.4 are not read, as only 3.1 to 4.0 are" in run.stderr
    assert not run.stats["script_stacks"]
