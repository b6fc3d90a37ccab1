"""A daemon that listens on a port of its own choosing, and a client of it."""

import contextlib
import http.client
import re
import select
import socket
import subprocess

from harness.profiler import RATE
from harness.sandbox import TIMEOUT

PPROF = "/debug/pprof/profile"
MAX_PROFILES = 4


class Daemon:
    def __init__(self, profiler, *arguments, listen="0", rate=RATE):
        self.run = profiler.start("daemon", "-F", rate, "--listen", listen, *arguments)
        self.run.await_recording()
        self.url, host, port = re.search(r"(http://(\S+):(\d+))", self.run.stderr).groups()
        self.address = host.strip("[]"), int(port)

    def ask(self, path, method="GET", **headers):
        connection = http.client.HTTPConnection(*self.address, timeout=TIMEOUT)
        connection.request(method, path, headers=headers)
        return connection

    def get(self, path, method="GET", **headers):
        return answer_to(self.ask(path, method, **headers))

    def connect(self):
        return socket.create_connection(self.address, TIMEOUT)

    def metrics(self):
        status, text = self.get("/metrics")
        assert status == 200
        pairs = (line.split() for line in text.decode().splitlines() if line[0] != "#")
        return {name: float(value) for name, value in pairs}

    def satisfy_promtool(self):
        subprocess.run(["promtool", "check", "metrics"], input=self.get("/metrics")[1], check=True)

    def fill_places(self):
        """Returns as many long requests as it takes. One more is refused, which proves that."""
        asked = {each.sock: each
                 for each in (self.ask(f"{PPROF}?seconds=600") for _ in range(MAX_PROFILES + 1))}
        [refused] = select.select(list(asked), [], [], TIMEOUT)[0]
        assert answer_to(asked.pop(refused))[0] == 429
        self.metrics()  # The recorder's thread has now seen the others.
        return list(asked.values())


def answer_to(connection):
    with contextlib.closing(connection):
        response = connection.getresponse()
        return response.status, response.read()
