"""An interactive shell in a tmux server of the test's own."""

import shlex
import time

from harness.programs import output_of
from harness.sandbox import TIMEOUT


class Tmux:
    """The server lives in `namespace`, and ends with it. The shell starts in `folder`."""

    def __init__(self, namespace, folder):
        self.folder = folder
        self._client = ("tmux", "-u", "-f", "/dev/null", "-S", folder / "tmux")
        # Unlike bash, dash leaves the terminal's modes as a program left them.
        namespace.run(*self._client, "new-session", "-d", "-x", 100, "-y", 24, "-c", folder,
                      "env", "LC_ALL=C.UTF-8", "PS1=prompt: ", f"XDG_CACHE_HOME={folder}/cache",
                      "dash", "-i")
        self.await_text("prompt:")

    def command(self, *words):
        return output_of(*self._client, *words)

    def press(self, *keys):
        self.command("send-keys", *keys)

    def enter(self, *words):
        self.press("-l", shlex.join(map(str, words)) + "\n")

    def resize(self, width, height):
        self.command("resize-window", "-x", width, "-y", height)

    def variable(self, name):
        return self.command("display-message", "-p", f"#{{{name}}}").strip()

    def screen(self, *options):
        return self.command("capture-pane", "-p", *options)

    def modes(self):
        """All that a full-screen program must put back."""
        return (output_of("stty", "-g", "-F", self.variable("pane_tty")),
                *map(self.variable, ("alternate_on", "cursor_flag", "keypad_cursor_flag")))

    def await_screen(self, condition):
        deadline = time.monotonic() + TIMEOUT
        while not condition(screen := self.screen()):
            assert time.monotonic() < deadline, f"the screen stays at:\n{screen}"
            time.sleep(0.02)
        return screen

    def await_text(self, *texts, without=()):
        return self.await_screen(lambda screen: all(text in screen for text in texts)
                                 and not any(text in screen for text in without))
