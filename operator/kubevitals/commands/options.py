"""The options that several commands share."""

from typing import Annotated

import typer

from kubevitals.model.skipped import SKIPPED_KINDS

Context = Annotated[str | None, typer.Option(help="The kubeconfig context to use.")]
Kubeconfig = Annotated[str | None, typer.Option(help="The kubeconfig file to use.")]
Secrets = Annotated[
    bool, typer.Option("--secrets", help="List the names of Secrets too. The right that this needs covers their data.")
]
SkipKind = Annotated[
    list[str] | None,
    typer.Option(
        metavar="PATTERN",
        help="Leave out the kinds that match, such as '*.example.com'. With a leading '!', read a kind that is "
        "left out by default. Can be repeated.",
    ),
]


def skipped_kinds(patterns: list[str] | None) -> tuple[str, ...]:
    return (*SKIPPED_KINDS, *(patterns or ()))
