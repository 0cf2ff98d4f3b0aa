"""The requests-missing check."""

from collections.abc import Iterator

from kubevitals.checks.api import ADVICE, Finding, check
from kubevitals.checks.containers._advice import in_use, lacking, named, written
from kubevitals.cluster.owners import WorkloadPods
from kubevitals.cluster.reader import Cluster
from kubevitals.kinds.podspec import Container, PodSpec
from kubevitals.model.text import listed


def _unrequested(spec: PodSpec, container: Container) -> list[str]:
    own, shared = container.resources, spec.resources
    return [
        name
        for name in ("cpu", "memory")
        if not (name in own.requests or name in own.limits or name in shared.requests or name in shared.limits)
    ]


@check(
    "requests-missing",
    on=WorkloadPods,
    when=in_use,
    severity=ADVICE,
    fields=["requests"],
    manifests=True,
    ignores_readiness=True,
)
def requests_missing(workload_pods: WorkloadPods, cluster: Cluster) -> Iterator[Finding]:
    """A container requests no CPU, or no memory.

    The scheduler counts requests and not use, so it takes such a container to need nothing, and the kubelet evicts it
    first. A limit alone counts as a request, and so do pod-level resources and what a LimitRange fills in.
    """
    if found := lacking(workload_pods, _unrequested):
        resources = listed(
            (name for _, each in found for name in _unrequested(written(workload_pods), each)), joiner="or"
        )
        summary = f"No {resources} request for {named(found)}"
        yield Finding(
            summary,
            f"{summary}, so the pod may be put on a node with no room for it, and is among the first to be evicted.",
            remedy="Set resources.requests to what it usually uses.",
            field=workload_pods.path(f"{found[0][0]}.resources.requests"),
        )
