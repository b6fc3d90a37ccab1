"""Folded stacks, parsed strictly."""

import re
from collections import Counter


def is_named(frame):
    return frame not in ("[unknown]", "[lost]") and not re.search(r"\+0x[0-9a-f]+", frame)


class Folded:
    """Counts by stack. A stack is a tuple of names: the root (the comm) first, the leaf last."""

    def __init__(self, counts):
        self.counts = counts

    @classmethod
    def parse(cls, text):
        assert not text or text.endswith("\n")
        counts = {}
        for line in text.split("\n")[:-1]:
            match = re.fullmatch(r"([^\0-\x1f]+) ([1-9][0-9]*)", line)
            assert match, f"not a folded line: {line!r}"
            stack = tuple(match[1].split(";"))
            assert stack not in counts, f"a stack appears twice: {line!r}"
            counts[stack] = int(match[2])
        return cls(counts)

    def __iter__(self):
        return iter(self.counts)

    def __len__(self):
        return len(self.counts)

    def __repr__(self):
        hottest = Counter(self.counts).most_common(12)
        return "\n".join(f"{';'.join(stack)} {count}" for stack, count in hottest)

    @property
    def total(self):
        return sum(self.counts.values())

    def where(self, predicate):
        return Folded({stack: n for stack, n in self.counts.items() if predicate(stack)})

    def under(self, root):
        return self.where(lambda stack: stack[0] == root)

    def through(self, frame):
        return self.where(lambda stack: frame in stack[1:])

    def ending(self, *frames):
        return self.where(lambda stack: stack[1:][-len(frames):] == frames)

    def tally(self, key):
        counter = Counter()
        for stack, count in self.counts.items():
            counter[key(stack)] += count
        return counter

    @property
    def roots(self):
        return self.tally(lambda stack: stack[0])

    @property
    def leaves(self):
        return self.tally(lambda stack: stack[-1])

    @property
    def frames(self):
        return {frame for stack in self for frame in stack[1:]}
