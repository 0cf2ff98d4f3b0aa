"""The kinds that keep pods running."""

from datetime import datetime
from operator import attrgetter
from typing import ClassVar, Self

import msgspec
from msgspec import Raw, field
from msgspec.structs import force_setattr

from kubevitals.kinds.base import EMPTY, Condition, Conditioned, Kind, Labels, MemberMeta, Part, Record
from kubevitals.kinds.decoding import decode_at
from kubevitals.kinds.podspec import Named, PodSpec, PodTemplate, TemplateMeta
from kubevitals.kinds.selectors import Selector
from kubevitals.kinds.sharing import share_maps

TEMPLATE_HASH = "pod-template-hash"
REVISION_HASH = "controller-revision-hash"
REVISION_ANNOTATION = "deployment.kubernetes.io/revision"


class Workload(Record):
    """Any kind that makes pods from a template."""

    TEMPLATE_PATH: ClassVar[str] = "spec.template"
    ALWAYS_REPORTED: ClassVar[bool] = False

    @property
    def template(self) -> PodTemplate:
        raise NotImplementedError

    @property
    def idle(self) -> bool:
        """Whether it is off on purpose: scaled to zero, suspended, or with no eligible node."""
        raise NotImplementedError

    @property
    def at_rest(self) -> bool:
        """Whether it will make no pod as it stands, because it is idle or has finished."""
        return self.idle

    @property
    def selectable_labels(self) -> Labels:
        return self.template.metadata.labels

    def share_with(self, other: Self) -> None:
        Record.share_with(self, other)
        template = self.template
        share_maps(template.metadata, "labels", "annotations")
        if template.spec == other.template.spec:
            force_setattr(template, "spec", other.template.spec)
        else:
            template.spec.share_common_parts()


def revision_of(record: Record) -> str:
    """Return the label by which a controller tells which template a pod or ReplicaSet was made from."""
    labels = record.metadata.labels
    return labels.get(TEMPLATE_HASH) or labels.get(REVISION_HASH, "")


class RollingUpdate(Part):
    max_surge: int | str | None = None
    max_unavailable: int | str | None = None
    partition: int = 0


class Strategy(Part):
    type: str = "RollingUpdate"
    rolling_update: RollingUpdate = RollingUpdate()

    def reach(self, pods: int) -> int:
        """Return how many of a StatefulSet's or DaemonSet's pods this strategy replaces."""
        return 0 if self.type == "OnDelete" else max(0, pods - self.rolling_update.partition)


class ReplicatedSpec(Part):
    replicas: int = 1
    selector: Selector = Selector()
    template: PodTemplate = PodTemplate()
    min_ready_seconds: int = 0
    revision_history_limit: int = 10


class ReplicatedStatus(Conditioned):
    observed_generation: int = 0
    replicas: int = 0
    ready_replicas: int = 0
    available_replicas: int = 0
    updated_replicas: int = 0


_lasting = attrgetter("metadata", "spec", "unreadable", "desired", "idle", "rolling", "observed_generation")


class Replicated(Workload):
    """A workload that keeps a number of pods ready."""

    spec: ReplicatedSpec = ReplicatedSpec()
    status: ReplicatedStatus = ReplicatedStatus()

    @property
    def template(self) -> PodTemplate:
        return self.spec.template

    @property
    def pod_selector(self) -> Selector:
        return self.spec.selector

    @property
    def desired(self) -> int:
        return self.spec.replicas

    @property
    def idle(self) -> bool:
        return self.desired == 0

    @property
    def observed_generation(self) -> int | None:
        return self.status.observed_generation

    @property
    def to_update(self) -> int:
        """How many of its pods its controller will bring to the present template by itself."""
        return 0

    @property
    def rolling(self) -> bool:
        """Whether its controller is replacing pods with those of a newer template."""
        return False

    def share_with(self, other: Self) -> None:
        Workload.share_with(self, other)
        share_maps(self.spec.selector, "match_labels")
        self.status.share_words()

    def same_but_for_readiness(self, other: Self) -> bool:
        return bool(_lasting(self) == _lasting(other))


class DeploymentSpec(ReplicatedSpec):
    paused: bool = False
    progress_deadline_seconds: int = 600
    strategy: Strategy = Strategy()


class DeploymentCondition(Condition):
    last_update_time: datetime | None = None


class DeploymentStatus(ReplicatedStatus):
    conditions: tuple[DeploymentCondition, ...] = ()


class Deployment(Replicated):
    KIND: ClassVar[Kind] = Kind("apps", "v1", "Deployment", "deployments", short_names=("deploy",))
    ALWAYS_REPORTED: ClassVar[bool] = True

    spec: DeploymentSpec = DeploymentSpec()
    status: DeploymentStatus = DeploymentStatus()

    @property
    def progress(self) -> DeploymentCondition | None:
        return next((each for each in self.status.conditions if each.type == "Progressing"), None)

    @property
    def idle(self) -> bool:
        """Whether it is scaled to zero, or was created paused and so makes no pods."""
        unborn = self.spec.paused and not self.status.replicas and self.status.condition("ReplicaFailure") is None
        return self.desired == 0 or unborn

    @property
    def to_update(self) -> int:
        return self.desired

    @property
    def max_unavailable(self) -> int:
        """The strategy's maxUnavailable as a number of pods. A percentage rounds down."""
        written = self.spec.strategy.rolling_update.max_unavailable
        if isinstance(written, int):
            return written
        return self.desired * int((written or "25%").removesuffix("%")) // 100

    @property
    def rolling(self) -> bool:
        if self.spec.paused:
            return False
        progress = self.progress
        unfinished = progress is not None and progress.reason != "NewReplicaSetAvailable"
        return unfinished or self.status.updated_replicas < self.status.replicas


class ClaimTemplate(Part):
    metadata: Named = Named()


class Ordinals(Part):
    start: int = 0


class StatefulSetSpec(ReplicatedSpec):
    service_name: str = ""
    pod_management_policy: str = "OrderedReady"
    update_strategy: Strategy = Strategy()
    ordinals: Ordinals = Ordinals()
    volume_claim_templates: tuple[ClaimTemplate, ...] = ()


class StatefulSetStatus(ReplicatedStatus):
    current_revision: str = ""
    update_revision: str = ""


class StatefulSet(Replicated):
    KIND: ClassVar[Kind] = Kind("apps", "v1", "StatefulSet", "statefulsets", short_names=("sts",))
    ALWAYS_REPORTED: ClassVar[bool] = True

    spec: StatefulSetSpec = StatefulSetSpec()
    status: StatefulSetStatus = StatefulSetStatus()

    @property
    def ordinals(self) -> range:
        """The ordinals of the pods that it wants."""
        return range(self.spec.ordinals.start, self.spec.ordinals.start + self.desired)

    def claims_made_for(self, pod_name: str) -> list[str]:
        return [f"{each.metadata.name}-{pod_name}" for each in self.spec.volume_claim_templates]

    @property
    def to_update(self) -> int:
        return self.spec.update_strategy.reach(self.desired)

    @property
    def rolling(self) -> bool:
        status = self.status
        if not self.to_update or status.current_revision == status.update_revision:
            return False
        return status.updated_replicas < self.to_update or status.ready_replicas < self.desired


class DaemonSetSpec(ReplicatedSpec):
    update_strategy: Strategy = Strategy()


class DaemonSetStatus(ReplicatedStatus):
    """A DaemonSet's status, under the names that the other workloads use."""

    desired: int = field(default=0, name="desiredNumberScheduled")
    replicas: int = field(default=0, name="currentNumberScheduled")
    ready_replicas: int = field(default=0, name="numberReady")
    available_replicas: int = field(default=0, name="numberAvailable")
    updated_replicas: int = field(default=0, name="updatedNumberScheduled")


class DaemonSet(Replicated):
    KIND: ClassVar[Kind] = Kind("apps", "v1", "DaemonSet", "daemonsets", short_names=("ds",))
    ALWAYS_REPORTED: ClassVar[bool] = True

    spec: DaemonSetSpec = DaemonSetSpec()
    status: DaemonSetStatus = DaemonSetStatus()

    @property
    def desired(self) -> int:
        return self.status.desired

    @property
    def idle(self) -> bool:
        return self.desired == 0 and self.status.observed_generation > 0

    @property
    def to_update(self) -> int:
        return self.spec.update_strategy.reach(self.desired)

    @property
    def rolling(self) -> bool:
        return self.spec.update_strategy.type != "OnDelete" and self.status.updated_replicas < self.status.replicas


_NO_SPEC = Raw(b"{}")
_POD_SPEC = msgspec.json.Decoder(PodSpec)


class UndecodedTemplate(Part):
    metadata: TemplateMeta = TemplateMeta()
    spec: Raw = _NO_SPEC


class ReplicaSetSpec(ReplicatedSpec):
    template: PodTemplate = field(default=PodTemplate(), name="-template")
    undecoded: UndecodedTemplate | None = field(default=None, name="template")


class ReplicaSet(Replicated):
    """A ReplicaSet.

    A Deployment's keeps only its template's labels, since the Deployment has the template already and keeps ten old
    ReplicaSets.
    """

    KIND: ClassVar[Kind] = Kind("apps", "v1", "ReplicaSet", "replicasets", short_names=("rs",))

    metadata: MemberMeta = MemberMeta()
    spec: ReplicaSetSpec = ReplicaSetSpec()

    def __post_init__(self) -> None:
        if (template := self.spec.undecoded) is None:
            return
        owner = self.metadata.controller
        if owner is not None and owner.kind == "Deployment":
            decoded = PodTemplate(template.metadata)
        else:
            decoded = PodTemplate(template.metadata, decode_at(_POD_SPEC, template.spec, "spec.template.spec"))
        force_setattr(self.spec, "template", decoded)
        force_setattr(self.spec, "undecoded", None)

    @property
    def revision_number(self) -> int:
        """Its revision, or 0. The highest among a Deployment's ReplicaSets is that of the present template."""
        number = self.metadata.annotations.get(REVISION_ANNOTATION, "")
        return int(number) if number.isdecimal() else 0


class ReplicationControllerSpec(ReplicatedSpec):
    selector: Selector = field(default=Selector(), name="-selector")
    labels_selected: Labels = field(default=EMPTY, name="selector")

    def __post_init__(self) -> None:
        force_setattr(self, "selector", Selector(self.labels_selected or self.template.metadata.labels))


class ReplicationController(Replicated):
    KIND: ClassVar[Kind] = Kind("", "v1", "ReplicationController", "replicationcontrollers", short_names=("rc",))

    spec: ReplicationControllerSpec = ReplicationControllerSpec()
