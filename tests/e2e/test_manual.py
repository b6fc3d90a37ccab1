"""The man page and the completions, in real shells, against every command's --help."""

import contextlib
import os
import re
import subprocess

import pytest

from harness.programs import PROFILE, ROOT, output_of
from harness.sandbox import Namespace, wait_until
from harness.tmux import Tmux

PAGE = ROOT / "packaging/profile.1"
RECORDING = "recording"


def help_of(command):
    return output_of(PROFILE, *([] if command == RECORDING else [command]), "--help")


SUBCOMMANDS = re.findall(r"^  profile (\w+)", help_of(RECORDING).split("Other commands")[1], re.M)
COMMANDS = [RECORDING, *SUBCOMMANDS]
ALIASES = ["record", "help", "version"]  # For no command at all, --help and --version.


def options_of(command):
    """Like {"-p, --pid=LIST": "These processes"}."""
    found = re.findall(r"^ {2,6}((?:-\w, )?--\S+)(.*(?:\n {20,}.*)*)", help_of(command), re.M)
    return {option: " ".join(text.split()) for option, text in found}


def section(name):
    """A section of the man page's source, without fonts and escapes."""
    text = PAGE.read_text().split(f"\n.SH {name}\n")[1].split("\n.SH ")[0]
    return re.sub(r"\\f[BIR]|\\", "", text)


def commands_after(words, text):
    """Those named by a line like "For top and daemon."."""
    found = re.search(rf"^{words} (.*)\.$", text, re.M)
    if found and found[1] == "every command":
        return set(COMMANDS)
    return set(re.split(", | and ", found[1])) if found else set()


def documented_options():
    for group in section("OPTIONS").split("\n.SS ")[1:]:
        heading, *entries = re.split(r"\n\.TP\n(?=-)", group)
        for entry in entries:
            commands = commands_after("Only for", entry) or commands_after("For", heading)
            for command in commands | commands_after("Also for", entry):
                yield command, entry.splitlines()[0]


def test_the_man_page_has_the_commands_of_the_help():
    assert re.findall(r"^profile (\w+)", section("SYNOPSIS"), re.M) == SUBCOMMANDS + ALIASES[1:]
    assert re.findall(r"^\.TP\n\.B (\w+)", section("COMMANDS"), re.M) == SUBCOMMANDS


def test_the_man_page_gives_each_command_the_options_of_its_help():
    assert set(documented_options()) == {(command, option) for command in COMMANDS
                                         for option in options_of(command)}


def test_the_man_page_renders_without_warnings():
    shown = subprocess.run(["man", "--warnings=w", "--local-file", PAGE], text=True,
                           env=os.environ | {"MANWIDTH": "80"}, capture_output=True)
    assert (shown.returncode, shown.stderr) == (0, "")
    assert "profile report [OPTION...] FILE..." in shown.stdout


# In both shells, Alt-* then inserts all completions.
STARTUP = {
    "bash": f"""
        . /usr/share/bash-completion/bash_completion
        . {ROOT}/packaging/profile.bash
        bind 'set editing-mode emacs'
    """,
    "zsh": """
        fpath=($PWD/functions $fpath)
        autoload -U compinit && compinit -u -D
        zle -C insert-all complete-word _generic
        zstyle ':completion:insert-all:*' completer _all_matches _complete
        zstyle ':completion:insert-all:*' insert true
        bindkey -e && bindkey '^[*' insert-all
    """,
}


@pytest.fixture(scope="module", params=STARTUP)
def complete(request, tmp_path_factory):
    """complete(TEXT) is the set of words that the shell offers at the end of "profile TEXT"."""
    shell, folder = request.param, tmp_path_factory.mktemp("shell")
    (folder / "functions").mkdir()
    (folder / "functions/_profile").symlink_to(ROOT / "packaging/profile.zsh")
    (folder / "saved-folder").mkdir()
    (folder / "saved.pb.gz").touch()
    (folder / ".zshrc").write_text(STARTUP[shell] + "unset HISTFILE; PS1='ready: '\n")
    answer = folder / "answer"

    def offered(text):
        answer.unlink(missing_ok=True)
        tmux.press("-l", f"profile {text}\033*\001echo \005 >partial; mv partial answer\n")
        wait_until(answer.exists, f"{shell} to complete '{text}'")
        typed = f"profile {text}".split(" ")[:-1]
        return {word.rstrip("=/,") for word in answer.read_text().split()[len(typed):]}

    with contextlib.closing(Namespace()) as namespace:
        tmux = Tmux(namespace, folder)
        tmux.enter("env", f"ZDOTDIR={folder}", shell,
                   *(["--rcfile", ".zshrc"] if shell == "bash" else ["--no-globalrcs"]))
        tmux.await_text("ready:")
        yield offered


def test_the_commands_complete(complete):
    assert complete("") == set(SUBCOMMANDS + ALIASES)


@pytest.mark.parametrize("command", COMMANDS)
def test_the_options_of_the_help_complete_and_no_others(complete, command):
    names = {name for option in options_of(command)
             for name in re.findall(r"(?:^| )(-[\w-]+)", option)}
    assert complete("-" if command == RECORDING else f"{command} -") == names


@pytest.mark.parametrize("option", ["--format", "--by", "--event"])
def test_the_choices_of_the_help_complete(complete, option):
    [text] = [text for name, text in options_of(RECORDING).items() if f"{option}=" in name]
    choices = re.search(r"(\S+, )+\S+ or [^\s.]+", text.replace(" (default)", ""))[0]
    assert complete(f"{option} ") == set(re.split(", | or ", re.sub(":[A-Z:]+", ":", choices)))


@pytest.mark.parametrize("text, words", [
    ("cache ", "list clear"),
    ("top --unwind ", "auto fp"),
    ("diff --format s", "summary svg"),
    ("diff --normalize ", "auto none duration total"),
    ("--format=fo", "--format=folded"),
    ("--user roo", "root"),
    ("report -f sav", "saved-folder saved.pb.gz"),
    ("-o sav", "saved-folder saved.pb.gz"),
    ("daemon --dir sav", "saved-folder"),
    ("report --focus sav", "sav"),
    ("-d 1 -- sha256su", "sha256sum"),
    ("--by=pid -- cat saved.", "saved.pb.gz"),
])
def test_values_complete(complete, text, words):
    assert complete(text) == set(words.split())
