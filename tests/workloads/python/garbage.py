"""garbage.py LIBRARY FRAME ID: spoils parts of the interpreter's state while a C function runs.

FRAME and ID are where a thread state has its frame and its thread's id.
"""

import ctypes
import sys

from spoiling import SPOIL, where_is
from workload import burn, warm_up

ctypes.pythonapi.PyThreadState_Get.restype = ctypes.c_void_p
STATE = ctypes.pythonapi.PyThreadState_Get()
FRAME, ID = (STATE + int(offset) for offset in sys.argv[2:])

# Each word points to where all the words point to the first.
CIRCLE = (ctypes.c_void_p * 64)()
CIRCLE[:] = [ctypes.addressof(CIRCLE)] * 64


def bad_file():
    SPOIL(where_is(__file__, bad_file.__code__), 8, 200)


def sound():
    burn(0.2)


warm_up()
__file__ = bad_file.__code__.co_filename
SPOIL(FRAME, ctypes.addressof(CIRCLE), 200)
SPOIL(ID, 1, 200)
bad_file()
sound()
