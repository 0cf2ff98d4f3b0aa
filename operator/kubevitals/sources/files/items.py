"""What both formats are read into: objects as JSON, with Lists taken apart."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec import Raw


class Item(NamedTuple):
    json: Raw
    line: int = 0
    """Not known for JSON, where it is looked up only for an error."""
    api_version: str = ""
    kind: str = ""
    """These two are what a typed list, such as a PodList, says of its items."""


def is_list(kind: object) -> bool:
    return kind is None or (isinstance(kind, str) and kind.endswith("List"))


def members(api_version: object, kind: object, items: Iterable[Item]) -> Iterator[Item]:
    of_kind = str(kind or "").removesuffix("List")
    for item in items:
        yield Item(item.json, item.line, str(api_version or "") if of_kind else "", of_kind)
