"""Pods that run but are not ready."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from kubevitals.checks.api import BRIEF, CRITICAL, PATIENT, Finding, check, earliest, latest
from kubevitals.checks.common.pods import has_unready_pods, status_is_current
from kubevitals.checks.containers.impact import Impact
from kubevitals.checks.containers.loops import loops_of
from kubevitals.checks.containers.probes import answer, question
from kubevitals.checks.containers.victims import (
    Victim,
    containers_of,
    grouped,
    in_job,
    in_pods,
    newest,
    rollout_patience,
    suspects,
)
from kubevitals.cluster.subjects import Fleet
from kubevitals.cluster.view import Cluster
from kubevitals.kinds.pods import Pod
from kubevitals.model.text import kubectl

_RELAPSE = 2 * BRIEF
"""The hold for a container that had been ready, and so is not merely slow to start."""
_CLOCK_SLACK = timedelta(seconds=5)


@check(
    "pod-not-ready",
    on=Fleet,
    when=has_unready_pods,
    severity=CRITICAL,
    hold=PATIENT,
    fields=["readinessProbe", "readinessGates"],
    stops_pods=True,
)
def running_pods_become_ready(fleet: Fleet, cluster: Cluster) -> Iterator[Finding]:
    """A pod runs, but a probe or a readiness gate keeps it from getting traffic. Critical if no other pod serves.

    A failing readiness probe restarts nothing, so the pod stays `Running` for ever. It gives the probe and its answer,
    though never a command's output. A readiness gate is a condition that some controller, often a load balancer's, must
    set on the pod; until then the pod is not ready, however well its containers are.

    A new container gets five minutes, or more if its probes or `progressDeadlineSeconds` allow more; one that had been
    ready gets two. A pod whose sandbox cannot be made, as when the network has no address left, is reported here too.

    It stays quiet where another check explains the pod, on a node that is not ready, and for Jobs.
    """
    loops = list(loops_of(fleet, cluster))
    explained = {death.victim.pod.name for loop in loops for death in loop.deaths}
    looping = {loop.victim.path for loop in loops}
    unready: list[Victim] = []
    gated: list[tuple[str, Pod]] = []
    for pod in fleet.unready:
        containers = [each for each in containers_of(pod) if each.is_sidecar or not each.is_init]
        if pod.name in explained or in_job(pod) or not _runs(containers) or not status_is_current(pod, cluster):
            continue
        failing = [each for each in containers if each.running_since and not each.status.ready]
        unready += [each for each in failing if each.path not in looping]
        if not failing and not _awaits_init(containers):
            gated += [(gate, pod) for gate in _closed_gates(pod)]
    for victims in grouped(unready, lambda each: each.path):
        yield from _probe_finding(victims, fleet, cluster)
    for pairs in grouped(gated, lambda pair: pair[0]):
        yield _gate_finding(pairs[0][0], [pod for _, pod in pairs], fleet)


def _runs(containers: Sequence[Victim]) -> bool:
    """Whether all containers run, but for those that wait their turn behind a sidecar."""
    return bool(containers) and all(e.running_since or e.waiting.reason == "PodInitializing" for e in containers)


def _awaits_init(containers: Sequence[Victim]) -> bool:
    return not all(each.running_since for each in containers)


def _closed_gates(pod: Pod) -> list[str]:
    gates = (gate.condition_type for gate in pod.spec.readiness_gates)
    return [gate for gate in gates if not ((condition := pod.status.condition(gate)) and condition.true)]


def _probe_finding(victims: Sequence[Victim], fleet: Fleet, cluster: Cluster) -> Iterator[Finding]:
    victim = newest(victims)
    container = victim.container
    starting = container.startup_probe is not None and not victim.status.started
    kind, probe = ("startup", container.startup_probe) if starting else ("readiness", container.readiness_probe)
    # Until the init containers are done, a sidecar's readiness holds nothing back.
    if probe is None or (not starting and victim.pod.status.phase == "Pending"):
        return
    impact = Impact(fleet, [each.pod for each in victims])
    since, hold = min((_wait_of(each, fleet, cluster) for each in victims), key=lambda wait: wait[0] + wait[1])
    yield Finding(
        f'The {kind} probe of "{container.name}" fails',
        f"{victim.title} runs but fails its {kind}Probe ({question(probe)}) {in_pods(impact.struck)}."
        f"{answer(probe, kind.title(), victim, cluster)}{impact.note}",
        remedy=impact.remedy(f"Correct the {kind}Probe or what it tests", f"Read its output: {victim.logs()}"),
        field=fleet.path(f"{victim.path}.{kind}Probe"),
        since=since,
        severity=impact.severity,
        hold=hold,
        causes=suspects(fleet),
    )


def _wait_of(victim: Victim, fleet: Fleet, cluster: Cluster) -> tuple[datetime, timedelta]:
    """Since when the container has been unready, and how long it may be."""
    started = victim.running_since or cluster.now
    unready = victim.pod.unready_since or started
    if unready > started + _CLOCK_SLACK:
        return unready, _RELAPSE
    startup, readiness = victim.container.startup_probe, victim.container.readiness_probe
    declared = timedelta(seconds=readiness.initial_delay_seconds if readiness else 0)
    if startup:
        # The first failure of the readiness probe shows that the start is over, and how much of its time it took.
        failures = [each for each in victim.events(cluster, "Unhealthy") if each.message.startswith("Readiness")]
        first = earliest(each.first_seen for each in failures) if victim.status.started else None
        declared += first - started if first and first >= started else timedelta(seconds=startup.allowance_seconds)
    return started, max(PATIENT, declared + _RELAPSE, rollout_patience(fleet))


def _gate_finding(gate: str, pods: Sequence[Pod], fleet: Fleet) -> Finding:
    condition = pods[0].status.condition(gate)
    state = "nothing has set that condition"
    if condition:
        state = f"that condition is {condition.status}" + (f" ({condition.reason})" if condition.reason else "")
    impact = Impact(fleet, pods)
    starts = (latest([pod.unready_since, *(each.running_since for each in containers_of(pod))]) for pod in pods)
    return Finding(
        f"Readiness gate {gate} is closed",
        f"The containers are ready, but the readiness gate {gate} is closed {in_pods(pods)}; {state}.{impact.note}",
        remedy="Check the controller that should set the condition, or remove the entry from readinessGates. "
        f"See the pod's conditions: {kubectl(pods[0].namespace, 'describe', pods[0].target)}",
        field=fleet.path("readinessGates"),
        since=earliest(starts),
        severity=impact.severity,
        hold=max(PATIENT, rollout_patience(fleet)),
        causes=suspects(fleet),
    )
