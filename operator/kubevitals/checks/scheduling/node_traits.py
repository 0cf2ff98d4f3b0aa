"""Constraints that a node meets or not by what it is: its labels, its taints and the volumes it can reach."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from kubevitals.checks.scheduling.constraints import Constraint, Obstacle, names, on_offer, untolerated
from kubevitals.cluster.view import Cluster
from kubevitals.kinds.nodes import Node, Taint
from kubevitals.kinds.placement import REQUIRED, NodeSelector
from kubevitals.kinds.pods import Pod
from kubevitals.kinds.podspec import PodSpec
from kubevitals.kinds.storage import Claim, PersistentVolume
from kubevitals.model.text import listed, resembles


def _instead_of(selector: NodeSelector, nodes: Sequence[Node]) -> str:
    """What the nodes have where the selector wants something else."""
    expressions = [each for term in selector.terms for each in term.match_expressions]
    unmet = [each for each in expressions if not any(each.matches(node.metadata.labels) for node in nodes)]
    offers = [on_offer(each.key, each.values, nodes) for each in unmet or expressions]
    return listed(offers) or f"are {names(nodes)}"


@dataclass
class Label(Constraint):
    key: str
    value: str

    def admits(self, node: Node) -> bool:
        return node.metadata.labels.get(self.key) == self.value

    def named(self, refused: Sequence[Node]) -> str:
        return f"nodeSelector {self.key}={self.value}"

    def obstacle(self, refused: Sequence[Node]) -> Obstacle:
        return Obstacle(
            f"No node has {self.key}={self.value}",
            f"nodeSelector wants {self.key}={self.value}; the nodes {on_offer(self.key, [self.value], refused)}.",
            "Set nodeSelector to a label that nodes have, or add a node with this one.",
            f"nodeSelector[{self.key}]",
        )


@dataclass
class NodeAffinity(Constraint):
    required: NodeSelector

    def admits(self, node: Node) -> bool:
        return self.required.matches(node.name, node.metadata.labels)

    def named(self, refused: Sequence[Node]) -> str:
        return f"nodeAffinity {self.required}"

    def obstacle(self, refused: Sequence[Node]) -> Obstacle:
        return Obstacle(
            "No node meets nodeAffinity",
            f"nodeAffinity requires {self.required}; the nodes {_instead_of(self.required, refused)}.",
            "Require labels that nodes have, make the rule a preference, or add a node that meets it.",
            f"affinity.nodeAffinity.{REQUIRED}",
        )


@dataclass
class Taints(Constraint):
    """The taints that reserve a node. Those that tell of its state are judged last of all."""

    spec: PodSpec

    def admits(self, node: Node) -> bool:
        return all(taint.passing for taint in untolerated(self.spec, node))

    def named(self, refused: Sequence[Node]) -> str:
        return f"taint {listed(self._taints(refused))}, for which it has no toleration"

    def obstacle(self, refused: Sequence[Node]) -> Obstacle:
        taints = self._taints(refused)
        message = (
            f"Every node that it selects ({names(refused)}) has a taint that it does not tolerate: {listed(taints)}."
        )
        for each in self.spec.tolerations:
            if each.key and any(resembles(each.key, taint.key) for taint in taints):
                message += f" Its toleration is for {str(Taint(each.key, each.value, each.effect)).rstrip(':')}."
        return Obstacle(
            f"Taint {taints[0].key} is not tolerated",
            message,
            "If the pod belongs there, add to tolerations one with that key, value and effect; else select other nodes.",
            "tolerations",
        )

    def _taints(self, nodes: Sequence[Node]) -> list[Taint]:
        return sorted({each for node in nodes for each in untolerated(self.spec, node) if not each.passing}, key=str)


@dataclass
class VolumeReach(Constraint):
    claim: str
    volume: str
    reach: NodeSelector

    def admits(self, node: Node) -> bool:
        return self.reach.matches(node.name, node.metadata.labels)

    def named(self, refused: Sequence[Node]) -> str:
        return f"PersistentVolume {self.volume}, which needs {self.reach}"

    def obstacle(self, refused: Sequence[Node]) -> Obstacle:
        return Obstacle(
            f"Volume {self.volume} is out of reach",
            f"Claim {self.claim} is bound to PersistentVolume {self.volume}, whose nodeAffinity requires {self.reach}; "
            f"the nodes that the pod may use {_instead_of(self.reach, refused)}.",
            "Add a node where the volume is, or let the pod run there: a volume cannot move. For new claims, a "
            "StorageClass with volumeBindingMode: WaitForFirstConsumer makes the volume where the pod is.",
        )


def trait_constraints(pod: Pod, cluster: Cluster) -> Iterator[Constraint]:
    spec = pod.spec
    for key, value in sorted(spec.node_selector.items()):
        yield Label(key, value)
    if required := spec.affinity.node_affinity.required:
        yield NodeAffinity(required)
    yield Taints(spec)
    for name in pod.claim_names:
        claim = cluster.seen.get(Claim, pod.namespace, name)
        volume = claim and cluster.seen.get(PersistentVolume, "", claim.spec.volume_name)
        if volume and (reach := volume.spec.node_affinity.required):
            yield VolumeReach(name, volume.name, reach)
