"""Autoscalers and disruption budgets."""

from datetime import datetime
from typing import ClassVar, Self

from msgspec.structs import force_setattr

from kubevitals.kinds.base import Conditioned, Kind, Part, Record
from kubevitals.kinds.selectors import Selector


class ScaleTarget(Part):
    api_version: str = ""
    kind: str = ""
    name: str = ""


class MetricTarget(Part):
    type: str = ""


class ResourceMetric(Part):
    name: str = ""
    container: str = ""
    target: MetricTarget = MetricTarget()


class Metric(Part):
    resource: ResourceMetric | None = None
    container_resource: ResourceMetric | None = None


class AutoscalerSpec(Part):
    scale_target_ref: ScaleTarget = ScaleTarget()
    min_replicas: int = 1
    max_replicas: int = 1
    metrics: tuple[Metric, ...] = (Metric(ResourceMetric("cpu", target=MetricTarget("Utilization"))),)


class AutoscalerStatus(Conditioned):
    """An autoscaler's status, less the metrics' values and the good conditions, which change at every round."""

    current_replicas: int = 0
    last_scale_time: datetime | None = None

    def __post_init__(self) -> None:
        telling = [each for each in self.conditions if each.true == (each.type == "ScalingLimited")]
        force_setattr(self, "conditions", tuple(telling))


class HorizontalPodAutoscaler(Record):
    KIND: ClassVar[Kind] = Kind(
        "autoscaling", "v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers", short_names=("hpa",)
    )

    spec: AutoscalerSpec = AutoscalerSpec()
    status: AutoscalerStatus = AutoscalerStatus()


def by_target(autoscaler: HorizontalPodAutoscaler) -> tuple[tuple[str, str]]:
    wanted = autoscaler.spec.scale_target_ref
    return ((wanted.kind, wanted.name),)


class BudgetSpec(Part):
    selector: Selector | None = None
    """None selects no pod; an empty one selects all."""
    min_available: int | str | None = None
    max_unavailable: int | str | None = None
    unhealthy_pod_eviction_policy: str = "IfHealthyBudget"


class BudgetStatus(Conditioned):
    observed_generation: int = 0
    current_healthy: int = 0
    desired_healthy: int = 0
    disruptions_allowed: int = 0
    expected_pods: int = 0


class PodDisruptionBudget(Record):
    KIND: ClassVar[Kind] = Kind("policy", "v1", "PodDisruptionBudget", "poddisruptionbudgets", short_names=("pdb",))

    spec: BudgetSpec = BudgetSpec()
    status: BudgetStatus = BudgetStatus()

    @property
    def pod_selector(self) -> Selector | None:
        return self.spec.selector

    def same_but_for_readiness(self, other: Self) -> bool:
        alike = self.metadata == other.metadata and self.spec == other.spec
        return alike and self.status.expected_pods == other.status.expected_pods
