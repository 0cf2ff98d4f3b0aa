"""Remembers what each computation read, so that a change repeats just the computations that it affects.

A computation is a `Cell`: a function, its argument and its last result. While a cell runs, every read of the store
puts it among the `Readers` of what it read: a name in a namespace, a key of an index, a kind's coverage, or another
cell. A change notifies those readers, which marks each one dirty and puts it on its queue. Whoever empties the queue
runs them again, and they record their reads afresh. A cell whose result is unchanged notifies nobody, so a change
spreads only as far as it matters.

Time is read in the same way. `passed(moment)` answers for now and, if the moment lies ahead, sets a timer that marks
the cell dirty when it comes.

Pods turn ready and unready far more often than anything else happens, and most checks do not care. A cell can say
that it `ignores_readiness`, and is then not marked by such a change in what it has read itself.

A queue holds its cells by namespace, so that one namespace's can be put off. A cell that is not dirty may then rest on
one that is, so while `verified` is set, reading a cell first brings all that it rests on up to date.

A cell lives for as long as another cell reads it or someone has asked to `keep` it.
"""

import heapq
import itertools
from collections import OrderedDict, deque
from collections.abc import Callable, Container, Hashable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

NEVER = datetime.max.replace(tzinfo=UTC)
_UNSET = object()


class Cell:
    """The remembered result of `function(argument)`."""

    __slots__ = (
        "argument",
        "dirty",
        "function",
        "ignores_readiness",
        "kept",
        "namespace",
        "queue",
        "reads",
        "value",
        "wake",
    )

    def __init__(self, function: Callable[[Any], Any], argument: Hashable, queue: "Queue", namespace: str) -> None:
        self.function = function
        self.argument = argument
        self.queue = queue
        self.namespace = namespace
        """Whose work it is. Empty for what is cluster-scoped, or is read from several namespaces."""
        self.value: Any = _UNSET
        self.dirty = True
        self.ignores_readiness = False
        self.kept = False
        """Stays current even while nothing reads it."""
        self.reads: list[Any] = []
        """Pairs of a `Readers` and a key, laid flat to save a tuple for each."""
        self.wake = NEVER

    def invalidate(self, readiness_only: bool = False) -> None:
        if not (self.dirty or (readiness_only and self.ignores_readiness)):
            self.dirty = True
            self.queue.add(self, self.namespace)


class Queue(OrderedDict[str, deque[Cell]]):
    """Dirty cells by namespace, the oldest first."""

    def add(self, cell: Cell, namespace: str) -> None:
        if namespace in self:
            self[namespace].append(cell)
        else:
            self[namespace] = deque([cell])

    def take(self, but: Container[str] = ()) -> tuple[str, Cell] | None:
        """Remove and return the next cell, with the namespace that it waited in, passing over those in `but`."""
        for namespace, cells in self.items():
            if namespace not in but:
                cell = cells.popleft()
                if not cells:
                    del self[namespace]
                return namespace, cell
        return None


class Readers(dict[Hashable, Cell | set[Cell]]):
    """The cells that have read each key of something. Most keys have one reader, which needs no set."""

    __slots__ = ()

    def notify(self, key: Hashable, readiness_only: bool = False) -> None:
        found = self.get(key)
        if isinstance(found, Cell):
            found.invalidate(readiness_only)
        elif found:
            for cell in found:
                cell.invalidate(readiness_only)

    def notify_all(self) -> None:
        for key in self:
            self.notify(key)


class _Failure:
    """An exception as a cell's value: raised again for each reader."""

    def __init__(self, error: Exception) -> None:
        self.error = error


class Tracker:
    """Runs cells, records their reads, and keeps the clock that they see."""

    def __init__(self, now: datetime) -> None:
        self.now = now
        self.current: Cell | None = None
        self.queue = Queue()
        """Invalidated cells, unless a cell was given a queue of its own."""
        self.verified: set[Cell] | None = None
        """While dirty cells are being passed over: the cells that are known to rest on none of them."""
        self._cells: dict[Callable[[Any], Any], dict[Hashable, Cell]] = {}
        self._cell_readers = Readers()
        self._timers: list[tuple[datetime, int, Cell]] = []
        self._order = itertools.count()

    def read(self, readers: Readers, key: Hashable) -> None:
        """Note that the running cell depends on `key`."""
        cell = self.current
        if cell is None:
            return
        found = readers.get(key)
        if found is None:
            readers[key] = cell
        elif found is cell:
            return
        elif isinstance(found, Cell):
            readers[key] = {found, cell}
        elif cell in found:
            return
        else:
            found.add(cell)
        cell.reads += (readers, key)

    def passed(self, moment: datetime) -> bool:
        """Whether `moment` has come. If not, the running cell runs again when it does."""
        if self.now >= moment:
            return True
        if self.current is not None and moment < self.current.wake:
            self.current.wake = moment
        return False

    def value(self, function: Callable[[Any], Any], argument: Hashable, ignores_readiness: bool = False) -> Any:
        """Return `function(argument)`, computed once for all readers, who run again only when the result differs."""
        if self.current is None:
            return function(argument)
        namespace = self.current.namespace
        cell = self._cell(function, argument, self.queue, namespace)
        if cell.namespace != namespace and not cell.kept:
            cell.namespace = ""
        if self.verified is not None:
            self._verify(cell, self.verified)
        if cell.dirty:
            cell.ignores_readiness = ignores_readiness
            self.refresh(cell)
        self.read(self._cell_readers, cell)
        if isinstance(cell.value, _Failure):
            raise cell.value.error.with_traceback(None)
        return cell.value

    @contextmanager
    def remembering(self) -> Iterator[None]:
        """Stand in for a running cell, so that each `value` is computed once. The store must not change meanwhile."""
        outer = self.current
        cell = self.current = Cell(id, None, Queue(), "")
        try:
            yield
        finally:
            self.current = outer
            for other in self._forget_reads(cell):
                self._collect(other)

    def keep(self, function: Callable[[Any], Any], argument: Hashable, queue: Queue, namespace: str = "") -> None:
        """Run `function(argument)`, and again after each change to what it reads, until it is released."""
        cell = self._cell(function, argument, queue, namespace)
        if not cell.kept:
            cell.kept, cell.queue, cell.namespace = True, queue, namespace
            if cell.dirty:
                queue.add(cell, namespace)

    def repeat_after(self, namespace: str) -> None:
        """Have the running cell run again, behind what waits in another namespace."""
        if (cell := self.current) is not None:
            cell.dirty = True
            cell.queue.add(cell, namespace)

    def release(self) -> None:
        """Stop keeping the running cell. It lives on for as long as another reads it."""
        if self.current is not None:
            self.current.kept = False

    def invalidate_all(self, function: Callable[[Any], Any]) -> None:
        for cell in self._cells.get(function, {}).values():
            cell.invalidate()

    def invalidate(self, function: Callable[[Any], Any], argument: Hashable) -> None:
        self._cells[function][argument].invalidate()

    def previous(self) -> Any:
        """Return what the running cell returned last time, or None."""
        return None if self.current is None or self.current.value is _UNSET else self.current.value

    def refresh(self, cell: Cell) -> None:
        earlier_wake, cell.wake = cell.wake, NEVER
        unread = self._forget_reads(cell) if cell.reads else ()
        cell.dirty = False
        outer, self.current = self.current, cell
        try:
            value = cell.function(cell.argument)
        except Exception as error:
            if cell.kept:
                raise
            value = _Failure(error)
        finally:
            self.current = outer
        if cell.value != value:
            cell.value = value
            self._cell_readers.notify(cell)
        if cell.wake not in (NEVER, earlier_wake):
            heapq.heappush(self._timers, (cell.wake, next(self._order), cell))
        for other in unread:
            self._collect(other)
        if outer is None:
            self._collect(cell)

    def advance(self, now: datetime) -> None:
        """Move the clock, and invalidate the cells that waited for it."""
        self.now = now
        while self._timers and self._timers[0][0] <= now:
            moment, _, cell = heapq.heappop(self._timers)
            if cell.wake == moment:
                cell.wake = NEVER
                cell.invalidate()

    @property
    def next_wake(self) -> datetime:
        return self._timers[0][0] if self._timers else NEVER

    @property
    def size(self) -> int:
        return sum(map(len, self._cells.values()))

    def _cell(self, function: Callable[[Any], Any], argument: Hashable, queue: Queue, namespace: str) -> Cell:
        cells = self._cells.get(function)
        if cells is None:
            cells = self._cells[function] = {}
        cell = cells.get(argument)
        if cell is None:
            cell = cells[argument] = Cell(function, argument, queue, namespace)
        return cell

    def _verify(self, cell: Cell, verified: set[Cell]) -> None:
        """Run the dirty cells that `cell` rests on, until one of them turns out to make it dirty too."""
        if cell in verified:
            return
        verified.add(cell)
        for readers, other in zip(cell.reads[::2], cell.reads[1::2], strict=True):
            if readers is self._cell_readers and not cell.dirty:
                self._verify(other, verified)
                if other.dirty:
                    self.refresh(other)

    def _forget_reads(self, cell: Cell) -> list[Cell]:
        """Drop a cell's reads, and return the cells that this leaves with no reader."""
        unread = []
        pairs = iter(cell.reads)
        for readers, key in zip(pairs, pairs, strict=True):
            found = readers[key]
            if found is cell or len(found) == 1:
                del readers[key]
                if readers is self._cell_readers:
                    unread.append(key)
            else:
                found.remove(cell)
        cell.reads = []
        return unread

    def _collect(self, cell: Cell) -> None:
        if cell.kept or cell in self._cell_readers or self._cells[cell.function].get(cell.argument) is not cell:
            return
        del self._cells[cell.function][cell.argument]
        cell.dirty, cell.wake, cell.value = False, NEVER, _UNSET
        for other in self._forget_reads(cell):
            self._collect(other)
