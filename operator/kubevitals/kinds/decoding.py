"""Decodes JSON into records, so that one odd object never stops the rest."""

import re
from functools import cache
from typing import Any, TypeVar

import msgspec
from msgspec import Raw
from msgspec.structs import force_setattr

from kubevitals.kinds.base import ManagedEntry, ObjectMeta, Part, Record

R = TypeVar("R", bound=Record)
T = TypeVar("T")

_DEEPEST = 100
_AT = " - at `$"
_STRING_OR_BRACKET = re.compile(rb'"(?:[^"\\]++|\\.)*+"|[][{}]')


class _Identity(Part):
    name: Any = ""
    namespace: Any = ""
    uid: Any = ""
    resource_version: Any = ""


class _Identified(Part):
    metadata: _Identity = _Identity()


@cache
def decoder_for(shape: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(shape)


def decode_at(decoder: msgspec.json.Decoder[T], data: bytes | Raw, path: str) -> T:
    """Decode a field that was left raw, so that an error says where in the object it is."""
    try:
        return decoder.decode(data)
    except msgspec.ValidationError as error:
        raise ValueError(f"{error}{_AT}.{path}`") from error


def _with_one_path(message: str) -> str:
    """Join the paths that each decoder on the way out has added to an error."""
    problem, *paths = message.split(_AT)
    return f"{problem}{_AT}{''.join(each.removesuffix('`') for each in reversed(paths))}`" if paths else problem


def shallow(data: bytes) -> bytes:
    """Return the JSON with null for whatever is nested too deeply to decode. The API server takes 10,000 levels."""
    kept: list[bytes] = []
    start = depth = 0
    for token in _STRING_OR_BRACKET.finditer(data):
        if token[0] in b"[{":
            depth += 1
            if depth == _DEEPEST:
                kept += data[start : token.start()], b"null"
        elif token[0] in b"]}":
            if depth == _DEEPEST:
                start = token.end()
            depth -= 1
    return b"".join([*kept, data[start:]])


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_without_nulls(item) for item in value if item is not None]
    return value


def _without_malformed_managers(value: Any) -> Any:
    def well_formed(entry: Any) -> bool:
        try:
            decoder_for(ManagedEntry).decode(msgspec.json.encode(entry))
        except msgspec.ValidationError:
            return False
        return True

    match value:
        case {"metadata": {"managedFields": entries} as metadata}:
            metadata["managedFields"] = list(filter(well_formed, entries)) if isinstance(entries, list) else []
    return value


def decode(record_type: type[R], data: bytes | Raw) -> R:
    """Decode one object. A null counts as absent, as it does to the API server.

    If a field has an unexpected type, the record holds the metadata alone and says why it is `unreadable`.
    Raises `msgspec.DecodeError` only for what is not an object with metadata.
    """
    decoder: msgspec.json.Decoder[R] = decoder_for(record_type)
    try:
        return decoder.decode(data)
    except msgspec.ValidationError:
        pass
    try:
        data = msgspec.json.encode(_without_malformed_managers(_without_nulls(msgspec.json.decode(data))))
        return decoder.decode(data)
    except msgspec.ValidationError as error:
        record = record_type(metadata=_metadata_of(data))
        force_setattr(record, "unreadable", _with_one_path(str(error)))
        return record


def _metadata_of(data: bytes | Raw) -> ObjectMeta:
    try:
        return msgspec.json.decode(data, type=Record).metadata
    except msgspec.ValidationError:
        identity = msgspec.json.decode(data, type=_Identified).metadata
        return ObjectMeta(
            str(identity.name), str(identity.namespace), str(identity.uid), str(identity.resource_version)
        )
