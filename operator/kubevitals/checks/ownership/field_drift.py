"""Hand edits to objects that are deployed from a manifest."""

from collections.abc import Iterator

from kubevitals.checks.api import ADVICE, Finding, check
from kubevitals.cluster.reader import Cluster
from kubevitals.kinds.base import ManagedEntry, Record
from kubevitals.kinds.fields import FieldPath, Form, paths_of
from kubevitals.kinds.managers import is_bookkeeping, is_by_hand, is_deployer
from kubevitals.model.text import listed


def _edited_by_hand(record: Record) -> bool:
    entries = record.metadata.managed
    return len(entries) > 1 and any(map(is_by_hand, entries))


@check(
    "field-drift", on=Record, when=_edited_by_hand, severity=ADVICE, fields=["managedFields"], ignores_readiness=True
)
def field_drift(record: Record, cluster: Cluster) -> Iterator[Finding]:
    """A hand edit owns a field of an object that a deployer manages.

    If the manifest sets that field, the next deploy undoes the edit or fails with a conflict: an emergency fix is lost
    just when it is forgotten. If it does not, the edit lives only in this cluster.

    Hand edits are those of `kubectl edit`, `patch`, `set`, `scale`, `label`, `annotate` and `rollout undo`, and of
    dashboards. A deployer is any server-side apply, `kubectl apply`, Helm, Argo CD, Flux, Terraform and the like. It
    stays quiet for a value that the deployer has since applied as well, for `kubectl rollout restart`, and for a
    controller that applies only labels or annotations. The manifest itself is not seen.
    """
    entries = record.metadata.managed
    deployers = [entry for entry in entries if _deploys(entry)]
    if not deployers:
        return
    agreed = {path.text for entry in deployers for path in paths_of(entry)}
    edits = [
        (path.text, entry.manager)
        for entry in entries
        if is_by_hand(entry)
        for path in paths_of(entry)
        if path.text not in agreed and _is_setting(path)
    ]
    if not edits:
        return
    edits.sort(key=lambda edit: edit[0].startswith("metadata"))
    field, editor = edits[0]
    deployer = listed(entry.manager for entry in deployers)
    yield Finding(
        f"{field} was set by hand ({editor}), and a deploy by {deployer} may undo it",
        f"{listed(text for text, _ in edits)} {'was' if len(edits) == 1 else 'were'} set by hand "
        f"({listed(manager for _, manager in edits)}), but {deployer} manages this {record.KIND.name}. "
        "Where its manifest says otherwise, the next deploy will undo the edit or fail with a conflict.",
        remedy=f"Put the change into the manifest that {deployer} applies, or undo it.",
        field=field,
    )


def _is_setting(path: FieldPath) -> bool:
    """Whether the path is a setting, as opposed to status, bookkeeping or the key of a list item.

    A key is left out because the path of each of the item's other fields has it.
    """
    *above, last = path.steps
    is_key = bool(above) and above[-1].form is Form.KEYED and last.name in above[-1].match
    return path.whole and not is_key and path.steps[0].name != "status" and not is_bookkeeping(path.text)


def _deploys(entry: ManagedEntry) -> bool:
    if entry.subresource or is_by_hand(entry) or not is_deployer(entry.manager, entry.operation):
        return False
    if entry.operation != "Apply":
        return True
    return any(path.steps[0].name not in ("metadata", "status") for path in paths_of(entry))
