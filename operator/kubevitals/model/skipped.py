"""Custom kinds that exist in bulk and carry no health."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

SKIPPED_KINDS = (
    "*.aquasecurity.github.io",
    "*.openreports.io",
    "*.reports.kyverno.io",
    "*.spdx.softwarecomposition.kubescape.io",
    "*.wgpolicyk8s.io",
    "*podstatuses.status.gatekeeper.sh",
    "*reports.kyverno.io",
    "blockaffinities.*projectcalico.org",
    "ciliumendpoints.cilium.io",
    "ciliumendpointslices.cilium.io",
    "ciliumidentities.cilium.io",
    "ipamblocks.*projectcalico.org",
    "ipamhandles.*projectcalico.org",
    "policyendpoints.networking.k8s.aws",
    "secretproviderclasspodstatuses.secrets-store.csi.x-k8s.io",
    "updaterequests.kyverno.io",
)
"""Shell patterns for `plural.group`."""


def is_skipped(plural: str, group: str, patterns: Sequence[str]) -> bool:
    """The last pattern that matches decides; one that starts with "!" takes a kind back in."""
    name = f"{plural}.{group}".rstrip(".")
    matching = [pattern for pattern in patterns if fnmatchcase(name, pattern.removeprefix("!"))]
    return bool(matching and not matching[-1].startswith("!"))
