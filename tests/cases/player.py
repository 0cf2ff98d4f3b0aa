"""Plays cases on a cluster, and judges what is said of them."""

import json
import shlex
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest

from lab import LabError
from tests import kit
from tests.cases import PASTE
from tests.harness import eventually, run_kubevitals
from tests.world import record_type

PAST_EVERY_HOLD = timedelta(minutes=10, seconds=30)


class Stage:
    """A case's namespace on the cluster, as its steps use it."""

    def __init__(self, cluster, namespace):
        self.cluster = cluster
        self.namespace = namespace

    def kubectl(self, *arguments):
        return self.cluster.kubectl("-n", self.namespace, *arguments)

    def apply(self, *objects, **options):
        self.cluster.apply(list(objects), self.namespace, **options)

    def get(self, *what):
        return json.loads(self.kubectl("get", *what, "-o", "json"))

    def patch(self, target, body, *flags, manager="kubectl-patch"):
        self.kubectl("patch", target, "--type=merge", f"--field-manager={manager}", "-p", json.dumps(body), *flags)

    def set_status(self, target, manager, **status):
        self.patch(target, {"status": status}, "--subresource=status", manager=manager)

    def rolled_out(self, target):
        self.kubectl("rollout", "status", target, "--timeout=180s")

    def until(self, probe):
        return eventually(probe, timeout=180, interval=1)


def faults(report):
    return [each for each in report["status"].get("findings", []) if each["severity"] != "advice"]


def root_of(finding):
    root = finding.get("causedBy", finding)
    return root["check"], root["object"]["kind"], root["object"].get("namespace", ""), root["object"]["name"]


def roots_of(case, reports):
    own = {(each["kind"], each["metadata"]["name"]) for each in case.objects if not record_type(each).KIND.namespaced}
    own.add(("Namespace", case.name))
    return {
        root_of(finding)
        for report in reports
        if (subject := report["spec"]["subject"]).get("namespace") == case.name
        or ("namespace" not in subject and (subject["kind"], subject["name"]) in own)
        for finding in faults(report)
    }


def root_findings(case, reports):
    roots = roots_of(case, reports)
    return [f for report in reports for f in faults(report) if "causedBy" not in f and root_of(f) in roots]


def misjudged(case, reports):
    """Why the reports are wrong about a case, or None."""
    roots, findings = roots_of(case, reports), root_findings(case, reports)
    if sorted(root[0] for root in roots) != case.causes:
        return f"wanted {case.causes or 'nothing'}, got {sorted(roots)}: {[each['message'] for each in findings]}"
    text = json.dumps(findings, ensure_ascii=False).replace('\\"', '"')
    missing = [word for word in case.says if word not in text]
    return f"does not say {missing}: {text}" if missing else None


def unmended(case, reports):
    findings = root_findings(case, reports)
    return f"still {[(each['check'], each['message']) for each in findings]}" if findings else None


class Play:
    """Everything happens on construction and in `mend`; then `wrong` and `unmended` say what failed, by case."""

    def __init__(self, cluster, cases, common=(), timeout=240):
        self.cluster, self.cases, self.timeout = cluster, cases, timeout
        self.reports = {}
        cluster.apply([*common, *(kit.namespace(case.name, labels=case.labels) for case in cases)])
        broken = self._side_by_side(self._set_up, cases)
        self.wrong = self._until_right([case for case in cases if case.name not in broken], misjudged) | broken

    def mend(self):
        cases = [case for case in self.cases if case.mend and case.name not in self.wrong]
        broken = self._side_by_side(self._mend, cases)
        return self._until_right([case for case in cases if case.name not in broken], unmended) | broken | self.wrong

    def scan(self, ahead):
        now = (datetime.now(UTC) + ahead).strftime("%Y-%m-%dT%H:%M:%SZ")
        done = run_kubevitals("scan", "-A", "--secrets", "--now", now, "-o", "json", cluster=self.cluster)
        assert done.returncode in (0, 1), done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return json.loads(done.stdout)["items"]

    def _set_up(self, case):
        stage = Stage(self.cluster, case.name)
        with suppress(LabError):  # The controller may be quicker.
            stage.kubectl("create", "serviceaccount", "default")
        if case.objects:
            stage.apply(*case.objects)
        if case.then:
            case.then(stage)

    def _mend(self, case):
        if case.mend != PASTE:
            return case.mend(Stage(self.cluster, case.name))
        for finding in root_findings(case, self.reports[case.name]):
            _, found, command = finding["remedy"].rpartition(": kubectl ")
            assert found, f"no command in: {finding['remedy']}"
            self.cluster.kubectl(*shlex.split(command))
        return None

    def _side_by_side(self, step, cases):
        with ThreadPoolExecutor(12) as pool:
            outcomes = {case.name: pool.submit(step, case) for case in cases}
        return {name: repr(outcome.exception()) for name, outcome in outcomes.items() if outcome.exception()}

    def _until_right(self, cases, judge):
        """All must be right in the same scan, twice in a row, so that a passing state proves nothing."""
        deadline, streak = time.monotonic() + self.timeout, 0
        while True:
            clocks = {case.real_time for case in cases}
            scans = {real: self.scan(timedelta() if real else PAST_EVERY_HOLD) for real in clocks}
            self.reports |= {case.name: scans[case.real_time] for case in cases}
            wrong = {case.name: why for case in cases if (why := judge(case, self.reports[case.name]))}
            streak = 0 if wrong else streak + 1
            if streak == 2 or time.monotonic() > deadline:
                return wrong
            time.sleep(4)


def suite(cases, common=(), **options):
    """The fixtures and tests that play `cases` on a cluster of the module's own: `globals().update(suite(CASES))`.

    Only the cases that pytest selects are played, so `-k NAME` is quick.
    """

    @pytest.fixture(scope="module")
    def cluster(start_cluster):
        return start_cluster("full", audit=False)

    @pytest.fixture(scope="module")
    def play(cluster, request):
        chosen = [
            item.callspec.params["case"]
            for item in request.session.items
            if hasattr(item, "callspec") and "case" in item.callspec.params
        ]
        return Play(cluster, [case for case in cases if any(case is each for each in chosen)], common, **options)

    @pytest.fixture(scope="module")
    def still_wrong(play):
        return play.mend()

    @pytest.mark.parametrize("case", cases, ids=lambda case: case.name)
    def test_diagnosis(play, case):
        assert case.name not in play.wrong, play.wrong[case.name]

    @pytest.mark.parametrize("case", [case for case in cases if case.mend], ids=lambda case: case.name)
    def test_remedy_clears_it(still_wrong, case):
        assert case.name not in still_wrong, still_wrong[case.name]

    made = cluster, play, still_wrong, test_diagnosis, test_remedy_clears_it
    return {each.__name__: each for each in made}
