"""Whether the owner has switched a resource off, in its spec or annotations."""

from collections.abc import Mapping
from functools import lru_cache

from kubevitals.kinds.conventions.clues import Clue, Says
from kubevitals.kinds.conventions.words import Tone, any_of, plain, text_of, tone_of, truth_of

# Switches that count only in a spec, each with the position that means off.
_SWITCHES = {
    **dict.fromkeys(("stopped", "shutdown", "disable", "disabled"), True),
    **dict.fromkeys(("running", "enabled", "active"), False),
}
_WISHES = ("state", "desiredState", "desiredPhase", "powerState", "managementState", "runStrategy")
_OFF_WISHES = frozenset({"inactive", "removed", "absent"})
# Only these sections speak for the whole resource; "backup.suspend" does not.
_SECTIONS = ("runPolicy", "job", "lifecycle", "cluster")
_SIZES = ("replicas", "instances", "size", "numberOfInstances")

_PAUSING = any_of(
    r"^(?:reconcil\w+ )?(?:paused?|suspend|suspended|hibernat\w+|stop|unmanaged)(?: reconcil\w+| replicas)?$",
    r"(?:resource stopped|reconcil\w+ (?:paused|disabled)|(?:skip|disable|ignore) reconcil\w+)$",
)
_ENABLING = any_of(r"^(?:managed|reconcil\w+(?: loop| policy)?)$")
_NO = frozenset({"false", "off", "no", "disabled", "skip"})


def pause_clue(spec: object, annotations: Mapping[str, str]) -> Clue | None:
    """The setting that pauses the resource, if one does."""
    for key, value in annotations.items():
        pauses_when = _pauses_when(key)
        if pauses_when is not None and pauses_when == (text_of(value).lower() not in _NO):
            return Clue(Says.PAUSED, f"annotation {key}", f"metadata.annotations[{key}]")
    if not isinstance(spec, dict):
        return None
    if clue := _switched_off(spec, "spec"):
        return clue
    for key in _SECTIONS:
        if isinstance(section := spec.get(key), dict) and (clue := _switched_off(section, f"spec.{key}")):
            return clue
    return None


def zero_size_clue(spec: object) -> Clue | None:
    """A resource scaled to nothing has a reason not to be ready, though its controller still works on it."""
    if isinstance(spec, dict):
        for key in _SIZES:
            if type(spec.get(key)) is int and spec[key] == 0:
                return Clue(Says.STOPPED, f"{key}=0", f"spec.{key}")
    return None


def _switched_off(section: Mapping[str, object], path: str) -> Clue | None:
    for key, value in section.items():
        off = _SWITCHES.get(key, _pauses_when(key) or None)
        if off is not None and truth_of(value) is off:
            return Clue(Says.PAUSED, f"{key}={str(value).lower()}", f"{path}.{key}")
        if off and isinstance(value, dict) and truth_of(value.get("enabled")):
            return Clue(Says.PAUSED, f"{key}.enabled=true", f"{path}.{key}.enabled")
        if key in _WISHES and isinstance(value, str) and (tone_of(value) is Tone.OFF or value.lower() in _OFF_WISHES):
            return Clue(Says.PAUSED, f"{key} {value}", f"{path}.{key}")
    return None


@lru_cache(maxsize=2048)
def _pauses_when(key: str) -> bool | None:
    """The position in which a setting of this name pauses, if it is such a setting."""
    name = plain(key.rpartition("/")[2])
    if _PAUSING.search(name):
        return True
    return False if _ENABLING.search(name) else None
