from tests import kit
from tests.cases import PASTE, Case

BROKEN = kit.IMAGE_NOT_FOUND
GATED = {"schedulingGates": [{"name": "example.com/queue"}]}
ONE_TO_A_NODE = {
    "affinity": {
        "podAntiAffinity": {
            "requiredDuringSchedulingIgnoredDuringExecution": [
                {"labelSelector": {"matchLabels": {"app": "web"}}, "topologyKey": "kubernetes.io/hostname"}
            ]
        }
    }
}
MUTE_NODE = kit.node("mute", taint="dedicated")
ON_MUTE_NODE = {"nodeSelector": {"kubernetes.io/hostname": "mute"}, "tolerations": [{"key": "dedicated"}]}
SURGE = {"updateStrategy": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}}


def exclusive_claim(name):
    modes = {"accessModes": ["ReadWriteOncePod"]}
    return [kit.volume(name, **modes), kit.claim(storage_class=name, **modes)]


def restart(target, finishes=False):
    def steps(stage):
        stage.rolled_out(target)
        stage.kubectl("rollout", "restart", target)
        if finishes:
            stage.rolled_out(target)

    return steps


def release(target, manifest):
    def steps(stage):
        stage.rolled_out(target)
        stage.apply(manifest)

    return steps


def pull_has_failed(stage, pod):
    stage.until(lambda: "Pull" in stage.get("pod", pod)["status"]["containerStatuses"][0]["state"]["waiting"]["reason"])


def bad_release_rolled_back(stage):
    release("sts/db", kit.statefulset(image=BROKEN))(stage)
    pull_has_failed(stage, "db-0")
    stage.kubectl("rollout", "undo", "sts/db")


def then_applied(manifest):
    def steps(stage):
        pull_has_failed(stage, "db-0")
        stage.apply(manifest)

    return steps


def selecting(manifest, **labels):
    manifest["spec"]["selector"] = {"matchLabels": labels}
    manifest["spec"]["template"]["metadata"]["labels"] = labels
    return manifest


def recreate_with_own_label(stage):
    stage.kubectl("delete", "deploy/web")
    stage.apply(selecting(kit.deployment(), app="web", track="stable"))


def shared_folder(name):
    return kit.mounts({"hostPath": {"path": f"/run/volumes/{name}", "type": "DirectoryOrCreate"}})


def hanging_hook(name):
    """No status tells of a postStart hook that does not return, so no specific check can."""
    hook = {"exec": {"command": kit.sh("until test -e /data/go; do sleep 1; done")}}
    return {"lifecycle": {"postStart": hook}, **shared_folder(name)}


def release_hook(stage):
    stage.apply(kit.job("release", command=["touch", "/data/go"], **shared_folder(stage.namespace)))


CASES = [
    Case("ok-rolled-out", [kit.deployment()], then=restart("deploy/web", finishes=True)),
    Case("ok-created-paused", [kit.deployment(spec={"paused": True})]),
    Case("ok-gated-rollout", [kit.deployment(spec={"progressDeadlineSeconds": 5}, pod=GATED)]),
    Case("ok-gated-replica", [kit.statefulset(pod=GATED)]),
    Case(
        "hook-hangs",
        [kit.deployment(spec={"progressDeadlineSeconds": 5}, **hanging_hook("hook-hangs"))],
        cause="rollout-stalled",
        says=["progressDeadlineSeconds", "Pending"],
        mend=release_hook,
    ),
    Case(
        "replica-never-starts",
        [kit.statefulset(**hanging_hook("replica-never-starts"))],
        cause="replicas-unavailable",
        says=["0 of 1", "db-0"],
        mend=release_hook,
    ),
    Case(
        "volume-on-the-old-node",
        [kit.volume("one-node"), kit.claim(storage_class="one-node"), kit.deployment(**kit.uses())],
        then=release("deploy/web", kit.deployment(**kit.uses(pod=ON_MUTE_NODE))),
        cause="rollout-deadlock",
        says=["ReadWriteOnce", "node-1", "mute", "Recreate"],
    ),
    Case(
        "exclusive-claim-deadlock",
        [*exclusive_claim("exclusive"), kit.deployment(spec={"progressDeadlineSeconds": 30}, **kit.uses())],
        then=restart("deploy/web"),
        cause="rollout-deadlock",
        says=["ReadWriteOncePod", "data", "Recreate", "25%, which rounds down to 0"],
        mend=PASTE,
    ),
    Case(
        "ok-exclusive-claim-recreated",
        [*exclusive_claim("recreated"), kit.deployment(spec={"strategy": {"type": "Recreate"}}, **kit.uses())],
        then=restart("deploy/web", finishes=True),
    ),
    Case(
        "host-port-deadlock",
        [kit.deployment(pod={"hostNetwork": True}, command=["sleep", "1d"], ports=[{"containerPort": 18081}])],
        then=restart("deploy/web"),
        cause="rollout-deadlock",
        says=["hostPort 18081", "maxUnavailable"],
        mend=PASTE,
    ),
    Case(
        "daemon-surge-deadlock",
        [kit.daemonset(spec=SURGE, ports=kit.host_port(18082))],
        then=restart("ds/agent"),
        cause="rollout-deadlock",
        says=["hostPort 18082", "maxSurge"],
        mend=PASTE,
    ),
    Case(
        "anti-affinity-deadlock",
        [kit.deployment(pod=ONE_TO_A_NODE), kit.service()],
        then=restart("deploy/web"),
        cause="rollout-deadlock",
        says=["anti-affinity", "kubernetes.io/hostname"],
        mend=PASTE,
    ),
    Case(
        "too-big-for-the-old-place",
        [kit.deployment(pod=ONE_TO_A_NODE)],
        then=release("deploy/web", kit.deployment(pod=ONE_TO_A_NODE, resources={"requests": {"cpu": "64"}})),
        cause="pod-unschedulable",
        says=["64"],
    ),
    Case(
        "rollback-never-lands",
        [kit.statefulset()],
        then=bad_release_rolled_back,
        cause="statefulset-wedged",
        says=["delete pod db-0", "OrderedReady"],
        mend=PASTE,
    ),
    Case(
        "change-that-fixes-nothing",
        [kit.statefulset(image=BROKEN)],
        then=then_applied(kit.statefulset(image=BROKEN, labels={"release": "2"})),
        cause="image-pull-failing",
    ),
    Case(
        "ok-parallel-fix-lands",
        [kit.statefulset(image=BROKEN, spec={"podManagementPolicy": "Parallel"})],
        then=then_applied(kit.statefulset(spec={"podManagementPolicy": "Parallel"})),
    ),
    Case(
        "daemon-bad-release",
        [kit.daemonset()],
        then=release("ds/agent", kit.daemonset(image=BROKEN)),
        cause="image-pull-failing",
        mend=lambda stage: stage.kubectl("rollout", "undo", "ds/agent"),
    ),
    Case(
        "canary-within-the-selector",
        [kit.deployment(), selecting(kit.deployment("canary"), app="web", track="canary")],
        cause="selector-overlap",
        says=["app=web", "Deployment canary", "recreate"],
        mend=recreate_with_own_label,
    ),
    Case("ok-twin-at-zero", [kit.deployment(), selecting(kit.deployment("blue", replicas=0), app="web")]),
]
