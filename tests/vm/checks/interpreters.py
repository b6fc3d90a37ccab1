"""Ruby, PHP and Perl in another Debian's root, which a class names with its `commands`.

Emulated, a runtime's tables take many seconds to compile, so a first run of each caches them.
"""

import pytest

from harness.interpreters import PHP, USUAL, names_in, through_function
from harness.programs import BUILD, WORKLOAD_SOURCES
from harness.scripts import assert_nearly_all, losses
from harness.tolerance import assert_share

PHP_JIT = "-dzend_extension=opcache -dopcache.enable_cli=1 -dopcache.jit_buffer_size=8M " \
          "-dopcache.jit=tracing -dopcache.file_update_protection=0"
RUNS = {
    "ruby_split": "$ruby --disable-gems /scripts/ruby/split.rb 600",
    "ruby_recursion": "$ruby --disable-gems /scripts/ruby/scenes.rb recursion 100 600",
    "php_split": "$php -n /scripts/php/split.php 600",
    "php_recursion": "$php -n /scripts/php/scenes.php recursion 100 600",
    "php_jit": f"$php -n {PHP_JIT} /scripts/php/split.php 600",
    "perl_split": "perl /scripts/perl/split.pl 600",
    "perl_recursion": "perl /scripts/perl/scenes.pl recursion 100 600",
}
SCENARIOS = {
    "interpreters_root": """
        mkdir -p /debian/dev /debian/tmp
        mount --bind /dev /debian/dev
        mkfifo /debian/gate /debian/ready
        . ./commands
    """,
    **{name: f"""
        beside sh -c "WORKLOAD_GATED=1 PATH=/usr/bin exec /bin/chroot /debian {command} \\
            <>/debian/gate >/debian/ready"
        read line </debian/ready
        echo >/debian/gate
        [ -e /tmp/knows-{name[:3]} ] || profile -d 3 -p $! >/tmp/knows-{name[:3]}
        record {name} -F 499 -d 4 -p $!
        stop
    """ for name, command in RUNS.items()},
}


def files(suite, folder):
    (folder / "commands").write_text(suite.commands)
    return [folder / "commands"]


def folders(suite, _folder):
    return {"/debian": BUILD / "roots" / suite.root,
            **{f"/debian/scripts/{each.language}": WORKLOAD_SOURCES / each.language
               for each in USUAL}}


def working(recordings, interpreter, workload, function):
    run = recordings[f"{interpreter.language}_{workload}"]
    print(run.stats["user_stacks"], "stacks,", run.stats["whole_stacks"], "whole,", losses(run))
    assert sum(losses(run).values()) <= 3 + 0.01 * run.stats["user_stacks"]
    return through_function(run.folded, interpreter.function(function))


class Checks:
    root: str
    commands: str

    @pytest.mark.parametrize("interpreter, workload", [*((each, "split") for each in USUAL),
                                                       (PHP, "jit")], ids=str)
    def test_three_functions_get_their_shares(self, recordings, interpreter, workload):
        work = working(recordings, interpreter, workload, "work")
        assert_nearly_all(work, lambda stack: "[incomplete]" not in stack
                          and names_in(stack)[0] == interpreter.main, 500)
        for name, share in ("total", 0.5), ("tax", 0.3), ("ship", 0.2):
            assert_share(work.where(lambda stack: names_in(stack)[-1].endswith(name)).total,
                         work.total, share)

    @pytest.mark.parametrize("interpreter", USUAL, ids=str)
    def test_recursion_has_its_exact_frames(self, recordings, interpreter):
        expected = interpreter.functions("recursion", *["ping", "pong"] * 50, "burn")
        assert_nearly_all(working(recordings, interpreter, "recursion", "burn"),
                          lambda stack: tuple(name for name in names_in(stack)
                                              if name in expected) == expected, 500)
