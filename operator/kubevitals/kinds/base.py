"""What all records have in common: their kind, metadata and conditions."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from types import MappingProxyType
from typing import Any, ClassVar, Self, dataclass_transform

import msgspec
from msgspec import Raw, field
from msgspec.structs import force_setattr

from kubevitals.kinds.sharing import share_common, share_maps
from kubevitals.model.report import Reference, ReportedFight

Labels = Mapping[str, str]
EMPTY: Mapping[str, Any] = MappingProxyType({})

ANNOTATIONS_LIMIT = 262_144
BUILT_IN_CONTROLLERS = "kube-controller-manager"
_LONGEST_LABEL = 63
_ANNOTATIONS_KEPT_WHOLE = (
    "argocd.argoproj.io/tracking-id",
    "kubevitals.dev/",
    "nginx.ingress.kubernetes.io/rewrite-target",
)
_NO_FIELDS = Raw(b"{}")


@dataclass(frozen=True)
class Kind:
    """How the API names a kind, and how kubevitals reads it."""

    group: str
    version: str
    name: str
    plural: str
    namespaced: bool = True
    short_names: tuple[str, ...] = ()
    metadata_only: bool = False
    field_selector: str = ""
    largest_page: int = 1000
    opt_in: bool = False
    """Listed only if the user asks for it."""
    diagnosed: bool = True
    """False for kinds that are evidence and never a subject."""

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}" if self.group else self.version


def group_of(api_version: str) -> str:
    return api_version.rpartition("/")[0]


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
class Part(msgspec.Struct, rename="camel", frozen=True, gc=False):
    """Base of every decoded structure. Give each field a default: manifests leave out what the server fills in."""


class Condition(Part):
    type: str = ""
    status: str = ""
    reason: str = ""
    message: str = ""
    last_transition_time: datetime | None = None

    @property
    def true(self) -> bool:
        return self.status == "True"


class Conditioned(Part):
    """Base of a status that has conditions."""

    conditions: tuple[Condition, ...] = ()

    def condition(self, name: str) -> Condition | None:
        for condition in self.conditions:
            if condition.type == name:
                return condition
        return None

    def share_words(self) -> None:
        for condition in self.conditions:
            share_common(condition, "type", "status", "reason", "message")


class OwnerReference(Part):
    api_version: str = ""
    kind: str = ""
    name: str = ""
    uid: str = ""
    controller: bool = False


class ManagedEntry(Part):
    """One entry of managedFields. Its field set stays raw JSON until someone asks."""

    manager: str = ""
    operation: str = ""
    api_version: str = ""
    subresource: str = ""
    time: datetime | None = None
    fields_type: str = ""
    fields_v1: Raw = _NO_FIELDS


@lru_cache(maxsize=1024)
def _detached(fields: bytes) -> Raw:
    """Return a copy that equal field sets share. The original Raw would keep its whole list page in memory."""
    return Raw(fields)


class Fight(Part):
    """Two field managers that the operator has seen overwrite each other's values in an object."""

    reported: ReportedFight
    since: datetime
    ends: datetime
    """When the fight counts as over, unless a manager overwrites the other again by then."""


class Bulk(Part):
    """The size of an object's annotations, kept only if they come near the API server's limit."""

    total_bytes: int = 0
    largest_key: str = ""
    largest_bytes: int = 0


def trimmed_annotations(annotations: Labels) -> tuple[Labels, Bulk | None]:
    """Return the annotations with long values emptied, but for the few that checks read, and their size if great."""
    trimmed, characters = dict(annotations), 0
    for key, value in annotations.items():
        characters += len(key) + len(value)
        if len(value) > _LONGEST_LABEL and not key.startswith(_ANNOTATIONS_KEPT_WHOLE):
            trimmed[key] = ""
    # A character is at most four bytes, so nothing shorter can come near the limit.
    return trimmed, None if characters < ANNOTATIONS_LIMIT // 5 else _bulk_of(annotations)


def _bulk_of(annotations: Labels) -> Bulk:
    sizes = {key: len(key.encode()) + len(value.encode()) for key, value in annotations.items()}
    largest = max(sizes, key=sizes.__getitem__)
    return Bulk(sum(sizes.values()), largest, sizes[largest])


class ObjectMeta(Part):
    name: str = ""
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    """Emptied once the record is stored, so that it never makes two records differ."""
    generation: int = 0
    created: datetime | None = field(default=None, name="creationTimestamp")
    deleted: datetime | None = field(default=None, name="deletionTimestamp")
    deletion_grace_period_seconds: int = 0
    labels: Labels = EMPTY
    annotations: Labels = EMPTY
    """Values longer than a label's are emptied, but for the few that checks read."""
    owners: tuple[OwnerReference, ...] = field(default=(), name="ownerReferences")
    finalizers: tuple[str, ...] = ()
    managed: tuple[ManagedEntry, ...] = field(default=(), name="managedFields")
    """It leaves out the entries for the status, and for what a built-in controller copied from a template."""

    # A name that starts with a dash is in no API object: these are worked out on decoding.
    controller: OwnerReference | None = field(default=None, name="-controller")
    status_writer: str = field(default="", name="-statusWriter")
    """The manager that last wrote to the status subresource."""
    bulk: Bulk | None = field(default=None, name="-bulk")
    proposed: bool = field(default=False, name="-proposed")
    """Set by the source, for a manifest that no API server has seen. Any other object is live."""
    proposal: Any = field(default=None, name="-proposal")
    """Set by the source, for an object that is about to be applied. Read it with `proposal_of`."""
    fights: tuple[Fight, ...] = field(default=(), name="-fights")
    """Set by the store, which carries them from each version of the object to the next."""

    def __post_init__(self) -> None:
        for owner in self.owners:
            if owner.controller:
                force_setattr(self, "controller", owner)
        if self.annotations:
            trimmed, bulk = trimmed_annotations(self.annotations)
            force_setattr(self, "annotations", trimmed)
            if bulk:
                force_setattr(self, "bulk", bulk)
        if self.managed:
            self._keep_managed(self.managed)

    def _keep_managed(self, entries: tuple[ManagedEntry, ...]) -> None:
        copied = self.controller is not None and not self.finalizers
        kept = []
        writer = None
        for entry in entries:
            if entry.subresource == "status":
                if writer is None or (entry.time and writer.time and entry.time >= writer.time):
                    writer = entry
            elif not (copied and entry.manager == BUILT_IN_CONTROLLERS and not entry.subresource):
                force_setattr(entry, "fields_v1", _detached(bytes(entry.fields_v1)))
                kept.append(entry)
        force_setattr(self, "managed", tuple(kept))
        if writer is not None:
            force_setattr(self, "status_writer", sys.intern(writer.manager))


_NO_ENTRIES = Raw(b"[]")
_ENTRIES = msgspec.json.Decoder(tuple[ManagedEntry, ...])


class MemberMeta(ObjectMeta):
    """Metadata of pods and the like. If a controller owns one, its managedFields are decoded only for a finalizer."""

    managed: tuple[ManagedEntry, ...] = field(default=(), name="-managed")
    undecoded: Raw = field(default=_NO_ENTRIES, name="managedFields")

    def __post_init__(self) -> None:
        ObjectMeta.__post_init__(self)
        if self.controller is None or self.finalizers:
            self._keep_managed(_ENTRIES.decode(self.undecoded))
        force_setattr(self, "undecoded", _NO_ENTRIES)


class BareMeta(ObjectMeta):
    """Metadata of kinds whose annotations and managedFields are of no use, and so are never decoded."""

    annotations: Labels = field(default=EMPTY, name="-annotations")
    managed: tuple[ManagedEntry, ...] = field(default=(), name="-managed")


class Record(Part):
    """One object. A subclass that sets `KIND` is listed, watched and read from files, with no more to declare."""

    KIND: ClassVar[Kind]

    metadata: ObjectMeta = ObjectMeta()
    unreadable: str = field(default="", name="-unreadable")
    """Why only the metadata of this object could be decoded."""

    @property
    def name(self) -> str:
        return self.metadata.name

    @property
    def namespace(self) -> str:
        return self.metadata.namespace

    @property
    def deleting(self) -> bool:
        return self.metadata.deleted is not None

    @property
    def applied(self) -> bool:
        """Whether the object is live, and not proposed. A live object from a file may lack its creation time."""
        return not self.metadata.proposed

    @property
    def last_written(self) -> datetime | None:
        """When anything but the status was last written, as far as the object tells."""
        times = [entry.time for entry in self.metadata.managed if entry.time]
        return max(times) if times else self.metadata.created

    @property
    def observed_generation(self) -> int | None:
        """The generation that the object's controller has seen, for kinds that say."""
        return None

    @property
    def lags(self) -> bool:
        """Whether its controller has yet to see its latest spec."""
        observed = self.observed_generation
        return observed is not None and observed < self.metadata.generation

    @property
    def selectable_labels(self) -> Labels:
        """What `Cluster.selected` matches: the object's labels or, for a workload, those of its pod template."""
        return self.metadata.labels

    @property
    def wanted(self) -> bool:
        """Whether to store the object. One that is of no use to any check is not stored."""
        return True

    @property
    def reference(self) -> Reference:
        kind = self.KIND
        return Reference(api_version=kind.api_version, kind=kind.name, namespace=self.namespace, name=self.name)

    @property
    def target(self) -> str:
        """The object as kubectl takes it: `deployment/web`."""
        return f"{self.KIND.name.lower()}/{self.name}"

    def __str__(self) -> str:
        return f"{self.KIND.name} {self.name}"

    def same_but_for_readiness(self, other: Self) -> bool:
        """Whether two versions differ at most in conditions, and in which or how many pods are ready."""
        return False

    def share_with(self, other: Self) -> None:
        """Reuse the equal parts of `other`, an earlier version or a sibling, so that memory holds them once."""
        mine, theirs = self.metadata, other.metadata
        if mine.namespace == theirs.namespace:
            force_setattr(mine, "namespace", theirs.namespace)
        if mine.labels == theirs.labels:
            force_setattr(mine, "labels", theirs.labels)
        else:
            share_maps(mine, "labels")
        if mine.annotations == theirs.annotations:
            force_setattr(mine, "annotations", theirs.annotations)
        else:
            share_maps(mine, "annotations")
        if mine.owners == theirs.owners:
            force_setattr(mine, "owners", theirs.owners)
            force_setattr(mine, "controller", theirs.controller)
        if mine.finalizers == theirs.finalizers:
            force_setattr(mine, "finalizers", theirs.finalizers)
        for entry in mine.managed:
            share_common(entry, "manager", "operation", "api_version", "fields_type")
