"""Containers that keep ending."""

from collections.abc import Iterator

from kubevitals.checks.api import CRITICAL, LONG, Finding, check, earliest
from kubevitals.checks.common.pods import status_is_current
from kubevitals.checks.containers.exits import account_of
from kubevitals.checks.containers.impact import Impact
from kubevitals.checks.containers.loops import START_ERRORS, Killer, Loop, loops_of, may_have_died
from kubevitals.checks.containers.probes import answer, question
from kubevitals.checks.containers.victims import (
    Victim,
    containers_of,
    grouped,
    in_pods,
    newest,
    rollout_patience,
    suspects,
)
from kubevitals.cluster.subjects import Fleet
from kubevitals.cluster.view import Cluster
from kubevitals.kinds.podspec import Probe


@check(
    "container-crashing",
    on=Fleet,
    when=may_have_died,
    severity=CRITICAL,
    fields=["command", "readOnlyRootFilesystem"],
    stops_pods=True,
)
def containers_keep_running(fleet: Fleet, cluster: Cluster) -> Iterator[Finding]:
    """A container keeps exiting, or cannot be started. Critical if no other pod serves.

    It gives the exit code and what that means, or the runtime's start error. Two traps are named: a command that ends
    with code 0, which `restartPolicy: Always` restarts just the same, and a write under `readOnlyRootFilesystem`. The
    second is certain only with `terminationMessagePolicy: FallbackToLogsOnError`, since logs are never read.

    A loop takes three exits and a minute, and is over once the container has run for ten minutes. It stays quiet for
    the odd restart of an old pod, for a node's reboot, and for a Job's pods, which `job-failed` judges. A lone pod that
    was to run once and has failed gets advice; if it could not start or ran out of memory, a warning for an hour.
    """
    for loop in loops_of(fleet, cluster):
        if loop.killer is Killer.ITSELF and not loop.victim.is_init:
            yield _exit_finding(loop, cluster)


def _exit_finding(loop: Loop, cluster: Cluster) -> Finding:
    account, victim = account_of(loop, cluster), loop.victim
    message = f"{victim.title} {account.full} {loop.where}."
    if victim.is_init and not victim.is_sidecar:
        message += " The other containers cannot start until it succeeds."
    return loop.finding(f"{victim.title} {account.brief}", message, account.remedy, account.field)


@check(
    "init-container-failing",
    on=Fleet,
    when=may_have_died,
    severity=CRITICAL,
    fields=["initContainers"],
    stops_pods=True,
)
def init_containers_succeed(fleet: Fleet, cluster: Cluster) -> Iterator[Finding]:
    """An init container keeps failing, or has not finished in ten minutes. Critical if no other pod serves.

    Init containers run one by one, and the kubelet retries only the one that fails. Plain `kubectl logs` shows nothing
    of it: that takes `-c NAME`. A native sidecar (an init container with `restartPolicy: Always`) is not meant to
    finish, and is reported only if it keeps exiting. A longer `progressDeadlineSeconds` extends the ten minutes, and
    pods that run to completion may take as long as they need.
    """
    looping = set()
    for loop in loops_of(fleet, cluster):
        looping.add(loop.victim.path)
        if loop.killer is Killer.ITSELF and loop.victim.is_init:
            yield _exit_finding(loop, cluster)
    for victims in grouped(_initialising(fleet, cluster), lambda each: each.path):
        victim = newest(victims)
        if victim.path not in looping:
            impact = Impact(fleet, [each.pod for each in victims])
            yield Finding(
                f"{victim.title} does not finish",
                f"{victim.title} runs but does not finish {in_pods(impact.struck)}. "
                f"The other containers cannot start until it does.{impact.note}",
                remedy="If it is meant to keep running, give it restartPolicy: Always. "
                f"Otherwise see what it waits for: {victim.logs()}",
                field=fleet.path(victim.path),
                since=earliest(each.running_since for each in victims),
                severity=impact.severity,
                hold=max(LONG, rollout_patience(fleet)),
                causes=suspects(fleet),
            )


def _initialising(fleet: Fleet, cluster: Cluster) -> Iterator[Victim]:
    for pod in fleet.unready:
        if pod.spec.init_containers and pod.spec.restart_policy == "Always":
            for victim in containers_of(pod):
                if (
                    victim.is_init
                    and not victim.is_sidecar
                    and victim.running_since
                    and status_is_current(pod, cluster)
                ):
                    yield victim


@check("container-oom-killed", on=Fleet, when=may_have_died, severity=CRITICAL, fields=["limits"], stops_pods=True)
def containers_have_enough_memory(fleet: Fleet, cluster: Cluster) -> Iterator[Finding]:
    """A container keeps being killed for want of memory. Critical if no other pod serves.

    A CPU limit only slows a container down; a memory limit kills it. It gives the limit, or says that there is none,
    in which case the node itself ran out. It takes two kills and the runtime's own word, `OOMKilled`: exit code 137
    alone is any SIGKILL. It is over once the container has run for ten minutes.
    """
    for loop in loops_of(fleet, cluster):
        if loop.killer is not Killer.MEMORY:
            continue
        victim = loop.victim
        killed = "cannot even start" if loop.end.reason in START_ERRORS else "runs out of memory (OOMKilled)"
        own, shared = (each.resources.limits.get("memory") for each in (victim.container, victim.pod.spec))
        if limit := own or shared:
            yield loop.finding(
                f"{victim.title} is out of memory at {limit}",
                f"{victim.title} {killed} at {'its' if own else 'the pod-level'} memory limit of {limit} {loop.where}.",
                loop.impact.remedy(f"Raise resources.limits.memory above {limit}, or make it use less"),
                ".resources.limits.memory" if own else "",
            )
        else:
            yield loop.finding(
                f"{victim.title} is out of memory",
                f"{victim.title} {killed} {loop.where}. It has no memory limit, so it is the node that runs out.",
                "Set resources.requests.memory to what it needs, so that it gets a node with room, and set a limit.",
                ".resources",
            )


@check(
    "probe-kills-container",
    on=Fleet,
    when=may_have_died,
    severity=CRITICAL,
    fields=["livenessProbe", "startupProbe"],
    stops_pods=True,
)
def probes_let_containers_live(fleet: Fleet, cluster: Cluster) -> Iterator[Finding]:
    """The kubelet keeps killing a container because it fails its liveness or startup probe.

    A liveness probe starts with the container, so one that is slow to start is killed before it ever answers. A
    `startupProbe` holds the other probes back, and kills in its turn after `initialDelaySeconds` plus
    `failureThreshold` times `periodSeconds`. It gives the probe, its answer and the time that it allows. Critical if
    no other pod serves.

    Only Events record such a kill. Once they have expired, it goes by a run that a signal ended just as the probe's
    time ran out; a later kill is then reported as `container-crashing`.
    """
    for loop in loops_of(fleet, cluster):
        container = loop.victim.container
        if loop.killer is Killer.STARTUP_PROBE and container.startup_probe:
            fix = "If it needs longer to start, raise the startupProbe's failureThreshold; otherwise correct the probe"
            yield _probe_finding(loop, "startup", container.startup_probe, fix, cluster)
        elif loop.killer is Killer.LIVENESS_PROBE and container.liveness_probe:
            slow = "make the startupProbe test the same thing" if container.startup_probe else "add a startupProbe"
            fix = f"If it is slow to start, {slow}; otherwise correct the livenessProbe or raise its failureThreshold"
            yield _probe_finding(loop, "liveness", container.liveness_probe, fix, cluster)


def _probe_finding(loop: Loop, kind: str, probe: Probe, fix: str, cluster: Cluster) -> Finding:
    victim = loop.victim
    delay = f"initialDelaySeconds {probe.initial_delay_seconds} + " if probe.initial_delay_seconds else ""
    return loop.finding(
        f'The {kind} probe kills "{victim.container.name}"',
        f"{victim.title} is killed for failing its {kind}Probe ({question(probe)}) {loop.where}. "
        f"The probe allows {probe.allowance_seconds}s ({delay}failureThreshold {probe.failure_threshold} "
        f"x periodSeconds {probe.period_seconds}).{answer(probe, kind.title(), victim, cluster)}",
        loop.impact.remedy(fix, f"Read its last output: {loop.logs}"),
        f".{kind}Probe",
    )
