"""The catalogue, by check or by field."""

import importlib
import re
from collections.abc import Iterable, Sequence
from itertools import groupby

from kubevitals.checks.api import Check
from kubevitals.checks.explanations import FieldNote
from kubevitals.model.text import duration
from kubevitals.outputs.terminal.findings import badge, label
from kubevitals.outputs.terminal.page import Page

_SENTENCE_END = re.compile(r"(?<=[^.]\.) (?=[A-Z`])")


def write_catalogue(page: Page, checks: Iterable[Check], fields: Iterable[str]) -> None:
    for topic, group in groupby(sorted(checks, key=lambda each: (each.topic, each.name)), lambda each: each.topic):
        page.gap()
        title = importlib.import_module(f"kubevitals.checks.{topic}").__doc__ or topic
        page.line((title.splitlines()[0].rstrip("."), "bold"))
        _write_list(page, list(group))
    page.gap()
    page.line(("Fields", "bold"))
    page.text(", ".join(sorted(fields, key=str.lower)), "  ")
    page.gap()
    page.advice("For more about one of them: kubevitals explain NAME")


def write_check(page: Page, check: Check) -> None:
    hold = f"default hold {duration(check.hold)}" if check.hold else ""
    page.heading((check.name, "bold"), badge(check.severity), hold)
    for paragraph in check.explanation.split("\n\n"):
        page.gap()
        for item in re.split(r"\n(?=- )", paragraph):
            page.text(item, "  ", "    " if item.startswith("- ") else "  ")
    page.gap()
    page.text(", ".join(check.fields), label("Fields", "  "))
    page.text("Runs on manifests that were never applied, too." if check.manifests else "", "  ")


def write_field(page: Page, name: str, note: FieldNote | None, checks: Sequence[Check]) -> None:
    page.gap()
    page.line((name, "bold"))
    if note:
        page.text(note.does, "  ")
        page.gap()
        page.line(("The trap", "bold"))
        page.text(note.trap, "  ")
    if checks:
        page.gap()
        page.line(("Checks that watch for it", "bold"))
        _write_list(page, checks)


def _write_list(page: Page, checks: Sequence[Check]) -> None:
    for check in checks:
        gist = _SENTENCE_END.split(" ".join(check.explanation.split("\n\n")[0].split()))[0]
        page.line("  ", (check.name, "cyan"), (f"  {check.severity}", "dim"))
        page.text(gist, "    ")
