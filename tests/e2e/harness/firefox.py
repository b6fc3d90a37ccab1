"""Headless Firefox behind Selenium. Debian has no geckodriver, so this speaks Marionette itself."""

import contextlib
import json
import socket
import subprocess

from selenium.webdriver.firefox.options import Options
from selenium.webdriver.remote.command import Command
from selenium.webdriver.remote.webdriver import WebDriver

from harness.sandbox import TIMEOUT, wait_until

# Any free port, and no way to the network.
PREFERENCES = {"marionette.port": 0, "network.dns.disabled": True, "network.proxy.type": 0,
               "network.captive-portal-service.enabled": False,
               "network.connectivity-service.enabled": False}
COMMANDS = {
    Command.NEW_SESSION: "NewSession",
    Command.GET: "Navigate",
    Command.GO_BACK: "Back",
    Command.W3C_EXECUTE_SCRIPT: "ExecuteScript",
    Command.W3C_ACTIONS: "PerformActions",
    Command.FIND_ELEMENT: "FindElement",
    Command.FIND_CHILD_ELEMENT: "FindElement",
    Command.GET_ELEMENT_TEXT: "GetElementText",
    Command.CLICK_ELEMENT: "ElementClick",
}


class Marionette:
    """Takes the place of Selenium's connection. A message is "LENGTH:JSON"."""

    def __init__(self, stream):
        self.stream = stream
        self._receive()  # Its greeting.

    def _receive(self):
        length = b"".join(iter(lambda: self.stream.read(1) or b":", b":"))
        return json.loads(self.stream.read(int(length)))

    def execute(self, command, parameters):
        if command == Command.NEW_SESSION:
            parameters = {}
        elif command == Command.FIND_CHILD_ELEMENT:
            parameters["element"] = parameters.pop("id")
        message = json.dumps([0, 1, f"WebDriver:{COMMANDS[command]}", parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self._receive()
        assert not error, error
        return {"value": result} if command == Command.NEW_SESSION else result


@contextlib.contextmanager
def firefox(sandbox, folder):
    """It runs until `sandbox` closes, and keeps all its files in `folder`."""
    folder.mkdir()
    (folder / "user.js").write_text("".join(f"user_pref({json.dumps(name)}, {json.dumps(value)});\n"
                                            for name, value in PREFERENCES.items()))
    sandbox.start("firefox-esr", "--headless", "--marionette", "--no-remote", "--profile", folder,
                  stdout=subprocess.DEVNULL,
                  env={"HOME": str(folder), "MOZ_HEADLESS_WIDTH": "1400",
                       "MOZ_HEADLESS_HEIGHT": "900"})
    announcement = folder / "MarionetteActivePort"
    port = wait_until(lambda: announcement.exists() and announcement.read_text(), "Firefox")
    with socket.create_connection(("127.0.0.1", int(port)), TIMEOUT) as connection, \
            connection.makefile("rwb") as stream:
        yield WebDriver(Marionette(stream), options=Options())
