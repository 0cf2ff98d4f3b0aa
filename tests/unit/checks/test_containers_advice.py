"""Advice on pod specs."""

from tests import kit
from tests.world import World, rolled_out, running

PROBE = {"tcpSocket": {"port": "http"}}


def advised(workload, *others, **options):
    return World(rolled_out(workload, **options), *others, advice=True)


def reading(label):
    return [{"name": "TEAM", "valueFrom": {"fieldRef": {"fieldPath": f"metadata.labels['{label}']"}}}]


def test_requests_missing_fires_for_the_resource_that_has_none():
    world = advised(kit.deployment(resources={"limits": {"memory": "1Gi"}}))

    assert world.finding("requests-missing").message.startswith('No cpu request for container "app"')


def test_requests_missing_is_quiet_if_admission_fills_them_in():
    def defaulted(pod):
        pod["spec"]["containers"][0]["resources"] = {"requests": {"cpu": "100m", "memory": "64Mi"}}
        return running(pod)

    assert advised(kit.deployment(), make=defaulted).findings("requests-missing") == []


def test_memory_limit_missing_fires_once_for_all_containers():
    world = advised(kit.deployment(pod={"containers": [kit.container(), kit.container("proxy")]}))

    assert '"app" and "proxy"' in world.finding("memory-limit-missing").message


def test_memory_limit_missing_is_quiet_with_a_pod_level_limit():
    world = advised(kit.deployment(pod={"resources": {"limits": {"memory": "1Gi"}}}))

    assert world.findings("memory-limit-missing") == []


def test_liveness_missing_fires_on_a_manifest():
    world = World(kit.deployment(), advice=True, applied=False)

    assert world.finding("liveness-missing").field == "spec.template.spec.containers[app].livenessProbe"


def test_liveness_missing_is_quiet_with_a_probe_and_for_batch_work():
    assert advised(kit.deployment(livenessProbe=PROBE), kit.cronjob()).findings("liveness-missing") == []


def test_readiness_missing_fires_behind_a_service():
    assert "Service web" in advised(kit.deployment(), kit.service()).finding("readiness-missing").message


def test_readiness_missing_is_quiet_with_no_service_or_with_a_probe():
    world = advised(kit.deployment(readinessProbe=PROBE), kit.service(), rolled_out(kit.deployment("worker")))

    assert world.findings("readiness-missing") == []


def test_security_context_overridden_fires_with_both_values():
    workload = kit.deployment(pod={"securityContext": {"runAsUser": 1000}}, securityContext={"runAsUser": 0})

    message = advised(workload).finding("security-context-overridden").message
    assert message == 'Container "app" sets runAsUser to 0, which wins over the pod\'s 1000.'


def test_security_context_overridden_is_quiet_where_the_levels_agree():
    own = {"runAsUser": 1000, "runAsNonRoot": True}
    workload = kit.deployment(pod={"securityContext": {"runAsUser": 1000}}, securityContext=own)

    assert advised(workload).findings("security-context-overridden") == []


def test_downward_field_empty_fires_with_the_near_miss():
    world = advised(kit.deployment(labels={"team": "shop"}, env=reading("Team")))

    assert 'no label "Team"; it has "team"' in world.finding("downward-field-empty").message


def test_downward_field_empty_is_quiet_for_a_label_that_a_controller_adds():
    world = advised(kit.deployment(env=reading("pod-template-hash")), kit.cronjob(env=reading("job-name")))

    assert world.findings("downward-field-empty") == []
