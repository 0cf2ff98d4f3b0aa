"""`plan`, for a release of 100 objects."""

from itertools import cycle

import msgspec

from benchmarks.bench import Bench
from benchmarks.builds import cost_cells
from benchmarks.errors import BenchmarkError
from benchmarks.process import Cost
from benchmarks.synthetic.objects import Json

_OBJECTS = 100
_KINDS = "deployments,statefulsets,cronjobs,services,ingresses,configmaps,serviceaccounts,pdb,hpa"


def plan_release(bench: Bench) -> None:
    """The manifests are those of the first namespaces' objects, with a new image in every Deployment."""
    bench.stop_programs()
    lab, file = bench.server.lab, bench.server.scratch / "release.json"
    namespaces = dict.fromkeys(each["metadata"]["namespace"] for each in bench.cluster.healthy_deployments)
    objects = [each for name in list(namespaces)[:2] for each in lab.get(_KINDS, "-n", name)["items"]][:_OBJECTS]
    if not objects:
        raise BenchmarkError("This shape has no Deployment to plan for.")
    # A small cluster has too few objects, so the release also brings some new ones.
    settings = cycle([each for each in objects if each["kind"] == "ConfigMap"])
    objects += (_renamed(next(settings), f"new-{number}") for number in range(_OBJECTS - len(objects)))
    for each in objects:
        if each["kind"] == "Deployment":
            each["spec"]["template"]["spec"]["containers"][0]["image"] += "-next"
    file.write_bytes(msgspec.json.encode(objects))
    audit, runs = bench.server.audit(), 2 * bench.runs - 1
    cost = Cost.median([bench.run_command("plan", "-f", str(file)) for _ in range(runs)])
    requests = f"{len(audit.requests()) / runs:.0f}"
    bench.record("Planning a release", {"Objects": str(len(objects)), **cost_cells(cost), "Requests": requests})


def _renamed(obj: Json, name: str) -> Json:
    return {**obj, "metadata": {"name": name, "namespace": obj["metadata"]["namespace"]}}
