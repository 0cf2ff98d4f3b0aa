"""Constraints that depend on which other pods a node has: host ports, affinity and anti-affinity."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from kubevitals.checks.common.pods import node_of
from kubevitals.checks.scheduling._constraints import Constraint, Obstacle, names, on_offer
from kubevitals.checks.scheduling._room import holds_a_place
from kubevitals.cluster.indices import decided_by
from kubevitals.cluster.owners import subject_of
from kubevitals.cluster.reader import Cluster, derived
from kubevitals.kinds.namespaces import Namespace
from kubevitals.kinds.nodes import Node
from kubevitals.kinds.placement import REQUIRED, PodAffinityTerm
from kubevitals.kinds.pods import Pod
from kubevitals.model.text import listed, nearest

Domains = dict[str, Pod]
"""For each value of a topology key, one of the pods that are there."""


@decided_by("spec")
def host_ports(pod: Pod) -> list[tuple[int, str]]:
    return [(port.host_port, port.protocol) for c in pod.spec.running_containers for port in c.ports if port.host_port]


@decided_by("spec.affinity")
def _labels_shunned(pod: Pod) -> Iterator[tuple[str, str]]:
    for term in pod.spec.affinity.pod_anti_affinity.required:
        if selector := term.label_selector:
            yield from selector.match_labels.items()
            yield from ((each.key, value) for each in selector.match_expressions for value in each.values)


def _shunning(label: tuple[str, str], cluster: Cluster) -> Iterator[Pod]:
    """Yield the pods on nodes whose anti-affinity names a label."""
    return filter(holds_a_place, cluster.seen.lookup(Pod, None, _labels_shunned, label))


def _owners(pods: Iterable[Pod], namespace: str, cluster: Cluster) -> str:
    return listed(sorted(subject_of(pod, cluster).reference.seen_from(namespace) for pod in pods))


def _looks_into(term: PodAffinityTerm, home: str, namespace: str, cluster: Cluster) -> bool:
    if term.namespace_selector is None:
        return namespace in (term.namespaces or (home,))
    record = cluster.seen.get(Namespace, "", namespace)
    return namespace in term.namespaces or term.namespace_selector.matches(record.metadata.labels if record else {})


def _domains(pods: Iterable[Pod], key: str, cluster: Cluster) -> Domains:
    homes = ((node_of(pod, cluster), pod) for pod in pods if holds_a_place(pod))
    return {node.metadata.labels[key]: pod for node, pod in homes if node and key in node.metadata.labels}


def _domains_matched(term: PodAffinityTerm, pod: Pod, cluster: Cluster) -> Domains:
    if term.label_selector is None:
        return {}
    reaches_out = term.namespaces or term.namespace_selector is not None
    selected = cluster.seen.selected(Pod, None if reaches_out else pod.namespace, term.label_selector)
    matched = (each for each in selected if _looks_into(term, pod.namespace, each.namespace, cluster))
    return _domains(matched, term.topology_key, cluster)


@dataclass
class HostPort(Constraint):
    pod: Pod
    path: str
    port: int
    holders: dict[str, Pod]
    cluster: Cluster

    def admits(self, node: Node) -> bool:
        return node.name not in self.holders

    def named(self, refused: Sequence[Node]) -> str:
        return f"hostPort {self.port}, which is taken there"

    def obstacle(self, refused: Sequence[Node]) -> Obstacle:
        holders = _owners((self.holders[node.name] for node in refused), self.pod.namespace, self.cluster)
        return Obstacle(
            f"hostPort {self.port} is taken",
            f"hostPort {self.port} is taken on every node that the pod may use ({names(refused)}), by {holders}.",
            "A node gives a host port to one pod. Drop hostPort and use a Service, pick another port, or add nodes.",
            self.path,
        )


@dataclass
class Together(Constraint):
    pod: Pod
    term: PodAffinityTerm
    domains: Domains
    cluster: Cluster

    def admits(self, node: Node) -> bool:
        domain = node.metadata.labels.get(self.term.topology_key)
        selector = self.term.label_selector
        first_of_its_kind = not self.domains and selector is not None and selector.matches(self.pod.metadata.labels)
        return domain is not None and (domain in self.domains or first_of_its_kind)

    def named(self, refused: Sequence[Node]) -> str:
        return f"podAffinity to {self.term.label_selector}"

    def obstacle(self, refused: Sequence[Node]) -> Obstacle:
        key, selector = self.term.topology_key, self.term.label_selector
        if not any(key in node.metadata.labels for node in refused):
            fact = f"the nodes {on_offer(key, (), refused)}"
        elif self.domains:
            fact = f"those run only in {listed(sorted(self.domains))}, where it may use no node"
        else:
            fact = f"no such pod runs{self._near_miss()}"
        return Obstacle(
            "No node meets podAffinity",
            f"podAffinity requires a pod with {selector} in the same {key}, and {fact}.",
            "Correct the labelSelector or topologyKey, start the pods that it names, or make the rule a preference.",
            f"affinity.podAffinity.{REQUIRED}",
        )

    def _near_miss(self) -> str:
        wanted = self.term.label_selector.match_labels if self.term.label_selector else {}
        for key, value in wanted.items():
            if near := nearest(value, _values_of(self.cluster, (self.pod.namespace, key))):
                return f"; some have {key}={near}"
        return ""


@derived
def _values_of(cluster: Cluster, where: tuple[str, str]) -> frozenset[str]:
    namespace, key = where
    return frozenset(filter(None, (pod.metadata.labels.get(key) for pod in cluster.seen.all(Pod, namespace))))


@dataclass
class Apart(Constraint):
    pod: Pod
    term: PodAffinityTerm
    domains: Domains
    own_rule: bool
    """Otherwise the term is that of the pods which are there already."""
    cluster: Cluster

    def admits(self, node: Node) -> bool:
        return node.metadata.labels.get(self.term.topology_key) not in self.domains

    def named(self, refused: Sequence[Node]) -> str:
        return f"podAntiAffinity to {self.term.label_selector}" if self.own_rule else "other pods' podAntiAffinity"

    def obstacle(self, refused: Sequence[Node]) -> Obstacle:
        key = self.term.topology_key
        taken = sorted({node.metadata.labels[key] for node in refused})
        others = _owners((self.domains[domain] for domain in taken), self.pod.namespace, self.cluster)
        rule = (
            f"Its anti-affinity (podAntiAffinity) forbids a pod with {self.term.label_selector} in the same {key}"
            if self.own_rule
            else "The anti-affinity (podAntiAffinity) of other pods keeps it away"
        )
        return Obstacle(
            "podAntiAffinity leaves no node",
            f"{rule}, and every place that it may use ({listed(taken)}) has a pod of {others}.",
            "Add nodes, run fewer replicas, or make the rule preferredDuringSchedulingIgnoredDuringExecution.",
            f"affinity.podAntiAffinity.{REQUIRED}" if self.own_rule else "",
        )


@derived
def _rules_on(cluster: Cluster, label: tuple[str, str]) -> dict[tuple[str, str], PodAffinityTerm]:
    """Return each distinct anti-affinity term that pods with this label in a selector have, by namespace and text."""
    pods = _shunning(label, cluster)
    return {(pod.namespace, repr(term)): term for pod in pods for term in pod.spec.affinity.pod_anti_affinity.required}


def rules_against(pod: Pod, cluster: Cluster) -> frozenset[tuple[str, str]]:
    """Return the anti-affinity terms of scheduled pods that match this one.

    Pods with equal sets are kept away alike.
    """
    labels = pod.metadata.labels
    return frozenset(
        identity
        for label in labels.items()
        for identity, term in _rules_on(cluster, label).items()
        if term.label_selector and term.label_selector.matches(labels)
    )


def _shunned_by(pod: Pod, cluster: Cluster) -> Iterator[Apart]:
    """Yield a constraint for the anti-affinity of running pods that matches this one, since that works both ways."""
    labels = pod.metadata.labels
    by_key: dict[str, tuple[PodAffinityTerm, list[Pod]]] = {}
    for label in labels.items():
        for other in _shunning(label, cluster):
            for term in other.spec.affinity.pod_anti_affinity.required:
                matches = term.label_selector is not None and term.label_selector.matches(labels)
                if matches and _looks_into(term, other.namespace, pod.namespace, cluster):
                    by_key.setdefault(term.topology_key, (term, []))[1].append(other)
    for key, (term, others) in by_key.items():
        yield Apart(pod, term, _domains(others, key, cluster), False, cluster)


def neighbour_constraints(pod: Pod, cluster: Cluster) -> Iterator[Constraint]:
    for path, container in pod.spec.containers_with_paths():
        for port in container.ports:
            if (wanted := (port.host_port, port.protocol)) in host_ports(pod):
                users = cluster.seen.lookup(Pod, None, host_ports, wanted)
                holders = {each.node: each for each in users if holds_a_place(each)}
                yield HostPort(pod, f"{path}.ports[{port.container_port}].hostPort", port.host_port, holders, cluster)
    for term in pod.spec.affinity.pod_affinity.required:
        yield Together(pod, term, _domains_matched(term, pod, cluster), cluster)
    for term in pod.spec.affinity.pod_anti_affinity.required:
        yield Apart(pod, term, _domains_matched(term, pod, cluster), True, cluster)
    yield from _shunned_by(pod, cluster)
