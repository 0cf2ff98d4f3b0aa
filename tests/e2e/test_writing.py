"""Reports end up right whoever else touches them, and only one replica writes."""

import json

import pytest

from tests import kit
from tests.e2e.faulty import break_claim, remove_claim
from tests.harness import HOME_NAMESPACE, Operator, converges, eventually, install_crds, timeless
from tests.proxy import CUT_SHORT, HANG, PASS, Proxy


@pytest.fixture(scope="module")
def cluster(bare_cluster):
    return bare_cluster


def leads(operator):
    return operator.metric("kubevitals_leader") == 1


def test_reports_edited_deleted_or_made_by_hand_are_put_right(cluster, namespace):
    name = break_claim(cluster, namespace)
    with Operator(cluster) as operator:
        right = timeless(operator.report(namespace, name))
        for meddling in (
            ["patch", "--type=merge", "-p", '{"status":{"health":"Healthy","findings":null}}'],
            ["patch", "--type=merge", "-p", '{"status":null}'],
            ["patch", "--type=merge", "-p", '{"metadata":{"labels":{"kubevitals.dev/health":"Idle"}}}'],
            ["delete"],
        ):
            cluster.kubectl(*meddling, f"healthreport/{name}", "-n", namespace)
            eventually(lambda: timeless(operator.reports(namespace)[name]) == right)

        subject = {
            "subject": {"apiVersion": "apps/v1", "kind": "Deployment", "namespace": namespace, "name": "made-up"}
        }
        cluster.apply([kit.obj("kubevitals.dev/v1alpha1", "HealthReport", "made-up", subject)], namespace)
        operator.no_report(namespace, "made-up")


def test_a_subject_made_anew_under_the_same_name_gets_a_new_report(cluster, namespace):
    name = break_claim(cluster, namespace)
    with Operator(cluster) as operator:
        operator.report(namespace, name)

        remove_claim(cluster, namespace)
        break_claim(cluster, namespace)

        uid = cluster.get("pvc/data", "-n", namespace)["metadata"]["uid"]
        eventually(lambda: operator.reports(namespace)[name]["spec"]["subject"]["uid"] == uid)
        converges(cluster)


def test_writes_refused_in_one_namespace_hold_up_no_other(cluster, namespace):
    cluster.apply([kit.namespace("locked")])
    resources = {
        "apiGroups": ["kubevitals.dev"],
        "apiVersions": ["*"],
        "operations": ["*"],
        "resources": ["healthreports"],
    }
    refusal = {
        "matchConstraints": {"resourceRules": [resources]},
        "validations": [{"expression": "request.namespace != 'locked'"}],
    }
    admission = "admissionregistration.k8s.io/v1"
    binding = {"policyName": "locked", "validationActions": ["Deny"]}
    cluster.apply([kit.obj(admission, "ValidatingAdmissionPolicy", "locked", refusal)])
    cluster.apply([kit.obj(admission, "ValidatingAdmissionPolicyBinding", "locked", binding)])

    with Operator(cluster) as operator:
        name = break_claim(cluster, "locked")
        operator.report(namespace, break_claim(cluster, namespace))
        eventually(lambda: operator.metric("kubevitals_report_writes_total", result="error") >= 3)
        assert operator.log.count("Cannot write report") == 1

        cluster.kubectl("delete", "validatingadmissionpolicybinding/locked")

        operator.report("locked", name)


def test_answers_to_its_writes_that_are_cut_short_do_no_harm(cluster, namespace):
    with Proxy(cluster) as proxy, Operator(cluster, kubeconfig=proxy.kubeconfig) as operator:
        proxy.rule = lambda request: PASS if request.method == "GET" and "/leases" not in request.path else CUT_SHORT
        name = break_claim(cluster, namespace)
        eventually(lambda: "Cannot hold the Lease" in operator.log)
        proxy.heal()

        operator.report(namespace, name)
        converges(cluster)


def test_a_report_that_does_not_stay_as_written_is_retried_ever_more_slowly(cluster, namespace):
    summary = "/spec/versions/0/schema/openAPIV3Schema/properties/status/properties/summary"
    older_crd = json.dumps([{"op": "remove", "path": summary}])
    with Operator(cluster) as operator:
        cluster.kubectl("patch", "crd/healthreports.kubevitals.dev", "--type=json", "-p", older_crd)
        operator.report(namespace, break_claim(cluster, namespace))

        eventually(lambda: "does not stay as written" in operator.log)
        writes = [each for each in cluster.writes("kubevitals") if each["objectRef"].get("namespace") == namespace]
        assert len(writes) < 15
    install_crds(cluster)


def test_killed_in_the_middle_of_writing_it_finishes_after_a_restart(cluster, namespace):
    cluster.apply([kit.deployment(f"web-{number}", replicas=0) for number in range(30)], namespace)
    with Operator(cluster, "--write-rate", 2) as operator:
        eventually(lambda: operator.reports(namespace))
        operator.process.kill()
        operator.process.wait()
    assert len(operator.reports(namespace)) < 30

    with Operator(cluster):
        converges(cluster)
    cluster.kubectl("delete", "deployments", "--all", "-n", namespace)


def test_the_standby_is_silent_and_takes_over_with_nothing_lost(cluster, namespace):
    name = break_claim(cluster, namespace)
    with Operator(cluster) as first:
        before = first.report(namespace, name)
        with Operator(cluster) as second:
            assert (leads(first), leads(second)) == (True, False)
            assert second.metrics("kubevitals_findings") == []
            assert second.metric("kubevitals_report_writes_total") == 0

            assert first.stop() == 0

            second.report(namespace, break_claim(cluster, namespace, "later"))
            assert second.reports(namespace)[name] == before
            assert second.metric("kubevitals_findings", namespace=namespace) == 2


def test_a_leader_that_is_cut_off_stops_before_the_standby_starts(cluster, namespace):
    with Proxy(cluster) as proxy, Operator(cluster, kubeconfig=proxy.kubeconfig) as first:
        eventually(lambda: leads(first))
        with Operator(cluster) as second:
            # Only the Lease is cut, so the old leader could go on writing reports if it wanted to.
            proxy.rule = lambda request: HANG if "/leases" in request.path else PASS

            eventually(lambda: leads(second))

            assert not leads(first)
            proxy.requests.clear()
            second.report(namespace, break_claim(cluster, namespace))
            assert [each for each in proxy.requests if each.method != "GET" and "/leases" not in each.path] == []
            proxy.heal()
            eventually(lambda: first.metrics("kubevitals_findings") == [])


def test_sigterm_ends_it_cleanly_even_if_the_api_server_hangs(cluster):
    with Proxy(cluster) as proxy, Operator(cluster, kubeconfig=proxy.kubeconfig) as operator:
        operator.report(HOME_NAMESPACE, "cluster")
        proxy.rule = lambda request: HANG

        assert operator.stop() == 0
        assert "Traceback" not in operator.log
