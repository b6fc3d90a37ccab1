"""The viewer's strip of time, and the graph of a range of it."""

import re
from datetime import datetime, timezone

import pytest
from selenium.webdriver import Keys

from harness import pages
from harness.pages import STACKS, START, cpu_profile
from harness.programs import workload
from harness.saved import report, report_folded

driver, viewer, show = pages.driver, pages.viewer, pages.show

# Ten steps of 100 ms. A server keeps half a CPU busy, and in steps 4 and 5 a backup takes another.
SPIKE = cpu_profile([*(("server/worker;main:1;serve:10", 50, step) for step in range(9)),
                     ("server/worker;main:1;serve:11", 50, 9),
                     *(("backup;main:1;copy:20", 100, step) for step in (4, 5))],
                    seconds=1, step=0.1)


@pytest.fixture
def page(show):
    return show(SPIKE)


def test_there_is_no_strip_without_a_timeline(show, tmp_path):
    page = show(STACKS)
    page.open(f"{page.driver.current_url}#range=0-0&versus=true")
    page.press("s", "r")
    assert not page.find("#timeline").is_displayed()
    assert page.hover(1, 0.1)["Total"] == "80.0% · 800 samples"
    assert not re.search('"(timeline|parts)":', (tmp_path / "page.html").read_text())


def test_the_strip_has_the_load_of_each_process_and_of_the_matches(page):
    assert (page.text("#lanes"), page.text("#peak")) == ("server backup", "up to 1.50 CPUs")
    assert [page.in_strip(across, up) for across in (0.25, 0.5) for up in (0.3, 0.4)] == \
        ["server", None, "server", "backup"]
    page.search("copy")
    assert [page.in_strip(across, 0.3) for across in (0.35, 0.45, 0.55, 0.65)] == \
        ["server", "Match", "Match", "server"]
    page.choose("#process", 1)
    assert (page.text("#lanes"), page.text("#peak")) == ("server", "up to 0.500 CPUs")


def test_all_figures_follow_a_dragged_range(page):
    page.drag("#strip", 0.55, 0.45)
    assert page.text("#range") == "--since +0.4s --until +0.6s"
    assert page.text("#facts").startswith("Range 300 samples (300 ms of CPU) · 42.9% of the run")
    assert "over 200 ms · 2027-01-15 08:00:00.400 to 08:00:00.600 UTC" in page.text("#facts")
    assert page.table()[:2] == [("copy", "66.7%", "66.7%"), ("serve", "33.3%", "33.3%")]
    assert page.hover(3, 0.1)["Total"].startswith("66.7% · 200 samples")
    assert page.search("serve") == "33.3% matched"
    assert page.choices("#process")[1:] == ["backup (66.7%)", "worker (33.3%)"]

    page.drag("#strip", 0.75, 1.2)
    assert [page.hover(3, 0.1)[line].split()[0] for line in ("app.c:10", "app.c:11")] == \
        ["66.7%", "33.3%"]


def test_a_range_is_in_the_url_and_there_are_ways_back(page):
    url = page.driver.current_url
    for go_back in (page.driver.back, lambda: page.push("Whole run"),
                    lambda: page.press(Keys.ESCAPE), lambda: page.open(f"{url}#range=7-99")):
        page.drag("#strip", 0.45, 0.55)
        page.driver.refresh()
        assert page.functions()[0] == "copy"
        go_back()
        assert page.functions()[0] == "serve" and not page.find("#range").is_displayed()


def test_the_keys_choose_a_range(page):
    page.press("s", Keys.RIGHT * 5)
    page.press_with(Keys.SHIFT, Keys.RIGHT * 2, Keys.LEFT)
    assert page.text("#range") == "--since +0.4s --until +0.6s"
    page.press(Keys.END)
    assert page.text("#range") == "--since +0.8s --until +1s"
    page.press_with(Keys.SHIFT, Keys.HOME)
    assert page.text("#range") == "--since +0s --until +0.9s"


def test_a_range_is_compared_with_the_rest_by_its_load(page):
    page.drag("#strip", 0.45, 0.55)
    page.press("r")
    page.open(page.driver.current_url)
    assert page.table() == [("copy", "0", "1", "new"), ("serve", "0.500", "0.500", "0%")]
    assert page.hover(0, 0.5)["Rest"] == "0.500 CPUs · 400 samples in 800 ms"
    assert {page.name_at(3, across): page.colour_at(3, across).split()[0]
            for across in (0.2, 0.8)} == {"copy": "More", "serve": "As"}
    assert page.search("copy") == "matched: 0% in the rest, 66.7% in the range"


def test_offsets_count_from_the_start_of_the_input(show):
    page = show(SPIKE, "--since", "+0.3s", "--until", "+0.8s")
    assert "2027-01-15 08:00:00.300 to 08:00:00.800 UTC" in page.text("#facts")
    page.drag("#strip", 0.3, 0.5)
    assert page.text("#range") == "--since +0.4s --until +0.6s"


def test_a_folder_has_clock_times_that_choose_its_intervals(viewer, tmp_path):
    # Like a daemon's, they start a little late. That of the fifth minute is missing.
    for minute in (0, 1, 2, 3, 5):
        start = START + 60.002 * minute
        name = datetime.fromtimestamp(start, timezone.utc).strftime("%Y%m%dT%H%M%S.%f")[:-3]
        (tmp_path / f"profile-{name}Z.pb.gz").write_bytes(
            cpu_profile([(f"app;minute_{minute}", 6000)], seconds=60.002, start=start))
    report(tmp_path, "-o", tmp_path / "page.html")
    viewer.open((tmp_path / "page.html").as_uri())
    assert "2027-01-15 08:00:00 to 08:06:00 UTC" in viewer.text("#facts")
    assert viewer.text("#axis").startswith("08:00:00 08:01:00")

    viewer.drag("#strip", 0.25, 0.4)
    assert report_folded(tmp_path, *viewer.text("#range").split()).leaves == \
        {"minute_1": 6000, "minute_2": 6000}
    viewer.push("Against the rest")
    assert viewer.hover(0, 0.5)["Rest"].startswith("0.100 CPUs")


def test_a_recorded_burst_is_cut_out_as_report_cuts_it(viewer, profiler, saved, tmp_path):
    run = profiler.run("--timeline", "-F", 999, "-o", saved, "-o", tmp_path / "page.html",
                       "--", workload("bursts"), "1", "1.2", "0.6")
    assert report("--format", "html", saved) == (tmp_path / "page.html").read_text()
    viewer.open((tmp_path / "page.html").as_uri())
    viewer.search("burst_work")
    burst = [i / 50 for i in range(1, 50) if viewer.in_strip(i / 50, 0.1) == "Match"]
    viewer.drag("#strip", burst[len(burst) // 2], burst[len(burst) // 2])

    began, ended = map(float, run.stdout.split())
    when = re.search(r"(\d{4}-\S+ \S+) to ", viewer.text("#facts"))[1]
    assert began <= datetime.fromisoformat(f"{when}+00:00").timestamp() <= ended
    cut = report_folded(saved, *viewer.text("#range").split())
    assert viewer.text("#facts").startswith(f"Range {cut.total} samples")
    assert viewer.text("#matched") == \
        f"{100 * cut.through('burst_work').total / cut.total:.1f}% matched"
