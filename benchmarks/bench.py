"""One filled cluster and the programs that run on it, which the measures share."""

from collections.abc import Sequence
from typing import Self

from benchmarks.builds import CURRENT, KUBEVITALS, Build
from benchmarks.process import Cost, run_to_end
from benchmarks.programs import HOME_NAMESPACE, Operator, Program, Scheduler
from benchmarks.server import PRODUCT_USER, Server
from benchmarks.synthetic.cluster import SyntheticCluster
from benchmarks.tables import Tables
from lab.errors import wait_for
from lab.tools import ROOT

REPORTS_IN_ETCD = "/registry/kubevitals.dev/healthreports/"
INCIDENTS_IN_ETCD = "/registry/kubevitals.dev/healthincidents/"
REPORTS = "/apis/kubevitals.dev/v1alpha1/healthreports"


class Bench:
    def __init__(
        self, server: Server, cluster: SyntheticCluster, label: str, runs: int, tables: Tables, builds: Sequence[Build]
    ) -> None:
        self.server, self.cluster, self.runs, self.builds = server, cluster, runs, builds
        self._label, self._tables = label, tables
        self.output = server.scratch / "output"
        self.operator: Operator | None = None
        self.scheduler: Program | None = None

    def __enter__(self) -> Self:
        self.server.replace_contents(self.cluster.objects())
        self.server.lab.kubectl("create", "namespace", HOME_NAMESPACE)
        self.server.lab.kubectl("apply", "--server-side", "-f", ROOT / "crds")
        wait_for("reports to be served", lambda: self.server.get(f"{REPORTS}?resourceVersion=0").status == 200)
        return self

    def __exit__(self, *_: object) -> None:
        self.stop_programs()

    def record(self, table: str, row: dict[str, str]) -> None:
        self._tables.add(table, {"Cluster": self._label, **row})

    def stop_programs(self) -> None:
        for program in filter(None, (self.operator, self.scheduler)):
            program.stop()
        self.operator = self.scheduler = None

    def start_operator(self, build: Build = CURRENT) -> Operator:
        if self.operator:
            self.operator.stop()
        self.operator = Operator(self.server, build)
        return self.operator

    def settled_operator(self) -> Operator:
        """The operator that is running, or else a new one, once it has nothing left to write."""
        operator = self.operator or self.start_operator()
        operator.until_written()
        return operator

    def synced_scheduler(self) -> Program:
        self.scheduler = self.scheduler or Scheduler(self.server)
        self.scheduler.until_ready()
        return self.scheduler

    def command_env(self, build: Build = CURRENT) -> dict[str, str]:
        lab = self.server.lab
        return lab.env | {"KUBECONFIG": str(lab.kubeconfig_for(PRODUCT_USER)), **build.env}

    def run_command(self, *words: str, build: Build = CURRENT, exits: Sequence[int] = (0, 1)) -> Cost:
        """The command's output is left in `output`."""
        return run_to_end([KUBEVITALS, *words], self.command_env(build), exits=exits, out=self.output)

    def delete_reports(self) -> None:
        self.server.etcd.delete(REPORTS_IN_ETCD)
        self.server.etcd.delete(INCIDENTS_IN_ETCD)
        cached = f"{REPORTS}?resourceVersion=0"
        wait_for("the reports to go", lambda: self.server.get(cached).json().get("items") == [])
