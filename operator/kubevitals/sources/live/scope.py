"""Which namespaces and kinds of a cluster to read, and the lists and watches that do it."""

from dataclasses import dataclass, replace

from msgspec import Raw

from kubevitals.api.client import JSON, metadata_only
from kubevitals.api.discovery import Served
from kubevitals.cluster.store import Store
from kubevitals.cluster.tables import EVERYWHERE, State
from kubevitals.diagnosis.custom_kinds import decoding_rule, rules_in
from kubevitals.kinds.base import Kind, Record
from kubevitals.kinds.custom import Custom, CustomResourceDefinition, read_again
from kubevitals.kinds.decoding import decode
from kubevitals.kinds.names import idle_pattern_notes, is_skipped
from kubevitals.kinds.policies import HealthPolicy
from kubevitals.kinds.registry import BUILT_IN_GROUPS, declared_type, declared_types, type_for
from kubevitals.model.policy import CustomKindRule
from kubevitals.model.report import GROUP
from kubevitals.model.skipped import SKIPPED_KINDS


@dataclass(frozen=True)
class ListWatch:
    """One list or watch: a kind as the server has it, everywhere or in one namespace."""

    record_type: type[Record]
    kind: Kind
    namespace: str = EVERYWHERE
    excluded: tuple[str, ...] = ()
    rule: CustomKindRule | None = None
    """A HealthPolicy's rule for the kind. With another rule it is another watch, which starts with a new list."""

    def decode(self, json: Raw) -> Record:
        record = decode(self.record_type, json)
        if self.rule:
            read_again(record, self.rule, json)
        return record

    @property
    def parameters(self) -> dict[str, str | int]:
        terms = [self.kind.field_selector, *(f"metadata.namespace!={name}" for name in self.excluded)]
        selector = ",".join(filter(None, terms))
        return {"fieldSelector": selector} if selector else {}

    @property
    def sample_size(self) -> int:
        """How many objects are enough, or 0 if all are needed."""
        return 0

    @property
    def first_page(self) -> dict[str, str | int]:
        """The parameters of a list's first request alone. With none, the list is as current as etcd."""
        return {}

    def accept(self, shape: str) -> str:
        return metadata_only(shape) if self.kind.metadata_only and not self.rule else JSON

    def cover(self, store: Store, state: State, reason: str = "") -> None:
        for name in self.excluded:
            store.cover(self.record_type, State.ABSENT, name)
        store.cover(self.record_type, state, self.namespace, reason)

    def __str__(self) -> str:
        plural = f"{self.kind.plural}.{self.kind.group}".rstrip(".")
        return f"{plural} in {self.namespace}" if self.namespace else plural


@dataclass(frozen=True)
class Scope:
    namespaces: tuple[str, ...] = ()
    """Empty for all namespaces."""
    excluded: tuple[str, ...] = ()
    cluster_scoped: bool = True
    secrets: bool = False
    skipped_kinds: tuple[str, ...] = SKIPPED_KINDS

    def list_watches_of(self, record_type: type[Record], kind: Kind) -> list[ListWatch]:
        if not kind.namespaced:
            return [ListWatch(record_type, kind)] if self.cluster_scoped else []
        if self.namespaces:
            return [ListWatch(record_type, kind, name) for name in self.namespaces if name not in self.excluded]
        return [ListWatch(record_type, kind, excluded=self.excluded)]

    def declared_list_watches(self, served: Served) -> list[ListWatch]:
        """Return those of the kinds that have a record type of their own."""
        list_watches = []
        for record_type in declared_types():
            kind = record_type.KIND
            versions = [each.version for each in served.kinds.get((kind.group, kind.name), ())]
            if versions and (self.secrets or not kind.opt_in) and not is_skipped(kind, self.skipped_kinds):
                version = kind.version if kind.version in versions else versions[0]
                list_watches += self.list_watches_of(record_type, replace(kind, version=version))
        return list_watches

    def custom_list_watches(self, served: Served, store: Store) -> list[ListWatch]:
        """Return those of every other custom kind, and again of a declared one for which a stored policy has a rule.

        The store's CRDs, if it has them, say how to read each cheaply.
        """
        list_watches = []
        for versions in served.kinds.values():
            kind = versions[0]
            declared = declared_type(kind.api_version, kind.name)
            if kind.group in (GROUP, *BUILT_IN_GROUPS) or declared or is_skipped(kind, self.skipped_kinds):
                continue
            definition = store.table(CustomResourceDefinition).get(EVERYWHERE, f"{kind.plural}.{kind.group}")
            if isinstance(definition, CustomResourceDefinition):
                kind = _as_stored(versions, definition)
            record_type = type_for(replace(kind, metadata_only=False))
            assert issubclass(record_type, Custom)
            list_watches += self.list_watches_of(record_type, kind)
        if not (rules := rules_in(store.table(HealthPolicy))):
            return list_watches
        again = [each for each in self.declared_list_watches(served) if decoding_rule(rules, each.record_type)]
        return [replace(each, rule=decoding_rule(rules, each.record_type)) for each in list_watches + again]

    def idle_pattern_notes(self, served: Served) -> list[str]:
        return idle_pattern_notes(self.skipped_kinds, (kind for versions in served.kinds.values() for kind in versions))


def _as_stored(versions: list[Kind], definition: CustomResourceDefinition) -> Kind:
    """Choose the stored version, which needs no conversion webhook, and only metadata if there is no status."""
    defined = {each.name: each for each in definition.spec.versions}
    kind = next((k for k in versions if k.version in defined and defined[k.version].storage), versions[0])
    return replace(kind, metadata_only=kind.version in defined and not defined[kind.version].has_status)
