"""`kubevitals why`."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING

import typer

from kubevitals.commands.options import (
    Advice,
    Context,
    Files,
    Kubeconfig,
    Name,
    Namespace,
    Now,
    Secrets,
    SkipKind,
    Target,
    skipped_kinds,
)

if TYPE_CHECKING:
    from kubevitals.diagnosis.focus import Account


def why(
    target: Target,
    name: Name = None,
    namespace: Namespace = None,
    files: Files = None,
    now: Now = None,
    advice: Advice = False,
    secrets: Secrets = False,
    skip_kind: SkipKind = None,
    context: Context = None,
    kubeconfig: Kubeconfig = None,
) -> None:
    """Trace one object's trouble to its cause.

    It fetches only what it needs, from any namespace. Exit code 0: no fault. 1: faults. 2: it could not do the job.

    \b
    Examples:
      kubevitals why deploy/checkout -n shop
      kubevitals why pod/orders-0
      kubevitals why svc/cart -f dump.yaml
    """
    from kubevitals.commands.targets import Named
    from kubevitals.outputs.terminal.notes import show_notes
    from kubevitals.outputs.terminal.page import Page, working
    from kubevitals.outputs.terminal.why import write_account

    named, moment, notes = Named.parse(target, name), now or datetime.now(UTC), list[str]()

    async def ask() -> "Account":
        from kubevitals.commands import from_cluster
        from kubevitals.commands.connection import connected
        from kubevitals.sources.live.scope import Scope

        scope = Scope(secrets=secrets, skipped_kinds=skipped_kinds(skip_kind))
        async with connected(kubeconfig, context, namespace) as connection:
            return await from_cluster.account(connection, scope, named, moment, advice=advice)

    with working("Following the causes"):
        if files:
            from kubevitals.commands import from_files

            account, moment, notes = from_files.account(files, named, namespace, now, advice=advice)
        else:
            import asyncio

            account = asyncio.run(ask())
    page = Page()
    write_account(page, account, moment)
    page.show()
    show_notes(account.engine, *notes)
    raise typer.Exit(1 if account.report and account.report.faults else 0)
