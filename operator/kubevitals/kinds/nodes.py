"""Nodes. Their heartbeat times and image lists are left out, so a healthy node's record never changes."""

from datetime import datetime
from typing import ClassVar, Self

from kubevitals.kinds.base import EMPTY, Condition, Conditioned, Kind, Part, Record
from kubevitals.kinds.quantity import Resources
from kubevitals.kinds.sharing import share_maps

ZONE_LABEL = "topology.kubernetes.io/zone"
CONTROL_PLANE_ROLES = ("node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master")
"""Each is both a label and a taint."""

_SHUTDOWN = "node.cloudprovider.kubernetes.io/shutdown"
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
    _SHUTDOWN,
)
_MARKS_OF_REPAIR = (
    "NodeWithImpairedVolumes",
    "medik8s.io/",
    "remediator.kubernetes.azure.com/",
    "status-taint.cluster-autoscaler.kubernetes.io/",
)
_STARTUP_PREFIXES = (
    "ignore-taint.cluster-autoscaler.kubernetes.io/",
    "karpenter.sh/unregistered",
    "readiness.k8s.io/",
    "startup-taint.cluster-autoscaler.kubernetes.io/",
)
_STARTUP_ENDINGS = ("/uninitialized", "not-ready")
"""Those of cloud controllers and Cluster API, and of the agents of Cilium, Istio, Gardener and CSI drivers."""
_BAD_WHEN_TRUE = ("MemoryPressure", "DiskPressure", "PIDPressure", "NetworkUnavailable")


class Taint(Part):
    key: str = ""
    value: str = ""
    effect: str = ""
    time_added: datetime | None = None

    @property
    def repels(self) -> bool:
        return self.effect != "PreferNoSchedule"

    @property
    def at_startup(self) -> bool:
        """Whether a new node has it until some agent has initialised the node."""
        named = self.key.startswith(_STARTUP_PREFIXES) or self.key.endswith(_STARTUP_ENDINGS)
        return named and self.key not in _MIRRORS_A_CONDITION

    @property
    def passing(self) -> bool:
        """Whether the taint tells of the node's present state, as opposed to what the node is reserved for."""
        marked = self.key.startswith(_MARKS_OF_LEAVING + _MARKS_OF_REPAIR)
        return marked or self.key == _CORDON or self.key in _MIRRORS_A_CONDITION or self.at_startup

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
    def leaving(self) -> bool:
        """Whether an autoscaler or the cloud has marked it for removal, or has shut it down."""
        return any(taint.key.startswith(_MARKS_OF_LEAVING) for taint in self.spec.taints)

    @property
    def shut_down(self) -> bool:
        return any(taint.key == _SHUTDOWN for taint in self.spec.taints)

    @property
    def withdrawn(self) -> bool:
        """Whether it is cordoned or leaving."""
        return self.spec.unschedulable or self.leaving

    @property
    def cordoned_at(self) -> datetime | None:
        return next((taint.time_added for taint in self.spec.taints if taint.key == _CORDON), None)

    @property
    def control_plane(self) -> bool:
        return any(role in self.metadata.labels for role in CONTROL_PLANE_ROLES)

    @property
    def zone(self) -> str:
        return self.metadata.labels.get(ZONE_LABEL, "")

    def share_with(self, other: Self) -> None:
        Record.share_with(self, other)
        share_maps(self.status, "allocatable")
        self.status.share_words()


class PriorityClass(Record):
    KIND: ClassVar[Kind] = Kind(
        "scheduling.k8s.io", "v1", "PriorityClass", "priorityclasses", namespaced=False, short_names=("pc",)
    )

    value: int = 0
