"""Installs the shipped manifests, for the tests of them."""

from contextlib import contextmanager

from lab import LabError
from tests.harness import HOME_NAMESPACE, Operator, eventually
from tools.chart import CHART


def helm_install(cluster, *options, namespace=HOME_NAMESPACE, chart=CHART):
    return cluster.run("helm", "upgrade", "--install", "kubevitals", chart, f"--namespace={namespace}", *options)


def helm_uninstall(cluster, *options, namespace=HOME_NAMESPACE):
    cluster.run("helm", "uninstall", "kubevitals", f"--namespace={namespace}", "--wait", *options)


def account(namespace=HOME_NAMESPACE):
    return f"system:serviceaccount:{namespace}:kubevitals"


def may(cluster, user, *request):
    try:
        cluster.kubectl("auth", "can-i", *request, f"--as={user}")
    except LabError as error:
        if "exited with 1: no" not in str(error) and "Warning" not in str(error):
            raise
        return False
    return True


def refused_writes(cluster, user):
    return [event["requestURI"] for event in cluster.writes(user) if event["responseStatus"]["code"] == 403]


@contextmanager
def as_deployed(cluster, namespace=HOME_NAMESPACE):
    """The operator with the installed Deployment's flags and account, but as a process, which needs no image."""
    pod = cluster.get("deployment/kubevitals", f"--namespace={namespace}")["spec"]["template"]["spec"]
    command, *flags = pod["containers"][0]["args"]
    assert command == "run"
    eventually(lambda: cluster.get("healthreports", f"--namespace={namespace}"))
    kubeconfig = cluster.kubeconfig_for_service_account(namespace, pod["serviceAccountName"])
    operator = Operator(cluster, *flags, f"--home-namespace={namespace}", kubeconfig=kubeconfig)
    try:
        operator.start()
        yield operator
    finally:
        operator.stop()
        print(operator.log)
