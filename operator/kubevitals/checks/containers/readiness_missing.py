"""The readiness-missing check."""

from collections.abc import Iterator

from kubevitals.checks.api import ADVICE, Finding, check
from kubevitals.checks.common.selection import services_selecting
from kubevitals.checks.containers._advice import in_use, main_container, written
from kubevitals.cluster.owners import WorkloadPods
from kubevitals.cluster.reader import Cluster
from kubevitals.model.text import listed


@check(
    "readiness-missing",
    on=WorkloadPods,
    when=in_use,
    severity=ADVICE,
    fields=["readinessProbe"],
    manifests=True,
    ignores_readiness=True,
)
def readiness_missing(workload_pods: WorkloadPods, cluster: Cluster) -> Iterator[Finding]:
    """A pod behind a Service has no readiness probe.

    It gets traffic as soon as its process starts, and a rollout replaces working pods with ones that cannot serve. It
    stays quiet for a Service with no ports, which is only there for DNS names.
    """
    name, subject = main_container(workload_pods), workload_pods.subject
    if not name or any(each.readiness_probe for each in written(workload_pods).running_containers):
        return
    selecting = services_selecting(subject.selectable_labels, subject.namespace, cluster)
    if services := listed(each.name for each in selecting if each.spec.ports):
        yield Finding(
            f'No readinessProbe for container "{name}", behind Service {services}',
            f'Container "{name}" has no readinessProbe, so Service {services} sends it traffic before it can serve.',
            remedy="Add a readinessProbe on the port that it serves.",
            field=workload_pods.path(f"containers[{name}].readinessProbe"),
        )
