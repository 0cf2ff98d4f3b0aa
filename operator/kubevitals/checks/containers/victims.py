"""What the container checks share: the containers that a fault has struck, and how to speak of them."""

import re
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple, TypeVar

from kubevitals.checks.api import CRITICAL, LONG, WARNING, Cause, latest
from kubevitals.checks.common.pods import status_is_current
from kubevitals.cluster.subjects import Fleet
from kubevitals.cluster.view import Cluster
from kubevitals.kinds.events import Event
from kubevitals.kinds.pods import ContainerStatus, Pod, Waiting
from kubevitals.kinds.podspec import Container
from kubevitals.kinds.workloads import DaemonSet, Deployment, ReplicaSet, StatefulSet
from kubevitals.model.report import Severity
from kubevitals.model.text import clipped, counted, kubectl, listed

T = TypeVar("T")

PULL_REASONS = frozenset(
    {
        "ErrImageNeverPull",
        "ErrImagePull",
        "ImageInspectError",
        "ImagePullBackOff",
        "InvalidImageName",
        "RegistryUnavailable",
        "SignatureValidationFailed",
    }
)
CREATE_REASONS = frozenset({"CreateContainerConfigError", "CreateContainerError"})

_NOT_WAITING = Waiting()
_RUNTIME_PREAMBLE = re.compile(
    r"^.*(?:runc create failed|start container process|during container init|desc =|similar events\)):? "
)
_RUNTIME_NOISE = re.compile(r' ?"?\b[0-9a-f]{64}\b"?| \(pod: .*|: unknown$|(?<=environment variable)\b.*', re.S)


class Victim(NamedTuple):
    """One container of one pod."""

    pod: Pod
    path: str
    container: Container
    status: ContainerStatus

    @property
    def waiting(self) -> Waiting:
        return self.status.state.waiting or _NOT_WAITING

    @property
    def is_init(self) -> bool:
        return self.path.startswith("init")

    @property
    def is_sidecar(self) -> bool:
        return self.is_init and self.container.restart_policy == "Always"

    @property
    def running_since(self) -> datetime | None:
        running = self.status.state.running
        return running.started_at if running else None

    @property
    def title(self) -> str:
        role = "Sidecar" if self.is_sidecar else "Init container" if self.is_init else "Container"
        return f'{role} "{self.container.name}"'

    @property
    def due_to_start(self) -> datetime | None:
        """When the kubelet turned to this container: after the init containers, or after its own last run."""
        status = self.pod.status
        ends = [self.status.last_state.terminated, *(each.state.terminated for each in status.init_container_statuses)]
        return latest([status.start_time or self.pod.metadata.created, *(end.finished_at for end in ends if end)])

    def events(self, cluster: Cluster, *reasons: str) -> list[Event]:
        mine = f"{{{self.container.name}}}"
        found = cluster.events(self.pod, *reasons)
        return [each for each in found if (each.involved_object.field_path or mine).endswith(mine)]

    def logs(self, *flags: str) -> str:
        return kubectl(self.pod.namespace, "logs", self.pod.name, "-c", self.container.name, *flags)


def in_job(pod: Pod) -> bool:
    return pod.metadata.controller is not None and pod.metadata.controller.kind == "Job"


def containers_of(pod: Pod) -> Iterator[Victim]:
    return (Victim(pod, *each) for each in pod.containers_with_status())


def waiting_for(reasons: Collection[str], fleet: Fleet, cluster: Cluster) -> list[Victim]:
    return [
        victim
        for pod in fleet.unready
        for victim in containers_of(pod)
        if victim.waiting.reason in reasons and status_is_current(pod, cluster)
    ]


def grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    groups: dict[Hashable, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def newest(victims: Iterable[Victim]) -> Victim:
    """The one that speaks for the rest: that of the latest revision."""
    return max(victims, key=lambda each: (each.pod.metadata.created, each.pod.name))


def in_pods(pods: Iterable[Pod]) -> str:
    """`in 2 pods: a and b`."""
    names = sorted({pod.name for pod in pods})
    return f"in {counted(len(names), 'pod')}: {listed(names)}"


def runtime_words(message: str) -> str:
    """An error of the kubelet or the runtime, without IDs that change at each try, or the value of a variable."""
    return clipped(_RUNTIME_NOISE.sub("", _RUNTIME_PREAMBLE.sub("", message)).strip(" ."), 300)


def rollout_patience(fleet: Fleet) -> timedelta:
    """The progress deadline of a rollout, if someone has made it longer than the default."""
    subject = fleet.subject
    if not (isinstance(subject, Deployment) and subject.rolling):
        return timedelta()
    deadline = timedelta(seconds=subject.spec.progress_deadline_seconds)
    return deadline if deadline > LONG else timedelta()


def suspects(fleet: Fleet) -> list[Cause]:
    return [Cause(fleet.subject, "statefulset-wedged")]


class Impact:
    """What a fault in some of a fleet's pods leaves of the rest."""

    def __init__(self, fleet: Fleet, struck: Sequence[Pod], sparing: Sequence[Pod] = ()) -> None:
        """`sparing`: pods that count as serving though they may be unready at the moment."""
        names = {pod.name for pod in struck}
        self.fleet = fleet
        self.struck = [*struck, *sparing]
        self.serving = [pod for pod in fleet.pods if pod.ready and pod.name not in names] or sparing

    @property
    def severity(self) -> Severity:
        return WARNING if self.serving else CRITICAL

    @property
    def note(self) -> str:
        """A sentence to end a message with, if the pods of an earlier release serve."""
        if self._serving_revision() is None:
            return ""
        return f" {counted(len(self.serving), 'old pod')} still {'serves' if len(self.serving) == 1 else 'serve'}."

    def remedy(self, fix: str, otherwise: str = "") -> str:
        """`fix`, then a rollback if an earlier release is known to work, or else `otherwise`."""
        revision, subject = self._serving_revision(), self.fleet.subject
        if revision is None:
            jobs = listed(
                pod.metadata.controller.name for pod in self.struck if pod.metadata.controller and in_job(pod)
            )
            anew = f" A Job's pod spec cannot be changed, so delete Job {jobs} and run it anew." if jobs else ""
            if isinstance(subject, StatefulSet | DaemonSet) and subject.spec.update_strategy.type == "OnDelete":
                anew = " Under updateStrategy OnDelete, a corrected template takes effect once you delete the pod."
            return f"{fix}.{anew} {otherwise}".strip()
        # A plain undo goes back one revision, which may be as broken as this one.
        later = [number for number in self._revisions().values() if number > revision]
        flags = [f"--to-revision={revision}"] if len(later) > 1 else []
        return f"{fix}, or roll back: {kubectl(subject.namespace, 'rollout', 'undo', subject.target, *flags)}"

    def _revisions(self) -> dict[str, int]:
        return {
            each.metadata.uid: each.revision_number for each in self.fleet.controllers if isinstance(each, ReplicaSet)
        }

    def _serving_revision(self) -> int | None:
        subject = self.fleet.subject
        if not isinstance(subject, Deployment) or subject.spec.paused:
            return None
        revisions = self._revisions()

        def of(pods: Iterable[Pod]) -> list[int]:
            return [revisions.get(pod.metadata.controller.uid, 0) for pod in pods if pod.metadata.controller]

        serving = max(of(self.serving), default=0)
        broken = min(of(self.struck), default=max(revisions.values(), default=0))
        return serving if 0 < serving < broken else None
