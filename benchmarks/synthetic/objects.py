"""What every generated object needs: identity, timestamps and managedFields."""

import random
from datetime import UTC, datetime
from ipaddress import IPv4Address
from itertools import count
from typing import Any

import msgspec

Json = dict[str, Any]

MINUTE, HOUR, DAY = 60, 3_600, 86_400
CONTROLLERS = "kube-controller-manager"

_NAME_LETTERS = "bcdfghjklmnpqrstvwxz2456789"
_UNTRACKED_METADATA = {"name", "namespace", "uid", "creationTimestamp", "generation", "managedFields"}
_ATOMIC = {"selector", "nodeSelector", "fieldRef", "secretKeyRef", "configMapKeyRef", "claimRef", "involvedObject"}
_LIST_KEYS = {
    "conditions": ("type",),
    "containers": ("name",),
    "env": ("name",),
    "initContainers": ("name",),
    "ownerReferences": ("uid",),
    "podIPs": ("ip",),
    "ports": ("containerPort", "port", "protocol"),
    "volumeMounts": ("mountPath",),
    "volumes": ("name",),
}


def stamp(seconds: float) -> str:
    return datetime.fromtimestamp(int(seconds), UTC).isoformat().replace("+00:00", "Z")


def fields_of(value: Json) -> Json:
    """The `fieldsV1` set that writing `value` would leave."""
    fields: Json = {}
    for name, child in value.items():
        if isinstance(child, dict) and child and name not in _ATOMIC:
            fields[f"f:{name}"] = {".": {}, **fields_of(child)}
        elif child and name in _LIST_KEYS:
            fields[f"f:{name}"] = {_item_key(name, item): {".": {}, **fields_of(item)} for item in child}
        else:
            fields[f"f:{name}"] = {}
    return fields


def _item_key(list_name: str, item: Json) -> str:
    return "k:" + msgspec.json.encode({key: item[key] for key in _LIST_KEYS[list_name] if key in item}).decode()


def tracked_metadata(metadata: Json) -> Json:
    return {key: value for key, value in metadata.items() if key not in _UNTRACKED_METADATA}


def entry(manager: str, api_version: str, time: float, fields: Json, subresource: str | None = None) -> Json:
    """One managedFields entry."""
    return {
        "manager": manager,
        "operation": "Apply" if manager in ("argocd-controller", "kustomize-controller") else "Update",
        "apiVersion": api_version,
        "time": stamp(time),
        "fieldsType": "FieldsV1",
        "fieldsV1": fields,
        **({"subresource": subresource} if subresource else {}),
    }


def set_status(obj: Json, status: Json, time: float, manager: str = CONTROLLERS) -> Json:
    """Give `obj` the status that `manager` wrote at `time`, without its zero counts, as Go omits them."""
    obj["status"] = {key: value for key, value in status.items() if value != 0 or key in _ALWAYS_WRITTEN}
    fields = {"f:status": fields_of(obj["status"])}
    obj["metadata"]["managedFields"].append(entry(manager, obj["apiVersion"], time, fields, "status"))
    return obj


_ALWAYS_WRITTEN = {"replicas", "collisionCount", "numberMisscheduled", "disruptionsAllowed", "ready", "terminating"}


def condition(kind: str, holds: bool, since: float, reason: str = "", message: str = "") -> Json:
    words = {key: text for key, text in (("reason", reason), ("message", message)) if text}
    return {"type": kind, "status": str(holds), "lastTransitionTime": stamp(since), **words}


def reference(obj: Json) -> Json:
    identity = {key: obj["metadata"][key] for key in ("namespace", "name", "uid") if key in obj["metadata"]}
    return {"apiVersion": obj["apiVersion"], "kind": obj["kind"], **identity}


def owned_by(owner: Json) -> list[Json]:
    link = {key: value for key, value in reference(owner).items() if key != "namespace"}
    return [{**link, "controller": True, "blockOwnerDeletion": True}]


class Mint:
    """The one source of chance and time, so that a seed and a `now` fix the whole cluster."""

    def __init__(self, seed: int, now: float) -> None:
        self.random = random.Random(seed)
        self.now = now
        self._pod_addresses = count(int(IPv4Address("100.64.0.1")))
        self._service_addresses = count(int(IPv4Address("10.96.1.1")))

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def ago(self, least: int, most: int) -> float:
        return self.now - self.random.randint(least, most)

    def hex(self, digits: int) -> str:
        return f"{self.random.getrandbits(4 * digits):0{digits}x}"

    def suffix(self, length: int = 5) -> str:
        return "".join(self.random.choices(_NAME_LETTERS, k=length))

    def uid(self) -> str:
        digits = self.hex(30)
        return f"{digits[:8]}-{digits[8:12]}-4{digits[12:15]}-a{digits[15:18]}-{digits[18:]}"

    def pod_address(self) -> str:
        return str(IPv4Address(next(self._pod_addresses)))

    def service_address(self) -> str:
        return str(IPv4Address(next(self._service_addresses)))

    def object(
        self, api_kind: str, metadata: Json, created: float, manager: str, written: float | None = None, **body: Any
    ) -> Json:
        """An object such as `apps/v1/Deployment`, whose `metadata` and `body` `manager` last wrote at `written`."""
        api_version, _, kind = api_kind.rpartition("/")
        tracked = tracked_metadata(metadata)
        fields = fields_of({"metadata": tracked, **body} if tracked else body)
        metadata = {
            "uid": self.uid(),
            **metadata,
            "creationTimestamp": stamp(created),
            "managedFields": [entry(manager, api_version, written or created, fields)],
        }
        return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **body}
