"""What extends the API server by calling a Service: aggregated APIs and admission webhooks."""

from typing import ClassVar

from kubevitals.kinds.base import Conditioned, Kind, Part, Record
from kubevitals.kinds.custom import ClientConfig, ServiceReference
from kubevitals.kinds.podspec import Named
from kubevitals.kinds.selectors import Selector


class APIServiceSpec(Part):
    group: str = ""
    version: str = ""
    service: ServiceReference | None = None
    """None for a group that the API server serves itself."""


class APIService(Record):
    KIND: ClassVar[Kind] = Kind("apiregistration.k8s.io", "v1", "APIService", "apiservices", namespaced=False)

    spec: APIServiceSpec = APIServiceSpec()
    status: Conditioned = Conditioned()

    @property
    def unavailable(self) -> bool:
        available = self.status.condition("Available")
        return available is not None and not available.true


class WebhookRule(Part):
    api_groups: tuple[str, ...] = ()
    operations: tuple[str, ...] = ()
    resources: tuple[str, ...] = ()

    def covers(self, operation: str, kind: Kind) -> bool:
        return (
            any(each in ("*", operation) for each in self.operations)
            and any(each in ("*", kind.group) for each in self.api_groups)
            and any(each in ("*", "*/*", kind.plural) for each in self.resources)
        )


class Webhook(Part):
    name: str = ""
    client_config: ClientConfig = ClientConfig()
    failure_policy: str = "Fail"
    rules: tuple[WebhookRule, ...] = ()
    namespace_selector: Selector = Selector()
    object_selector: Selector = Selector()
    match_conditions: tuple[Named, ...] = ()

    @property
    def fails_closed(self) -> bool:
        return self.failure_policy == "Fail"


class WebhookConfiguration(Record):
    """Either kind of admission webhook configuration."""

    webhooks: tuple[Webhook, ...] = ()


def _admission_kind(name: str) -> Kind:
    return Kind("admissionregistration.k8s.io", "v1", name, f"{name.lower()}s", namespaced=False)


class MutatingWebhookConfiguration(WebhookConfiguration):
    KIND: ClassVar[Kind] = _admission_kind("MutatingWebhookConfiguration")


class ValidatingWebhookConfiguration(WebhookConfiguration):
    KIND: ClassVar[Kind] = _admission_kind("ValidatingWebhookConfiguration")


WEBHOOK_KINDS = (MutatingWebhookConfiguration, ValidatingWebhookConfiguration)
