"""The HTML flame graph, in Chromium, with real clicks and keys."""

import re
import socket
import time
from datetime import datetime

import pytest
from selenium.webdriver import Keys

from harness import pages
from harness.pages import STACKS
from harness.programs import WORKLOAD_SOURCES, workload
from harness.sandbox import wait_until
from harness.saved import field, report

driver, viewer, show, show_difference = \
    pages.driver, pages.viewer, pages.show, pages.show_difference

BEFORE = "app;main;steady 4000\napp;main;slower 1000\napp;main;faster 3000\napp;main;dropped 2000\n"
AFTER = "app;main;steady 4020\napp;main;slower 4000\napp;main;faster 1000\napp;main;added 980\n"
RIGHT_BUTTON = 2

AWKWARD_NAMES = [
    b"</script><script>document.title='run'</script>",
    b"<!--<script>",
    b"<img src=x onerror=alert(1)>",
    b"<&> &amp \"double\" 'single' \\u0041 ${x}",
    b"__proto__",
    "naïve 名前 🔥".encode(),
    b"\x1b[31mred",
    b"half \xc3",
]


@pytest.fixture
def page(show):
    return show(STACKS)


@pytest.fixture
def difference(show_difference):
    return show_difference(BEFORE, AFTER)


def pprof_of(metrics, samples):
    """`metrics` has units by name. `samples` has a value for each metric, by folded stack."""
    names = sorted({name for stack in samples for name in stack.split(";")})
    strings = ["", *names, *metrics, *metrics.values()]
    index = strings.index
    return b"".join([
        *(field(1, field(1, index(name)) + field(2, index(unit)))
          for name, unit in metrics.items()),
        *(field(2, field(1, bytes(map(index, reversed(stack.split(";"))))) +
                b"".join(field(2, value) for value in values))
          for stack, values in samples.items()),
        *(field(4, field(1, index(name)) + field(4, field(1, index(name)))) for name in names),
        *(field(5, field(1, index(name)) + field(2, index(name))) for name in names),
        *(field(6, text.encode()) for text in strings),
    ])


def test_a_recording_shows_its_run_and_its_source_lines(viewer, profiler, build, tmp_path):
    program = build("inlined", "debug_info/inlined.c", "-g")
    start = int(time.time())
    run = profiler.record("-o", tmp_path / "page.html", "--", program, "0.3")
    viewer.open((tmp_path / "page.html").as_uri())

    assert viewer.text("h1") == f"{program} 0.3"
    facts = viewer.text("#facts")
    assert facts.startswith(f"{run.stats['samples']:,} samples")
    assert "999 Hz" in facts and socket.gethostname() in facts and "none lost" in facts
    when = re.search(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d", facts)[0]
    assert start <= datetime.fromisoformat(when).timestamp() <= time.time()

    viewer.press("/", "inner", Keys.ENTER)
    tooltip = viewer.tooltip()
    assert (tooltip["Name"], tooltip["Kind"]) == ("inner", "User, inlined")
    assert tooltip["Module"] == "inlined"
    assert f" {run.folded.through('inner').total:,} samples" in tooltip["Total"]
    assert re.fullmatch(rf"{WORKLOAD_SOURCES}/debug_info/inlined\.c:\d+", tooltip["Source"])


def test_a_saved_profile_gives_the_page_of_the_live_run(profiler, tmp_path):
    profiler.record("-o", tmp_path / "live.html", "-o", tmp_path / "saved.pb.gz",
                    "--", workload("spin"), "0.1")
    assert report("--format", "html", tmp_path / "saved.pb.gz") == \
        (tmp_path / "live.html").read_text()


def test_the_page_fetches_nothing(page):
    assert page.driver.execute_script("return performance.getEntriesByType('resource')") == []
    assert not re.search(r"https?://|\b(src|href)=", page.driver.page_source)


def test_lost_samples_are_in_the_header_and_in_the_graph(show):
    page = show("app;main 75\n[lost] 25\n")
    assert page.text("#facts .warning") == "25.0% lost"
    assert (page.name_at(1, 0.9), page.colour_at(1, 0.9)) == ("[lost]", "Lost")


def test_an_empty_page_says_why(show):
    assert "none passes --focus" in show(STACKS, "--focus", "absent").text("#empty").lower()


def test_a_tooltip_has_samples_and_shares(page):
    assert page.hover(3, 0.45) == {"Name": "parse", "Kind": "User", "Total": "50.0% · 500 samples",
                                   "Self": "10.0% · 100 samples",
                                   "All its calls": "Self 20.0% · Total 50.0%"}
    assert page.hover(4, 0.45) == {}


def test_a_click_zooms_and_there_are_ways_back(page):
    ways_back = [page.driver.back, lambda: page.push("All stacks"), lambda: page.click(0, 0.5),
                 lambda: page.press(Keys.ESCAPE), lambda: page.press(Keys.BACKSPACE * 3)]
    for go_back in ways_back:
        page.click(3, 0.6)
        assert page.text("#trail") == "All stacks › server › main › respond · 30.0%"
        assert page.hover(4, 0.1)["Of the zoom"] == "66.7%"
        go_back()
        assert page.name_at(3, 0.1) == "parse"


def test_bottom_up_has_the_leaves_above_their_callers(page):
    page.push("Bottom-up")
    assert [page.name_at(row, 0.1) for row in (1, 2, 3, 4)] == ["copy", "parse", "main", "server"]
    assert page.hover(1, 0.1)["Total"] == "30.0% · 300 samples"
    page.push("Top-down")
    assert page.name_at(1, 0.1) == "server"


def test_the_table_counts_recursion_once_and_sorts(page):
    assert page.table() == [("copy", "50.0%", "50.0%"), ("parse", "20.0%", "50.0%"),
                            ("write", "20.0%", "20.0%"), ("script", "10.0%", "10.0%"),
                            ("main", "0%", "100.0%"), ("respond", "0%", "30.0%")]
    page.push("Total")
    assert page.functions()[0] == "main"
    page.push("Total")
    assert page.functions()[0] == "script"
    page.push("Function")
    assert page.functions() == sorted(page.functions())


def test_the_table_and_the_graph_are_linked(page):
    page.find("#rows tr").click()
    assert [page.colour_at(4, 0.2), page.colour_at(3, 0.9)] == ["Match", "Match"]
    page.push("Callers", within="#rows tr")
    assert [page.name_at(0, 0.5), page.name_at(1, 0.55), page.name_at(1, 0.65)] == \
        ["copy", "parse", "main"]

    page.press(Keys.ESCAPE, "b")
    page.click(4, 0.6)
    assert page.text("#rows [aria-selected=true] .name") == "write"


def test_a_right_click_merges_the_calls_of_a_function(page):
    page.click(2, 0.9, RIGHT_BUTTON)
    assert [page.name_at(1, across) for across in (0.1, 0.6, 0.9)] == ["parse", "respond", "copy"]


def test_one_process_can_be_chosen(page):
    assert page.choices("#process") == ["All processes", "server (80.0%)", "backup (20.0%)"]
    page.choose("#process", 2)
    assert page.hover(3, 0.1)["Total"] == "100.0% · 200 samples"
    assert page.functions() == ["copy", "main"]


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_the_theme_follows_the_system_and_the_legend_explains_its_colours(show, driver, theme):
    def is_dark():
        background = page.find("body").value_of_css_property("background-color")
        return int(re.search(r"\d+", background)[0]) < 128

    driver.execute_cdp_cmd("Emulation.setEmulatedMedia",
                           {"features": [{"name": "prefers-color-scheme", "value": theme}]})
    page = show(STACKS)
    for expected in (theme == "dark", theme != "dark"):
        assert is_dark() == expected
        assert [page.colour_at(4, across) for across in (0.2, 0.35, 0.6, 0.75)] == \
            ["Inlined", "User", "Kernel", "JIT"]
        page.find("#toggle-theme").click()


def test_the_keys_alone_reach_every_frame(page):
    page.press(Keys.DOWN * 4, Keys.RIGHT)
    assert page.tooltip()["Name"] == "respond"
    page.press(Keys.ENTER, Keys.DOWN, Keys.RIGHT)
    assert (page.tooltip()["Name"], page.tooltip()["Of the zoom"]) == ("script", "33.3%")
    page.press(Keys.ESCAPE, "/", "copy", Keys.ENTER, "n")
    assert page.tooltip()["Total"] == "20.0% · 200 samples"
    page.press("t", "?")
    assert page.find("#help").is_displayed() and not page.find("#functions").is_displayed()


def test_the_keys_scroll_a_deep_stack(show):
    page = show("app;" + ";".join(f"level_{i}" for i in range(500)) + " 1\n")
    page.press("/", "level_499", Keys.ENTER)
    assert page.tooltip()["Name"] == "level_499"
    assert page.name_at(1, 0.9).startswith("level_4")


def test_the_url_keeps_the_view(page):
    def view():
        return (page.text("body"), page.find("#search").get_property("value"), page.legend(),
                page.find("canvas").screenshot_as_base64)

    page.choose("#process", 1)
    page.push("Bottom-up")
    page.click(2, 0.1)
    page.push("Total")
    page.press("d", "/", "p|&#", Keys.TAB)
    page.find("h1").click()
    before = view()
    page.open(page.driver.current_url)
    assert view() == before
    assert "copy › parse" in page.text("#trail")


def test_a_senseless_url_shows_everything(page):
    page.open(f"{page.driver.current_url}#zoom=x.99&metric=9&process=999&merged=999&sort=%&theme=1")
    assert page.hover(1, 0.1)["Total"] == "80.0% · 800 samples"


def test_names_stay_text(show):
    page = show(b"".join(b"%s;%s %d\n" % (name, name, 100 - i)
                         for i, name in enumerate(AWKWARD_NAMES)))
    names = [name.decode(errors="replace") for name in AWKWARD_NAMES]
    assert page.functions() == names
    for i, name in enumerate(names):
        page.hover(1, (i + 0.6) / len(names))
        assert page.find("#tooltip strong").get_property("textContent") == name
    page.click(2, 0.01)
    assert page.text("#trail").count(names[0]) == 2
    assert page.driver.title == "Flame graph · profile"
    assert page.driver.execute_script("return [document.scripts.length, document.images.length]") \
        == [2, 0]


def test_a_command_line_and_a_thread_name_stay_text(viewer, profiler, tmp_path):
    name = "</script><b>"
    profiler.record("-o", tmp_path / "page.html", "--", workload("renamed"), "0.1", name)
    viewer.open((tmp_path / "page.html").as_uri())
    assert name in viewer.text("h1")
    assert viewer.name_at(1, 0.1) == name


def test_each_metric_has_its_own_graph_and_unit(show):
    content = pprof_of({"faults": "events", "waits": "microseconds"},
                       {"app;touch": (3000, 500_000), "app;nap": (1000, 1_500_000)})
    page = show(content, "--metric", "waits")
    assert page.choices("#metric") == ["waits", "faults"]
    page.press("b")
    assert [page.hover(1, 0.1)[key] for key in ("Name", "Total")] == ["nap", "75.0% · 1.5 s"]
    page.choose("#metric", 1)
    assert [page.hover(1, 0.1)[key] for key in ("Name", "Total")] == \
        ["touch", "75.0% · 3,000 events"]


def test_blocked_time_is_coloured_apart_from_running_time(show):
    page = show("app;main;work 400\napp;main;work;[preempted] 200\napp;main;nap;[sleeping] 400\n")
    assert [page.colour_at(2, across) for across in (0.3, 0.6, 0.9)] == \
        ["User", "Blocked: sleeping", "Blocked: preempted"]
    tooltip = page.hover(3, 0.1)
    assert [tooltip[state].split()[0] for state in ("Running", "Sleeping", "Preempted")] == \
        ["66.7%", "0%", "33.3%"]


def test_the_table_gives_a_wait_to_the_function_that_asked_for_it(show):
    page = show("app;main;work 250\napp;main;nap;schedule_[k];__schedule_[k];[sleeping] 750\n")
    assert [row[:2] for row in page.table()[:2]] == [("nap", "75.0%"), ("work", "25.0%")]


def test_a_difference_is_red_and_blue_and_shows_removed_code(difference):
    # The mean of both sides: steady 0-40, slower 40-65, faster 65-85, dropped 85-95, added 95-100.
    places = (0.3, 0.6, 0.8, 0.94, 0.995)
    assert [difference.colour_at(3, across).split()[0] for across in places] == \
        ["Unchanged,", "Grew,", "Shrank;", "Shrank;", "Grew,"]
    tooltips = [difference.hover(3, across) for across in places]
    assert [(tooltip["Name"], tooltip["Change"]) for tooltip in tooltips[1:]] == \
        [("slower", "+300%"), ("faster", "−67%"), ("dropped", "gone"), ("added", "new")]
    assert "noise" in tooltips[0]["Change"]
    assert tooltips[3]["Before"] == "20.0% · 2,000 samples"


def test_a_difference_lists_significant_changes_first_and_shows_either_side(difference):
    assert difference.text("#table-note") == "Significant change in 4 of 5 functions tested."
    assert ("dropped", "20.0%", "0%", "gone") in difference.table()
    assert difference.functions()[-1] == "steady"
    difference.choose("#metric", 1)
    assert difference.name_at(3, 0.5) == "faster"
    difference.choose("#metric", 2)
    assert difference.name_at(3, 0.5) == "slower"


def test_long_names_are_cut_where_they_are_alike(show):
    stem = "storage::engine::Table<std::basic_string<char>, std::allocator<char> >::"
    endings = ["insert", "erase", "lookup", "rehash_all", "rehash_one"]
    page = show("".join(f"app;{stem}{ending} {100 - i}\n" for i, ending in enumerate(endings)))
    for shown in (page.labels()[2:], page.uncut("#rows .name")):
        assert len(shown) == len(endings)
        for name, ending in zip(shown, endings):
            assert name.startswith("sto") and name.endswith(ending) and len(name) < len(stem)


def test_the_mouse_and_the_keys_widen_the_table(page):
    def widths():
        return page.bounds("#functions")["width"], page.bounds("canvas")["width"]

    table, graph = widths()
    page.drag("#divider", 0.9, 0.9 - 300 / page.bounds("#divider")["width"])
    assert widths() == pytest.approx((table + 300, graph - 300), abs=2)
    page.press(Keys.LEFT)
    wider = widths()
    assert wider[0] > table + 310
    page.open(page.driver.current_url)
    assert widths() == wider


def test_a_marked_row_has_its_whole_name_and_buttons_below_it(show):
    name = "a_name_that_is_longer_than_the_table_is_wide_" * 3
    page = show(f"app;main;{name} 1\n")
    page.find("#rows tr").click()
    assert page.uncut("#rows [aria-selected] .name") == [name]
    assert page.bounds(".actions")["top"] >= page.bounds("#rows .name")["bottom"]


def test_a_zoom_marks_its_row_however_far_down_that_is(show):
    page = show("app;dispatch;f0 9000000\n" +
                "".join(f"app;f{i} {3000 - i}\n" for i in range(3000)))
    assert "dispatch" not in page.functions()
    page.click(2, 0.1)
    wait_until(lambda: page.functions()[-3:] == ["f2998", "f2999", "dispatch"], "the last rows")
    assert page.text("#rows [aria-selected=true] .name") == "dispatch"
    row, panel = page.bounds("#rows [aria-selected=true]"), page.bounds("#functions")
    assert panel["top"] < row["top"] and row["bottom"] <= panel["bottom"] + 1

    page.driver.execute_script("document.querySelector('#functions').scrollTop /= 2")
    wait_until(lambda: "f1500" in page.functions(), "the rows in the middle")


def test_back_leaves_the_theme_and_the_table_as_they_are(page):
    def look():
        return page.find("html").get_attribute("data-theme"), page.find("aside").is_displayed()

    first = look()
    page.click(3, 0.6)
    page.press("d", "t")
    chosen = look()
    assert chosen[0] != first[0] and not chosen[1]
    page.driver.back()
    assert (page.name_at(3, 0.1), look()) == ("parse", chosen)
    page.driver.refresh()
    assert look() == chosen
    page.driver.get(f"{page.driver.current_url.split('#')[0]}#theme={first[0]}")
    assert look() == first


def test_escape_ends_the_choice_of_a_process_last(page):
    page.choose("#process", 2)
    page.click(2, 0.5)
    page.press(Keys.ESCAPE)
    assert page.name_at(1, 0.1) == "backup" and page.text("#trail").startswith("All stacks ·")
    page.press(Keys.ESCAPE)
    assert page.name_at(1, 0.1) == "server"
    assert page.find("#process").get_property("selectedIndex") == 0


def test_processes_too_narrow_to_draw_are_counted_and_their_stacks_merged(show):
    page = show("".join(f"worker-{i:04};main;parse 3\nworker-{i:04};main;send 1\n"
                        for i in range(1500)))
    assert page.labels() == ["all", "1,500 processes", "main", "parse", "send"]
    assert page.hover(3, 0.9)["Total"] == "25.0% · 1,500 samples"
    page.click(3, 0.9)
    page.open(page.driver.current_url)
    assert page.text("#trail") == "All stacks › 1,500 processes › main › send · 25.0%"

    page.press(Keys.ESCAPE)
    here = page.hover(1, 0.5)["Here"]
    assert abs(int(here.removeprefix("worker-")) - 750) <= 3
    page.click(1, 0.5)
    assert page.text("#trail") == f"All stacks › {here} · 0.07%"


@pytest.mark.parametrize("use", [lambda page: page.push("Top-down"),
                                 lambda page: page.push("Total"),
                                 lambda page: page.find("#toggle-theme").click(),
                                 lambda page: page.choose("#process", 1)],
                         ids=["switch", "heading", "theme", "menu"])
def test_the_keys_work_after_a_control_was_used(page, use):
    use(page)
    page.press(Keys.DOWN * 3, Keys.ENTER)
    assert page.text("#trail").startswith("All stacks › server › main ·")


def test_letters_work_in_a_menu_and_as_capitals(page):
    theme = page.find("html").get_attribute("data-theme")
    page.find("#process").send_keys("B", "T", "D")
    assert page.name_at(1, 0.1) == "copy" and not page.find("#functions").is_displayed()
    assert page.find("html").get_attribute("data-theme") != theme


def test_the_graph_shows_that_it_has_the_focus(page):
    assert page.find("#graph").value_of_css_property("outline-style") == "none"
    page.find("#show-help").send_keys(Keys.TAB)
    assert page.driver.switch_to.active_element == page.find("#graph")
    assert page.find("#graph").value_of_css_property("outline-style") == "solid"
