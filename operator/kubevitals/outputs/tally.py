"""Running totals over the reports, so that metrics and the `cluster` report never walk all of them."""

from collections import Counter
from collections.abc import Hashable
from typing import Any

from kubevitals.model.report import RANK, Health, Reference, Report, RootCause, RootCauseCount, Severity


class Tally:
    def __init__(self) -> None:
        self.subjects: Counter[tuple[str, str, Health]] = Counter()
        """By namespace, kind and health."""
        self.healths: Counter[Health] = Counter()
        self.findings: Counter[tuple[str, str, Severity, bool]] = Counter()
        """By namespace, check, severity, and whether it is a root cause."""
        self.faulty: dict[Reference, Report] = {}
        self._affected: Counter[tuple[RootCause, Severity]] = Counter()

    def report_changed(self, old: Report | None, new: Report | None) -> None:
        if old is not None:
            self._count(old, -1)
            self.faulty.pop(old.subject, None)
        if new is not None:
            self._count(new, +1)
            if new.status.cause:
                self.faulty[new.subject] = new

    def root_causes(self) -> list[RootCauseCount]:
        """Worst first, then by how many subjects each affects."""
        severities: dict[RootCause, Severity] = {}
        subjects: Counter[RootCause] = Counter()
        for (root, severity), count in self._affected.items():
            severities[root] = min(severity, severities.get(root, severity), key=RANK.__getitem__)
            subjects[root] += count
        ordered = sorted(subjects, key=lambda root: (RANK[severities[root]], -subjects[root], root))
        return [RootCauseCount(root.check, severities[root], root.object, subjects[root]) for root in ordered]

    def _count(self, report: Report, step: int) -> None:
        subject, status = report.subject, report.status
        _add(self.subjects, (subject.namespace, subject.kind, status.health), step)
        _add(self.healths, status.health, step)
        worst: dict[RootCause, Severity] = {}
        for finding in status.findings:
            _add(self.findings, (subject.namespace, finding.check, finding.severity, not finding.caused_by), step)
            if finding.is_fault and worst.get(finding.root) is not Severity.CRITICAL:
                worst[finding.root] = finding.severity
        for key in worst.items():
            _add(self._affected, key, step)


def _add(counter: Counter[Any], key: Hashable, step: int) -> None:
    counter[key] += step
    if not counter[key]:
        del counter[key]
