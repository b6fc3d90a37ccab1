"""For workloads that spoil the interpreter's state. Their first argument is the library."""

import ctypes
import sys

SPOIL = ctypes.PyDLL(sys.argv[1]).spoil
SPOIL.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int]


def where_is(member, code):
    return next(at for at in range(id(code), id(code) + 256, 8)
                if ctypes.c_void_p.from_address(at).value == id(member))
