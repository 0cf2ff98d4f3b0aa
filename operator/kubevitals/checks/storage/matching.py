"""Why no existing volume binds to a claim, by the rules of the volume controller."""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from kubevitals.checks.api import BRIEF, CONCLUSIVE, Cause, Finding
from kubevitals.checks.common.patches import patching
from kubevitals.cluster.view import Cluster, derived
from kubevitals.kinds.quantity import amount
from kubevitals.kinds.storage import Claim, PersistentVolume
from kubevitals.model.text import did_you_mean, listed, nearest

_SHOWN = 2
_OF_OTHER_CLASSES = 50
"""How many volumes are compared with a claim whose own class has none."""
_CLAIM_REF = "spec.claimRef"
_MISFITS = {
    "spec.resources.requests.storage": "is too small",
    "spec.accessModes": "has other accessModes",
    "spec.volumeMode": "has another volumeMode",
    "spec.selector": "does not match the selector",
}


class Difference(NamedTuple):
    field: str
    text: str


def _by_class_if_unbound(volume: PersistentVolume) -> tuple[str, ...]:
    return () if volume.status.phase == "Bound" or volume.deleting else (volume.class_name,)


def _by_class(volume: PersistentVolume) -> tuple[str]:
    return (volume.class_name,)


def _by_phase(volume: PersistentVolume) -> tuple[str]:
    return (volume.status.phase,)


def unbound_volumes(claim: Claim, cluster: Cluster) -> Sequence[PersistentVolume]:
    """Those of the claim's class."""
    return cluster.seen.lookup(PersistentVolume, None, _by_class_if_unbound, claim.class_name or "")


def _by_claimant(volume: PersistentVolume) -> list[tuple[str, str]]:
    holder = volume.spec.claim_ref
    return [(holder.namespace, holder.name)] if holder and not volume.deleting else []


def volumes_remembering(claim: Claim, cluster: Cluster) -> Sequence[PersistentVolume]:
    return cluster.seen.lookup(PersistentVolume, None, _by_claimant, (claim.namespace, claim.name))


@derived
def _varieties(cluster: Cluster, class_name: str) -> list[PersistentVolume]:
    """One of each sort of unbound volume in a class, so that many claims are not each compared with many volumes."""
    sorts: dict[Hashable, PersistentVolume] = {}
    for each in cluster.seen.lookup(PersistentVolume, None, _by_class_if_unbound, class_name):
        spec, labels = each.spec, frozenset(each.metadata.labels.items())
        sorts.setdefault(
            (each.status.phase, spec.claim_ref is None, each.size, spec.access_modes, spec.volume_mode, labels), each
        )
    return list(sorts.values())


def candidates_for(claim: Claim, cluster: Cluster) -> list[PersistentVolume]:
    volumes = (*volumes_remembering(claim, cluster), *_varieties(cluster, claim.class_name or ""))
    return list({each.name: each for each in volumes}.values())


def class_has_volumes(claim: Claim, cluster: Cluster) -> bool:
    return bool(cluster.seen.lookup(PersistentVolume, None, _by_class, claim.class_name or ""))


def available_volumes(cluster: Cluster) -> Sequence[PersistentVolume]:
    return cluster.seen.lookup(PersistentVolume, None, _by_phase, "Available")


def remembers(volume: PersistentVolume, claim: Claim) -> bool:
    """Whether the volume's claimRef has the claim's name, though perhaps an earlier claim's UID."""
    holder = volume.spec.claim_ref
    return holder is not None and (holder.namespace, holder.name) == (claim.namespace, claim.name)


def differences(volume: PersistentVolume, claim: Claim) -> Iterator[Difference]:
    has, wants = volume.spec, claim.spec
    if holder := has.claim_ref:
        if not remembers(volume, claim):
            state = "is bound" if volume.status.phase == "Bound" else f"is {volume.status.phase} and tied"
            yield Difference(_CLAIM_REF, f"{state} by its claimRef to claim {holder.namespace}/{holder.name}")
        elif holder.uid not in ("", claim.metadata.uid):
            yield Difference(_CLAIM_REF, "has a stale claimRef, with the UID of an earlier claim of this name")
    if volume.class_name != (claim.class_name or ""):
        text = f'has storageClassName "{volume.class_name}", not "{claim.class_name or ""}"'
        yield Difference("spec.storageClassName", text)
    if amount(volume.size) < amount(claim.size):
        text = f"has a capacity of {volume.size}, less than the {claim.size} requested"
        yield Difference("spec.resources.requests.storage", text)
    if lacking := [mode for mode in wants.access_modes if mode not in has.access_modes]:
        yield Difference("spec.accessModes", f"has accessModes {listed(has.access_modes)}, not {listed(lacking)}")
    if has.volume_mode != wants.volume_mode:
        yield Difference("spec.volumeMode", f"has volumeMode {has.volume_mode}, not {wants.volume_mode}")
    if not wants.volume_name and not wants.selector.matches(volume.metadata.labels):
        labels = listed(f"{key}={value}" for key, value in volume.metadata.labels.items()) or "none"
        yield Difference("spec.selector", f"does not match the selector {wants.selector} (its labels: {labels})")


def some_volume_fits(claim: Claim, cluster: Cluster) -> bool:
    return any(not any(differences(volume, claim)) for volume in candidates_for(claim, cluster))


def named_volume_fault(claim: Claim, cluster: Cluster, recreate: str) -> Finding | None:
    """For a claim that asks for one volume by `volumeName`."""
    name = claim.spec.volume_name
    volume = cluster.seen.get(PersistentVolume, "", name)
    if volume is None:
        if not cluster.covers(PersistentVolume):
            return None
        meant = nearest(name, (each.name for each in available_volumes(cluster)))
        return Finding(
            f'PersistentVolume "{name}" does not exist',
            f'volumeName is "{name}", and no such PersistentVolume exists.' + did_you_mean(meant),
            remedy=f"Create the volume, or correct volumeName. {recreate}",
            field="spec.volumeName",
            hold=CONCLUSIVE if meant else BRIEF,
        )
    if not any(differences(volume, claim)):
        return None
    return _misfit(claim, [volume], f'volumeName is "{name}", but that volume cannot be bound.', recreate)


def no_fitting_volume(claim: Claim, cluster: Cluster, premise: str, recreate: str) -> Finding:
    """For a claim that nothing provisions. `premise` is the sentence that says why not."""
    candidates = candidates_for(claim, cluster)
    wanted = f"{claim.size}, {listed(claim.spec.access_modes)}"
    premise += f" No PersistentVolume fits it ({wanted})."
    if not candidates and claim.class_name and class_has_volumes(claim, cluster):
        premise += " Every volume of the class is bound to another claim."
    else:
        candidates = candidates or list(available_volumes(cluster)[:_OF_OTHER_CLASSES])
    return _misfit(claim, candidates, premise, recreate)


def describe_closest(claim: Claim, volumes: Sequence[PersistentVolume]) -> str:
    return "".join(
        f" Volume {volume.name} {'; it '.join(each.text for each in found)}."
        for volume in _closest(claim, volumes)
        if (found := list(differences(volume, claim)))
    )


def _closest(claim: Claim, volumes: Sequence[PersistentVolume]) -> list[PersistentVolume]:
    """Of volumes that differ equally, the one made together with the claim was most likely meant for it."""

    def distance(volume: PersistentVolume) -> tuple[bool, int, float]:
        made, asked = volume.metadata.created, claim.metadata.created
        apart = abs((made - asked).total_seconds()) if made and asked else 0
        return not remembers(volume, claim), len(list(differences(volume, claim))), apart

    return sorted(volumes, key=distance)[:_SHOWN]


def _misfit(claim: Claim, volumes: Sequence[PersistentVolume], premise: str, recreate: str) -> Finding:
    finding = Finding(
        "No volume fits the claim",
        premise + describe_closest(claim, volumes),
        remedy=f"Add a volume that fits, or change what the claim asks for. {recreate}",
        field="spec.storageClassName",
        hold=BRIEF,
    )
    if not volumes:
        return finding
    best = _closest(claim, volumes)[0]
    fields = [each.field for each in differences(best, claim)]
    finding.field = next((each for each in fields if each != _CLAIM_REF), "")
    if len(fields) == 1 and finding.field in _MISFITS:
        finding.summary = f"No volume fits: {best.name} {_MISFITS[finding.field]}"
    if fields == [_CLAIM_REF] and best.status.phase == "Failed":
        finding.causes = [Cause(best, "volume-failing")]
    elif fields == [_CLAIM_REF] and _is_left_over(best):
        finding.summary = "Its volume still has the claimRef of an earlier claim"
        finding.remedy = _hand_over(best, claim)
        finding.hold = CONCLUSIVE
    return finding


def _is_left_over(volume: PersistentVolume) -> bool:
    return volume.status.phase == "Released" and volume.spec.persistent_volume_reclaim_policy == "Retain"


def _hand_over(volume: PersistentVolume, claim: Claim) -> str:
    """Merely removing the claimRef would offer the data to any claim in the cluster."""
    holder = {"namespace": claim.namespace, "name": claim.name, "uid": None, "resourceVersion": None}
    command = patching(volume, "spec.claimRef", holder)
    return f"The volume still holds the earlier claim's data. If this claim is to have it, reset claimRef: {command}"
