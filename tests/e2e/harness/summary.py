"""Takes the text summary apart."""

import re


def section(summary, heading):
    """The rows under a heading, each with its runs of blanks as one."""
    [block] = [block for block in summary.split("\n\n") if heading in block.splitlines()[0]]
    return [" ".join(line.split()) for line in block.splitlines()[1:]]


def offsets(text):
    """The seconds of each time like +2.4s."""
    return [float(number) for number in re.findall(r"\+([\d.]+)s", text)]
