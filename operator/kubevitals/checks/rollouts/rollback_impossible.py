"""Advice on workloads that cannot be rolled back."""

from collections.abc import Iterator

from kubevitals.checks.api import ADVICE, Finding, check
from kubevitals.checks.common.patches import patching
from kubevitals.cluster.reader import Cluster
from kubevitals.kinds.workloads import DaemonSet, Deployment, Replicated, StatefulSet


def _keeps_no_history(workload: Replicated) -> bool:
    return workload.spec.revision_history_limit == 0


@check(
    "rollback-impossible",
    on=(Deployment, StatefulSet, DaemonSet),
    when=_keeps_no_history,
    severity=ADVICE,
    fields=["revisionHistoryLimit"],
    manifests=True,
    ignores_readiness=True,
)
def rollback_impossible(workload: Replicated, cluster: Cluster) -> Iterator[Finding]:
    """With `revisionHistoryLimit: 0`, `kubectl rollout undo` has nothing to go back to once a rollout has finished.

    That is harmless where every rollback is a new deploy from version control.
    """
    yield Finding(
        "revisionHistoryLimit is 0, so it cannot be rolled back",
        "revisionHistoryLimit is 0, so no earlier revision is kept for kubectl rollout undo.",
        remedy=f"Keep a few revisions: {patching(workload, 'spec.revisionHistoryLimit', 3)}",
        field="spec.revisionHistoryLimit",
    )
