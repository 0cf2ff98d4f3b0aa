"""The memory-limit-missing check."""

from collections.abc import Iterator

from kubevitals.checks.api import ADVICE, Finding, check
from kubevitals.checks.containers._advice import in_use, lacking, named
from kubevitals.cluster.owners import WorkloadPods
from kubevitals.cluster.reader import Cluster
from kubevitals.kinds.podspec import Container, PodSpec


def _has_no_memory_limit(spec: PodSpec, container: Container) -> bool:
    return "memory" not in container.resources.limits and "memory" not in spec.resources.limits


@check(
    "memory-limit-missing",
    on=WorkloadPods,
    when=in_use,
    severity=ADVICE,
    fields=["limits"],
    manifests=True,
    ignores_readiness=True,
)
def memory_limit_missing(workload_pods: WorkloadPods, cluster: Cluster) -> Iterator[Finding]:
    """A container has no memory limit, so a leak in it can starve the node's other pods.

    A pod-level limit counts, and so does one that a LimitRange fills in. A CPU limit is not asked for: CPU that runs
    short is shared out by requests, and a limit only throttles.
    """
    if found := lacking(workload_pods, _has_no_memory_limit):
        summary = f"No memory limit for {named(found)}"
        yield Finding(
            summary,
            f"{summary}, so a leak can take memory from the node's other pods.",
            remedy="Set resources.limits.memory a little above its peak use.",
            field=workload_pods.path(f"{found[0][0]}.resources.limits.memory"),
        )
