"""The HTML flame graph of a large profile, in Chromium without a GPU."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from selenium.webdriver.chrome.webdriver import WebDriver

from browser import chromium, pointing_at
from measure import MeasurementError, measure, scratch_folder
from programs import PROFILE
from suite_report import write_stacks
from table import MEGABYTES, MILLISECONDS, SECONDS, Figure, Row, at_most

NODES = 200_000
FUNCTIONS = 20_000
DEPTH = 30
MANY_STACKS = 1_000_000
ZOOMED_ROWS = (2, 3, 4, 1)  # In three times, then all the way out.
# Around a click, so that neither the tooltip nor the driver's next script is timed with it.
REST_SECONDS = 0.3

# A timer that is set in an animation frame fires once that frame is painted.
STOPWATCH = """
function timeFrom(start) {
  window.elapsed = new Promise(resolve =>
    requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - start))));
}
addEventListener('DOMContentLoaded', () => timeFrom(0));
addEventListener('click', event => timeFrom(event.timeStamp));
"""


def write_tree(path: Path) -> None:
    """Each stack branches off an earlier one, so there are frames of every width."""
    chance = random.Random(1)
    stacks: list[tuple[str, ...]] = [("app",)]
    nodes = {stacks[0]}
    while len(nodes) < NODES:
        stack = chance.choice(stacks)[:chance.randrange(1, DEPTH)]
        while len(stack) < DEPTH and len(nodes) < NODES:
            stack += (f"service::handler_{chance.randrange(FUNCTIONS)}",)
            nodes.add(stack)
        stacks.append(stack)
    path.write_text("".join(f"{';'.join(stack)} {chance.randint(1, 20)}\n" for stack in stacks))


def seconds_taken(driver: WebDriver) -> float:
    return float(driver.execute_async_script("elapsed.then(arguments[0])")) / 1000


@contextmanager
def timed_chromium() -> Iterator[WebDriver]:
    with chromium() as driver:
        driver.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": STOPWATCH})
        yield driver


def load(driver: WebDriver, page: Path) -> float:
    driver.get("about:blank")
    driver.get(page.as_uri())
    return seconds_taken(driver)


def zoom(driver: WebDriver, row: int) -> float:
    before = driver.current_url
    actions = pointing_at(driver, row, 0.005)
    actions.pointer_action.pause(REST_SECONDS).click().pause(REST_SECONDS)
    actions.perform()
    if driver.current_url == before:
        raise MeasurementError(f"a click in row {row} did not zoom")
    return seconds_taken(driver)


def large_page(runs: int) -> Iterator[Row]:
    loads, zooms = [], []
    with scratch_folder() as folder, timed_chromium() as driver:
        stacks, page = folder / "tree.folded", folder / "tree.html"
        write_tree(stacks)
        measure([PROFILE, "report", stacks, "-o", page])
        size = page.stat().st_size
        for _ in range(runs):
            loads.append(load(driver, page))
            zooms.append(max(zoom(driver, row) for row in ZOOMED_ROWS))
    yield Row(f"page of {NODES:,} nodes: from opening to drawn", Figure(loads, MILLISECONDS),
              at_most(1))
    yield Row(f"  from click to drawn, the slowest of {len(ZOOMED_ROWS)} zooms",
              Figure(zooms, MILLISECONDS), at_most(0.05))
    yield Row("  size", Figure([size], MEGABYTES))


def many_stacks(runs: int) -> Iterator[Row]:
    with scratch_folder() as folder:
        stacks, page, picture = folder / "many.folded", folder / "many.html", folder / "many.svg"
        write_stacks(stacks, MANY_STACKS)
        costs = [measure([PROFILE, "report", stacks, "-o", page]) for _ in range(runs)]
        measure([PROFILE, "report", stacks, "-o", picture])
        page_size, picture_size = page.stat().st_size, picture.stat().st_size
        with timed_chromium() as driver:
            loads = [load(driver, page) for _ in range(runs)]
    yield Row(f"page of {MANY_STACKS:,} stacks: size", Figure([page_size], MEGABYTES),
              at_most(20e6))
    yield Row("  time to write", Figure((cost.wall_seconds for cost in costs), SECONDS))
    yield Row("  CPU", Figure((cost.cpu_seconds for cost in costs), SECONDS))
    yield Row("  memory", Figure((cost.peak_rss_bytes for cost in costs), MEGABYTES))
    yield Row("  from opening to drawn", Figure(loads, MILLISECONDS))
    yield Row("  size as SVG", Figure([picture_size], MEGABYTES))


PARTS = {"large": large_page, "million": many_stacks}
