"""A client-side rate limit, and a queue that serves the most urgent first."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Hashable
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)


class RateLimit:
    """A token bucket."""

    def __init__(self, per_second: float, burst: float) -> None:
        self._per_second = per_second
        self._burst = self._tokens = burst
        self._filled_at = time.monotonic()

    async def wait(self) -> None:
        now = time.monotonic()
        self._tokens = min(self._burst, self._tokens + (now - self._filled_at) * self._per_second) - 1
        self._filled_at = now
        if self._tokens < 0:
            await asyncio.sleep(-self._tokens / self._per_second)


class UrgencyQueue(Generic[K]):
    """Holds each key once. The lowest rank is served first, and within a rank the oldest."""

    def __init__(self) -> None:
        self._ranks: dict[K, int] = {}
        self._by_rank: dict[int, OrderedDict[K, None]] = {}
        self._filled = asyncio.Event()

    def __len__(self) -> int:
        return len(self._ranks)

    def put(self, key: K, rank: int) -> None:
        if self._ranks.get(key) != rank:
            self.discard(key)
            self._ranks[key] = rank
            self._by_rank.setdefault(rank, OrderedDict())[key] = None
            self._filled.set()

    def discard(self, key: K) -> None:
        if key in self._ranks:
            del self._by_rank[self._ranks.pop(key)][key]

    async def until_filled(self) -> None:
        while not self._ranks:
            self._filled.clear()
            await self._filled.wait()

    def pop(self) -> K:
        key, _ = self._by_rank[min(rank for rank, keys in self._by_rank.items() if keys)].popitem(last=False)
        del self._ranks[key]
        return key
