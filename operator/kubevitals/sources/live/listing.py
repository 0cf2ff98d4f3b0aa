"""A paged list, decoded straight into records."""

from contextlib import suppress
from functools import cache
from http import HTTPStatus
from typing import Any

import msgspec
from msgspec import Raw, field

from kubevitals.api.client import Client, path_of
from kubevitals.api.errors import ApiError, Interrupted, Refused
from kubevitals.cluster.store import Store
from kubevitals.cluster.tables import State
from kubevitals.kinds.base import Part, Record
from kubevitals.kinds.decoding import decoder_for, shallow
from kubevitals.sources.live.scope import ListWatch

LISTS_AT_ONCE = 4
"""Keeps the API server's load, and the pages held in memory, small."""
_FIRST_PAGE = 100
_PAGE_BYTES = 3 * 2**20
_FROM_CACHE: dict[str, str | int] = {"resourceVersion": "1", "resourceVersionMatch": "NotOlderThan"}
"""Any version will do. To say that with `resourceVersion=0` would make the server send everything in one page."""


class _ListMeta(Part):
    resource_version: str = ""
    token: str = field(default="", name="continue")


@cache
def _page_of(item: type) -> Any:
    return msgspec.defstruct("Page", [("metadata", _ListMeta), ("items", list[item] | None, None)])  # type: ignore[valid-type]


def _decode_page(list_watch: ListWatch, body: bytes) -> tuple[_ListMeta, list[Record]]:
    try:
        if not list_watch.rule:
            with suppress(msgspec.ValidationError):
                page = decoder_for(_page_of(list_watch.record_type)).decode(body)
                return page.metadata, page.items or []
        page = decoder_for(_page_of(Raw)).decode(body)
        return page.metadata, [list_watch.decode(item) for item in page.items or []]
    except msgspec.DecodeError as error:
        raise Interrupted(f"The answer is not a list: {error}") from error


async def list_into(store: Store, client: Client, list_watch: ListWatch, *, from_cache: bool = False) -> str:
    """Make the store hold just what the server does, and return the resource version to watch from.

    Records are replaced page by page, so a second list needs little more memory than the first. With `from_cache`, the
    server may answer from its watch cache, which costs it far less than etcd but can lag.
    """
    unlisted = _names_held(store, list_watch)
    path, accept = path_of(list_watch.kind, list_watch.namespace), list_watch.accept("PartialObjectMetadataList")
    limit = list_watch.sample_size or min(_FIRST_PAGE, list_watch.kind.largest_page)
    position = _FROM_CACHE if from_cache else list_watch.first_page

    def decode_page(body: bytes) -> tuple[_ListMeta, list[Record], int]:
        try:
            return *_decode_page(list_watch, body), len(body)
        except RecursionError:
            return *_decode_page(list_watch, shallow(body)), len(body)

    while True:
        parameters = {**list_watch.parameters, **position, "limit": limit}
        meta, records, size = await client.read(path, parameters, accept, decode_page)
        for record in records:
            store.put(record)
            if unlisted:
                unlisted.get(record.metadata.namespace, {}).pop(record.metadata.name, None)
        if not meta.token or list_watch.sample_size:
            break
        position = {"continue": meta.token}
        limit = min(len(records) * _PAGE_BYTES // size or limit, list_watch.kind.largest_page)
    for namespace, names in unlisted.items():
        for name in names:
            store.remove(list_watch.record_type, namespace, name)
    return meta.resource_version


def forget(store: Store, list_watch: ListWatch) -> None:
    """Remove the records of a kind that is no longer served, and mark it as absent."""
    for namespace, names in _names_held(store, list_watch).items():
        for name in names:
            store.remove(list_watch.record_type, namespace, name)
    list_watch.cover(store, State.ABSENT)


def state_after(error: ApiError) -> State:
    return State.FORBIDDEN if isinstance(error, Refused) and error.code == HTTPStatus.FORBIDDEN else State.STALE


def reason_of(error: ApiError) -> str:
    return "no right to list and watch it" if state_after(error) is State.FORBIDDEN else str(error)


def _names_held(store: Store, list_watch: ListWatch) -> dict[str, dict[str, None]]:
    namespaces = store.table(list_watch.record_type).namespaces
    return {
        namespace: dict.fromkeys(scoped.records)
        for namespace, scoped in namespaces.items()
        if scoped.records and list_watch.namespace in ("", namespace)
    }
