"""Containers that run with an environment that its ConfigMap no longer holds."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from kubevitals.checks.api import ADVICE, BRIEF, WARNING, Finding, check, earliest, latest
from kubevitals.checks.common.containers import containers_of, grouped, in_job, in_pods, suspects
from kubevitals.checks.common.required_objects import RequiredObject, environment_of
from kubevitals.cluster.owners import WorkloadPods
from kubevitals.cluster.reader import Cluster
from kubevitals.kinds.base import ManagedEntry
from kubevitals.kinds.configmaps import ConfigMap
from kubevitals.kinds.fields import managers_of
from kubevitals.kinds.pods import Pod
from kubevitals.kinds.podspec import Container
from kubevitals.kinds.workloads import DaemonSet, Deployment, Replicated, StatefulSet
from kubevitals.model.text import kubectl

_CLOCK_SLACK = timedelta(seconds=2)
"""The API server dates the write and the node dates the start, each to the second."""


class _Edit(NamedTuple):
    time: datetime
    path: str
    certain: bool
    """False if the write may have been to the metadata alone."""


class _Stale(NamedTuple):
    pod: Pod
    config_map: ConfigMap
    required: RequiredObject
    edit: _Edit


def _has_pods(workload_pods: WorkloadPods) -> bool:
    return bool(workload_pods.pods)


@check(
    "config-stale",
    on=WorkloadPods,
    when=_has_pods,
    severity=WARNING,
    hold=BRIEF,
    fields=["envFrom", "env"],
    ignores_readiness=True,
)
def config_stale(workload_pods: WorkloadPods, cluster: Cluster) -> Iterator[Finding]:
    """A ConfigMap that containers read as environment was changed after they started.

    The environment is set once, at the start. The edit seems to have worked, while the containers keep the old values
    until a restart that may come at the worst time. Mounted ConfigMaps are updated in place, and are not judged; nor
    are Jobs, or a workload that is rolling out.

    The operator sees which keys change. For a change that it did not see, and in a scan, there is only the time of a
    manager's last write. That is a warning if the manager owns nothing but `data`, and advice if it owns metadata too,
    since a chart's version bump then looks the same. A key that an `env` entry overrides does not count.
    """
    if isinstance(workload_pods.subject, Replicated) and workload_pods.subject.rolling:
        return
    for stale in grouped(_stale_in(workload_pods, cluster), lambda each: each.config_map.name):
        certain = [each for each in stale if each.edit.certain]
        stale = certain or stale
        _, config_map, required, edit = stale[0]
        what = f'ConfigMap "{config_map.name}"'
        changed, keep = ("changed", "keep") if certain else ("may have changed", "would keep")
        yield Finding(
            f"{what} {changed} since the pods started",
            f"{what} {changed} after the containers that read it as environment had started. "
            f"They {keep} the old values {in_pods(each.pod for each in stale)}.",
            remedy=_remedy(workload_pods, stale[0].pod),
            field=workload_pods.path(required.path),
            since=earliest(each.edit.time for each in stale),
            severity=WARNING if certain else ADVICE,
            causes=suspects(workload_pods),
            counterparts=[(config_map, edit.path)],
        )


def _stale_in(workload_pods: WorkloadPods, cluster: Cluster) -> Iterator[_Stale]:
    # The pods of one revision share their containers, so each ConfigMap is looked up once for them all.
    for _, run in groupby(workload_pods.pods, attrgetter("spec.containers")):
        pods = list(run)
        if in_job(pods[0]):
            continue
        readers = [
            (container, required)
            for path, container in pods[0].spec.containers_with_paths()
            for required in environment_of(container, path)
            if required.kind is ConfigMap
        ]
        for name in dict.fromkeys(required.name for _, required in readers):
            config_map = cluster.seen.get(ConfigMap, pods[0].namespace, name)
            if config_map and not config_map.deleting and (older := _older_than(config_map, pods, cluster)):
                for container, required in readers:
                    if required.name == name:
                        yield from _stale_readers(config_map, required, container, older, cluster)


def _older_than(config_map: ConfigMap, pods: Sequence[Pod], cluster: Cluster) -> list[Pod]:
    written = latest([config_map.last_written, cluster.changed_at(config_map, "data")])
    return [pod for pod in pods if written and pod.metadata.created and pod.metadata.created < written]


def _stale_readers(
    config_map: ConfigMap, required: RequiredObject, container: Container, pods: Sequence[Pod], cluster: Cluster
) -> Iterator[_Stale]:
    edits = [
        edit for path in _paths_read(config_map, required, container) for edit in _edits(config_map, path, cluster)
    ]
    for pod in pods if edits else ():
        for each in containers_of(pod):
            if each.name == container.name and (started := each.running_since):
                yield from (
                    _Stale(pod, config_map, required, edit) for edit in edits if edit.time - started > _CLOCK_SLACK
                )


def _paths_read(config_map: ConfigMap, required: RequiredObject, container: Container) -> list[str]:
    if required.keys:
        return [f"data[{key}]" for key in required.keys]
    overridden = {variable.name for variable in container.env}
    keys = [key for key in config_map.data if required.prefix + key not in overridden]
    # The whole of the data takes in a key that was removed, too.
    return ["data"] if len(keys) == len(config_map.data) else [f"data[{key}]" for key in keys]


def _edits(config_map: ConfigMap, path: str, cluster: Cluster) -> list[_Edit]:
    witnessed = cluster.changed_at(config_map, path)
    edits = [_Edit(witnessed, path, certain=True)] if witnessed else []
    # Of a write that the operator saw, it knows better than the entry's time can tell.
    seen = {cluster.changed_at(config_map, part) for part in ("data", "binaryData", "metadata")}
    for entry in managers_of(config_map, path):
        if entry.time and entry.time not in seen:
            edits.append(_Edit(entry.time, path, certain=not _owns_metadata(entry, config_map)))
    return edits


def _owns_metadata(entry: ManagedEntry, config_map: ConfigMap) -> bool:
    return entry in managers_of(config_map, "metadata")


def _remedy(workload_pods: WorkloadPods, pod: Pod) -> str:
    subject = workload_pods.subject
    if subject is pod:
        return "Create the pod anew to restart it with the new values."
    rolls = isinstance(subject, Deployment) and not subject.spec.paused
    if isinstance(subject, StatefulSet | DaemonSet):
        strategy = subject.spec.update_strategy
        rolls = strategy.type != "OnDelete" and not strategy.rolling_update.partition
    if rolls:
        if isinstance(subject, Deployment):
            stops_all = subject.spec.strategy.type == "Recreate"
        else:
            stops_all = len(workload_pods.pods) == 1
        outage = " at a time when it may be down for a moment" if stops_all else ""
        restart = kubectl(pod.namespace, "rollout", "restart", subject.target)
        return f"If the new values are meant, restart{outage}: {restart}"
    delete = kubectl(pod.namespace, "delete", pod.target)
    return f"If the new values are meant, restart the pods one by one, as their controller allows: {delete}"
