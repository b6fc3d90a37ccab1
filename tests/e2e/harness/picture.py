"""Reads an SVG flame graph back."""

from collections import namedtuple
from xml.etree import ElementTree

SVG = "{http://www.w3.org/2000/svg}"
GRAPH_WIDTH = 1168

Box = namedtuple("Box", "x y width colour")
# A frame's blocked time is a second box over its first, unless that is all of its time.
Frame = namedtuple("Frame", ("name", "values", *Box._fields, "top_box"))


class Picture:
    def __init__(self, text):
        self.root = ElementTree.fromstring(text)
        self.tags = {element.tag.removeprefix(SVG) for element in self.root.iter()}
        self.notes = [element.text for element in self.root.findall(SVG + "text")]
        self.frames = [self._frame(group) for group in self.root.findall(SVG + "g")]

    @staticmethod
    def _frame(group):
        name, values = group.find(SVG + "title").text.split("\n")[:2]
        boxes = [Box(float(box.get("x")), float(box.get("y")), float(box.get("width")),
                     tuple(bytes.fromhex(box.get("fill")[1:])))
                 for box in group.findall(SVG + "rect")]
        return Frame(name, values, *boxes[0], boxes[-1])

    def __getitem__(self, name):
        [frame] = [frame for frame in self.frames if frame.name == name]
        return frame


def hue(frame):
    red, _, blue = frame.colour
    return "grey" if abs(red - blue) < 20 else "red" if red > blue else "blue"
