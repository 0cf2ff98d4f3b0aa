"""ConfigMaps: their keys, and enough of each value to tell that it changed."""

from collections.abc import Mapping
from typing import ClassVar

from msgspec import Raw, field
from msgspec.structs import force_setattr

from kubevitals.kinds.base import EMPTY, Kind, Record


class ConfigMap(Record):
    # One can be a mebibyte, so a page of the usual length could be a gibibyte.
    KIND: ClassVar[Kind] = Kind("", "v1", "ConfigMap", "configmaps", short_names=("cm",), largest_page=50)

    digests: Mapping[str, int] = field(default=EMPTY, name="-digests")
    """By key of `data`. They are comparable within one process only."""
    binary_keys: tuple[str, ...] = field(default=(), name="-binaryKeys")
    """These can be mounted, but not read as environment."""

    undecoded_data: Mapping[str, Raw] = field(default=EMPTY, name="data")
    undecoded_binary_data: Mapping[str, Raw] = field(default=EMPTY, name="binaryData")

    def __post_init__(self) -> None:
        if self.undecoded_data:
            force_setattr(self, "digests", {key: hash(bytes(value)) for key, value in self.undecoded_data.items()})
        if self.undecoded_binary_data:
            force_setattr(self, "binary_keys", tuple(self.undecoded_binary_data))
        force_setattr(self, "undecoded_data", EMPTY)
        force_setattr(self, "undecoded_binary_data", EMPTY)
