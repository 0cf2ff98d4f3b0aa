"""Fixtures for tests on a real cluster. docs/lab.md shows them in use."""

import functools
import os
import secrets
from contextlib import ExitStack

import pytest

from lab import Lab, Mode, why_unsupported
from tests import kit
from tests.harness import Operator, client, run_kubevitals


@pytest.fixture(scope="session", autouse=True)
def lab_supported():
    if reason := why_unsupported():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def clusters():
    with ExitStack() as stack:
        yield lambda mode=Mode.FULL, **options: stack.enter_context(Lab(mode=mode, **{"audit": True, **options}))


@pytest.fixture(scope="module")
def start_cluster():
    """Starts clusters that last as long as the module: `start_cluster("control-plane", flags=...)`.

    A module that would spoil the shared cluster overrides `cluster` with one, and the other fixtures follow.
    """
    yield from clusters()


@pytest.fixture
def own_cluster():
    """Like `start_cluster`, for one test."""
    yield from clusters()


@pytest.fixture(scope="session")
def cluster():
    """A cluster with a node that runs containers, shared by the tests of one pytest process."""
    with Lab(audit=True) as lab:
        yield lab


@pytest.fixture(scope="module")
def bare_cluster(start_cluster):
    """etcd and an API server, with no controller to change what a test writes."""
    return start_cluster(Mode.BARE)


@pytest.fixture
def current_cluster(request):
    """`bare_cluster` if the test asks for it, else `cluster`. The test runs on its network."""
    lab = request.getfixturevalue("bare_cluster" if "bare_cluster" in request.fixturenames else "cluster")
    with lab.network():
        yield lab


@pytest.fixture(autouse=True)
def _on_the_clusters_network(request):
    if {"cluster", "bare_cluster"} & set(request.fixturenames):
        request.getfixturevalue("current_cluster")


@pytest.fixture
def namespace(current_cluster):
    """The name of a fresh namespace, ready for pods."""
    name = f"test-{secrets.token_hex(3)}"
    current_cluster.apply([kit.namespace(name), kit.obj("v1", "ServiceAccount", "default")], name)
    yield name
    current_cluster.kubectl("delete", "namespace", name, "--wait=false", "--ignore-not-found")


@pytest.fixture
def user(current_cluster):
    """A pykube-ng client, logged in as `admin`."""
    api = client(current_cluster)
    with api.session:
        yield api


@pytest.fixture
def kubevitals(current_cluster):
    """Runs the command line against the cluster, logged in as `kubevitals`."""
    return functools.partial(run_kubevitals, cluster=current_cluster)


@pytest.fixture(scope="module")
def operator(cluster):
    """The operator, running on `cluster` for as long as the module."""
    with Operator(cluster) as running:
        yield running
