"""Whether the pods of a workload that is about to be applied will find nodes."""

from collections.abc import Sequence

from kubevitals.checks.common.planned import PlannedPods
from kubevitals.checks.scheduling._constraints import Obstacle
from kubevitals.checks.scheduling._deciding import lasting_constraints, narrowed
from kubevitals.checks.scheduling._neighbours import host_ports
from kubevitals.checks.scheduling._room import places_on, shortage
from kubevitals.cluster.reader import Cluster
from kubevitals.kinds.base import MemberMeta, Record
from kubevitals.kinds.nodes import Node
from kubevitals.kinds.pods import Pod
from kubevitals.kinds.podspec import PodSpec
from kubevitals.kinds.workloads import DaemonSet, Replicated
from kubevitals.model.text import counted

_HOSTNAME = "kubernetes.io/hostname"


def obstacle_foreseen(subject: Record, planned: PlannedPods, cluster: Cluster) -> Obstacle | None:
    """Return why the planned pods will not all find a node.

    Cordoned and unwell nodes count as usable, since that passes.
    """
    spec = planned.spec
    # A DaemonSet chooses its nodes, and it is no fault if it finds none.
    if isinstance(subject, DaemonSet) or spec.node_name or spec.scheduler_name != PodSpec().scheduler_name:
        return None
    pod = Pod(metadata=MemberMeta(subject.name, subject.namespace, labels=subject.selectable_labels), spec=spec)
    # What fits on some of the nodes fits on all of them, and most workloads fit on the first few.
    if (sample := cluster.sample(Node)) and _obstacle_on(sample, pod, subject, planned, cluster) is None:
        return None
    nodes = cluster.all(Node)
    return _obstacle_on(nodes, pod, subject, planned, cluster) if nodes else None


def _obstacle_on(
    nodes: Sequence[Node], pod: Pod, subject: Record, planned: PlannedPods, cluster: Cluster
) -> Obstacle | None:
    nodes, obstacle = narrowed(nodes, lasting_constraints(pod, cluster), [])
    if obstacle or not isinstance(subject, Replicated):
        return obstacle
    # Pods with a priority may turn others out.
    return _too_few_nodes(pod, planned, nodes) or (
        None if planned.spec.priority_class_name else _too_little_room(planned, nodes, cluster)
    )


def _too_few_nodes(pod: Pod, planned: PlannedPods, nodes: Sequence[Node]) -> Obstacle | None:
    if not (field := _keeps_apart(pod)):
        return None
    surges = planned.surges and bool(_keeps_apart(Pod(metadata=pod.metadata, spec=planned.replaced or PodSpec())))
    if planned.number + surges <= len(nodes):
        return None
    needs = counted(planned.number, "pod") + (" and one more during the rollout" if surges else "")
    fits_at_last = planned.number <= len(nodes)
    return Obstacle(
        "Needs more nodes than there are",
        f"Its {'hostPort' if field == 'containers' else 'podAntiAffinity'} allows one pod on a node. It will have "
        f"{needs}, and may use {counted(len(nodes), 'node')}.",
        "Set maxUnavailable: 1, or add a node." if fits_at_last else "Run fewer replicas, or add nodes.",
        field,
    )


def _keeps_apart(pod: Pod) -> str:
    """Return the field that keeps a workload's pods from sharing a node, if one does."""
    for term in pod.spec.affinity.pod_anti_affinity.required:
        here = not term.namespaces or pod.namespace in term.namespaces
        if (
            term.topology_key == _HOSTNAME
            and here
            and term.label_selector
            and term.label_selector.matches(pod.metadata.labels)
        ):
            return "affinity.podAntiAffinity"
    return "containers" if host_ports(pod) else ""


def _too_little_room(planned: PlannedPods, nodes: Sequence[Node], cluster: Cluster) -> Obstacle | None:
    places = 0
    for node in nodes:
        places += places_on(node, planned.spec, cluster)
        if places >= planned.number:
            return None
    return (None if places else shortage(planned.spec, nodes, cluster)) or Obstacle(
        "The nodes have too little room",
        f"The nodes that it may use have room for {places} of its {counted(planned.number, 'pod')}.",
        "Lower its requests or its replicas, or add a node. Requests count, not what pods use.",
    )
