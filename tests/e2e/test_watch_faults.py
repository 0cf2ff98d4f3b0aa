"""The list-and-watch loop under a control plane that is unwell."""

import pytest

from tests import kit
from tests.e2e.faulty import break_claim, remove_claim
from tests.harness import Operator, converges, eventually, install_crds
from tests.proxy import CUT_SHORT, HANG, PASS, Proxy

CLAIMS = "persistentvolumeclaims"
STALE_CLAIMS = ("PersistentVolumeClaim", "stale")


@pytest.fixture(scope="module")
def cluster(bare_cluster):
    return bare_cluster


@pytest.fixture(scope="module")
def shared_proxy(cluster):
    with Proxy(cluster) as proxy:
        yield proxy


@pytest.fixture
def proxy(shared_proxy):
    yield shared_proxy
    shared_proxy.heal()


@pytest.fixture(scope="module")
def operator(cluster, shared_proxy):
    with Operator(cluster, "--watch-timeout", 15, kubeconfig=shared_proxy.kubeconfig) as running:
        yield running
        assert running.process.poll() is None


def for_claims(verdict):
    return lambda request: verdict if request.plural == CLAIMS else PASS


def claims_synced(operator):
    return operator.metric("kubevitals_kind_synced", kind="PersistentVolumeClaim")


def test_only_the_first_list_may_come_from_the_watch_cache(cluster):
    def versions_asked_for():
        lists = (each.query for each in proxy.requests if each.plural == CLAIMS and not each.watch)
        return [query.get("resourceVersionMatch") for query in lists if query["limit"] == "100"]

    with Proxy(cluster) as proxy, Operator(cluster, kubeconfig=proxy.kubeconfig):
        gone = iter([410])
        proxy.rule = lambda request: next(gone, PASS) if request.plural == CLAIMS and request.watch else PASS
        proxy.break_watches(CLAIMS)

        eventually(lambda: versions_asked_for() == ["NotOlderThan", None])


def test_while_a_kind_is_stale_that_shows_and_nothing_is_raised_or_cleared(cluster, namespace, operator, proxy):
    old = break_claim(cluster, namespace, "old")
    operator.report(namespace, old)
    proxy.rule = for_claims(503)
    proxy.break_watches(CLAIMS)
    eventually(lambda: STALE_CLAIMS in operator.gaps())

    remove_claim(cluster, namespace, "old")
    new = break_claim(cluster, namespace, "new")
    cluster.apply([kit.storage_class(f"absent-{namespace}-old"), kit.deployment(replicas=0)], namespace)

    operator.report(namespace, "deployment-web")
    assert set(operator.reports(namespace)) == {old, "deployment-web"}
    assert claims_synced(operator) == 0
    assert operator.probe("/healthz") == 200
    cluster.kubectl("delete", f"storageclass/absent-{namespace}-old")
    proxy.heal()
    operator.report(namespace, new)
    converges(cluster)
    eventually(lambda: operator.gaps() == set())


def test_a_silent_watch_is_noticed(cluster, namespace, operator, proxy):
    proxy.rule = for_claims(HANG)
    name = break_claim(cluster, namespace)

    eventually(lambda: claims_synced(operator) == 0)
    proxy.heal()

    operator.report(namespace, name)
    assert operator.metric("kubevitals_watch_restarts_total", kind="PersistentVolumeClaim") > 0


def test_after_410_gone_what_was_deleted_in_the_gap_is_dropped(cluster, namespace, operator, proxy):
    name = break_claim(cluster, namespace)
    operator.report(namespace, name)
    proxy.rule = for_claims(500)
    proxy.break_watches(CLAIMS)
    remove_claim(cluster, namespace)
    refusals = iter([410])

    proxy.rule = lambda request: next(refusals, PASS) if request.plural == CLAIMS and request.watch else PASS

    operator.no_report(namespace, name)
    converges(cluster)


def test_an_expired_page_token_starts_the_list_again(cluster, namespace, operator, proxy):
    name = break_claim(cluster, namespace, "zz-on-the-last-page")
    cluster.apply(
        [kit.claim(f"idle-{number}", storage_class="zonal") for number in range(110)]
        + [kit.storage_class("zonal", volumeBindingMode="WaitForFirstConsumer")],
        namespace,
    )
    before = operator.report(namespace, name)
    gone, expired = iter([410]), iter([410])

    def rule(request):
        if request.plural != CLAIMS:
            return PASS
        return next(gone, PASS) if request.watch else next(expired, PASS) if "continue" in request.query else PASS

    proxy.rule = rule
    proxy.requests.clear()
    proxy.break_watches(CLAIMS)

    # Each of the three failures can be followed by the longest back-off.
    eventually(lambda: sum(each.plural == CLAIMS and "continue" in each.query for each in proxy.requests) >= 2, 120)
    converges(cluster)
    assert operator.reports(namespace)[name] == before


def test_a_stream_cut_in_the_middle_of_an_object_loses_nothing(cluster, namespace, operator, proxy):
    restarts = operator.metric("kubevitals_watch_restarts_total", kind="PersistentVolumeClaim")
    proxy.rule = for_claims(CUT_SHORT)
    name = break_claim(cluster, namespace)

    eventually(lambda: operator.metric("kubevitals_watch_restarts_total", kind="PersistentVolumeClaim") > restarts)
    proxy.heal()

    operator.report(namespace, name)


def test_retry_after_is_obeyed(cluster, namespace, operator, proxy):
    def asked():
        return [each.at for each in proxy.requests if each.plural == CLAIMS]

    eventually(lambda: claims_synced(operator) == 1)
    proxy.rule = for_claims((429, {"Retry-After": "3"}))
    proxy.requests.clear()
    proxy.break_watches(CLAIMS)
    eventually(lambda: len(asked()) >= 2)
    proxy.heal()

    assert asked()[1] - asked()[0] >= 3
    operator.report(namespace, break_claim(cluster, namespace))


@pytest.mark.parametrize("fault", [410, CUT_SHORT])
def test_policies_get_their_status_after_their_watch_breaks(fault, cluster, operator, proxy):
    name = f"after-{str(fault).replace(' ', '-')}"
    breaks = operator.log.count("starts again")
    eventually(lambda: sum(each.described.plural == "healthpolicies" for each in list(proxy.open_streams)) >= 2)
    proxy.rule = lambda request: fault if request.plural == "healthpolicies" else PASS
    cluster.apply([kit.obj("kubevitals.dev/v1alpha1", "HealthPolicy", name, {})])
    proxy.break_watches("healthpolicies")

    eventually(lambda: operator.log.count("starts again") > breaks)
    proxy.heal()

    cluster.kubectl("wait", "--for=condition=Ready", f"healthpolicy/{name}", "--timeout=90s")


@pytest.mark.parametrize("program", ["kube-apiserver", "etcd"])
def test_it_outlives_a_restart_of(program, cluster, namespace, operator):
    kept, dropped = break_claim(cluster, namespace, "kept"), break_claim(cluster, namespace, "dropped")
    before = operator.report(namespace, kept)
    operator.report(namespace, dropped)

    cluster.restart(program)
    eventually(lambda: cluster.get("pvc", "-n", namespace))
    remove_claim(cluster, namespace, "dropped")

    operator.no_report(namespace, dropped, timeout=120)
    converges(cluster)
    assert operator.reports(namespace)[kept] == before


def test_after_etcd_loses_its_latest_writes_the_store_follows(own_cluster):
    cluster = own_cluster("bare")
    with Operator(cluster) as operator:
        cluster.apply([kit.config_map(f"filler-{number}") for number in range(300)], "default")
        operator.report("default", break_claim(cluster, "default", "lost"))
        cluster.stop("kube-apiserver")
        cluster.stop("etcd")
        cluster.start("etcd", f"--data-dir={cluster.folder}/state/restored")
        cluster.start("kube-apiserver")
        install_crds(cluster)

        operator.report("default", break_claim(cluster, "default", "after"), timeout=120)

        converges(cluster)


def test_events_that_cannot_be_listed_do_not_keep_it_from_starting(own_cluster):
    cluster = own_cluster("bare")
    with Proxy(cluster) as proxy:
        proxy.rule = lambda request: 500 if request.plural == "events" else PASS

        with Operator(cluster, kubeconfig=proxy.kubeconfig) as operator:
            operator.report("default", break_claim(cluster, "default"))
            eventually(lambda: ("Event", "stale") in operator.gaps())
