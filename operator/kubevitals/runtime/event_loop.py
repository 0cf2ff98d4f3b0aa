"""An event loop that lets input gather for a moment before it wakes."""

import asyncio
import selectors
import time
from typing import Any

_GATHER_SECONDS = 0.004


class _GatheringSelector(selectors.DefaultSelector):
    """The API server sends each object of a list or a watch by itself. Waking for each costs as much as decoding it."""

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, Any]]:
        pause = _GATHER_SECONDS if timeout is None else min(timeout, _GATHER_SECONDS)
        if pause > 0:
            time.sleep(pause)
        return super().select(None if timeout is None else timeout - pause)


def gathering_loop() -> asyncio.AbstractEventLoop:
    return asyncio.SelectorEventLoop(_GatheringSelector())
