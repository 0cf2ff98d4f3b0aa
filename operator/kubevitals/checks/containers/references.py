"""References to objects that do not exist."""

from collections.abc import Iterator, Sequence
from datetime import timedelta

from kubevitals.checks.api import BRIEF, CONCLUSIVE, CRITICAL, WARNING, Finding, check, earliest
from kubevitals.checks.common.names import similar_name
from kubevitals.checks.containers.gaps import FOR_ADMISSION, Gap, gaps_of, keys_of
from kubevitals.checks.containers.impact import Impact
from kubevitals.checks.containers.needs import needs_of
from kubevitals.checks.containers.victims import grouped, in_pods, suspects
from kubevitals.cluster.subjects import Fleet
from kubevitals.cluster.view import Cluster, derived
from kubevitals.kinds.accounts import ServiceAccount
from kubevitals.kinds.base import Record
from kubevitals.kinds.batch import CronJob, Job
from kubevitals.kinds.configmaps import ConfigMap
from kubevitals.kinds.secrets import Secret
from kubevitals.kinds.workloads import Replicated
from kubevitals.model.text import kubectl, listed, nearest, typo_allowance

_FOR_A_SECRET = 2 * BRIEF
"""Controllers such as cert-manager make a Secret a while after the pods that need it."""
_FOR_ANOTHER_OBJECT = timedelta(seconds=30)
_CONFUSED_WITH: dict[type[Record], type[Record]] = {ConfigMap: Secret, Secret: ConfigMap}


@check(
    "reference-missing",
    on=Fleet,
    severity=CRITICAL,
    hold=CONCLUSIVE,
    fields=["envFrom", "volumes", "serviceAccountName", "priorityClassName"],
    stops_pods=True,
    manifests=True,
)
def references_resolve(fleet: Fleet, cluster: Cluster) -> Iterator[Finding]:
    """A ConfigMap, Secret, key, claim, ServiceAccount or PriorityClass that the pods need does not exist.

    Kubernetes accepts such a workload, and each case fails in another place: the pod is never created, never scheduled,
    stuck in `ContainerCreating`, or in `CreateContainerConfigError`. It names the reference and any similar name.
    Critical if no pod serves. It is a warning while the pods still run, since the next one will not start.

    Secrets need not be listed: the kubelet's word is enough, and is all there is for their keys. A Secret gets two
    minutes, as a controller may be making it. It stays quiet for `optional: true`, a volume that nothing mounts, and a
    workload that is off. In manifests, it reports only a missing key or what looks like a typo.
    """
    for gaps in grouped(gaps_of(fleet, cluster), lambda gap: gap.missing):
        meant = _meant(gaps[0], fleet, cluster)
        if fleet.subject.applied or meant or gaps[0].key:
            yield _finding(gaps, meant, fleet, cluster)


def _finding(gaps: Sequence[Gap], meant: str | None, fleet: Fleet, cluster: Cluster) -> Finding:
    need, key, _ = gaps[0]
    subject, kind = fleet.subject, need.kind.KIND.name
    pods = [gap.pod for gap in gaps if gap.pod]
    path = need.key_path if key else need.name_path
    fact = f'{kind} "{need.name}" has no key "{key}"' if key else f'{kind} "{need.name}" does not exist'
    impact = Impact(fleet, pods)
    stopped = bool(pods) or _lacks_pods(fleet)
    return Finding(
        fact,
        f"{fact}{_hint(gaps[0], meant, subject.namespace, cluster)}. It is needed by {path}"
        + (f" {in_pods(pods)}." if pods else f", so {_consequence(gaps[0], fleet)}.")
        + (impact.note if stopped else ""),
        remedy=_remedy(gaps[0], meant, subject.namespace),
        field=fleet.path(path),
        since=earliest(pod.unready_since for pod in pods),
        severity=impact.severity if stopped and subject.applied else WARNING,
        hold=_hold(gaps[0], meant) if stopped else max(BRIEF, _hold(gaps[0], meant)),
        causes=suspects(fleet),
    )


def _lacks_pods(fleet: Fleet) -> bool:
    subject = fleet.subject
    if isinstance(subject, Replicated):
        return not fleet.pods or len(fleet.pods) < subject.desired or subject.rolling
    if isinstance(subject, CronJob):
        return not fleet.pods and any(isinstance(each, Job) and not each.outcome for each in fleet.controllers)
    return True


def _consequence(gap: Gap, fleet: Fleet) -> str:
    outcome = "no new pod can be created" if gap.need.kind in FOR_ADMISSION else "no new pod can start"
    return f"{outcome}, though the present ones run" if fleet.ready and not _lacks_pods(fleet) else outcome


def _hold(gap: Gap, meant: str | None) -> timedelta:
    if gap.need.kind is Secret:
        return CONCLUSIVE if meant and _is_typo(gap.need.name, meant) else _FOR_A_SECRET
    return CONCLUSIVE if meant or gap.key else _FOR_ANOTHER_OBJECT


def _is_typo(wanted: str, meant: str) -> bool:
    """Of two names that resemble each other: as opposed to one that extends the other, as `db-tls` does `db`."""
    return abs(len(wanted) - len(meant)) <= typo_allowance(wanted)


def _meant(gap: Gap, fleet: Fleet, cluster: Cluster) -> str | None:
    need, namespace = gap.need, fleet.subject.namespace
    if gap.key:
        return nearest(gap.key, _keys(gap, namespace, cluster))
    meant = _nearest_name(cluster, (need.kind, namespace, need.name))
    spec = gap.pod.spec if gap.pod else fleet.spec
    if meant is None or (spec and any((each.kind, each.name) == (need.kind, meant) for each in needs_of(spec))):
        return None
    return meant if fleet.subject.applied or _is_typo(need.name, meant) else None


@derived
def _nearest_name(cluster: Cluster, wanted: tuple[type[Record], str, str]) -> str | None:
    kind, namespace, name = wanted
    return similar_name(kind, namespace if kind.KIND.namespaced else None, name, cluster)


def _keys(gap: Gap, namespace: str, cluster: Cluster) -> Sequence[str]:
    holder = cluster.seen.get(gap.need.kind, namespace, gap.need.name)
    return keys_of(holder, gap.need) if isinstance(holder, ConfigMap) else ()


def _hint(gap: Gap, meant: str | None, namespace: str, cluster: Cluster) -> str:
    if gap.key:
        keys = [meant] if meant else sorted(_keys(gap, namespace, cluster))
        return "; it has " + listed((f'"{key}"' for key in keys), most=5) if keys else ""
    if meant:
        return f'; "{meant}" does'
    other = _CONFUSED_WITH.get(gap.need.kind)
    if other and cluster.seen.get(other, namespace, gap.need.name):
        return f"; a {other.KIND.name} of that name does"
    return ""


def _remedy(gap: Gap, meant: str | None, namespace: str) -> str:
    need, kind = gap.need, gap.need.kind.KIND
    if gap.key:
        correct = f'Change the key to "{meant}"' if meant else "Correct the key"
        return f'{correct}, or add "{gap.key}" to {kind.name} "{need.name}".'
    correct = f'Change the name to "{meant}"' if meant else "Correct the name"
    if need.kind is ServiceAccount and not meant:
        return f"{correct}, or create the account: {kubectl(namespace, 'create', 'serviceaccount', need.name)}"
    where = f" in namespace {namespace}" if kind.namespaced and namespace else ""
    optional = " If the pod can do without it, set optional: true." if need.kind in _CONFUSED_WITH else ""
    return f'{correct}, or create {kind.name} "{need.name}"{where}.{optional}'
