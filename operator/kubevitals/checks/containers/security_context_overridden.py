"""The security-context-overridden check."""

from collections.abc import Iterator

from kubevitals.checks.api import ADVICE, Finding, check
from kubevitals.checks.containers._advice import in_use, written
from kubevitals.cluster.owners import WorkloadPods
from kubevitals.cluster.reader import Cluster

_OF_BOTH_LEVELS = {"runAsNonRoot": "run_as_non_root", "runAsUser": "run_as_user", "runAsGroup": "run_as_group"}


@check(
    "security-context-overridden",
    on=WorkloadPods,
    when=in_use,
    severity=ADVICE,
    fields=["securityContext"],
    manifests=True,
    ignores_readiness=True,
)
def security_context_overridden(workload_pods: WorkloadPods, cluster: Cluster) -> Iterator[Finding]:
    """A container's `securityContext` contradicts the pod's in `runAsNonRoot`, `runAsUser` or `runAsGroup`.

    The container's wins, so whoever reads or tightens the pod's setting is misled.
    """
    spec = written(workload_pods)
    for setting, attribute in _OF_BOTH_LEVELS.items():
        if (shared := getattr(spec.security_context, attribute)) is None:
            continue
        for path, container in spec.containers_with_paths():
            if (own := getattr(container.security_context, attribute)) not in (None, shared):
                own, shared = str(own).lower(), str(shared).lower()
                yield Finding(
                    f'Container "{container.name}" overrides the pod\'s {setting}',
                    f'Container "{container.name}" sets {setting} to {own}, which wins over the pod\'s {shared}.',
                    remedy=f"Unless that is meant, remove {setting} from the container's securityContext.",
                    field=workload_pods.path(f"{path}.securityContext.{setting}"),
                )
                return
