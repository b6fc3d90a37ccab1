"""namesakes.py SECONDS...: like churn.py, but all read alike. A gate follows each time."""

import itertools
import sys
import time

from workload import gate, warm_up

CODE = compile("def work():\n    for _ in repeat(None, 3000):\n        pass\n"
               + "    x = 1\n" * 1000, "<made>", "exec").co_consts[0]
KEPT = [None] * 20000  # So that an address does not come back soon.


def churn(numbers, end):
    while time.thread_time() < end:
        code = KEPT[next(numbers) % len(KEPT)] = CODE.replace(co_name="work")
        exec(code, {"repeat": itertools.repeat})


warm_up()
for seconds in sys.argv[1:]:
    churn(itertools.count(), time.thread_time() + float(seconds))
    gate()
