"""The operator's log: one JSON object a line, or plain text for a terminal. Quiet when nothing happens."""

import logging
import sys

from pythonjsonlogger.json import JsonFormatter

from kubevitals.model.text import printable


class _Plain(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return printable(super().formatMessage(record))


def set_up_logging(*, verbose: bool) -> None:
    handler = logging.StreamHandler()
    if sys.stderr.isatty():
        handler.setFormatter(_Plain("%(asctime)s %(levelname)s %(message)s", "%H:%M:%S"))
    else:
        names = {"levelname": "level", "name": "logger"}
        handler.setFormatter(JsonFormatter("%(levelname)s %(name)s %(message)s", rename_fields=names, timestamp="time"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("kubevitals").setLevel(logging.DEBUG if verbose else logging.INFO)
    # kopf logs each retry of its own requests. The watch loop tells of the same trouble once.
    logging.getLogger("kopf").setLevel(logging.CRITICAL)
    logging.getLogger("kopf.objects").setLevel(logging.WARNING)
