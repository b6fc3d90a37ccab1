"""Real programs in Ruby, PHP and Perl; the first beside rbspy, in the same run."""

import re
import shutil
from collections import Counter

import pytest

from harness.interpreters import FOLDER, INTERPRETERS, Interpreter, on, script_of
from harness.scripts import losses
from harness.sites import Site


def assert_named_and_whole(run):
    """The moment until a cold run is ready, which a busy machine draws out, is only shown."""
    lost = run.stats["script_frames_lost_by_cause"]
    in_script = run.stats["script_stacks"] + lost["unknown_version"] + lost["thread_not_found"]
    named = run.folded.where(lambda stack: script_of(stack) and not any(
        frame == "[unknown]" and script_of(stack[at:]) for at, frame in enumerate(stack)))
    # See docs/languages.md for what breaks the native frames there.
    plain = run.folded.where(lambda stack: not any(
        frame.startswith(("preg_", "opcache.so")) for frame in stack))
    whole = 1 - plain.through("[incomplete]").total / plain.total
    print(f"FIGURES {named.total / (in_script + lost['runtime_too_late']):.2%} of {in_script} "
          f"named, {whole:.2%} whole, {losses(run)}")
    assert named.total >= 0.99 * in_script > 3000 and whole >= 0.99


def rdoc(interpreter, folder):
    return [interpreter.program, *["--yjit"] * interpreter.has_jit, "-e",
            "require 'rdoc/rdoc'; RDoc::RDoc.new.document(ARGV)", "--", "--quiet", "-o",
            folder / "doc", "/usr/lib/ruby/3.1.0/rubygems", "/usr/lib/ruby/3.1.0/net"]


@on([*(each for each in INTERPRETERS if not each.is_of_suite),
     Interpreter("conda-ruby-4.0", has_jit=True)], "ruby")
def test_rdoc_is_named(interpreter, profiler, tmp_path):
    assert_named_and_whole(profiler.record("--", *rdoc(interpreter, tmp_path), timeout=200))


def test_rdoc_agrees_with_rbspy(profiler, tmp_path):
    def ours(stack):
        """The innermost that is written in Ruby, and without its class, which rbspy lacks."""
        frames = [frame for frame in script_of(stack) if "<builtin>" not in frame]
        return re.sub(r"[\w:]+[#.](?=\S+ \(\S+$)", "", frames[-1]) if frames else None

    run = profiler.record("--", FOLDER / "conda-rbspy/bin/rbspy", "record", "--silent", "--rate",
                          499, "--format", "collapsed", "--file", tmp_path / "theirs", "--raw-file",
                          tmp_path / "raw.gz", "--no-drop-root", "--",
                          *rdoc(INTERPRETERS[0], tmp_path), timeout=200)
    theirs, found = Counter(), run.folded.tally(ours)
    for line in (tmp_path / "theirs").read_text().splitlines():
        for name, path in re.findall(r"([^;]+) - (?:<internal:)?(/[^;:>]+)>?:\d+", line)[-1:]:
            theirs[f"{name} ({path.rpartition('/')[2]})"] += int(line.split()[-1])
    del found[None]
    top = [{name for name, _ in counts.most_common(10)} for counts in (found, theirs)]
    gaps = {name: found[name] / found.total() - theirs[name] / theirs.total()
            for name in top[0] | top[1]}
    print(f"FIGURES {len(top[0] & top[1])} of ten in common, largest gap "
          f"{max(map(abs, gaps.values())):.2%}", gaps)

    assert len(top[0] & top[1]) >= 7 and max(map(abs, gaps.values())) < 0.05


@pytest.mark.parametrize("settings", [[], ["opcache.jit=tracing", "opcache.jit_buffer_size=64M"]],
                         ids=["opcache", "jit"])
def test_dokuwiki_under_fpm_is_named(settings, profiler, tmp_path):
    root = tmp_path / "root"
    for folder in "etc/dokuwiki", "usr/share/dokuwiki", "usr/share/php", "usr/share/php-geshi", \
            "var/lib/dokuwiki":
        shutil.copytree(FOLDER / "dokuwiki" / folder, root / folder, symlinks=True)
    for source in root.rglob("*.php"):
        if not source.is_symlink():
            source.write_bytes(re.sub(rb"(?=/etc/dokuwiki|/usr/share/|/var/lib/dokuwiki)",
                                      bytes(root), source.read_bytes()))
    site = Site(profiler.sandbox, tmp_path, root / "usr/share/dokuwiki",
                f"include_path={root}/usr/share/php", *settings)
    run = profiler.attach("-p", site.fpm.pid, "--children")
    for _ in range(300):
        assert "Formatting Syntax" in site.get("/doku.php?id=wiki:syntax&purge=1")

    assert_named_and_whole(run.stop())
    assert run.folded.through("dokuwiki\\Parsing\\Lexer\\Lexer::parse (Lexer.php)").total > 300


@on(INTERPRETERS, "perl")
def test_pod2man_is_named(interpreter, profiler, tmp_path):
    pod = tmp_path / "all.pod"
    pod.write_bytes(4 * b"".join(path.read_bytes() + b"\n=cut\n\n" for path in sorted(
        (FOLDER / "plain-perl-5.40/lib").glob("*/pod/perl[a-f]*.pod"))))
    run = profiler.record("--", *interpreter.command, "/usr/bin/pod2man", "--errors=none", pod,
                          tmp_path / "all.1", timeout=200)

    assert_named_and_whole(run)
    assert run.folded.through("Pod::Simple::BlackBox::parse_lines (BlackBox.pm)").total \
        > 0.8 * run.folded.total
