"""Who changed the field that a finding is about."""

from kubevitals.checks.api import Finding
from kubevitals.cluster.view import Cluster
from kubevitals.kinds.base import Record
from kubevitals.model.report import ChangedBy


def changed_by(finding: Finding, about: Record, cluster: Cluster) -> ChangedBy | None:
    return None
