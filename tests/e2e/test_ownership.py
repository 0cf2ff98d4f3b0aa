"""Fights and attribution, from the managedFields that the real API server and controllers write."""

import json

import pytest

from tests import kit
from tests.harness import eventually


@pytest.fixture(scope="module", autouse=True)
def _widgets(cluster):
    cluster.apply([kit.crd("Widget"), kit.crd("Gadget", status=False)])


def widget(kind="Widget", name="gear", **spec):
    return kit.obj("example.com/v1", kind, name, {"colour": "red"} | spec)


def patch(cluster, namespace, target, manager, changes, *options):
    arguments = ["--type=merge", f"--field-manager={manager}", "--patch", json.dumps(changes), *options]
    cluster.kubectl("patch", target, "-n", namespace, *arguments)


def finding(operator, namespace, report, check="field-fight"):
    def found():
        return [each for each in operator.reports(namespace)[report]["status"]["findings"] if each["check"] == check]

    (only,) = eventually(found)
    return only


def caught_up(cluster, operator, namespace, manifest):
    """Start a fight on a further object of a kind. Once it is reported, all earlier writes of the kind were judged."""
    cluster.apply([manifest], namespace)
    kind, name = manifest["kind"].lower(), manifest["metadata"]["name"]
    for manager in "abab":
        patch(cluster, namespace, f"{kind}/{name}", manager, {"metadata": {"labels": {"turn": manager}}})
    finding(operator, namespace, f"{kind}-{name}")


def fought_over(operator, namespace):
    reports = operator.reports(namespace).items()
    return {name for name, each in reports for f in each["status"].get("findings", ()) if f["check"] == "field-fight"}


def replicas_become(cluster, namespace, count, name="web"):
    eventually(lambda: cluster.get("deployment", name, "-n", namespace)["spec"]["replicas"] == count)


def test_the_autoscaler_against_a_forced_apply_is_reported_and_survives_a_restart(cluster, namespace, operator):
    cluster.apply([kit.deployment(replicas=1), kit.autoscaler(minReplicas=2)], namespace)
    replicas_become(cluster, namespace, 2)
    cluster.apply([kit.deployment(replicas=1)], namespace)

    fight = finding(operator, namespace, "deployment-web")
    assert fight["field"] == "spec.replicas"
    assert "deployer and kube-controller-manager (the HorizontalPodAutoscaler" in fight["message"]
    assert "one pod" in fight["remedy"]

    operator.restart()
    caught_up(cluster, operator, namespace, kit.deployment("later", replicas=0))
    assert finding(operator, namespace, "deployment-web") == fight


def test_two_clients_fight_over_a_custom_resource_and_its_report_is_written_once(cluster, namespace, operator):
    cluster.apply([widget()], namespace, "painter")

    def exchange():
        patch(cluster, namespace, "widget/gear", "decorator", {"spec": {"colour": "blue"}})
        cluster.apply([widget()], namespace, "painter")

    exchange()
    exchange()
    fight = finding(operator, namespace, "widget-gear")
    assert fight["field"] == "spec.colour"
    assert {each["manager"] for each in fight["changedBy"]["fight"]["writers"]} == {"painter", "decorator"}

    written = operator.reports(namespace)["widget-gear"]["metadata"]["resourceVersion"]
    for _ in range(5):
        exchange()
    caught_up(cluster, operator, namespace, widget(name="later"))
    assert operator.reports(namespace)["widget-gear"]["metadata"]["resourceVersion"] == written


def test_a_fight_over_a_webhooks_bundle_is_reported(cluster, namespace, operator):
    def configuration(bundle):
        hook = {"name": "check.example.com", "sideEffects": "None", "admissionReviewVersions": ["v1"]}
        hook["clientConfig"] = {"url": "https://check.example.test", "caBundle": bundle}
        kind = "ValidatingWebhookConfiguration"
        return kit.obj("admissionregistration.k8s.io/v1", kind, namespace, webhooks=[hook])

    for manager, bundle in [("chart", "Cg=="), ("cainjector", "Y2E=")] * 2:
        cluster.apply([configuration(bundle)], manager=manager)

    fight = finding(operator, "kubevitals-system", f"validatingwebhookconfiguration-{namespace}")
    assert fight["field"] == "webhooks[check.example.com].clientConfig.caBundle"
    cluster.kubectl("delete", "validatingwebhookconfiguration", namespace)


def test_fights_with_only_one_side_named_are_reported(cluster, namespace, operator):
    cluster.apply([widget(name="pruned"), widget(name="flipped")], namespace)
    for _ in range(3):
        patch(cluster, namespace, "widget/pruned", "injector", {"spec": {"sidecar": True}})
        patch(cluster, namespace, "widget/pruned", "pruner", {"spec": {"sidecar": None}})
        cluster.apply([widget(name="flipped", colour="blue")], namespace)
        cluster.apply([widget(name="flipped", colour="green")], namespace)

    assert "injector keeps setting spec.sidecar" in finding(operator, namespace, "widget-pruned")["message"]
    assert "deployer keeps flipping spec.colour" in finding(operator, namespace, "widget-flipped")["message"]


def test_ordinary_writes_to_deployments_are_no_fight(cluster, namespace, operator, kubevitals):
    scaled, shared, moved = (kit.deployment(name, replicas=0) for name in ("scaled", "shared", "moved"))
    cluster.apply([scaled, shared, kit.deployment(replicas=None), kit.autoscaler(minReplicas=2)], namespace)

    cluster.kubectl("scale", "deployment/scaled", "--replicas=1", "-n", namespace)
    for manager in "second", "deployer", "third", "second":
        cluster.apply([shared], namespace, manager)
    cluster.kubectl("apply", "-n", namespace, "-f-", stdin=json.dumps(moved))
    for version in "123":
        moved["metadata"]["labels"] = {"version": version}
        cluster.kubectl("apply", "--server-side", "-n", namespace, "-f-", stdin=json.dumps(moved))
    for _ in range(3):
        replicas_become(cluster, namespace, 2)
        patch(cluster, namespace, "deployment/web", "keda", {"spec": {"replicas": 1}}, "--subresource=scale")
        cluster.apply([kit.deployment(replicas=None)], namespace)

    caught_up(cluster, operator, namespace, kit.deployment("later", replicas=0))
    assert fought_over(operator, namespace) == {"deployment-later"}

    reports = json.loads(kubevitals("scan", "-n", namespace, "--advice", "-o", "json").stdout)["items"]
    drift = [f for each in reports for f in each["status"].get("findings", ()) if f["check"] == "field-drift"]
    assert [(each["object"]["name"], each["field"]) for each in drift] == [("scaled", "spec.replicas")]


@pytest.mark.parametrize(("kind", "options"), [("Widget", ["--subresource=status"]), ("Gadget", [])])
def test_busy_status_updates_are_no_fight(cluster, namespace, operator, kind, options):
    cluster.apply([widget(kind)], namespace)
    for manager in "ababab":
        patch(cluster, namespace, f"{kind}/gear", manager, {"status": {"leader": manager}}, *options)

    caught_up(cluster, operator, namespace, widget(kind, "later"))
    assert fought_over(operator, namespace) == {f"{kind.lower()}-later"}


def test_a_release_that_changed_the_pods_labels_is_blamed_and_not_the_service(cluster, namespace, operator):
    cluster.apply([kit.deployment(labels={"tier": "front"})], namespace, "release")
    cluster.apply([kit.service(selector={"app": "web", "tier": "front"})], namespace, "platform")
    operator.report(namespace, "deployment-web", health="Healthy")

    cluster.apply([kit.deployment(labels={"tier": "frontend"})], namespace, "release")

    who = finding(operator, namespace, "service-web", "service-selector-mismatch")["changedBy"]
    assert (who["manager"], who["witnessed"], who["object"]["kind"]) == ("release", True, "Deployment")
    assert who["field"] == "spec.template.metadata.labels[tier]"


def test_a_bad_image_is_traced_to_who_set_it(cluster, namespace, operator, kubevitals):
    cluster.apply([kit.deployment()], namespace)
    operator.report(namespace, "deployment-web", health="Healthy")

    cluster.kubectl("set", "image", "deployment/web", "app=registry.test/web:2", "-n", namespace)

    seen = finding(operator, namespace, "deployment-web", "image-pull-failing")["changedBy"]
    assert (seen["manager"], seen["operation"], seen["witnessed"]) == ("kubectl-set", "Update", True)
    (report,) = json.loads(kubevitals("scan", "-n", namespace, "-o", "json").stdout)["items"]
    assert report["status"]["findings"][0]["changedBy"] == {key: seen[key] for key in ("manager", "operation", "time")}
