"""Fixtures that open pages of the viewer, and profiles made by hand to fill them."""

import pytest

from bench.browser import chromium
from harness.programs import PROFILE, output_of
from harness.saved import field, report
from harness.viewer import Viewer

# The widest frame comes first, so in hundredths of the width:
#   row 1   server 0-80                                         backup 80-100
#   row 2   main 0-80                                           main 80-100
#   row 3   parse 0-50                 respond 50-80            copy 80-100
#   row 4   copy 0-30    parse 30-40   write 50-70   script 70-80
STACKS = """\
server;main;parse 100
server;main;parse;copy_[i] 300
server;main;parse;parse 100
server;main;respond;write_[k] 200
server;main;respond;script_[j] 100
backup;main;copy 200
"""
START = 1_800_000_000  # 2027-01-15 08:00:00 UTC


@pytest.fixture(scope="module")
def driver():
    with chromium() as started:
        started.execute_cdp_cmd("Emulation.setTimezoneOverride", {"timezoneId": "UTC"})
        yield started


@pytest.fixture
def viewer(driver):
    """No test may leave an error, or a refused request, in the console."""
    yield Viewer(driver)
    assert driver.get_log("browser") == []


def _as_bytes(content):
    return content.encode() if isinstance(content, str) else content


@pytest.fixture
def show(viewer, tmp_path):
    """show(CONTENT, OPTION...) opens the page that `profile report` makes of a file."""
    def opened(content, *options):
        report("-o", tmp_path / "page.html", *options, "-", input=_as_bytes(content))
        return viewer.open((tmp_path / "page.html").as_uri())
    return opened


@pytest.fixture
def show_difference(viewer, tmp_path):
    """show_difference(BEFORE, AFTER, OPTION...) does the same with `profile diff`."""
    def opened(before, after, *options):
        (tmp_path / "before").write_bytes(_as_bytes(before))
        (tmp_path / "after").write_bytes(_as_bytes(after))
        output_of(PROFILE, "diff", tmp_path / "before", tmp_path / "after", *options,
                  "-o", tmp_path / "page.html")
        return viewer.open((tmp_path / "page.html").as_uri())
    return opened


def cpu_profile(samples, seconds, step=None, start=START):
    """Our own kind of pprof file, at 1,000 Hz. With `step`, in seconds, it has a timeline.

    A sample is ("PROCESS/THREAD;FUNCTION:LINE;...", COUNT), and then the number of its step. The
    thread and the lines may be left out.
    """
    strings, functions, locations = {"": 0}, {}, {}
    start_ns, duration_ns = round(start * 1000) * 10**6, round(seconds * 1e9)
    step_ns = round((step or 0) * 1e9)

    def index(text):
        return strings.setdefault(text, len(strings))

    def location(frame):
        name, _, line = frame.partition(":")
        function = functions.setdefault(name, len(functions) + 1)
        return locations.setdefault((function, int(line or 0)), len(locations) + 1)

    def sample(stack, count, number=0):
        task, *frames = stack.split(";")
        names = {"process": task.split("/")[0], "comm": task.split("/")[-1]}
        labels = [field(1, index(key)) + field(2, index(name)) for key, name in names.items()]
        if step:
            labels.append(field(1, index("time")) + field(3, start_ns + number * step_ns))
        return field(2, b"".join([*(field(1, location(frame)) for frame in reversed(frames)),
                                  field(2, count), field(2, count * 10**6),
                                  *(field(3, label) for label in labels)]))

    def kind(name, unit):
        return field(1, index(name)) + field(2, index(unit))

    comments = ["profile format: 1"]
    if step:
        comments.append(f"timeline: steps of ns {step_ns}, from {start_ns} "
                        f"to {start_ns + duration_ns}")
    parts = [field(1, kind("samples", "count")), field(1, kind("cpu", "nanoseconds")),
             field(9, start_ns), field(10, duration_ns),
             field(11, kind("cpu", "nanoseconds")), field(12, 10**6),
             *(field(13, index(comment)) for comment in comments),
             *(sample(*each) for each in samples)]
    parts += (field(4, field(1, number) + field(4, field(1, function) + field(2, line)))
              for (function, line), number in locations.items())
    parts += (field(5, field(1, number) + field(2, index(name)) + field(4, index("/src/app.c")))
              for name, number in functions.items())
    return b"".join([*parts, *(field(6, text.encode()) for text in strings)])
