"""Workloads that are given a wrong address for a Service."""

from collections.abc import Iterator
from typing import NamedTuple

from kubevitals.checks.api import BRIEF, PATIENT, WARNING, Finding, SharedCause, check
from kubevitals.checks.common.quotas import quota_keeping_out
from kubevitals.checks.common.selection import services_selecting
from kubevitals.cluster.dependencies import Source, Target, addresses_of, service_meant, service_named, service_names
from kubevitals.cluster.reader import Cluster
from kubevitals.kinds.base import ObjectMeta
from kubevitals.kinds.batch import CronJob, Job
from kubevitals.kinds.pods import Pod
from kubevitals.kinds.services import Service
from kubevitals.kinds.workloads import DaemonSet, Deployment, StatefulSet, Workload
from kubevitals.model.text import kubectl, listed

Client = Workload | Pod


class _Mistake(NamedTuple):
    source: Source
    summary: str
    fact: str
    """It follows the source, as in: variable DB_URL names port 5433."""
    fix: str
    """A sentence with no full stop."""
    port: int = 0
    """The right value, if the source holds a port alone."""


def _runs_its_own_spec(client: Client) -> bool:
    controller = client.metadata.controller
    if isinstance(client, Pod):
        return controller is None and not client.finished
    return not client.at_rest and (controller is None or controller.kind != "CronJob")


@check(
    "address-invalid",
    on=(Deployment, StatefulSet, DaemonSet, CronJob, Job, Pod),
    when=_runs_its_own_spec,
    severity=WARNING,
    hold=BRIEF,
    fields=["env", "envFrom"],
    manifests=True,
    ignores_readiness=True,
)
def address_invalid(client: Client, cluster: Cluster) -> Iterator[Finding]:
    """A workload is given an address with a port that the Service lacks, or with a typo in the Service's name.

    Its pods may all be ready while every call fails. Addresses are read from variables, arguments, commands and the
    ConfigMaps that a container consumes, but not from Secrets. The finding names the setting and never its value. It is
    also reported when the address names a running workload that has no Service at all.

    It stays quiet for a name that is like no Service's, as with an add-on that is not installed; for the ports of a
    headless or ExternalName Service, which forwards nothing; and for a workload's own address. A URL with no port is
    judged by its scheme's, but only in a variable, and for a Service with one port.
    """
    spec = client.spec if isinstance(client, Pod) else client.template.spec
    # One finding for each address, however many containers have it, and at most one for each field.
    by_address: dict[tuple[str, int], Finding] = {}
    for target in addresses_of(spec, client.namespace, cluster):
        if target.certain and (finding := _judged(client, target, cluster)):
            by_address.setdefault((target.host, target.port), finding)
    yield from {each.field: each for each in reversed(by_address.values())}.values()


def _judged(client: Client, target: Target, cluster: Cluster) -> Finding | None:
    if service := service_named(target.host, client.namespace, cluster):
        mistake = _wrong_port(client, target, service)
        return _finding(client, mistake) if mistake else None
    if target.source.is_file and (target.implied_port or not target.port):
        return None  # Proxies give their upstreams names that look like hosts.
    mistake = _typo(client, target, cluster)
    return _finding(client, mistake) if mistake else _no_service(client, target, cluster)


def _wrong_port(client: Client, target: Target, service: Service) -> _Mistake | None:
    ports, port = service.spec.ports, target.port
    if not port or not ports or service.port(port) or service.headless or service.spec.type == "ExternalName":
        return None
    local = service.namespace == client.namespace
    if service.deleting or (local and service.selects and service.selector.matches(client.selectable_labels)):
        return None
    if target.implied_port and (len(ports) > 1 or not target.source.variable):
        return None
    # The program may put the address together from another of its variables.
    if (target.implied_port or target.port_source) and any(map(service.port, target.other_ports)):
        return None
    called = service.reference.seen_from(client.namespace)
    fact = f"names port {port} of {called}"
    if target.implied_port:
        fact = f"names {called} with no port, which means {port}"
    source, summary = target.port_source or target.source, f"{called} has no port {port}"
    if not local:
        return _Mistake(source, summary, f"{fact}, but the Service has no such port.", "Use one of the Service's ports")
    fact += f", but the Service has only {listed(ports, 8)}."
    meant = next((each for each in ports if each.target == port), None)
    if meant:
        fact += f" {port} is its targetPort, which only the pods listen on."
    meant = meant or (ports[0] if len(ports) == 1 else None)
    if meant is None:
        return _Mistake(source, summary, fact, "Use one of those ports")
    return _Mistake(source, summary, fact, f"Use port {meant.port}", meant.port if target.port_source else 0)


def _typo(client: Client, target: Target, cluster: Cluster) -> _Mistake | None:
    service = service_meant(target, client.namespace, cluster)
    if service is None:
        return None
    namespace, name = service_names(target.host, client.namespace)[0]
    written = name if namespace == client.namespace else f"{namespace}/{name}"
    called = service.reference.seen_from(client.namespace)
    right = service.name if namespace == service.namespace else f"{service.name}.{service.namespace}"
    return _Mistake(
        target.source,
        f"An address misspells {called}",
        f"names Service {written}, which does not exist. There is {called}.",
        f"Write {right} in the address",
    )


def _no_service(client: Client, target: Target, cluster: Cluster) -> Finding | None:
    """Return a finding if the host is the name of a workload that serves, and no Service selects that."""
    namespace = client.namespace
    name = next((name for where, name in service_names(target.host, namespace) if where == namespace), "")
    if not name or name == client.name or not client.applied:
        return None
    server = cluster.seen.get(Deployment, namespace, name) or cluster.seen.get(StatefulSet, namespace, name)
    if server is None or server.idle or server.deleting or not cluster.covers(Service, namespace):
        return None
    ports = [port for each in server.template.spec.running_containers for port in each.ports]
    if (
        not ports
        or cluster.get(Service, namespace, name)
        or services_selecting(server.selectable_labels, namespace, cluster)
    ):
        return None
    summary = f"Service {name} does not exist"
    fact = f"Service {name} does not exist, and no other Service selects {server}."
    remedy = f"Create Service {name} for {server}."
    if quota := quota_keeping_out(Service, namespace, cluster):
        fact += f" {quota.fact}"
        remedy = f"{quota.fix}, then create Service {name}."
    return Finding(
        summary,
        f'Container "{target.source.container}" gets the address {name} from {target.source}. {fact}',
        remedy,
        _field(client, target.source),
        # The application may be half way through being installed.
        hold=PATIENT,
        shared=SharedCause(Service(ObjectMeta(name, namespace)), summary, fact, remedy),
    )


def _field(client: Client, source: Source) -> str:
    spec = "spec" if isinstance(client, Pod) else f"{client.TEMPLATE_PATH}.spec"
    return f"{spec}.{source.path}"


def _finding(client: Client, mistake: _Mistake) -> Finding:
    source, namespace = mistake.source, client.namespace
    finding = Finding(
        mistake.summary,
        f'In container "{source.container}", {source} {mistake.fact}',
        f"{mistake.fix}: {kubectl(namespace, 'edit', client.target)}",
        _field(client, source),
    )
    if config_map := source.config_map:
        field, edit = f"data[{source.key}]", kubectl(namespace, "edit", config_map.target)
        finding.remedy = f"{mistake.fix}, in key {source.key}, and then restart the pods that read it: {edit}"
        finding.counterparts = [(config_map, field)]
        fact = f"Key {source.key} of {config_map} {mistake.fact}"
        finding.shared = SharedCause(config_map, mistake.summary, fact, finding.remedy, field)
    elif isinstance(client, Pod | Job):
        finding.remedy = f"{mistake.fix}, and create the {client.KIND.name} anew."
    elif mistake.port and not source.variable.startswith("-"):
        setting = f"{source.variable}={mistake.port}"
        command = kubectl(namespace, "set", "env", client.target, f"--containers={source.container}", setting)
        finding.remedy = f"{mistake.fix}: {command}"
    return finding
