"""Which measures are taken on which clusters."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from benchmarks.synthetic.shapes import ShapeName


class Measure(StrEnum):
    """In the order in which they are taken: those that change the cluster come after those that need it unchanged."""

    START = "start"
    METRICS = "metrics"
    IDLE = "idle"
    RESTART = "restart"
    CHURN = "churn"
    RELIST = "relist"
    SCAN = "scan"
    COMMANDS = "commands"
    PLAN = "plan"
    MCP = "mcp"
    DUMPS = "dumps"
    NAMESPACE = "namespace"
    UPDATE = "update"
    CEL = "cel"
    LOGS = "logs"


class Step(NamedTuple):
    shape: ShapeName
    pods: int
    measures: Sequence[Measure]

    @property
    def default_runs(self) -> int:
        return 3 if self.shape in (ShapeName.ORDINARY, ShapeName.SMALL_PODS) and self.pods <= 20_000 else 1


ON_FILES = (Measure.DUMPS, Measure.NAMESPACE, Measure.UPDATE, Measure.CEL, Measure.LOGS)

_M = Measure
_ODD_SHAPE_PODS = 5_000
_WHOLE = (
    Step(ShapeName.ORDINARY, 200, (_M.START, _M.COMMANDS, _M.PLAN, _M.MCP)),
    Step(ShapeName.ORDINARY, 2_000, (_M.START,)),
    Step(
        ShapeName.ORDINARY,
        20_000,
        (_M.START, _M.METRICS, _M.IDLE, _M.RESTART, _M.CHURN, _M.RELIST, _M.SCAN, _M.COMMANDS, _M.PLAN, _M.MCP),
    ),
    # Churn has the scheduler running beside the operator, for which 24 GiB is too little at 150,000 pods.
    Step(ShapeName.ORDINARY, 100_000, (_M.CHURN, _M.COMMANDS, _M.PLAN)),
    Step(ShapeName.ORDINARY, 150_000, (_M.START, _M.METRICS)),
    Step(ShapeName.SMALL_PODS, 20_000, (_M.START,)),
    Step(ShapeName.ONE_NAMESPACE, _ODD_SHAPE_PODS, (_M.START,)),
    Step(ShapeName.DAEMONSET, _ODD_SHAPE_PODS, (_M.START,)),
    Step(ShapeName.CRDS, _ODD_SHAPE_PODS, (_M.START,)),
    Step(ShapeName.CONFIGMAPS, _ODD_SHAPE_PODS, (_M.START,)),
    Step(ShapeName.EVENT_STORM, _ODD_SHAPE_PODS, (_M.START, _M.CHURN)),
    Step(ShapeName.HALF_FAILING, _ODD_SHAPE_PODS, (_M.START,)),
)


def live_steps(sizes: Sequence[int], shapes: Sequence[ShapeName], measures: Sequence[Measure]) -> list[Step]:
    """The whole plan, cut down to `measures`; or else exactly the clusters that `sizes` and `shapes` name."""
    live = [measure for measure in Measure if measure in measures and measure not in ON_FILES]
    if not sizes and not shapes:
        steps = [s._replace(measures=[m for m in s.measures if m in live or not measures]) for s in _WHOLE]
    else:
        usual = {(step.shape, step.pods): step.measures for step in _WHOLE}
        steps = [
            Step(shape, pods, live if measures else usual.get((shape, pods), (Measure.START,)))
            for shape in shapes or (ShapeName.ORDINARY,)
            for pods in sizes or [step.pods for step in _WHOLE if step.shape is shape] or (_ODD_SHAPE_PODS,)
        ]
    return [step for step in steps if step.measures]


def file_measures(sizes: Sequence[int], shapes: Sequence[ShapeName], measures: Sequence[Measure]) -> list[Measure]:
    everything = not (sizes or shapes or measures)
    return [measure for measure in ON_FILES if everything or measure in measures]
