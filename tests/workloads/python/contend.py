"""Two threads that want the GIL all the time, and two that wait for other things."""

import threading
import time

from workload import burn, warm_up

DONE = threading.Event()


def busy():
    burn(0.4)


def sleeps():
    time.sleep(0.8)


def locked():
    DONE.wait()


warm_up()
THREADS = [threading.Thread(target=work) for work in (locked, sleeps, busy, busy)]
for thread in THREADS:
    thread.start()
for thread in THREADS[1:]:
    thread.join()
DONE.set()
