"""Short ways to write a status. The cases in this folder are model-labelled."""

from kubevitals.kinds.conventions import read_health


def condition(text, message="", **more):
    """`condition("Ready=False Creating")` has that type, status and reason."""
    head, _, reason = text.partition(" ")
    name, _, status = head.partition("=")
    return {"type": name, "status": status, "reason": reason, "message": message, **more}


def status(*conditions, **fields):
    return {"conditions": [condition(each) if isinstance(each, str) else each for each in conditions], **fields}


def read(status, kind="Widget", generation=1, spec=None, annotations=None):
    return read_health(kind, generation, spec, status, annotations or {})
