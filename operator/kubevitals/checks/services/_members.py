"""The workloads that a Service selects, and the ports that they declare."""

from collections.abc import Iterable
from dataclasses import dataclass

from kubevitals.checks.common.selection import pods_selected, slices_of, subjects_selected
from kubevitals.cluster.owners import key_of, subject_of
from kubevitals.cluster.reader import Cluster
from kubevitals.kinds.base import Record
from kubevitals.kinds.batch import CronJob
from kubevitals.kinds.pods import Pod
from kubevitals.kinds.podspec import Container, ContainerPort, PodSpec
from kubevitals.kinds.proposals import proposal_of
from kubevitals.kinds.services import Service, ServicePort
from kubevitals.kinds.workloads import Workload


@dataclass(slots=True)
class Member:
    """A subject that a Service selects, with the specs of its selected pods and of its template."""

    subject: Record
    specs: list[PodSpec]
    has_pods: bool

    @property
    def ports(self) -> list[ContainerPort]:
        return [port for spec in self.specs for each in spec.running_containers for port in each.ports]

    def declares(self, port: ServicePort) -> bool:
        return any(_declares(spec, port) for spec in self.specs)

    def is_probed_on(self, port: ServicePort) -> bool:
        """Whether a container is probed on the port's target. Probes use TCP alone."""
        probed = (at for spec in self.specs for each in spec.running_containers for at in _probed(each))
        return port.protocol == "TCP" and port.target in probed

    @property
    def probed_ports(self) -> list[ContainerPort]:
        """The declared ports that their own container is probed on, and so surely listens on."""
        containers = (each for spec in self.specs for each in spec.running_containers)
        return [
            port
            for each in containers
            for port in each.ports
            if port.protocol == "TCP" and _probed(each) & {port.name, port.container_port}
        ]

    def is_told_of(self, port: int | str) -> bool:
        """Whether a variable of its own, such as METRICS_PORT, holds the number."""
        containers = (each for spec in self.specs for each in spec.running_containers)
        return any(address.port == port and not address.host for each in containers for address in each.addresses)

    @property
    def is_canary(self) -> bool:
        return any("canary" in word for word in (self.subject.name, *self.subject.selectable_labels.values()))


def _probed(container: Container) -> set[int | str]:
    probes = filter(None, (container.readiness_probe, container.liveness_probe, container.startup_probe))
    return {at.port for each in probes if (at := each.http_get or each.tcp_socket or each.grpc)}


def _declares(spec: PodSpec, port: ServicePort) -> bool:
    target = port.target
    return any(
        target in (declared.name, declared.container_port) and declared.protocol == port.protocol
        for container in spec.running_containers
        for declared in container.ports
    )


def sidecar_port(spec: PodSpec, port: ServicePort) -> ContainerPort | None:
    """Return the port of a native sidecar that a named targetPort stands for."""
    sidecars = spec.running_containers[len(spec.containers) :]
    return next((each for one in sidecars for each in one.ports if each.name == port.target), None)


def _distinct_specs(pods: Iterable[Pod]) -> list[PodSpec]:
    """Return each of the pods' specs once. The pods of one template share one."""
    return list({id(pod.spec): pod.spec for pod in pods}.values())


def _all_fit(service: Service, cluster: Cluster) -> bool:
    """Whether every selected pod has every port. For named ports the EndpointSlices tell, so no pod is read."""
    ports = service.spec.ports
    if all(isinstance(port.target_port, str) for port in ports):
        slices = slices_of(service, cluster.seen)
        if slices and all(each.port_count == len(ports) for each in slices):
            return True
    return cluster.remembered(_all_declare, (service.namespace, service.name), ignores_readiness=True)


def _all_declare(cluster: Cluster, key: tuple[str, str]) -> bool:
    if (service := cluster.last_known.get(Service, *key)) is None:
        return False
    selector, ports, seen = service.selector, service.spec.ports, cluster.seen
    specs = _distinct_specs(seen.selected(Pod, service.namespace, selector))
    fit = bool(specs) and all(_declares(spec, port) for spec in specs for port in ports)
    fit = fit and not any(sidecar_port(spec, port) for spec in specs if spec.init_containers for port in ports)
    return fit and not seen.selected(CronJob, service.namespace, selector)


def members_of(service: Service, cluster: Cluster) -> list[Member]:
    """Return the selected workloads that are not idle, or nothing if their ports all fit the Service's."""
    if _all_fit(service, cluster):
        return []
    selector = service.selector
    members = {}
    for each in subjects_selected(selector, service.namespace, cluster):
        if isinstance(each, Workload) and each.at_rest:
            continue
        specs = [each.template.spec] if isinstance(each, Workload) and not each.unreadable else []
        members[key_of(each)] = Member(each, specs, has_pods=not each.applied or proposal_of(each) is not None)
    pods = pods_selected(selector, service.namespace, cluster.seen)
    for pod in {(id(pod.spec), pod.metadata.controller or pod.name): pod for pod in pods}.values():
        if not pod.unreadable and (member := members.get(key_of(subject_of(pod, cluster)))):
            member.specs.append(pod.spec)
            member.has_pods = True
    return [each for each in members.values() if each.specs]
