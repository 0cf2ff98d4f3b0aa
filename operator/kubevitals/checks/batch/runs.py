"""The runs of a CronJob, and what can hold them up."""

from collections.abc import Iterable
from datetime import timedelta

from kubevitals.checks.api import Cause
from kubevitals.checks.common.obstacles import obstacles_of
from kubevitals.cluster.indices import by_controller
from kubevitals.cluster.subjects import Fleet
from kubevitals.cluster.view import Cluster
from kubevitals.kinds.batch import CronJob, Job
from kubevitals.kinds.workloads import Workload


def is_scheduled(fleet: Fleet) -> bool:
    return isinstance(fleet.subject, CronJob) and not fleet.subject.idle


def oldest_first(jobs: Iterable[Workload]) -> list[Job]:
    return sorted((each for each in jobs if isinstance(each, Job)), key=lambda job: (job.metadata.created, job.name))


def unfinished_runs(fleet: Fleet) -> list[Job]:
    """Oldest first, and without those started by hand, which `concurrencyPolicy` does not count."""
    by_hand = "cronjob.kubernetes.io/instantiate"
    return [job for job in oldest_first(fleet.controllers) if not (job.outcome or by_hand in job.metadata.annotations)]


def usual_length(fleet: Fleet) -> timedelta:
    """How long the longest of the known successful runs took; zero if there is none."""
    lengths = [
        job.status.completion_time - job.metadata.created
        for job in fleet.controllers
        if isinstance(job, Job) and job.status.completion_time and job.metadata.created
    ]
    return max(lengths, default=timedelta())


def all_run(jobs: Iterable[Job], fleet: Fleet) -> bool:
    """Whether each of the Jobs has pods, and all of those are ready."""
    started = {uid for pod in fleet.pods for uid in by_controller(pod)}
    held = {uid for pod in fleet.unready for uid in by_controller(pod)}
    return all(job.metadata.uid in started and job.metadata.uid not in held for job in jobs)


def run_obstacles(fleet: Fleet, cluster: Cluster) -> list[Cause]:
    return [*obstacles_of(fleet, cluster), Cause(fleet.subject, "job-failed")]
