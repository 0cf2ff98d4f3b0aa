"""The command line."""

import gc
import sys

import typer

from kubevitals.commands.crds import crds
from kubevitals.commands.run import run
from kubevitals.commands.scan import scan
from kubevitals.model.errors import Trouble

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (scan, run, crds):
    app.command()(command)


def main() -> None:
    # Records hold no cycles, and loading makes them by the million.
    gc.set_threshold(100_000, 20, 100)
    try:
        app()
    except Trouble as trouble:
        print(f"kubevitals: {trouble}", file=sys.stderr)
        sys.exit(2)
