"""The commands' work on a live cluster."""

from collections.abc import Callable
from datetime import UTC, datetime
from http import HTTPStatus

from msgspec import Raw

from kubevitals.api.client import metadata_only, path_of
from kubevitals.api.errors import Refused
from kubevitals.cluster.picture import Picture
from kubevitals.cluster.tables import EVERYWHERE, State
from kubevitals.cluster.view import Cluster
from kubevitals.commands.connection import Connection
from kubevitals.commands.scanned import Scanned
from kubevitals.commands.targets import Named
from kubevitals.diagnosis.engine import Engine
from kubevitals.diagnosis.focus import Account, Focus, account_of
from kubevitals.diagnosis.needs import Need
from kubevitals.kinds.custom import Definition
from kubevitals.kinds.namespaces import Namespace
from kubevitals.kinds.pods import Pod
from kubevitals.kinds.policies import HealthPolicy
from kubevitals.kinds.workloads import Deployment
from kubevitals.model.errors import Trouble
from kubevitals.model.report import Reference
from kubevitals.sources.live.inquiry import Inquiry
from kubevitals.sources.live.scope import Scope
from kubevitals.sources.live.snapshot import list_all


async def scan_cluster(connection: Connection, scope: Scope, now: datetime | None, *, advice: bool) -> Scanned:
    picture = Picture()
    await list_all(connection.client, picture, scope.declared_streams(connection.served))
    await list_all(connection.client, picture, scope.custom_streams(connection.served, picture))
    _require_workloads(picture, EVERYWHERE)
    engine, moment = Engine(picture, advice=advice), now or datetime.now(UTC)
    engine.settle(moment)
    return Scanned(engine, moment, None)


async def scan_namespace(connection: Connection, scope: Scope, now: datetime | None, *, advice: bool) -> Scanned:
    """Everything in the namespace is listed, and of the rest of the cluster only what its checks ask for."""
    namespace = connection.namespace
    inquiry = Inquiry(
        connection.client, {each.record_type: each.kind for each in scope.declared_streams(connection.served)}
    )
    itself = Need(Namespace, name=namespace)

    def contents() -> list[Need]:
        return [Need(record_type, namespace) for record_type, kind in inquiry.kinds.items() if kind.namespaced]

    await inquiry.fetch([itself, Need(Definition), Need(HealthPolicy), *contents()])
    picture = inquiry.picture()
    if Cluster(picture).covers(Namespace) and not picture.table(Namespace).get(EVERYWHERE, namespace):
        raise await connection.not_found(Named("namespace", namespace), Namespace.KIND)
    _require_workloads(picture, namespace)
    inquiry.kinds = connection.readable(scope, picture)
    await inquiry.fetch(contents())
    moment = now or datetime.now(UTC)

    def diagnose(fresh: Callable[[], Cluster]) -> Engine:
        engine = Focus(fresh(), namespace, advice=advice)
        engine.settle(moment)
        return engine

    scanned = Scanned(await inquiry.answer(diagnose), moment, namespace)
    if not scanned.reports():
        scanned.notes = [f"Namespace {namespace} has no workloads. Choose another with -n, or all with -A."]
    return scanned


async def account(connection: Connection, scope: Scope, named: Named, now: datetime, *, advice: bool) -> Account:
    inquiry = Inquiry(connection.client, connection.readable(scope))
    key = await connection.find(named, inquiry)

    def diagnose(fresh: Callable[[], Cluster]) -> Account:
        cluster = fresh()
        record = cluster.last_known.get(*key)
        assert record is not None
        return account_of(record, cluster, now, advice=advice)

    return await inquiry.answer(diagnose)


async def live_object(connection: Connection, named: Named) -> tuple[Reference, Raw]:
    """Its metadata alone, so that a Secret's data is never read."""
    kind = connection.kind_of(named)
    namespace = connection.namespace if kind.namespaced else EVERYWHERE
    try:
        path = path_of(kind, namespace, named.name)
        body = await connection.client.get(path, accept=metadata_only("PartialObjectMetadata"))
    except Refused as error:
        if error.code == HTTPStatus.NOT_FOUND:
            raise await connection.not_found(named, kind) from error
        raise
    return Reference(kind=kind.name, namespace=namespace, name=named.name), Raw(body)


def _require_workloads(picture: Picture, namespace: str) -> None:
    """A scan that could see next to nothing must not pass for a clean one."""
    coverages = [picture.table(kind).coverage_in(namespace) for kind in (Pod, Deployment)]
    if all(each.state in (State.FORBIDDEN, State.STALE) for each in coverages):
        where = f"namespace {namespace}" if namespace else "all namespaces"
        hint = " Name a namespace that you can see, with -n." if coverages[0].state is State.FORBIDDEN else ""
        raise Trouble(f"Cannot list pods or Deployments in {where}: {coverages[0].reason}.{hint}")
