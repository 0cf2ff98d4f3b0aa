"""Nodes. Their heartbeat times and image lists are left out, so a healthy node's record never changes."""

from datetime import datetime
from typing import ClassVar

from kubevitals.kinds.base import EMPTY, Conditioned, Kind, Part, Record
from kubevitals.kinds.quantity import Resources


class Taint(Part):
    key: str = ""
    value: str = ""
    effect: str = ""
    time_added: datetime | None = None


class NodeSpec(Part):
    unschedulable: bool = False
    taints: tuple[Taint, ...] = ()


class NodeStatus(Conditioned):
    allocatable: Resources = EMPTY


class Node(Record):
    KIND: ClassVar[Kind] = Kind("", "v1", "Node", "nodes", namespaced=False, short_names=("no",))

    spec: NodeSpec = NodeSpec()
    status: NodeStatus = NodeStatus()

    @property
    def ready(self) -> bool:
        condition = self.status.condition("Ready")
        return condition is not None and condition.true


class PriorityClass(Record):
    KIND: ClassVar[Kind] = Kind(
        "scheduling.k8s.io", "v1", "PriorityClass", "priorityclasses", namespaced=False, short_names=("pc",)
    )

    value: int = 0
