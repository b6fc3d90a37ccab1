"""Burns in a forked worker, a thread of that, a generator, and one coroutine of two."""

import asyncio
import os
import threading

from workload import burn, warm_up


def in_thread():
    burn(0.25)


def in_worker():
    burn(0.25)
    thread = threading.Thread(target=in_thread)
    thread.start()
    thread.join()


def forks():
    if not os.fork():
        in_worker()
        os._exit(0)
    os.wait()


def producer():
    for _ in range(25):
        yield burn(0.01)


def consumer():
    for _ in producer():
        pass


async def suspended(event):
    await event.wait()


async def running():
    for _ in range(25):
        burn(0.01)
        await asyncio.sleep(0)


async def awaits():
    event = asyncio.Event()
    task = asyncio.ensure_future(suspended(event))
    await running()
    event.set()
    await task


warm_up()
forks()
consumer()
asyncio.run(awaits())
