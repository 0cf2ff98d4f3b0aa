"""Decodes the spec of the pods of one template once.

In a list such pods come one after another, and the JSON of their specs differs in two names only: the node's, and the
random one of the service account token's volume. So a spec is first compared with the last one that was decoded, with
those two filled in, which is several times quicker than decoding it.
"""

import re
from typing import NamedTuple

from msgspec import ValidationError
from msgspec.json import Decoder
from msgspec.structs import force_setattr

from kubevitals.kinds.podspec import TOKEN_VOLUME, PodSpec

_SPEC = Decoder(PodSpec)
_NODE_KEY = b'"nodeName":'
_are_names = re.compile(rb"(?:%b\w{5})? [\w.-]+" % TOKEN_VOLUME.encode()).fullmatch


class _Decoded(NamedTuple):
    spec: PodSpec
    head: list[bytes]
    tail: list[bytes]
    """The JSON before and after the node's name, split at each mention of the token's volume."""
    token: slice
    """Where the first mention is."""


class SiblingSpecs:
    def __init__(self) -> None:
        self._last: _Decoded | None = None

    def decode(self, json: bytes) -> tuple[PodSpec, str]:
        """Return a pod's spec without its node and its token's volume, and the name of that node."""
        if last := self._last:
            token = json[last.token]
            if json.startswith(head := token.join(last.head)) and json.endswith(tail := token.join(last.tail)):
                node = json[len(head) : -len(tail)]
                if _are_names(token + b" " + node):
                    return last.spec, node.decode()
        return self._decode_anew(json)

    def _decode_anew(self, json: bytes) -> tuple[PodSpec, str]:
        try:
            spec = _SPEC.decode(json)
        except ValidationError as error:
            raise ValueError(str(error).replace("`$", "`$.spec")) from error
        node, token, others = spec.node_name, b"", []
        for volume in spec.volumes:
            if volume.name.startswith(TOKEN_VOLUME):
                token = volume.name.encode()
            else:
                others.append(volume)
        force_setattr(spec, "node_name", "")
        force_setattr(spec, "volumes", tuple(others))
        key = json.rfind(_NODE_KEY)
        start = json.find(b'"', key + len(_NODE_KEY)) + 1
        # A selector can have a label that is called nodeName.
        if node and key > 0 and json.startswith(f'{node}"'.encode(), start) and json.find(b"nodeName", 0, key) < 0:
            head, tail = (each.split(token) if token else [each] for each in (json[:start], json[start + len(node) :]))
            self._last = _Decoded(spec, head, tail, slice(len(head[0]), len(head[0]) + len(token)))
        return spec, node
