"""through_c.py LIBRARY: Python that calls C that calls Python, in several ways."""

import ctypes
import os
import signal
import sys
import threading

from workload import burn, warm_up

LIBRARY = ctypes.CDLL(sys.argv[1])
CALLBACK = ctypes.CFUNCTYPE(None)


def key(item):
    burn(0.1)
    return item


def sorts():
    sorted([3, 1, 2], key=key)


def called_back():
    burn(0.15)
    LIBRARY.spin_in_c(150)


def calls_c():
    LIBRARY.call_back(CALLBACK(called_back))


def on_foreign_thread():
    burn(0.02)


def starts_c_thread():
    LIBRARY.call_back_from_thread(CALLBACK(on_foreign_thread), 15)


def handler(number, frame):
    burn(0.3)


def interrupted():
    signal.signal(signal.SIGUSR1, handler)
    os.kill(os.getpid(), signal.SIGUSR1)
    burn(0.01)


def without_gil():
    LIBRARY.spin_in_c(300)


def with_gil():
    thread = threading.Thread(target=without_gil)
    thread.start()
    burn(0.3)
    thread.join()


warm_up()
sorts()
calls_c()
starts_c_thread()
interrupted()
with_gil()
