"""The viewer's search: what matches, its share, and the way to each match."""

import pytest
from selenium.webdriver import Keys

from harness import pages
from harness.pages import STACKS

driver, viewer, show, show_difference = \
    pages.driver, pages.viewer, pages.show, pages.show_difference

# One wide malloc, and twelve that are far narrower than a pixel, each of another weight.
HIDDEN = "app;main;work 3000000\napp;main;malloc 1000000\n" + "".join(
    f"app;main;step_{i};other 300\napp;main;step_{i};helper;xmalloc {i}\n" for i in range(1, 13))


@pytest.fixture
def page(show):
    return show(STACKS)


def visit(page, *keys):
    """Where the keys lead: the position, the frame's name, and its samples."""
    page.press(*keys)
    tooltip = page.tooltip()
    assert page.bounds("#outlines .current")["width"] >= 7
    return page.text("#position"), tooltip["Name"], tooltip["Total"].split()[2]


def test_a_search_marks_frames_and_counts_each_stack_once(page):
    for query, share in (("PARSE", "50.0%"), ("(", "0%"), ("^(copy|write)$", "70.0%")):
        page.press(Keys.ESCAPE, "/", query)
        assert page.text("#matched") == f"{share} matched"
    assert [page.colour_at(4, across) for across in (0.2, 0.35, 0.6)] == ["Match", "User", "Match"]
    assert page.functions() == ["copy", "write"]


def test_a_match_too_narrow_to_draw_is_marked(show):
    page = show("app;main;wide 1000000\napp;main;narrow;needle 1\napp;rest 1000000\n")
    page.press("/", "needle")
    assert page.text("#matched") == "<0.01% matched"
    width = page.find("canvas").size["width"]
    assert "Match" in {page.colour_at(3, 0.5 + offset / width) for offset in (-1, 0, 1)}


def test_n_visits_every_match_widest_first(show):
    page = show(HIDDEN)
    assert visit(page, "/", "malloc", Keys.ENTER) == ("1 of 13", "malloc", "1,000,000")
    assert [visit(page, "n") for _ in range(12)] == \
        [(f"{14 - i} of 13", "xmalloc", str(i)) for i in range(12, 0, -1)]
    assert visit(page, "n")[0] == "1 of 13" and page.text("#trail").startswith("All stacks ·")
    assert visit(page, "N") == ("13 of 13", "xmalloc", "1")


def test_one_step_back_ends_the_zooms_of_a_search(show):
    page = show(HIDDEN)
    assert visit(page, "/", "xmalloc", Keys.ENTER, "nn") == ("3 of 12", "xmalloc", "10")
    page.push("›")
    assert page.text("#position") == "4 of 12"
    page.driver.back()
    assert page.text("#trail").startswith("All stacks ·")


def test_matches_in_the_zoom_come_first_and_bottom_up_has_its_own(page):
    page.click(1, 0.9)
    assert visit(page, "/", "copy", Keys.ENTER) == ("1 of 2", "copy", "200")
    assert visit(page, "n") == ("2 of 2", "copy", "300")
    # From copy, parse, parse in parse, write and script in the server, and from copy in the backup.
    page.press("b")
    page.search("main")
    assert visit(page, Keys.ENTER) == ("1 of 6", "main", "300")


def test_thousands_of_matches_are_counted_as_far_as_is_needed(show):
    page = show("".join(f"app;match_{i} {5000 - i}\n" for i in range(2500)))
    assert visit(page, "/", "match", Keys.ENTER) == ("1 of 2,000+", "match_0", "5,000")
    assert visit(page, "N", "n") == ("2,001 of 2,500", "match_2000", "3,000")


def test_a_click_on_a_mark_leads_to_its_match(show):
    page = show("app;wide 100000\n" + "".join(f"app;f{i:04};g 50\n" for i in range(2000))
                .replace("f1000;g", "f1000;g;needle"))
    page.search("needle")
    assert page.colour_at(2, 0.7505) == "Match"
    page.click(2, 0.7505)
    assert (page.tooltip()["Name"], page.text("#position")) == ("needle", "1 of 1")


def test_a_name_is_not_taken_for_a_pattern(show):
    page = show("app;main;operator new 30\napp;main;complete 70\n")
    for query, share, is_pattern in (("[incomplete]", "0%", False), ("operator()", "0%", False),
                                     ("operator||", "0%", False), (" complete ", "70.0%", False),
                                     ("operator new ", "30.0%", False), ("ne[wx]", "30.0%", True)):
        assert page.search(query) == f"{share} matched", query
        assert page.find("#as-pattern").is_displayed() == is_pattern
    assert page.search("  ") == ""


def test_a_state_is_found_either_way_up(show):
    page = show("app;main;work 12\napp;main;work;[preempted] 6\napp;main;nap;[sleeping] 82\n")
    assert page.search("sleeping") == "82.0% matched"
    assert visit(page, Keys.ENTER) == ("1 of 1", "[sleeping]", "82")
    assert visit(page, "b", "n") == ("1 of 1", "nap", "82")
    assert page.text("#matched") == "82.0% matched"
    assert page.search("[preempted]") == "6.0% matched"


def test_the_share_follows_the_zoom_and_the_merge(page):
    page.click(3, 0.1)
    assert page.search("copy") == "60.0% of the zoom matched, 50.0% of all"
    page.click(3, 0.1, button=2)
    assert page.search("main") == "0% of the zoom matched, 100.0% of all"


def test_the_share_is_that_of_the_text_in_the_box(page):
    page.find("#rows tr").click()
    assert page.text("#matched") == ""
    assert visit(page, "n") == ("call 1 of 2", "copy", "300")
    assert page.search("write|script") == "30.0% matched"
    page.find("#rows tr").click()
    assert page.text("#matched") == "30.0% matched"


def test_a_difference_has_a_share_for_each_side(show_difference):
    page = show_difference("app;main;a 200\napp;main;b 800\n", "app;main;a 600\napp;main;b 400\n")
    assert page.search("^a$") == "matched: 20.0% before, 60.0% after"
    page.press(Keys.ENTER, Keys.ENTER)
    assert page.text("#trail") == "All stacks › app › main › a · 20.0% before, 60.0% after"
