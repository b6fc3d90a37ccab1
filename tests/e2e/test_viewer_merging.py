"""A page of over a million frames merges the narrowest, and still shows no wrong figure."""

from harness import pages
from harness.pages import cpu_profile
from harness.saved import report

driver, viewer, show, show_difference = \
    pages.driver, pages.viewer, pages.show, pages.show_difference

MOST_FRAMES = 1_000_000
THIN_STACKS, THIN_FRAMES = 5000, 200


def thin(callers, leaf="leaf", count=1):
    """Stacks that add just MOST_FRAMES frames to those of `callers`."""
    tail = "recurse;" * (THIN_FRAMES - 2) + leaf
    return [(f"{callers};way{i};{tail}", count) for i in range(THIN_STACKS)]


def folded(stacks):
    return "".join(f"{stack} {count}\n" for stack, count in stacks)


def test_a_page_at_the_bound_is_whole(tmp_path):
    *stacks, (last, _) = thin("app")
    report("-o", tmp_path / "page.html", "-",
           input=folded([*stacks, (last.removesuffix(";leaf"), 1)]).encode())
    assert '"merging":' not in (tmp_path / "page.html").read_text()


def test_what_is_kept_and_the_table_are_exact_and_the_rest_is_marked(show, tmp_path):
    # In hundredths of the width, row 3 has [merged] 0-50 and leaf 50-70 below main, 0-80.
    page = show(folded([*thin("app;main"), ("app;main;leaf", 2000), ("app;main", 1000),
                        ("other;recurse", 1999), ("[lost]", 1)]))
    assert (tmp_path / "page.html").stat().st_size < 300_000
    assert page.text("#merging").startswith(
        "Too large for one page. The narrowest 1,000,000 of 1,000,006 frames, none above 1 sample, "
        "are merged into [merged], whose share is 50.0%. To see them, ")
    assert page.hover(0, 0.5)["Total"] == "100.0% · 10,000 samples"
    assert [page.hover(2, 0.1)[key] for key in ("Total", "Self")] == \
        ["80.0% · 8,000 samples", "10.0% · 1,000 samples"]
    assert page.hover(3, 0.1) == {"Name": "[merged]", "Kind": "Merged frames",
                                  "Total": "50.0% · 5,000 samples"}
    assert page.colour_at(3, 0.1) == "Merged frames"
    assert page.table()[:4] == [("leaf", "70.0%", "70.0%"), ("recurse", "20.0%", "70.0%"),
                                ("main", "10.0%", "80.0%"), ("way0", "0%", "0.01%")]
    assert page.search("main") == "80.0% matched"
    assert page.search("leaf") == "20.0% matched, outside merged frames"

    page.open(page.driver.current_url.split("#")[0])
    page.click(3, 0.6, button=2)
    assert page.text("#trail").endswith("20.0% outside merged frames")
    page.open(page.driver.current_url.split("#")[0] + "#bottomUp=true")
    assert [page.hover(1, 0.6)[key] for key in ("Name", "Kind", "All its calls")] == \
        ["leaf", "User, counted only outside merged frames", "Self 70.0% · Total 70.0%"]
    page.choose("#process", 1)
    assert page.table()[:2] == [("leaf", "≥25.0%", "≥25.0%"), ("main", "12.5%", "100.0%")]
    assert "leaves out what is in merged frames" in page.text("#table-note")


def test_merged_waits_stay_blocked_and_with_the_function_that_asked(show):
    asks = [(f"app;nap;sys{i}_[k];schedule_[k];[sleeping];[woken by app];work", 1)
            for i in range(2000)]
    page = show(folded([*thin("app;work"), *asks, ("app;nap", 3000)]))
    tooltip = page.hover(2, 0.25)
    assert [tooltip[key].split()[0] for key in ("Name", "Self", "Sleeping")] == \
        ["nap", "50.0%", "40.0%"]
    assert sorted(page.table()[:2]) == [("leaf", "50.0%", "50.0%"), ("nap", "50.0%", "50.0%")]
    page.search("work")
    assert page.table() == [("work", "0%", "50.0%")]


def test_a_difference_has_the_merged_part_of_each_side(show_difference):
    page = show_difference(folded([*thin("app"), ("app;leaf", 5000), ("app;rest", 10_000)]),
                           folded([("app;way0;leaf", 1), ("app;rest", 19_999)]))
    assert "none above 1 sample before or 1 sample after" in page.text("#merging")
    assert ("leaf", "50.0%", "<0.01%", "−100%") in page.table()


def test_the_timeline_and_the_lines_keep_their_totals(show):
    page = show(cpu_profile([*((*stack, 0) for stack in thin("app;main:1", "leaf:7")),
                             ("app;main:1;leaf:8", 2000, 0), ("app;main:2", 3000, 0),
                             ("app;main:1;leaf:8", 10_000, 1)], seconds=20, step=10))
    assert page.text("#peak") == "up to 1 CPUs"
    page.find("#rows tr").click()
    assert page.text("#rows .lines") == "≥60.0%app.c:8"
    assert "Match outside merged frames" in page.legend()
    page.drag("#strip", 0.1, 0.2)
    assert [page.hover(2, 0.5)[key].split()[0] for key in ("Total", "Self", "app.c:2")] == \
        ["100.0%", "30.0%", "30.0%"]
    assert ("leaf", "≥20.0%", "≥20.0%") in page.table()
    page.drag("#strip", 0.7, 0.8)
    assert ("leaf", "100.0%", "100.0%") in page.table()
