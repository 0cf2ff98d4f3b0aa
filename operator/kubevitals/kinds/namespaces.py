"""Namespaces."""

from typing import ClassVar

from kubevitals.kinds.base import Conditioned, Kind, Part, Record


class NamespaceSpec(Part):
    finalizers: tuple[str, ...] = ()


class Namespace(Record):
    KIND: ClassVar[Kind] = Kind("", "v1", "Namespace", "namespaces", namespaced=False, short_names=("ns",))

    spec: NamespaceSpec = NamespaceSpec()
    status: Conditioned = Conditioned()
