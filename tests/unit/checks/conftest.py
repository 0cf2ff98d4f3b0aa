"""Every test of a check is also a test of privacy, of growth, and of any claim to ignore readiness.

After each test, the situations in which it saw a finding are diagnosed again, with a marked credential planted in one
decoded string after another. Each field of each kind is tried once for each check, and the mark must never come out.

The situation of the first `_fires` test of each check is also copied, to n and to 10n times its size. The lines that
the check runs must grow no faster than the copies do.

A rule that `ignores_readiness` must say the same once all that was ready is not, and the other way round.
"""

import copy
import dataclasses
from unittest import mock

import msgspec
import pytest

from kubevitals.checks.catalogue import catalogue
from kubevitals.cluster.reader import Cluster
from kubevitals.cluster.store import Store
from kubevitals.diagnosis import runner
from kubevitals.diagnosis.engine import diagnose
from kubevitals.kinds.decoding import decode
from tests.growth import LineCounter, multiplied
from tests.world import World, record_type

MARK = "s3cr3t"
CREDENTIAL = f" https://user:{MARK}@example.com/"
# The API server allows no such text in what identifies an object, or in an operation.
IDENTITY = {("apiVersion",), ("kind",), ("metadata", "name"), ("metadata", "namespace"), ("metadata", "uid")}
IDENTITY |= {("metadata", "ownerReferences", "apiVersion"), ("metadata", "managedFields", "operation")}
MAPS = ("annotations", "data", "labels", "matchLabels")
MOST_OBJECTS = 40
tried = set()
grown = set()


def is_private(path):
    """Values that never come out, whatever they look like."""
    return path[-2:] in (("env", "value"), ("terminated", "message"), ("data", "*")) or path[-1] == "args"


def strings_in(value, place=(), path=()):
    """Yields where each string is, and that path with no positions or keys of maps in it."""
    if isinstance(value, str):
        yield place, path
    elif isinstance(value, list):
        for position, item in enumerate(value):
            yield from strings_in(item, (*place, position), path)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from strings_in(item, (*place, key), (*path, "*" if path and path[-1] in MAPS else key))


def planted(manifest, place, text):
    if not place:
        return manifest + text
    changed = copy.copy(manifest)
    changed[place[0]] = planted(manifest[place[0]], place[1:], text)
    return changed


def record_of(manifest):
    record = decode(record_type(manifest), msgspec.json.encode(manifest))
    msgspec.structs.force_setattr(record.metadata, "proposed", "creationTimestamp" not in manifest["metadata"])
    return record


def said_of(records, coverage, now):
    store = Store(lambda: now)
    for kind, scope, state in coverage:
        store.cover(kind, state, scope)
    for record in records:
        store.put(record)
    return msgspec.json.encode(diagnose(Cluster(store), now, advice=True).reports()).decode()


def leaks(manifests, checks, coverage, now):
    records = [record_of(each) for each in manifests]
    for position, manifest in enumerate(manifests):
        for place, path in strings_in(manifest):
            news = {(check, manifest["kind"], path) for check in checks} - tried
            if path in IDENTITY or not news:
                continue
            tried.update(news)
            record = record_of(planted(manifest, place, f" {MARK}" if is_private(path) else CREDENTIAL))
            if record != records[position] and not record.unreadable:
                text = said_of([*records[:position], record, *records[position + 1 :]], coverage, now)
                if (at := text.find(MARK)) >= 0:
                    yield f"{manifest['kind']} {'.'.join(path)}: {text[max(0, at - 150) : at + 30]}"


def work_of(check, manifests, coverage, now):
    """Return how many lines the check runs on these objects, and whether it finds anything."""
    counter = LineCounter()

    def counted(function):
        def run(subject, cluster):
            with counter.counting():
                return list(function(subject, cluster))

        return run

    alone = dataclasses.replace(
        check, rules=[dataclasses.replace(r, function=counted(r.function)) for r in check.rules]
    )
    with mock.patch.object(runner, "catalogue", lambda: {check.name: alone}):
        said = said_of(map(record_of, manifests), coverage, now)
    return counter.lines, check.name in said


def grows_linearly(check, size, manifests, coverage, now):
    small, next_up, large = (
        work_of(check, multiplied(manifests, n), coverage, now)[0] for n in (size, size + 1, 10 * size)
    )
    return large <= 1.25 * (small + 9 * size * max(next_up - small, small / size / 10))


def excesses(test, manifests, checks, coverage, now):
    for check in map(catalogue().get, sorted(checks - grown)):
        # The first run also fills the caches.
        if (
            test.startswith(f"test_{check.name.replace('-', '_')}_fires")
            and work_of(check, manifests, coverage, now)[1]
        ):
            grown.add(check.name)
            # Some checks compare an object with all of its neighbours, but only up to a bound.
            if not any(grows_linearly(check, size, manifests, coverage, now) for size in (2, 20)):
                yield f"The work of {check.name} grows faster than the number of objects"


def with_readiness_reversed(manifest):
    status = copy.deepcopy(manifest.get("status", {}))
    for each in status.get("conditions", ()):
        each["status"] = "False" if each.get("status") == "True" else "True"
    for each in status.get("containerStatuses", ()):
        each["ready"], each["started"] = not each.get("ready"), not each.get("started")
    for count in "readyReplicas", "availableReplicas", "numberReady", "numberAvailable", "currentHealthy":
        status[count] = 0 if status.get(count) else 1
    before, after = record_of(manifest), record_of({**manifest, "status": status})
    return after if after.same_but_for_readiness(before) else before


def said_ignoring_readiness(check, records, coverage, now):
    said = []

    def noted(function):
        return lambda *arguments: said.extend((e.summary, e.message, e.severity) for e in function(*arguments)) or ()

    rules = [dataclasses.replace(r, function=noted(r.function)) for r in check.rules if r.ignores_readiness]
    with mock.patch.object(runner, "catalogue", lambda: {check.name: dataclasses.replace(check, rules=rules)}):
        said_of(records, coverage, now)
    return said


def false_claims(manifests, checks, coverage, now):
    for check in map(catalogue().get, checks):
        if any(rule.ignores_readiness for rule in check.rules):
            before, after = (
                said_ignoring_readiness(check, map(read, manifests), coverage, now)
                for read in (record_of, with_readiness_reversed)
            )
            if before != after:
                yield f"{check.name} does not ignore readiness: {before} became {after}"


@pytest.fixture(autouse=True)
def nothing_private_comes_out_and_work_is_linear(monkeypatch, request):
    manifests, situations = {}, []
    put, findings = World._put, World.findings

    def noting_put(world, manifest):
        meta = manifest["metadata"]
        manifests.setdefault(world, {})[manifest["kind"], meta.get("namespace"), meta["name"]] = manifest
        put(world, manifest)

    def noting_findings(world, check=None):
        found, objects = findings(world, check), manifests.get(world, {})
        if found and len(objects) <= MOST_OBJECTS and len(situations) < 4:
            tables = world.store.tables.items()
            coverage = [(kind, scope, each.state) for kind, table in tables for scope, each in table.coverage.items()]
            situations.append((list(objects.values()), {each.check for each in found}, coverage, world.now))
        return found

    monkeypatch.setattr(World, "_put", noting_put)
    monkeypatch.setattr(World, "findings", noting_findings)
    yield
    found = [leak for situation in situations for leak in leaks(*situation)]
    found += [excess for situation in situations for excess in excesses(request.node.name, *situation)]
    found += [claim for situation in situations for claim in false_claims(*situation)]
    assert not found, "\n".join(found)
