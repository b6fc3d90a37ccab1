"""Records a program at each instruction, and replays that through the walker. See tests/replay."""

import collections
import tempfile
from pathlib import Path

from harness.programs import BUILD, output_of

Walk = collections.namedtuple("Walk", "verdict callers offset file")


def replay(*command, steps):
    """A walk for each pair of an instruction and a depth that the command comes to."""
    with tempfile.NamedTemporaryFile() as recording:
        # The steps that a program takes to start grow with its environment.
        output_of("env", "-i", BUILD / "tests/replay/record_steps", recording.name, steps, *command)
        lines = output_of(BUILD / "tests/replay/replay_steps", recording.name).splitlines()
    return [Walk(verdict, int(callers), int(offset, 16), Path(file).name)
            for verdict, callers, offset, file in (line.split(" ", 3) for line in lines)]
