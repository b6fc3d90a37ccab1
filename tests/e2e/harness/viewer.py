"""The HTML flame graph as its reader meets it: through the mouse, the keys, text and pixels."""

import colorsys

from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from bench.browser import ROW_HEIGHT, pointing_at

PIXEL = """
const canvas = document.querySelector('canvas');
const [across, y] = arguments;
return [...canvas.getContext('2d').getImageData(across * canvas.width, y, 1, 1).data];
"""
SWATCHES = """
return Object.fromEntries([...document.querySelectorAll('#legend li')].map(entry =>
  [entry.textContent, entry.firstChild.style.background.match(/\\d+/g).map(Number)]));
"""
CELLS = """
return [...document.querySelectorAll('#rows tr')].map(row =>
  [...row.querySelectorAll('.name, .figure')].map(cell => cell.textContent));
"""


def _distance(a, b):
    """Shades of one colour differ mostly in lightness, so that counts least."""
    (hue_a, light_a, chroma_a), (hue_b, light_b, chroma_b) = (
        (*colorsys.rgb_to_hls(*(part / 255 for part in rgb))[:2], (max(rgb) - min(rgb)) / 255)
        for rgb in (a, b))
    turn = abs(hue_a - hue_b)
    return 10 * min(turn, 1 - turn) + abs(chroma_a - chroma_b) + abs(light_a - light_b) / 2


class Viewer:
    """A place in the graph is a row, where 0 is "all", and a share of the way across."""

    def __init__(self, driver):
        self.driver = driver

    def open(self, url):
        self.driver.get("about:blank")
        self.driver.get(url)
        return self

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def text(self, selector):
        return " ".join(self.find(selector).text.split())

    def press(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()

    def push(self, label, within="body"):
        self.find(within).find_element(By.XPATH, f".//button[.='{label}']").click()

    def choose(self, selector, index):
        Select(self.find(selector)).select_by_index(index)

    def choices(self, selector):
        return [option.text for option in Select(self.find(selector)).options]

    def click(self, row, across, button=0):
        actions = pointing_at(self.driver, row, across)
        actions.pointer_action.click(button=button)
        actions.perform()

    def tooltip(self):
        """Its lines by their labels; empty if it is not shown."""
        lines = self.find("#tooltip").text.split("\n")
        labels = ["Name", "Kind", *lines[2::2]] if lines[0] else []
        return dict(zip(labels, lines[:2] + lines[3::2]))

    def hover(self, row, across):
        pointing_at(self.driver, row, across).perform()
        return self.tooltip()

    def name_at(self, row, across):
        return self.hover(row, across).get("Name")

    def legend(self):
        return self.driver.execute_script(SWATCHES)

    def pixel(self, row, across):
        """From above the text."""
        return self.driver.execute_script(PIXEL, across, row * ROW_HEIGHT + 2)[:3]

    def colour_at(self, row, across):
        """What the legend says that the colour there means."""
        legend, pixel = self.legend(), self.pixel(row, across)
        return min(legend, key=lambda meaning: _distance(legend[meaning], pixel))

    def table(self):
        """Each row as its name and then its figures."""
        return [(row[-1], *row[:-1]) for row in self.driver.execute_script(CELLS)]

    def functions(self):
        return [row[0] for row in self.table()]
