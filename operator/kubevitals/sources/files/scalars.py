"""What an unquoted YAML value means. As for kubectl, that is YAML 1.1, and a date stays text."""

import re
from functools import lru_cache

_WORDS: dict[str, bool | None] = {
    spelling: meaning
    for meaning, words in ((None, ("", "~", "null")), (True, ("true", "yes", "on")), (False, ("false", "no", "off")))
    for word in words
    for spelling in (word, word.title(), word.upper())
}
_FORMS = re.compile(
    r"(?P<octal>0o?[0-7]{1,20})"
    r"|(?P<integer>[-+]?(?:0|[1-9][0-9_]{0,17})|0x[0-9a-fA-F]{1,15})"
    r"|(?P<fraction>[-+]?(?:[0-9]{1,30}\.[0-9]{0,30}|\.[0-9]{1,30})(?:[eE][-+]?[0-9]{1,2})?)"
    r"|(?P<local_time>\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?)",
    re.ASCII,
)

TEXT_COLLECTIONS = frozenset(
    {
        "annotations",
        "args",
        "command",
        "data",
        "labels",
        "matchLabels",
        "nodeSelector",
        "selector",
        "stringData",
        "values",
    }
)
TEXT_FIELDS = frozenset({"key", "name", "namespace", "resourceVersion", "status", "uid"})
"""In these and in `TEXT_COLLECTIONS`, Kubernetes has only text: `version: 1.10` is not the number 1.1."""


@lru_cache(maxsize=4096)
def meaning_of(plain: str) -> str | int | float | bool | None:
    if plain in _WORDS:
        return _WORDS[plain]
    form = _FORMS.fullmatch(plain)
    match form and form.lastgroup:
        case "octal":
            return int(plain, 8)
        case "integer":
            return int(plain.replace("_", ""), 0)
        case "fraction":
            return float(plain)
        case "local_time":
            return plain + "Z"
    return plain
