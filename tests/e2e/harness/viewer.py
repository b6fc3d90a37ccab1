"""The HTML flame graph as its reader meets it: through the mouse, the keys, text and pixels."""

import colorsys

from selenium.webdriver import ActionChains
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from bench.browser import ROW_HEIGHT, pointing_at

PIXEL = """
const canvas = document.querySelector('canvas');
const [across, y] = arguments;
return [...canvas.getContext('2d').getImageData(across * canvas.width, y * devicePixelRatio, 1, 1)
  .data];
"""
SWATCHES = """
return Object.fromEntries([...document.querySelectorAll('#legend li')].map(entry =>
  [entry.textContent, entry.firstChild.style.background.match(/\\d+/g).map(Number)]));
"""
CELLS = """
return [...document.querySelectorAll('#rows tr')].map(row =>
  [...row.querySelectorAll('.name, .figure')].map(cell => cell.textContent));
"""
BOUNDS = "return document.querySelector(arguments[0]).getBoundingClientRect().toJSON()"
# What of the elements' text is not cut off, by the place of each letter.
UNCUT = """
return [...document.querySelectorAll(arguments[0])].map(name => [...name.children].map(part =>
  [...part.textContent].filter((_, i) => {
    const letter = new Range();
    letter.setStart(part.firstChild, i);
    letter.setEnd(part.firstChild, i + 1);
    return letter.getBoundingClientRect().right <= part.getBoundingClientRect().right + 0.5;
  }).join('')).join(''));
"""
# Notes what the canvas writes when the graph is next drawn.
WATCH_LABELS = """
const context = document.querySelector('canvas').getContext('2d');
window.labels = [];
context.fillText = (text, ...place) => {
  labels.push(text);
  CanvasRenderingContext2D.prototype.fillText.call(context, text, ...place);
};
document.querySelector('#graph').dispatchEvent(new Event('scroll'));
return labels;
"""
# The colour on top at a point of the strip, by what its legends say that this means.
IN_STRIP = """
const { left, bottom, width, height } = document.querySelector('#chart').getBoundingClientRect();
const area = document.elementsFromPoint(left + arguments[0] * width, bottom - arguments[1] * height)
  .find(each => each.matches('path'));
const entry = area && [...document.querySelectorAll('#lanes li, #legend li')].find(each =>
  getComputedStyle(each.firstChild).backgroundColor === getComputedStyle(area).fill);
return entry ? entry.textContent : null;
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

    def press_with(self, modifier, *keys):
        ActionChains(self.driver).key_down(modifier).send_keys(*keys).key_up(modifier).perform()

    def search(self, text):
        """Replaces what is in the box, and returns what that says of the matched share."""
        self.find("#search").clear()
        self.find("#search").send_keys(text)
        return self.text("#matched")

    def bounds(self, selector):
        return self.driver.execute_script(BOUNDS, selector)

    def drag(self, selector, start, end):
        """From and to shares of the way across the element."""
        bounds = self.bounds(selector)
        start_x, end_x = (bounds["left"] + across * bounds["width"] for across in (start, end))
        y = bounds["top"] + bounds["height"] / 2
        actions = ActionBuilder(self.driver, duration=0)
        actions.pointer_action.move_to_location(start_x, y).pointer_down() \
            .move_to_location(end_x, y).pointer_up()
        actions.perform()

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

    def labels(self):
        """The texts in the graph."""
        return self.driver.execute_script(WATCH_LABELS)

    def in_strip(self, across, up):
        return self.driver.execute_script(IN_STRIP, across, up)

    def uncut(self, selector):
        return self.driver.execute_script(UNCUT, selector)

    def table(self):
        """Each row as its name and then its figures."""
        return [(row[-1], *row[:-1]) for row in self.driver.execute_script(CELLS)]

    def functions(self):
        return [row[0] for row in self.table()]
