"""What one run of the profiler in a guest left behind."""

import json
from functools import cached_property

from harness.folded import Folded

ENDINGS = ("out", "err", "status", "stats", "folded", "json", "events")


class Recording:
    def __init__(self, name, files):
        self._name = name
        self._files = files

    def text(self, ending):
        return self._files[f"{self._name}.{ending}"].decode()

    @cached_property
    def stats(self):
        return json.loads(self.text("stats"))

    @cached_property
    def folded(self):
        """The stacks of a run that must have succeeded."""
        assert int(self.text("status")) == 0, self.text("err")
        return Folded.parse(self.text("folded"))

    @cached_property
    def kept(self):
        """Those that were not lost. On a busy machine, a guest lets perf's buffers fill."""
        assert self.folded.under("[lost]").total == self.stats["lost"] < self.folded.total / 2
        return self.folded.where(lambda stack: stack != ("[lost]",))

    def assert_only_notice(self, reason):
        assert self.stats["engine"] == "perf" and self.folded.total > 0
        assert self._only_message(f"using the perf engine, as {reason}", "takes more CPU")

    def assert_no_warning(self):
        assert self.folded.total > 0
        assert self.text("err") == ""

    def assert_one_warning(self, cause, cure):
        assert self.folded.total > 0
        assert self._only_message(cause, cure).startswith("profile: warning: ")

    def assert_refused(self, cause, cure):
        assert (int(self.text("status")), self.text("out")) == (1, "")
        assert f"{self._name}.folded" not in self._files
        assert "warning" not in self._only_message(cause, cure)

    def _only_message(self, cause, cure):
        assert self.text("err").count("\n") == 1
        said_cause, _, said_cure = self.text("err").partition("; ")
        assert cause in said_cause and cure in said_cure
        return self.text("err")
