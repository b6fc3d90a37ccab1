"""Headless Chromium, for the HTML flame graph. The end-to-end tests use it too."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from selenium.webdriver.chrome.options import Options
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.chrome.webdriver import WebDriver
from selenium.webdriver.common.actions.action_builder import ActionBuilder

ROW_HEIGHT = 20
FLAGS = ("--headless", "--window-size=1400,900", "--disable-gpu", "--disable-quic",
         "--no-first-run", "--disable-background-networking", "--disable-component-update",
         "--disable-sync", "--disable-dev-shm-usage")


def _find(program: str) -> str:
    path = shutil.which(program)
    if not path:
        raise FileNotFoundError(f"no {program} in PATH; install chromium and chromium-driver")
    return path


@contextmanager
def chromium() -> Iterator[WebDriver]:
    options = Options()
    options.binary_location = _find("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    for flag in FLAGS:
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # Its sandbox refuses root.
    driver = WebDriver(service=Service(_find("chromedriver")), options=options)
    try:
        yield driver
    finally:
        driver.quit()


def pointing_at(driver: WebDriver, row: int, across: float) -> ActionBuilder:
    """Actions that begin by moving the mouse to a row of the graph, a share of the way across."""
    canvas = driver.execute_script("return document.querySelector('canvas')"
                                   ".getBoundingClientRect()")
    actions = ActionBuilder(driver, duration=0)
    actions.pointer_action.move_to_location(canvas["left"] + across * canvas["width"],
                                            canvas["top"] + (row + 0.5) * ROW_HEIGHT)
    return actions
