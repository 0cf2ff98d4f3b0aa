"""The liveness-missing check."""

from collections.abc import Iterator

from kubevitals.checks.api import ADVICE, Finding, check
from kubevitals.checks.containers._advice import in_use, main_container, written
from kubevitals.cluster.owners import WorkloadPods
from kubevitals.cluster.reader import Cluster


@check(
    "liveness-missing",
    on=WorkloadPods,
    when=in_use,
    severity=ADVICE,
    fields=["livenessProbe"],
    manifests=True,
    ignores_readiness=True,
)
def liveness_missing(workload_pods: WorkloadPods, cluster: Cluster) -> Iterator[Finding]:
    """No container of a long-running pod has a liveness probe, so one that hangs is never restarted.

    That can be the right choice: a probe that fails under load, or while a database recovers, does more harm than none.
    """
    name = main_container(workload_pods)
    if name and not any(each.liveness_probe for each in written(workload_pods).containers):
        yield Finding(
            f'No livenessProbe for container "{name}"',
            f'Container "{name}" has no livenessProbe, so it is not restarted if it hangs.',
            remedy="If it can hang, add a livenessProbe that tests the process alone, and none of its dependencies.",
            field=workload_pods.path(f"containers[{name}].livenessProbe"),
        )
