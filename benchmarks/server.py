"""A bare lab (etcd and the API server), filled with one generated cluster after another."""

import json
import os
import pickle
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

import urllib3
from prometheus_client.parser import text_string_to_metric_families

from benchmarks import protobuf
from benchmarks.errors import BenchmarkError
from benchmarks.etcd import Etcd
from benchmarks.process import Process
from benchmarks.resources import Resource
from benchmarks.synthetic.objects import Json
from lab import Lab, LabError, Mode
from lab.errors import wait_for
from lab.tools import HOME

PATIENCE = 1_200
PRODUCT_USER = "kubevitals"

_AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "rules": [{"level": "Metadata", "users": [PRODUCT_USER]}],
}


class Server:
    def __init__(self, lab: Lab, scratch: Path) -> None:
        self.lab, self.scratch = lab, scratch
        self.etcd = Etcd()
        self._filled: dict[Resource, set[str]] = {}
        token = json.loads(lab.kubeconfig.read_text())["users"][0]["user"]["token"]
        self._http = urllib3.HTTPSConnectionPool(
            "127.0.0.1",
            ca_certs=str(lab.folder / "tls.crt"),
            headers={"Authorization": f"Bearer {token}"},
            timeout=PATIENCE,
            retries=False,
            maxsize=2,
        )

    def replace_contents(self, objects: Iterable[Json]) -> None:
        """Returns once every kind is in the watch cache, so that no program pays for warming it."""
        self.etcd.close()
        self.lab.stop("kube-apiserver")
        self.lab.stop("etcd")
        shutil.rmtree(self.scratch / "etcd")
        self.lab.start("etcd")
        self.etcd = Etcd()
        wait_for("etcd to serve", lambda: "became leader" in self.lab.log("etcd").rpartition("etcd Version")[2])
        self._filled = {}
        self.etcd.put(map(self._note, objects))
        self.start_api_server()
        # Left as JSON, an object that is read from etcd would cost the server several times what it does in life.
        with TemporaryFile(dir=self.scratch) as spool:
            written = 0
            for value in self._as_protobuf():
                pickle.dump(value, spool)
                written += 1
            self.lab.stop("kube-apiserver")
            spool.seek(0)
            self.etcd.put_values(pickle.load(spool) for _ in range(written))
        self.start_api_server()

    def _note(self, obj: Json) -> Json:
        self._filled.setdefault(Resource.of(obj), set()).add(obj["metadata"].get("namespace", ""))
        return obj

    def _as_protobuf(self) -> Iterator[tuple[bytes, bytes]]:
        headers = {**self._http.headers, "Accept": protobuf.MEDIA_TYPE}
        for resource, namespaces in self._filled.items():
            if not resource.built_in or resource.kind == "CustomResourceDefinition":
                continue
            # All pods at once would be gigabytes.
            for namespace in namespaces if resource.kind in ("Pod", "ReplicaSet") else [""]:
                response = self._http.request("GET", resource.path(namespace) + "?resourceVersion=0", headers=headers)
                if response.status != 200:
                    raise BenchmarkError(f"The API server does not list {resource.plural}: {response.data[:300]!r}")
                for item in protobuf.stored_items(response.data, *resource):
                    yield resource.key(item.namespace, item.name), item.value

    def start_api_server(self) -> None:
        with suppress(LabError):  # The lab may give up before the largest cluster is loaded.
            self.lab.start("kube-apiserver")
        wait_for("the API server", lambda: self.process and self._answers("/readyz"), PATIENCE)
        # A cache that is still filling answers 429 to this.
        waiting = [f"{r.path()}?resourceVersion=0&labelSelector=nothing" for r in self._filled if r.kind != "Event"]

        def all_cached() -> bool:
            waiting[:] = [path for path in waiting if not self._answers(path)]
            return bool(self.process and not waiting)

        wait_for("the watch caches", all_cached, PATIENCE)

    @property
    def process(self) -> Process:
        return Process(self.lab.pid("kube-apiserver"))

    def get(self, path: str, *, stream: bool = False) -> urllib3.BaseHTTPResponse:
        return self._http.request("GET", path, preload_content=not stream)

    def bytes_read(self) -> float:
        """All that the API server has sent for lists and gets of objects, after compression."""
        lines = self.get("/metrics").data.decode().splitlines()
        sums = "\n".join(line for line in lines if line.startswith("apiserver_response_sizes_sum"))
        samples = (sample for family in text_string_to_metric_families(sums) for sample in family.samples)
        return sum(s.value for s in samples if s.labels["verb"] in ("GET", "LIST") and s.labels["resource"])

    def audit(self) -> "Audit":
        return Audit(self.scratch / "audit.jsonl")

    def _answers(self, path: str) -> bool:
        try:
            return self.get(path).status == 200
        except urllib3.exceptions.HTTPError:
            return False


class Audit:
    """The product's requests from the moment at which this was made."""

    def __init__(self, log: Path) -> None:
        self._log, self._start = log, log.stat().st_size

    def requests(self) -> list[Json]:
        with self._log.open() as file:
            file.seek(self._start)
            events = [json.loads(line) for line in file if line.endswith("\n")]
        return [e for e in events if e["stage"] == ("ResponseStarted" if e["verb"] == "watch" else "ResponseComplete")]

    def writes(self) -> Counter[str]:
        """Counted as `report`, `heartbeat`, `lease`, or else by resource."""
        targets = (e.get("objectRef", {}) for e in self.requests() if e["verb"] not in ("get", "list", "watch"))
        return Counter(map(_purpose, targets))


def _purpose(target: Json) -> str:
    if target.get("resource") == "healthreports":
        return "heartbeat" if target.get("name") == "cluster" else "report"
    return "lease" if target.get("resource") == "leases" else str(target.get("resource"))


@contextmanager
def running_server() -> Iterator[Server]:
    """This thread is on the lab's network within the block."""
    HOME.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix="benchmark-", dir=HOME) as name:
        scratch = Path(name)
        (scratch / "audit-policy.json").write_text(json.dumps(_AUDIT_POLICY))
        flags = {
            # On disk, since the lab's usual place is in memory and the largest cluster needs all of that.
            "etcd": [f"--data-dir={scratch}/etcd", "--snapshot-count=1000"],
            "kube-apiserver": [
                f"--audit-policy-file={scratch}/audit-policy.json",
                f"--audit-log-path={scratch}/audit.jsonl",
                "--audit-log-maxsize=10000",
                "--request-timeout=10m",
            ],
        }
        # Left to itself, the API server's garbage would leave no room for the baseline at 150,000 pods.
        os.environ["GOMEMLIMIT"] = "10GiB"
        with Lab(mode=Mode.BARE, flags=flags) as lab, lab.network():
            del os.environ["GOMEMLIMIT"]  # The lab's programs have it now; the baselines must not.
            server = Server(lab, scratch)
            try:
                yield server
            finally:
                server.etcd.close()
