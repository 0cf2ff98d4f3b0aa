"""The report named `cluster`: counts, the worst root causes, the gaps in coverage, and a heartbeat."""

from collections.abc import Sequence
from datetime import datetime

from msgspec.structs import replace

from kubevitals.cluster.tables import State
from kubevitals.model.report import CLUSTER_REPORT, ClusterOverview, Gap, Health, Reference, Report, ReportStatus
from kubevitals.model.text import clipped, counted, printable
from kubevitals.outputs.tally import Tally

CLUSTER = Reference(kind="Cluster", name=CLUSTER_REPORT)
# With the longest names that there can be, these still fit in a report.
_MOST_ROOT_CAUSES = 10
_MOST_GAPS = 20


def overview_of(tally: Tally, gaps: Sequence[Gap], silenced: int, home: str, heartbeat: datetime) -> Report:
    roots = tally.root_causes()
    stale = {(gap.group, gap.kind) for gap in gaps if gap.state == State.STALE}
    uncovered = {(gap.group, gap.kind) for gap in gaps} - stale
    health = next((each for each in (Health.FAILING, Health.DEGRADED) if tally.healths[each]), Health.HEALTHY)
    parts = [f"{counted(len(stale), 'kind')} stale"] if stale else []
    parts.append(
        f"{counted(len(roots), 'root cause')}, {len(tally.faulty)} of {tally.healths.total()} subjects affected"
    )
    parts += [f"{counted(len(uncovered), 'kind')} not covered"] if uncovered else []
    worst_gaps = sorted(gaps, key=lambda gap: gap.state != State.STALE)[:_MOST_GAPS]
    overview = ClusterOverview(
        heartbeat=heartbeat,
        subjects={each.value: tally.healths[each] for each in Health if tally.healths[each]},
        root_causes=tuple(roots[:_MOST_ROOT_CAUSES]),
        gaps=tuple(replace(gap, reason=clipped(printable(gap.reason), 160)) for gap in worst_gaps),
        omitted_gaps=len(gaps) - len(worst_gaps),
    )
    status = ReportStatus(
        health=Health.UNKNOWN if stale and health is Health.HEALTHY else health,
        cause=roots[0].check if roots else "",
        summary="; ".join(parts),
        since=heartbeat,
        silenced_findings=silenced,
        cluster=overview,
    )
    return Report(home, CLUSTER_REPORT, CLUSTER, status)
