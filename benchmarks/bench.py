"""One filled cluster and the programs that run on it, which the measures share."""

from typing import Self

from benchmarks.programs import HOME_NAMESPACE, Operator, Program, Scheduler
from benchmarks.server import Server
from benchmarks.synthetic.cluster import SyntheticCluster
from benchmarks.tables import Tables
from lab.errors import wait_for
from lab.tools import ROOT

REPORTS_IN_ETCD = "/registry/kubevitals.dev/healthreports/"
REPORTS = "/apis/kubevitals.dev/v1alpha1/healthreports"


class Bench:
    def __init__(self, server: Server, cluster: SyntheticCluster, label: str, runs: int, tables: Tables) -> None:
        self.server, self.cluster, self.runs = server, cluster, runs
        self._label, self._tables = label, tables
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

    def start_operator(self) -> Operator:
        if self.operator:
            self.operator.stop()
        self.operator = Operator(self.server)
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

    def delete_reports(self) -> None:
        self.server.etcd.delete(REPORTS_IN_ETCD)
        wait_for("the reports to go", lambda: not self.server.get(f"{REPORTS}?resourceVersion=0").json()["items"])
