"""Workloads with fewer ready pods than they want."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from kubevitals.checks.api import CRITICAL, LONG, WARNING, Cause, Finding, check, earliest, latest
from kubevitals.checks.obstacles import declared_patience, obstacles_of
from kubevitals.cluster.subjects import Fleet, fleet_of
from kubevitals.cluster.view import Cluster
from kubevitals.kinds.workloads import Deployment, Replicated
from kubevitals.model.text import counted, kubectl


def _short_of_replicas(workload: Replicated) -> bool:
    return workload.status.ready_replicas < workload.desired


@check("replicas-unavailable", on=Replicated, when=_short_of_replicas, severity=WARNING, hold=LONG, fields=["replicas"])
def enough_replicas_are_ready(workload: Replicated, cluster: Cluster) -> Iterator[Finding]:
    """Fewer pods are ready than the workload wants. Critical when none is.

    A Deployment that loses its pods after a finished rollout still says `Progressing=True`, so nothing else tells.
    This is usually the symptom of a more specific finding.
    """
    fleet = fleet_of(workload, cluster)
    ready, desired = workload.status.ready_replicas, workload.desired
    patience = declared_patience(workload.template.spec)
    if isinstance(workload, Deployment) and workload.rolling:
        patience = max(patience, timedelta(seconds=workload.spec.progress_deadline_seconds))
    yield Finding(
        f"{ready}/{desired} ready",
        f"{ready} of {counted(desired, 'pod')} {'is' if ready == 1 else 'are'} ready.",
        remedy=f"See what holds the pods back: {kubectl(workload.namespace, 'describe', workload.target)}",
        since=_short_since(workload, fleet),
        severity=WARNING if ready else CRITICAL,
        hold=max(LONG, patience),
        causes=[*obstacles_of(fleet, cluster), Cause(workload, "rollout-stalled")],
    )


def _short_since(workload: Replicated, fleet: Fleet) -> datetime | None:
    if fleet.unready:
        return earliest(pod.unready_since for pod in fleet.unready)
    return latest([workload.last_written, *(pod.metadata.created for pod in fleet.pods)])
