"""Nodes. Their heartbeat times and image lists are left out, so a healthy node's record never changes."""

from datetime import datetime
from typing import ClassVar

from kubevitals.kinds.base import EMPTY, Condition, Conditioned, Kind, Part, Record
from kubevitals.kinds.quantity import Resources

_CORDON = "node.kubernetes.io/unschedulable"
_MIRRORS_A_CONDITION = tuple(
    f"node.kubernetes.io/{name}"
    for name in ("not-ready", "unreachable", "memory-pressure", "disk-pressure", "pid-pressure", "network-unavailable")
)
_MARKS_OF_LEAVING = (
    "ToBeDeletedByClusterAutoscaler",
    "aws-node-termination-handler/",
    "cloud.google.com/impending-node-termination",
    "karpenter.sh/disrupt",
    "node.kubernetes.io/out-of-service",
)
_BAD_WHEN_TRUE = ("MemoryPressure", "DiskPressure", "PIDPressure", "NetworkUnavailable")


class Taint(Part):
    key: str = ""
    value: str = ""
    effect: str = ""
    time_added: datetime | None = None

    @property
    def passing(self) -> bool:
        """Whether it tells of the node's present state, as opposed to what the node is kept for."""
        return self.key == _CORDON or self.key in _MIRRORS_A_CONDITION or self.key.startswith(_MARKS_OF_LEAVING)

    def __str__(self) -> str:
        return f"{self.key}={self.value}:{self.effect}" if self.value else f"{self.key}:{self.effect}"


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

    @property
    def pressures(self) -> list[Condition]:
        """The kubelet's own conditions that are amiss. Those that vendors add are of either polarity."""
        return [each for each in self.status.conditions if each.true and each.type in _BAD_WHEN_TRUE]

    @property
    def ailing(self) -> bool:
        return not self.ready or bool(self.pressures)

    @property
    def withdrawn(self) -> bool:
        """Cordoned, or marked for removal by an autoscaler or the cloud."""
        return self.spec.unschedulable or any(taint.key.startswith(_MARKS_OF_LEAVING) for taint in self.spec.taints)


class PriorityClass(Record):
    KIND: ClassVar[Kind] = Kind(
        "scheduling.k8s.io", "v1", "PriorityClass", "priorityclasses", namespaced=False, short_names=("pc",)
    )

    value: int = 0
