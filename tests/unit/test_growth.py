"""The work of each feature grows no faster than its input. For single checks, see checks/conftest.py."""

import asyncio
import json

import pytest

from kubevitals.cluster.reader import Cluster
from kubevitals.commands import from_files
from kubevitals.commands.planning import PlanRequest, make_plan
from kubevitals.diagnosis.answers import answer_about
from kubevitals.diagnosis.rollout_status import progress_of
from kubevitals.kinds.namespaces import Namespace
from kubevitals.logs import read_log
from kubevitals.outputs.terminal.briefs import plan_brief, scan_brief, why_brief
from kubevitals.outputs.terminal.page import Page
from kubevitals.outputs.terminal.plan import write_plan
from kubevitals.outputs.terminal.scan import write_scan
from kubevitals.outputs.terminal.why import write_why
from tests import kit
from tests.changes import READS_MODE, SETTINGS, asks, ports
from tests.growth import superlinear_in
from tests.logged import LoggedWorld, crashing, env
from tests.unit.checks.test_ownership import Story, widget
from tests.unit.ownership.test_what_changed import crashing as crashes
from tests.unit.ownership.test_what_changed import history, serves, world_of
from tests.unit.plan.test_plan import set_by
from tests.unit.terminal.test_gate import not_found
from tests.unit.test_history import DB, Replica, Server, subject
from tests.world import NOW, World, flattened, merged, owned_by, rolled_out, running, stored, waiting

WEB = [*rolled_out(kit.deployment()), kit.service()]


def names(count):
    return [f"app-{number}" for number in range(count)]


def app(name, release):
    """A workload with all that a chart puts around it, each part of which differs from release to release."""
    backend = {"service": {"name": name, "port": {"number": 80}}}
    path = {"path": f"/{release}", "pathType": "Prefix", "backend": backend}
    rule = {"host": f"{name}.example.com", "http": {"paths": [path]}}
    settings = {"envFrom": [{"configMapRef": {"name": name}}]}
    return [
        kit.deployment(name, labels={"release": str(release)}, **settings, **asks("1m")),
        kit.config_map(name, RELEASE=str(release)),
        kit.service(name, sessionAffinity="ClientIP" if release > 1 else "None"),
        kit.obj("networking.k8s.io/v1", "Ingress", name, {"rules": [rule]}),
        kit.autoscaler(name, minReplicas=release, maxReplicas=9),
        kit.budget(name, name, maxUnavailable=release),
        kit.network_policy(name, {"app": name}, ingress=[{}]),
    ]


def deployed(objects):
    return [rolled_out(each) if each["kind"] == "Deployment" else each for each in objects]


def new_release(size):
    live = [deployed(app(name, 1)) for name in names(size)]
    return [live, kit.quota(pods="9999")], [app(name, 2) for name in names(size)], None


def first_release(size):
    return [SETTINGS, kit.quota(pods="9999")], [app(name, 1) for name in names(size)], None


def renamed_ports(size):
    live = [[rolled_out(kit.deployment(name)), kit.service(name)] for name in names(size)]
    return live, [kit.deployment(name, ports=ports(web=8080)) for name in names(size)], "service-port-mismatch"


def changed_selectors(size):
    live = [rolled_out(kit.deployment(name)) for name in names(size)]
    narrower = {"spec": {"selector": {"matchLabels": {"tier": "web"}}}}
    changed = [merged(kit.deployment(name, labels={"tier": "web"}), narrower) for name in names(size)]
    return live, changed, "field-immutable"


def removed_versions(size):
    old = [kit.deployment(name) | {"apiVersion": "extensions/v1beta1"} for name in names(size)]
    return WEB, old, "api-version-unserved"


def fields_of_an_operator(size):
    cache, owned = kit.obj("example.com/v1", "Cache", "main"), {"f:data": {"f:MODE": {}}}
    live = [set_by("cache-operator", owned_by(kit.config_map(name, MODE="fast"), cache), owned) for name in names(size)]
    return live, [kit.config_map(name, MODE="slow") for name in names(size)], "field-taken-back"


def one_config_map_for_all(size):
    live = [rolled_out(kit.deployment(name, **READS_MODE)) for name in names(size)]
    return [SETTINGS, live], [kit.config_map(SPARE="1")], "reference-missing"


@pytest.fixture
def saved(tmp_path):
    def save(name, objects):
        (tmp_path / name).write_text("\n".join(map(json.dumps, objects)))
        return str(tmp_path / name)

    return save


@pytest.mark.parametrize(
    "change",
    [
        new_release,
        first_release,
        renamed_ports,
        changed_selectors,
        removed_versions,
        fields_of_an_operator,
        one_config_map_for_all,
    ],
)
def test_plan(saved, change):
    def plan(size):
        live, manifests, check = change(size)
        files = [saved("app.json", flattened(manifests))], "shop", [saved("dump.json", map(stored, flattened(live)))]
        made = asyncio.run(make_plan(PlanRequest(*files)))
        write_plan(Page(), made)
        assert plan_brief(made)
        assert {each.check for each in made.faults} == ({check} if check else set())

    assert not (found := superlinear_in(plan, 10)), found


@pytest.mark.parametrize("make", [running, not_found])
def test_wait_on_a_release(make):
    def wait(size):
        world = World([rolled_out(kit.deployment(name), make), kit.service(name)] for name in names(size))
        release = progress_of([(Namespace, "", "shop")], lambda: Cluster(world.store), NOW)
        assert len(release.members) > size and release.arrived == (make is running)

    assert not (found := superlinear_in(wait, 10)), found


def on_a_dead_registry(pod):
    return waiting(pod, "ErrImagePull", "dial tcp: lookup registry.example.com: no such host")


@pytest.mark.parametrize(("make", "one_root"), [(not_found, False), (on_a_dead_registry, True)])
def test_scan_and_why_with_many_root_causes_or_many_victims_of_one(make, one_root):
    def explain(size):
        workloads = [kit.deployment(name, image=f"registry.example.com/{name}:1") for name in names(size)]
        objects = flattened([rolled_out(each, make), kit.service(each["metadata"]["name"])] for each in workloads)
        world = World(objects)
        write_scan(Page(), world.engine.diagnosis(), None, advice=True)
        brief = scan_brief(world.engine.diagnosis(), None, (), advice=True)
        answer = answer_about(world.store.table(Namespace).get("", "shop"), Cluster(world.store), NOW)
        write_why(Page(), answer, advice=True)
        assert len(brief["rootCauses"]) == len(why_brief(answer, (), advice=True)["rootCauses"])
        assert len(brief["rootCauses"]) == (1 if one_root else size)

    assert not (found := superlinear_in(explain, 10)), found


@pytest.mark.parametrize("cause", [None, DB])
def test_the_history_of_many_incidents_or_of_many_victims_of_one(cause):
    def record(size):
        replica = Replica(Server()).fails(DB)
        for name in names(size):
            replica.fails(subject(name), cause)
        for name in names(size):
            replica.heals(subject(name))
        assert [each.object for each in replica.tally.root_causes()] == [DB]

    assert not (found := superlinear_in(record, 100)), found


def test_a_fight_over_many_fields():
    def fight(size):
        story = Story(widget())
        for turn, manager in enumerate(["painter", "deployer"] * 2):
            story.write(manager, {"spec": dict.fromkeys(names(size), turn % 2)})
        assert story.fights

    assert not (found := superlinear_in(fight, 2)), found


def test_what_changed_among_many_variables():
    def explain(size):
        before, after = ({"env": env(**dict.fromkeys(names(size), value))} for value in "ab")
        world = world_of(history((900, before, serves), (20, after, crashes)))
        assert world.finding("container-crashing").changed_by

    assert not (found := superlinear_in(explain, 20)), found


def test_a_log_of_many_errors():
    def read(size):
        assert read_log("".join(f"ERROR dial tcp {name}:5432: connection refused\n" for name in names(size))).cause

    assert not (found := superlinear_in(read, 20)), found


def test_many_logs_that_each_blame_a_service():
    def diagnose(size):
        logs = {f"{name}-": f"FATAL dial tcp db-{name}:80: connection refused" for name in names(size)}
        clients = [crashing(name, env=env(DB_HOST=f"db-{name}")) for name in names(size)]
        servers = [
            [rolled_out(kit.deployment(f"db-{name}"), not_found), kit.service(f"db-{name}")] for name in names(size)
        ]
        assert {check for check, _ in LoggedWorld(logs, clients, servers).roots} == {"image-pull-failing"}

    assert not (found := superlinear_in(diagnose, 10)), found


def test_a_cel_rule_on_many_resources(saved):
    rule = {"apiVersion": "example.com/v1", "kind": "Pump", "failed": "status.pressure < 3"}
    policy = kit.obj("kubevitals.dev/v1alpha1", "HealthPolicy", "rules", {"customKinds": [rule]})

    def scan(size):
        pumps = [kit.obj("example.com/v1", "Pump", name, {}, status={"pressure": 1}) for name in names(size)]
        scanned = from_files.scan([saved("dump.json", map(stored, [policy, *pumps]))], None, NOW, (), advice=False)
        assert sum(len(each.faults) for each in scanned.diagnosis.reports()) >= size

    assert not (found := superlinear_in(scan, 10)), found
