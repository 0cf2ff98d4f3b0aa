"""Saved objects: dumps and manifests."""

import sys
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import yaml
from msgspec import Raw

from kubevitals.cluster.picture import Picture
from kubevitals.cluster.tables import EVERYWHERE, State
from kubevitals.kinds.base import Part, Record
from kubevitals.kinds.decoding import decode
from kubevitals.kinds.events import Event
from kubevitals.kinds.namespaces import Namespace
from kubevitals.kinds.registry import type_named
from kubevitals.model.errors import Trouble
from kubevitals.model.report import GROUP


class _Entry(Part):
    time: datetime | None = None


class _Meta(Part):
    namespace: str = ""
    creation_timestamp: datetime | None = None
    managed_fields: tuple[_Entry, ...] = ()


class _Header(Part):
    api_version: str = ""
    kind: str = ""
    metadata: _Meta = _Meta()
    items: list[Raw] | None = None


def load_files(paths: Iterable[str], picture: Picture) -> datetime:
    """Put the objects into the picture, and return the newest time that they tell of."""
    times = []
    held: dict[type[Record], set[str]] = {}
    for path in paths:
        try:
            data = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
            is_json = data.lstrip()[:1] == b"{"
            todo = [Raw(data)] if is_json else [Raw(msgspec.json.encode(d)) for d in yaml.safe_load_all(data) if d]
            for raw in todo:
                header = msgspec.json.decode(raw, type=_Header)
                if header.items is not None and header.kind.endswith("List"):
                    todo += header.items
                elif not header.api_version.startswith(f"{GROUP}/"):
                    kind = type_named(header.api_version, header.kind, namespaced=bool(header.metadata.namespace))
                    record = decode(kind, raw)
                    times += [record.metadata.created, *(entry.time for entry in header.metadata.managed_fields)]
                    times += [record.last_seen] if isinstance(record, Event) else []
                    held.setdefault(kind, set()).add(record.namespace)
                    picture.put(record)
        except (OSError, msgspec.DecodeError, yaml.YAMLError) as error:
            raise Trouble(f"{path}: {error}") from error
    namespaces = {each.name for each in picture.table(Namespace)}
    whole = {"default", "kube-system"} <= namespaces
    for kind, seen_in in held.items():
        for scope in [EVERYWHERE] if whole or not kind.KIND.namespaced else namespaces | seen_in:
            picture.cover(kind, State.SYNCED, scope)
    return max(filter(None, times), default=datetime.now(UTC))
