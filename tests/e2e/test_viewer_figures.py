"""The viewer's figures explain each other: those of waits, wakers, source lines and differences."""

import re

import pytest
from selenium.webdriver import Keys

from harness import pages
from harness.pages import cpu_profile
from harness.programs import workload
from harness.saved import report

driver, viewer, show, show_difference = \
    pages.driver, pages.viewer, pages.show, pages.show_difference

# In hundredths of the width, row 3 has handle 0-70 and refresh 70-100. Row 6 has the waker.
WAKERS = """\
app;main;handle;schedule_[k];[sleeping];[woken by app];main;refresh;wake_up_[k] 600
app;main;handle;schedule_[k];[sleeping] 100
app;main;refresh 200
app;main;refresh;[preempted] 100
"""


def test_self_is_the_same_in_the_tooltip_and_in_the_table(show):
    page = show("app;main;work 250\napp;main;nap 50\n"
                "app;main;nap;schedule_[k];__schedule_[k];[sleeping] 700\n")
    assert page.table()[0] == ("nap", "75.0%", "75.0%")
    tooltip = page.hover(3, 0.1)
    assert tooltip["Self"] == "75.0% · 750 µs" and tooltip["of that"].startswith("70.0% in w")
    assert page.hover(5, 0.1)["Self"] == "0% · 0 s"
    page.press("b")
    assert [page.hover(1, 0.1)[key] for key in ("Name", "Total", "All its calls")] == \
        ["__schedule", "70.0% · 700 µs", "Self 0% · Total 70.0%"]


def test_the_frames_of_a_waker_are_not_those_of_the_waiter(show):
    page = show(WAKERS)
    assert page.table() == [("handle", "70.0%", "70.0%"), ("refresh", "30.0%", "30.0%"),
                            ("main", "0%", "100.0%"), ("schedule", "0%", "70.0%")]
    tooltip = page.hover(2, 0.5)
    assert [tooltip[state].split()[0] for state in ("Running", "Sleeping", "Preempted")] == \
        ["20.0%", "70.0%", "10.0%"]
    assert [page.colour_at(row, 0.3) for row in (5, 6, 8)] == \
        ["Blocked: sleeping", "Waker", "Waker"]
    assert page.hover(6, 0.3)["Kind"] == "Waker"
    assert page.hover(8, 0.3) == {"Name": "refresh", "Kind": "User, in a waker",
                                  "Waits ended": "60.0% · 600 µs"}

    page.click(3, 0.9, button=2)
    assert page.hover(0, 0.5)["Total"] == "30.0% · 300 µs"
    page.press(Keys.ESCAPE, "b")
    assert [page.name_at(1, across) for across in (0.1, 0.65, 0.9)] == \
        ["schedule", "schedule", "refresh"]


def test_a_recording_of_wakers_counts_only_the_stacks_of_waiters(viewer, profiler, saved, tmp_path):
    profiler.run("--off-cpu", "--wakers", "--timeline", "-o", saved, "-o", tmp_path / "page.html",
                 "--", workload("held_lock"), "0.7", "2")
    viewer.open((tmp_path / "page.html").as_uri())
    stacks = [line.rsplit(" ", 1) for line in report("-f", saved).splitlines()]
    whole = sum(int(value) for _, value in stacks)
    totals = {name: total for name, _, total in viewer.table()}
    for name in ("handle_request", "refresh_cache"):
        own = sum(int(value) for stack, value in stacks if name in stack.split("[woken by")[0])
        assert float(totals[name].rstrip("%")) == pytest.approx(100 * own / whole, abs=0.051)
    assert any(re.search(r"\[woken by .*refresh_cache", stack) for stack, _ in stacks)
    assert "Waker" in viewer.legend()


def test_a_function_and_each_of_its_frames_have_their_hottest_lines(show):
    page = show(cpu_profile([("app;main:3;left:7;hot:21", 100), ("app;main:3;left:7;hot:22", 300),
                             ("app;main:3;left:7;hot:25;leaf:40", 350),
                             ("app;main:4;right:9;hot:21", 250)], seconds=1))
    tooltip = page.hover(4, 0.1)
    assert [(key, text.split()[0]) for key, text in tooltip.items() if "app.c" in key] == \
        [("app.c:22", "30.0%"), ("app.c:21", "10.0%")]
    page.find("#rows tr").click()
    assert page.text("#rows .lines") == "35.0%app.c:21 30.0%app.c:22"


@pytest.mark.parametrize("normalize, row, before, after", [
    ("total", ("20.0%", "50.0%", "+150%"),
     "20.0% · 1,000 samples (1 s of CPU)", "50.0% · 800 samples (800 ms of CPU)"),
    ("duration", ("0.100", "0.400", "+300%"),
     "0.100 CPUs · 1,000 samples in 10 s", "0.400 CPUs · 800 samples in 2 s"),
    ("none", ("1 s", "800 ms", "−20%"), "1 s · 1,000 samples", "800 ms · 800 samples"),
])
def test_a_change_is_that_of_the_figures_beside_it(show_difference, normalize, row, before, after):
    page = show_difference(cpu_profile([("app;rest", 4000), ("app;work", 1000)], seconds=10),
                           cpu_profile([("app;rest", 800), ("app;work", 800)], seconds=2),
                           "--normalize", normalize)
    assert ("work", *row) in page.table()
    tooltip = page.hover(2, 0.95)
    assert (tooltip["Before"], tooltip["After"], tooltip["Change"]) == (before, after, row[2])
    assert tooltip["Compared"].split(",")[0] in page.text("#table-measure")


def test_one_process_of_a_difference_is_still_a_share_of_the_runs(show_difference):
    page = show_difference("app;work 100\nother;rest 900\n", "app;work 300\nother;rest 700\n")
    assert page.choices("#process")[2] == "app (10.0% before, 30.0% after)"
    page.choose("#process", 2)
    assert page.table() == [("work", "10.0%", "30.0%", "+200%")]
