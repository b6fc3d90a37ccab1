"""A short round of the viewer in Firefox, and on a screen with twice the pixels."""

from selenium.webdriver import Keys

from harness import pages
from harness.firefox import firefox
from harness.pages import cpu_profile
from harness.sandbox import wait_until
from harness.saved import report
from harness.viewer import Viewer

driver, viewer, show = pages.driver, pages.viewer, pages.show

# Row 3 has parse over 0.6 of the width and send over the rest, but for a needle at its end.
PROFILE = cpu_profile([("app;main;parse", 60000, 0), ("app;main;send", 39999, 1),
                       ("app;main;needle", 1, 1)], seconds=200, step=100)


def use_every_part(page):
    assert page.table()[0] == ("parse", "60.0%", "60.0%")
    assert [page.name_at(3, across) for across in (0.59, 0.61)] == ["parse", "send"]
    assert [page.colour_at(row, 0.5) for row in (1, 3)] == ["Process", "User"]
    page.click(3, 0.8)
    assert page.text("#trail") == "All stacks › app › main › send · 40.0%"
    assert page.text("#rows [aria-selected=true] .name") == "send"
    page.driver.back()
    wait_until(lambda: "send" not in page.text("#trail"), "the zoom to end")

    page.press("/", "needle", Keys.ENTER)
    assert (page.text("#position"), page.tooltip()["Name"]) == ("1 of 1", "needle")
    assert page.colour_at(3, 0.5) == "Match"
    page.press(Keys.ESCAPE, Keys.ESCAPE)
    assert [page.in_strip(across, 0.8) for across in (0.25, 0.75)] == ["app", None]
    page.drag("#strip", 0.6, 0.9)
    assert (page.text("#range"), page.name_at(3, 0.1)) == ("--since +100s --until +200s", "send")
    page.push("Bottom-up")
    assert page.name_at(1, 0.1) == "send"


def test_the_viewer_works_in_firefox(host, tmp_path):
    report("-o", tmp_path / "page.html", "-", input=PROFILE)
    with firefox(host, tmp_path / "firefox") as started:
        page = Viewer(started).open((tmp_path / "page.html").as_uri())
        started.execute_script("window.errors = []; onerror = text => { errors.push(text) }")
        use_every_part(page)
        assert started.execute_script("return window.errors") == []


def test_the_viewer_is_sharp_at_twice_the_density(show, driver):
    def pixels_for_each_point():
        return round(page.find("canvas").get_property("width") / page.bounds("canvas")["width"])

    page = show(PROFILE)
    assert pixels_for_each_point() == 1
    driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride",
                           {"width": 0, "height": 0, "deviceScaleFactor": 2, "mobile": False})
    wait_until(lambda: pixels_for_each_point() == 2, "the canvas to follow the screen")
    use_every_part(page)
