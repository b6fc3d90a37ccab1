"""parked.py before|during FILE: parks threads in all kinds of frames, and writes their tracebacks.

With `before` it then stops itself. With `during` it first waits for the profiler.
"""

import asyncio
import json
import os
import signal
import sys
import threading
import time

from workload import warm_up

NEVER = threading.Lock()
NEVER.acquire()
ARRIVED = threading.Semaphore(0)


def park():
    ARRIVED.release()
    NEVER.acquire()


class Shop:
    class Cart:
        def total(self):
            return sum(
                price
                for price in self.prices()
            )

        def prices(self):
            yield 1
            yield from (lambda: [park() for _ in "x"])()

    def __init__(self):
        self.Cart().total()


def constructors():
    Shop()


def coroutines():
    async def inner():
        await asyncio.sleep(0)
        park()

    async def outer():
        await inner()

    asyncio.run(outer())


def größe():
    def 価格():
        def 𠮷():
            park()
        𠮷()
    価格()


def far_lines():
    """Lines far apart and far from the first, which take the long forms of a line table."""
    source = ("def far():\n    x = 0\n" + "    x += 1\n" * 700 + "\n" * 400
              + "    park(\n" + "\n" * 200 + "    )\n")
    scope = {"park": park}
    exec(compile(source, "/srv/лавка/__init__.py", "exec"), scope)
    scope["far"]()


def frames_of(frame):
    code = frame.f_code
    own = [getattr(code, "co_qualname", code.co_name), code.co_filename, frame.f_lineno]
    return (frames_of(frame.f_back) if frame.f_back else []) + [own]


def is_parked(thread):
    frame = sys._current_frames()[thread.ident]
    return frame.f_code is park.__code__ and frame.f_lineno == park.__code__.co_firstlineno + 2


def main():
    if sys.argv[1] == "during":
        warm_up()
    threads = [threading.Thread(target=work, daemon=True)
               for work in (constructors, coroutines, größe, far_lines)]
    for thread in threads:
        thread.start()
        ARRIVED.acquire()
        while not is_parked(thread):
            time.sleep(0.01)
    time.sleep(0.5)
    with open(sys.argv[2], "w") as file:
        json.dump({thread.native_id: frames_of(sys._current_frames()[thread.ident])
                   for thread in threads}, file)
    if sys.argv[1] == "before":
        os.kill(os.getpid(), signal.SIGSTOP)


main()
