"""Objects of other API versions, put in the form that the records read."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Raw

Json = dict[str, Any]

_EVENT_FIELDS = {
    "regarding": "involvedObject",
    "note": "message",
    "deprecatedCount": "count",
    "deprecatedFirstTimestamp": "firstTimestamp",
    "deprecatedLastTimestamp": "lastTimestamp",
}


def _event(event: Json) -> None:
    event.update({new: event[old] for old, new in _EVENT_FIELDS.items() if old in event})


def _workload(workload: Json) -> None:
    spec = workload["spec"]
    spec["selector"] = spec.get("selector") or {"matchLabels": spec["template"]["metadata"]["labels"]}


def _ingress(ingress: Json) -> None:
    spec = ingress["spec"]
    spec["defaultBackend"] = spec.get("backend")
    paths = [path for rule in spec.get("rules") or () for path in (rule.get("http") or {}).get("paths") or ()]
    for path in paths:
        path.setdefault("pathType", "ImplementationSpecific")
    for backend in (spec["defaultBackend"], *(path.get("backend") for path in paths)):
        if backend and "serviceName" in backend:
            port = backend.get("servicePort")
            named = {"name" if isinstance(port, str) else "number": port}
            backend["service"] = {"name": backend["serviceName"], "port": named}


_SUCCESSORS: dict[tuple[str, str], tuple[str, Callable[[Json], None] | None]] = {
    **{
        (old, kind): ("apps/v1", _workload)
        for old in ("extensions/v1beta1", "apps/v1beta1", "apps/v1beta2")
        for kind in ("DaemonSet", "Deployment", "ReplicaSet", "StatefulSet")
    },
    ("extensions/v1beta1", "Ingress"): ("networking.k8s.io/v1", _ingress),
    ("networking.k8s.io/v1beta1", "Ingress"): ("networking.k8s.io/v1", _ingress),
    ("extensions/v1beta1", "NetworkPolicy"): ("networking.k8s.io/v1", None),
    ("events.k8s.io/v1", "Event"): ("v1", _event),
    ("events.k8s.io/v1beta1", "Event"): ("v1", _event),
}


def modernised(api_version: str, kind: str, json: Raw) -> tuple[str, Raw]:
    successor, convert = _SUCCESSORS.get((api_version, kind), (api_version, None))
    if convert is not None:
        # An object that lacks what is converted is read as it is.
        with suppress(KeyError, TypeError, AttributeError):
            fields = msgspec.json.decode(json)
            convert(fields)
            json = Raw(msgspec.json.encode(fields))
    return successor, json
