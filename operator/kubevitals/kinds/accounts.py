"""ServiceAccounts."""

from typing import ClassVar

from kubevitals.kinds.base import Kind, Record


class ServiceAccount(Record):
    KIND: ClassVar[Kind] = Kind("", "v1", "ServiceAccount", "serviceaccounts", short_names=("sa",))

    automount_service_account_token: bool | None = None
