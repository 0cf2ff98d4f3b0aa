"""The downward-field-empty check."""

import re
from collections.abc import Iterator

from kubevitals.checks.api import ADVICE, Finding, check
from kubevitals.checks.containers._advice import in_use, some_pod, written
from kubevitals.cluster.owners import WorkloadPods
from kubevitals.cluster.reader import Cluster
from kubevitals.kinds.podspec import FieldRef, PodSpec
from kubevitals.kinds.workloads import Workload
from kubevitals.model.text import nearest

_ONE_KEY = re.compile(r"metadata\.(label|annotation)s\['(.+)'\]")
_ADDED_LATER = re.compile(r"(^|\.)(kubernetes|k8s)\.io/(?!name$|version$|instance$)|-hash$|^job-name$|^controller-uid$")


def _field_refs(spec: PodSpec) -> Iterator[tuple[str, FieldRef]]:
    for path, container in spec.containers_with_paths():
        for variable in container.env:
            if variable.value_from and variable.value_from.field_ref:
                yield f"{path}.env[{variable.name}].valueFrom.fieldRef", variable.value_from.field_ref
    for volume in spec.volumes:
        projected = [source.downward_api for source in volume.projected.sources] if volume.projected else []
        for downward in filter(None, [volume.downward_api, *projected]):
            yield from ((f"volumes[{volume.name}]", item.field_ref) for item in downward.items if item.field_ref)


@check(
    "downward-field-empty",
    on=WorkloadPods,
    when=in_use,
    severity=ADVICE,
    fields=["fieldRef"],
    manifests=True,
    ignores_readiness=True,
)
def downward_field_empty(workload_pods: WorkloadPods, cluster: Cluster) -> Iterator[Finding]:
    """A `fieldRef` names a label or annotation that the pod lacks.

    That is no error: the container just gets an empty value. The downward API reads the pod's metadata, and not the
    workload's. While there is no pod to look at, it stays quiet for keys that Kubernetes itself adds.
    """
    subject, pod = workload_pods.subject, some_pod(workload_pods)
    for path, field_ref in _field_refs(written(workload_pods)):
        if not (named := _ONE_KEY.fullmatch(field_ref.field_path)):
            continue
        sort, key = named.groups()
        holders = [subject.template.metadata if isinstance(subject, Workload) else subject.metadata]
        holders += [pod.metadata] if pod else []
        keys = [name for each in holders for name in (each.labels if sort == "label" else each.annotations)]
        if key in keys or (pod is None and _ADDED_LATER.search(key)):
            continue
        similar = f'; it has "{meant}"' if (meant := nearest(key, keys)) else ""
        yield Finding(
            f'fieldRef reads the {sort} "{key}", which the pod lacks',
            f'The pod has no {sort} "{key}"{similar}. So the fieldRef in {path} gives an empty value.',
            remedy=f"Correct the key, or add the {sort} to the pod's own metadata.",
            field=workload_pods.path(path),
        )
        return
