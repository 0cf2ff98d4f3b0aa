"""Moves the calling thread between network namespaces.

Sockets stay in the network where they were opened. Threads and processes start in the network of their creator.
"""

import ctypes
import functools
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

CLONE_NEWNET = 0x40000000
CURRENT = Path("/proc/thread-self/ns/net")


@contextmanager
def inside(namespace: Path) -> Iterator[None]:
    _original()  # Remembered before the first move.
    with CURRENT.open("rb") as previous, namespace.open("rb") as target:
        _setns(target.fileno())
        try:
            yield
        finally:
            _setns(previous.fileno())


def outside() -> AbstractContextManager[None]:
    """Return for a while to the network in which this process began, say to install a package."""
    return inside(Path(f"/proc/self/fd/{_original()}"))


@functools.cache
def _original() -> int:
    return os.open(CURRENT, os.O_RDONLY)


def _setns(descriptor: int) -> None:
    # os.setns needs Python 3.12.
    if ctypes.CDLL(None, use_errno=True).setns(descriptor, CLONE_NEWNET):
        raise OSError(ctypes.get_errno(), "Cannot enter the network namespace")
