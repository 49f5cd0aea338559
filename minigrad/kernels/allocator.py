"""Keeping freed memory for the next step.

glibc hands large freed blocks back to the system, so every scratch array of every step would be
faulted in again, page by page. That can triple the time of a blocked kernel. So the first kernel
that works in blocks asks glibc to keep up to 1 GiB of freed memory. This is all that minigrad changes
in its process for good, and it changes nothing on other systems or where the user has tuned malloc.
"""

import ctypes
import functools
import os
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h
_USERS_OWN = ("MALLOC_TRIM_THRESHOLD_", "MALLOC_MMAP_THRESHOLD_", "MALLOC_TOP_PAD_", "MALLOC_MMAP_MAX_")


@functools.cache
def keep_freed_memory() -> bool:
    """Returns whether it changed anything."""
    tuned = os.environ.keys() & _USERS_OWN or "glibc.malloc" in os.environ.get("GLIBC_TUNABLES", "")
    if sys.platform != "linux" or tuned or not hasattr(libc := ctypes.CDLL(None), "gnu_get_libc_version"):
        return False
    if not libc.mallopt(_M_MMAP_THRESHOLD, 1 << 29):
        libc.mallopt(_M_MMAP_THRESHOLD, 1 << 25)  # the most that older versions accept
    return bool(libc.mallopt(_M_TRIM_THRESHOLD, 1 << 30))
