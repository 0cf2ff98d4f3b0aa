"""Pods. There are more of them than of anything else, so they are trimmed and shared with the most care."""

import sys
from collections.abc import Iterator
from datetime import datetime
from operator import attrgetter
from typing import ClassVar, Self

from msgspec import Raw, field
from msgspec.structs import force_setattr

from kubevitals.kinds.base import Conditioned, Kind, MemberMeta, Part, Record
from kubevitals.kinds.podspec import Container, PodSpec
from kubevitals.kinds.quantity import Quantity
from kubevitals.kinds.sharing import share_fields, shared
from kubevitals.kinds.sibling_specs import decode_pod_spec

_IMPLIED_WHEN_TRUE = frozenset({"PodReadyToStartContainers", "Initialized", "ContainersReady", "PodScheduled"})
_NO_SPEC = Raw(b"{}")


class Waiting(Part):
    reason: str = ""
    message: str = ""


class Running(Part):
    started_at: datetime | None = None


class Terminated(Part):
    exit_code: int = 0
    reason: str = ""
    message: str = ""
    """Can be the tail of a log. A start error can hold an expanded command. Classify it, and never quote it."""
    started_at: datetime | None = None
    finished_at: datetime | None = None


class ContainerState(Part):
    waiting: Waiting | None = None
    running: Running | None = None
    terminated: Terminated | None = None


_NO_STATE = ContainerState()


class AppliedLimits(Part):
    memory: Quantity = ""


class AppliedResources(Part):
    limits: AppliedLimits = AppliedLimits()


class ContainerStatus(Part):
    name: str = ""
    ready: bool = False
    started: bool = False
    restart_count: int = 0
    state: ContainerState = ContainerState()
    last_state: ContainerState = ContainerState()
    resources: AppliedResources | None = None
    """What is in force, which differs from the spec while a resize is pending. Kept only after a restart."""


class PodStatus(Conditioned):
    """A pod's status. Of the standard conditions that are true, only Ready is kept."""

    phase: str = "Pending"
    reason: str = ""
    message: str = ""
    start_time: datetime | None = None
    container_statuses: tuple[ContainerStatus, ...] = ()
    init_container_statuses: tuple[ContainerStatus, ...] = ()


_lasting = attrgetter("metadata", "spec", "node", "unreadable", "status.phase", "status.reason")


def _runs(status: PodStatus) -> list[tuple[str, int, ContainerState]]:
    containers = status.init_container_statuses + status.container_statuses
    return [(each.name, each.restart_count, each.state) for each in containers]


class Pod(Record):
    KIND: ClassVar[Kind] = Kind("", "v1", "Pod", "pods", short_names=("po",))

    metadata: MemberMeta = MemberMeta()
    spec: PodSpec = field(default=PodSpec(), name="-spec")
    """Without the service account token's volume, whose name is random, or an affinity for just the node it is on."""
    undecoded: Raw = field(default=_NO_SPEC, name="spec")
    status: PodStatus = PodStatus()

    node: str = field(default="", name="-node")
    ready: bool = field(default=False, name="-ready")
    restarted: bool = field(default=False, name="-restarted")
    well: bool = field(default=False, name="-well")
    """It is ready, has never restarted, and is not being deleted."""
    readiness_changed: datetime | None = field(default=None, name="-readinessChanged")

    def __post_init__(self) -> None:
        if self.undecoded is not _NO_SPEC:
            spec, node = decode_pod_spec(bytes(self.undecoded))
            force_setattr(self, "spec", spec)
            force_setattr(self, "node", sys.intern(node))
            force_setattr(self, "undecoded", _NO_SPEC)
        status = self.status
        force_setattr(status, "phase", shared(status.phase))
        if status.conditions:
            kept = []
            for condition in status.conditions:
                if condition.status != "True" or condition.type not in _IMPLIED_WHEN_TRUE:
                    kept.append(condition)
                    if condition.type == "Ready":
                        force_setattr(condition, "type", "Ready")
                        force_setattr(condition, "status", shared(condition.status))
                        force_setattr(self, "ready", condition.status == "True")
                        force_setattr(self, "readiness_changed", condition.last_transition_time)
            force_setattr(status, "conditions", tuple(kept))
        for container in status.container_statuses + status.init_container_statuses:
            force_setattr(container, "name", shared(container.name))
            if container.last_state == _NO_STATE:
                force_setattr(container, "last_state", _NO_STATE)
            if container.restart_count:
                force_setattr(self, "restarted", True)
            elif container.resources is not None:
                force_setattr(container, "resources", None)
        force_setattr(self, "well", self.ready and not self.restarted and self.metadata.deleted is None)

    @property
    def finished(self) -> bool:
        return self.status.phase in ("Succeeded", "Failed")

    @property
    def tied_to_node(self) -> bool:
        """Whether it is a DaemonSet's pod or a static pod's mirror, which a drain leaves in place."""
        controller = self.metadata.controller
        return controller is not None and controller.kind in ("DaemonSet", "Node")

    @property
    def unready_since(self) -> datetime | None:
        return self.readiness_changed or self.metadata.created

    @property
    def claim_names(self) -> list[str]:
        """The claims that the pod mounts, those made for its ephemeral volumes too."""
        return [
            claim.claim_name if (claim := volume.persistent_volume_claim) else f"{self.name}-{volume.name}"
            for volume in self.spec.volumes
            if volume.persistent_volume_claim or volume.ephemeral is not None
        ]

    def containers_with_status(self) -> Iterator[tuple[str, Container, ContainerStatus]]:
        """Yield each container that the kubelet has reported on, with its path below the spec."""
        statuses = {each.name: each for each in self.status.init_container_statuses + self.status.container_statuses}
        for path, container in self.spec.containers_with_paths():
            if container.name in statuses:
                yield path, container, statuses[container.name]

    def same_but_for_readiness(self, other: Self) -> bool:
        return _lasting(self) == _lasting(other) and _runs(self.status) == _runs(other.status) and not self.finished

    def share_with(self, other: Self) -> None:
        Record.share_with(self, other)
        if self.spec is other.spec:
            return
        if self.metadata.controller and self.metadata.controller is other.metadata.controller:
            share_fields(self.spec, other.spec)
        else:
            self.spec.share_common_parts()
