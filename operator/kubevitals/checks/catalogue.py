"""Every check in this package. A new module is found with no more to declare."""

import importlib
import pkgutil
from functools import cache

import kubevitals.checks
from kubevitals.checks.api import REGISTERED, Check


@cache
def catalogue() -> dict[str, Check]:
    for module in pkgutil.walk_packages(kubevitals.checks.__path__, "kubevitals.checks."):
        importlib.import_module(module.name)
    return dict(sorted(REGISTERED.items()))
