"""Encodes, splits, counts and sorts words until it is killed."""

import json
import re
from collections import Counter

while True:
    text = json.dumps([{"word": f"w{i * 7919 % 5003}", "at": i} for i in range(20_000)])
    counts = Counter(re.findall(r"\w+", text))
    sorted(json.loads(text), key=lambda entry: counts[entry["word"]])
