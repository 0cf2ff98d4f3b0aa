"""`make demo`: break a small shop on a private cluster, and let kubevitals say what is wrong."""

import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from lab import Lab, LabError, install, shop, why_unsupported
from lab.cluster import Json
from lab.errors import wait_for
from lab.tools import ROOT

KUBEVITALS = Path(sys.executable).with_name("kubevitals")
STARTED = time.monotonic()
FAULTY = {"deployment-checkout", "persistentvolumeclaim-orders-data", "service-cart"}

Statuses = dict[str, Json]


def say(text: str) -> None:
    print(f"[{time.monotonic() - STARTED:3.0f} s] {text}", flush=True)


def show(lab: Lab, *arguments: str) -> None:
    print(f"\n$ kubectl {shlex.join(arguments)}\n{lab.kubectl(*arguments)}", flush=True)


def statuses(lab: Lab) -> Statuses:
    reports = lab.get("healthreports", "--namespace=shop")["items"]
    return {report["metadata"]["name"]: report["status"] for report in reports}


def faults_reported(reports: Statuses) -> bool:
    return {name for name, status in reports.items() if status.get("cause")} >= FAULTY


def settled(reports: Statuses) -> bool:
    return all(status["health"] != "Progressing" for status in reports.values())


@contextmanager
def operator(lab: Lab) -> Iterator[Callable[[Callable[[Statuses], bool], float], None]]:
    """Run the operator, and yield a way to wait until its reports on the shop meet a condition."""
    lab.apply_files(ROOT / "crds")
    lab.kubectl("create", "namespace", "kubevitals-system")
    process = lab.popen(KUBEVITALS, "run", log=lab.folder / "operator.log")

    def until(condition: Callable[[Statuses], bool], timeout: float) -> None:
        def met() -> bool:
            if process.poll() is not None:
                raise LabError(f"The operator exited with {process.returncode}:\n{lab.log('operator')}")
            return condition(statuses(lab))

        wait_for("the operator's reports", met, timeout)

    try:
        yield until
    finally:
        process.kill()  # Its cluster is about to go, so it has nothing to hand over.
        process.wait()


def live() -> None:
    say("Fetching Kubernetes, if this is the first run")
    install()
    say("Starting a private cluster with one node")
    with Lab() as lab:
        say("Starting the operator: kubevitals run")
        with operator(lab) as until:
            say("Deploying the shop in examples/shop, faults and all")
            shop.deploy(lab)
            say(f"Releasing a new checkout, as {shop.DEPLOYER}")
            shop.release(lab)
            say("Waiting for the reports")
            until(faults_reported, 60)
            with suppress(LabError):  # A fault that may heal by itself is rightly held for longer than a demo lasts.
                until(settled, 80)
            show(lab, "get", "healthreports", "-A")

            say("A report has the field, who changed it, and the fix")
            show(lab, "-n", "shop", "get", "healthreport", "deployment-checkout", "-o", "yaml")

            say("Mending the cart's selector")
            show(lab, "-n", "shop", "set", "selector", "service", "cart", "app=cart")
            until(lambda reports: "service-cart" not in reports, 30)
            say("The report service-cart is gone")
            show(lab, "-n", "shop", "get", "healthreports")
        say("Removing the cluster")
    say("Done")


def recorded(reason: str) -> None:
    print(f"No live demo here: {reason}. This is the diagnosis of a recording of the same shop.")
    arguments = ["scan", "-A", "-f", str(shop.RECORDING.relative_to(ROOT))]
    print(f"\n$ kubevitals {shlex.join(arguments)}", flush=True)
    code = subprocess.call([KUBEVITALS, *arguments], cwd=ROOT)
    if code != 1:
        raise LabError(f"kubevitals scan exited with {code}, where 1 says that it found the shop's faults.")


if __name__ == "__main__":
    try:
        if reason := why_unsupported():
            recorded(reason)
        else:
            live()
    except LabError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
