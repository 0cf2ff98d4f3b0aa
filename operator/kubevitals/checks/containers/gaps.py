"""Which of the objects and keys that a fleet needs do not exist."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kubevitals.checks.common.pods import awaits_volumes, status_is_current
from kubevitals.checks.containers.needs import Need, needs_of
from kubevitals.checks.containers.victims import containers_of
from kubevitals.cluster.subjects import Fleet
from kubevitals.cluster.view import Cluster
from kubevitals.kinds.accounts import ServiceAccount
from kubevitals.kinds.batch import CronJob, Job
from kubevitals.kinds.configmaps import ConfigMap
from kubevitals.kinds.nodes import PriorityClass
from kubevitals.kinds.pods import Pod
from kubevitals.kinds.podspec import PodSpec
from kubevitals.kinds.secrets import Secret
from kubevitals.kinds.storage import Claim
from kubevitals.kinds.workloads import Deployment, StatefulSet, Workload

FOR_ADMISSION = (ServiceAccount, PriorityClass)
"""Without these a pod is not even created. One that exists already starts all the same."""


class Gap(NamedTuple):
    need: Need
    key: str = ""
    """Empty if the whole object is missing."""
    pod: Pod | None = None
    """The pod that it holds back, if it was not found in the template."""

    @property
    def missing(self) -> tuple[type, str, str]:
        return self.need.kind, self.need.name, self.key


def gaps_of(fleet: Fleet, cluster: Cluster) -> Iterator[Gap]:
    subject = fleet.subject
    if (spec := _next_spec(fleet)) is not None:
        for need in needs_of(spec):
            if not need.optional and not _made_on_demand(need, fleet):
                yield from (Gap(need, key) for key in _seen_missing(need, subject.namespace, cluster))
    for pod in fleet.unready if subject.applied else ():
        blocked = any(each.waiting.reason == "CreateContainerConfigError" for each in containers_of(pod))
        if (blocked or pod.status.phase == "Pending") and status_is_current(pod, cluster):
            yield from _gaps_of_pod(pod, cluster)


def keys_of(config_map: ConfigMap, need: Need) -> Sequence[str]:
    return [*config_map.data, *(config_map.binary_data if need.volume else ())]


def _next_spec(fleet: Fleet) -> PodSpec | None:
    """The spec of the pods that are yet to be made, if any are."""
    subject = fleet.subject
    if not subject.applied:
        return fleet.spec
    if not isinstance(subject, Workload) or subject.idle:
        return None
    if isinstance(subject, Job) and (subject.outcome or fleet.pods or fleet.finished or subject.spec.managed_by):
        return None
    return None if isinstance(subject, Deployment) and subject.spec.paused and fleet.pods else fleet.spec


def _made_on_demand(need: Need, fleet: Fleet) -> bool:
    subject = fleet.subject
    if isinstance(subject, StatefulSet):
        # A claim template takes the place of the volume of its name.
        return any(each.metadata.name == need.volume for each in subject.spec.volume_claim_templates)
    # A CSI driver may keep a Secret only while a pod uses it.
    return need.kind is Secret and subject.applied and isinstance(subject, CronJob)


def _gaps_of_pod(pod: Pod, cluster: Cluster) -> Iterator[Gap]:
    needs = [need for need in needs_of(pod.spec) if not need.optional and need.kind not in FOR_ADMISSION]
    complaints = _complaints(pod, cluster) if needs else ""
    for need in needs:
        keys = _seen_missing(need, pod.namespace, cluster) or _said_missing(need, complaints, pod, cluster)
        yield from (Gap(need, key, pod) for key in keys)


def _seen_missing(need: Need, namespace: str, cluster: Cluster) -> Sequence[str]:
    """The keys that are known to be missing; an empty one stands for the object."""
    found = cluster.seen.get(need.kind, namespace, need.name)
    if found is None:
        return ("",) if cluster.covers(need.kind, namespace) else ()
    if not (need.keys and isinstance(found, ConfigMap)) or found.unreadable:
        return ()
    present = keys_of(found, need)
    return [key for key in need.keys if key not in present]


def _said_missing(need: Need, complaints: str, pod: Pod, cluster: Cluster) -> Sequence[str]:
    """The same by the kubelet's or the scheduler's word, for what cannot be seen: the keys of a Secret above all."""
    if not complaints:
        return ()
    kind, covered = need.kind.KIND.name, cluster.covers(need.kind, pod.namespace)
    if not covered and f'{kind.lower()} "{need.name}" not found' in complaints:
        return ("",)
    if need.kind is Claim or (covered and need.kind is ConfigMap):
        return ()

    def said(key: str) -> bool:
        if not need.volume:
            return f"couldn't find key {key} in {kind} {pod.namespace}/{need.name}\n" in complaints
        sort = "secret" if need.kind is Secret else "config"
        sign = rf'volume "{re.escape(need.volume)}".*non-existent {sort} key: {re.escape(key)}(?![\w.-])'
        return re.search(sign, complaints) is not None

    return [key for key in need.keys if said(key)]


def _complaints(pod: Pod, cluster: Cluster) -> str:
    """What is said to hold the pod back at present, a line each."""
    lines = [each.waiting.message for each in containers_of(pod) if each.waiting.message]
    if not pod.node and (unscheduled := pod.status.condition("PodScheduled")):
        lines.append(unscheduled.message)
    if awaits_volumes(pod):
        for event in cluster.events(pod, "FailedMount", "Pulling", "FailedCreatePodSandBox"):
            if event.reason != "FailedMount":
                break  # These come after the mounts, so what went before is over.
            lines.append(event.message)
    return "".join(f"{line}\n" for line in lines)
