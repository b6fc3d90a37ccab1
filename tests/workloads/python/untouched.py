"""untouched.py LIBRARY: has a function's file name seem to lie in pages that were never touched.

Fails unless that of a private mapping of a file is then present, and the others are not.
"""

import ctypes
import mmap
import tempfile

from spoiling import SPOIL, where_is
from workload import warm_up


def is_present(address):
    with open("/proc/self/pagemap", "rb", buffering=0) as pages:
        pages.seek(address // mmap.PAGESIZE * 8)
        return pages.read(8)[7] >= 0x80


def is_brought_in(memory):
    address = ctypes.addressof(ctypes.c_char.from_buffer(memory))
    code = is_brought_in.__code__
    SPOIL(where_is(code.co_filename, code), address, 300)
    return is_present(address)


warm_up()
with tempfile.TemporaryFile() as file:
    file.truncate(mmap.PAGESIZE)
    kinds = [mmap.mmap(descriptor, mmap.PAGESIZE, flags) for descriptor, flags in (
        (-1, mmap.MAP_PRIVATE), (file.fileno(), mmap.MAP_SHARED),
        (file.fileno(), mmap.MAP_PRIVATE))]
    assert list(map(is_brought_in, kinds)) == [False, False, True]
