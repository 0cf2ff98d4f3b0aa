"""Counts work, so that a test can show how it grows without a clock."""

import cProfile
import gc
import json
import re
import sys
from collections import Counter
from contextlib import contextmanager

ONE_OF_A_KIND = ("Namespace", "CustomResourceDefinition", "HealthPolicy")


def calls_made(function, size, within="/kubevitals/"):
    """How many calls it takes of the functions in the files whose paths have `within`."""
    profile = cProfile.Profile()
    profile.runcall(function, size)
    entries = (each for each in profile.getstats() if not isinstance(each.code, str))
    return sum(each.callcount for each in entries if within in each.code.co_filename)


class LineCounter:
    """Counts lines as they run, and so also sees a loop that calls nothing."""

    def __init__(self):
        self.by_function = Counter()

    @property
    def lines(self):
        return self.by_function.total()

    @contextmanager
    def counting(self):
        before = sys.gettrace()
        sys.settrace(self._trace)
        try:
            yield
        finally:
            sys.settrace(before)

    def _trace(self, frame, *_):
        self.by_function[frame.f_code.co_filename, frame.f_code.co_qualname] += 1
        return self._trace


def superlinear_in(function, size):
    """Name the product's functions in which an item takes half as many lines again at ten times the size."""

    def lines_at(size):
        function(size)  # This fills the caches.
        gc.collect()
        counter = LineCounter()
        with counter.counting():
            function(size)
        return counter.by_function

    small, large = lines_at(size), lines_at(10 * size)
    return "\n".join(
        f"{file.rpartition('/kubevitals/')[2]} {name}: {small[file, name]} to {lines}"
        for (file, name), lines in large.items()
        # One that does not run at all at the small size is behind a cache, which the large size overflows.
        if "/operator/kubevitals/" in file and small[file, name] and lines > 15 * max(small[file, name], 5 * size)
    )


def multiplied(manifests, times):
    """Return the objects, and copies in the same namespace that refer to each other as the originals do."""
    copied = [each for each in manifests if each["kind"] not in ONE_OF_A_KIND and each["metadata"]["name"] != "default"]
    if not copied:
        return manifests
    metas = [each["metadata"] for each in copied]
    words = {meta.get(key) for meta in metas for key in ("name", "uid")} | set(_label_values(copied))
    words -= {"", None}
    # A word where it stands in a string that is no key and no namespace.
    pattern = re.compile(
        rf"""(?<![\w.-])(?<!"namespace": ")(?=(?:{"|".join(map(re.escape, words))})(?![\w/])(?![^"]*": ))"""
    )
    text = json.dumps(copied)
    return [*manifests, *(each for n in range(1, times) for each in json.loads(pattern.sub(f"c{n:02}", text)))]


def _label_values(value):
    if isinstance(value, dict):
        yield from (value.get("labels") or {}).values()
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _label_values(item)
