"""Running the doctor cheaply, and reading its report."""

import re
from pathlib import Path

# A process is examined without BPF, so most tests spare themselves the loading of programs.
NO_BPF = ("setpriv", "--bounding-set=-bpf,-perfmon,-sys_admin", "--inh-caps=-all")
# Whether the perf engine serves such a user. tests/vm/ tries both cases.
HAS_PERF = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) <= 2
STATUS_WITHOUT_BPF = 0 if HAS_PERF else 1


class Report:
    """`checks` maps a subject to "VERDICT TEXT"; `files` a path to (unwind, symbols, debug)."""

    def __init__(self, text):
        print(text)  # Shown if the test fails.
        self.lines = text.splitlines()
        self.checks = {subject: f"{verdict} {rest}" for verdict, subject, rest
                       in re.findall(r"^(ok|limit|FAIL) +(.+?)  +(.*)$", text, re.M)}
        self.files = {path: (int(unwind), int(symbols), debug) for path, unwind, symbols, debug
                      in re.findall(r"^(.+?) +(\d+)% +(\d+)%  (.*)$", text, re.M)}

    def having(self, verdict):
        return {subject for subject, text in self.checks.items() if text.startswith(verdict)}

    def expect(self, subject, pattern):
        assert re.match(pattern, self.checks[subject]), self.checks[subject]
