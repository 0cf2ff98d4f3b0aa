"""`kubevitals scan`."""

import asyncio
import sys
from datetime import UTC, datetime
from enum import StrEnum
from typing import Annotated

import typer

from kubevitals.commands.options import Context, Kubeconfig, Secrets, SkipKind, skipped_kinds


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    YAML = "yaml"


def scan(
    namespace: Annotated[str | None, typer.Option("--namespace", "-n")] = None,
    all_namespaces: Annotated[bool, typer.Option("--all-namespaces", "-A")] = False,
    files: Annotated[list[str] | None, typer.Option("--filename", "-f")] = None,
    now: Annotated[str | None, typer.Option()] = None,
    output: Annotated[Format, typer.Option("--output", "-o")] = Format.TABLE,
    advice: Annotated[bool, typer.Option("--advice")] = False,
    secrets: Secrets = False,
    skip_kind: SkipKind = None,
    context: Context = None,
    kubeconfig: Kubeconfig = None,
) -> None:
    """Diagnose the current context once, or saved objects."""
    import msgspec
    import yaml

    from kubevitals.cluster.picture import Picture
    from kubevitals.diagnosis.engine import Engine
    from kubevitals.outputs.manifests import manifest_of
    from kubevitals.sources.files import load_files

    picture = Picture()

    async def list_live() -> str | None:
        from kubevitals.api.client import Client
        from kubevitals.api.login import log_in
        from kubevitals.sources.live.scope import Scope
        from kubevitals.sources.live.snapshot import take_snapshot

        login = await log_in(kubeconfig, context)
        chosen = None if all_namespaces else namespace or login.namespace
        scope = Scope((chosen,) if chosen else (), secrets=secrets, skipped_kinds=skipped_kinds(skip_kind))
        async with Client(login) as client:
            await take_snapshot(client, picture, scope)
        return chosen

    if files:
        moment = load_files(files, picture)
    else:
        namespace, moment = asyncio.run(list_live()), datetime.now(UTC)
    engine = Engine(picture, advice=advice)
    engine.settle(datetime.fromisoformat(now) if now else moment)
    reports = [each for each in engine.reports.values() if namespace in (None, each.subject.namespace)]
    reports.sort(key=lambda each: (each.namespace, each.name))
    for gap in picture.gaps():
        print(f"Not covered: {gap.kind} ({gap.state}): {gap.reason}", file=sys.stderr)
    document = {"apiVersion": "v1", "kind": "List", "items": [manifest_of(each) for each in reports]}
    if output is Format.JSON:
        print(msgspec.json.format(msgspec.json.encode(document)).decode())
    elif output is Format.YAML:
        print(yaml.safe_dump(msgspec.json.decode(msgspec.json.encode(document)), sort_keys=False))
    else:
        for report in reports:
            status = report.status
            print(f"{report.namespace}/{report.name}  {status.health}  {status.cause}  {status.summary}")
            for each in status.findings if advice else report.faults:
                cause = f" <- {each.caused_by.check} on {each.caused_by.object.name}" if each.caused_by else ""
                print(f"    {each.severity} {each.check}{cause}: {each.message}\n        Fix: {each.remedy}")
    raise typer.Exit(1 if any(report.faults for report in reports) else 0)
