"""What a user is told when kubevitals cannot start, and that it works once installed outside the checkout."""

import json
import subprocess
import sys

import pytest

from lab import outside
from lab.credentials import write_kubeconfig
from lab.tools import ROOT
from tests import kit
from tests.harness import Operator, free_ports, run_kubevitals


def complaint(done):
    assert done.returncode == 2
    assert "Traceback" not in done.stderr
    return done.stderr


@pytest.mark.parametrize("command", ["run", "scan"])
class TestWithoutAWayIn:
    def test_no_kubeconfig(self, command):
        assert "no kubeconfig" in complaint(run_kubevitals(command))

    def test_a_broken_kubeconfig(self, command, tmp_path):
        (tmp_path / "config").write_text("users: [{token: s3cr3t")

        said = complaint(run_kubevitals(command, "--kubeconfig", tmp_path / "config"))

        assert "Cannot log in" in said
        assert "s3cr3t" not in said

    def test_an_unknown_context(self, command, bare_cluster, kubevitals):
        assert "prod" in complaint(kubevitals(command, "--context", "prod"))

    def test_no_cluster(self, command, bare_cluster, kubevitals):
        config = write_kubeconfig(bare_cluster.folder, "nowhere", "x", f"https://127.0.0.1:{free_ports(1)[0]}")

        assert "kubectl cluster-info" in complaint(kubevitals(command, "--kubeconfig", config))

    def test_bad_credentials(self, command, bare_cluster, kubevitals):
        config = write_kubeconfig(bare_cluster.folder, "stranger", "expired")

        assert "does not accept the credentials" in complaint(kubevitals(command, "--kubeconfig", config))


def test_of_several_kubeconfigs_the_first_current_context_counts_as_for_kubectl(bare_cluster, kubevitals, tmp_path):
    other = {
        "clusters": [{"name": "other", "cluster": {"server": f"https://127.0.0.1:{free_ports(1)[0]}"}}],
        "contexts": [{"name": "other", "context": {"cluster": "other"}}],
        "current-context": "other",
    }
    (tmp_path / "other").write_text(json.dumps(other))
    (tmp_path / "empty").touch()

    done = kubevitals("scan", env={"KUBECONFIG": f"{tmp_path}/empty:{bare_cluster.kubeconfig}:{tmp_path}/other"})

    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("changes", "says"),
    [
        ({"as": "nobody", "as-groups": ["a", "b"]}, "no right"),
        ({"token": "", "exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": "/absent"}}, "/absent"),
    ],
)
def test_it_never_goes_on_as_someone_else(changes, says, bare_cluster, kubevitals, tmp_path):
    config = json.loads(bare_cluster.kubeconfig.read_text())
    config["users"][0]["user"] |= changes
    (tmp_path / "config").write_text(json.dumps(config))

    assert says in complaint(kubevitals("scan", "-A", "--kubeconfig", tmp_path / "config"))


def test_without_its_crd_it_says_how_to_install_it_and_that_works(own_cluster):
    cluster = own_cluster("bare")
    assert "kubevitals crds | kubectl apply -f -" in complaint(run_kubevitals("run", cluster=cluster))

    cluster.kubectl("apply", "-f-", stdin=run_kubevitals("crds").stdout)
    cluster.kubectl("wait", "--for=condition=Established", "crd", "--all")

    assert "kubectl create namespace kubevitals-system" in complaint(run_kubevitals("run", cluster=cluster))


def pip(*arguments, python=sys.executable):
    with outside():
        subprocess.run([python, "-m", "pip", "--quiet", *map(str, arguments)], check=True)


@pytest.fixture(scope="module")
def elsewhere(tmp_path_factory):
    """A virtual environment with none of the development tools."""
    folder = tmp_path_factory.mktemp("elsewhere")
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    return folder


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_outside_the_checkout(source, elsewhere, bare_cluster, namespace, tmp_path):
    python, program = elsewhere / "bin/python", elsewhere / "bin/kubevitals"
    pip("uninstall", "--yes", "kubevitals", python=python)
    if source == "wheel":
        pip("wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT)
        pip("install", "--no-compile", *tmp_path.glob("*.whl"), python=python)
    else:
        pip("install", "--no-compile", f"git+file://{ROOT}", python=python)
    bare_cluster.apply([kit.storage_class(), kit.claim(storage_class="fast-sdd")], namespace)

    with Operator(bare_cluster, program=program) as operator:
        operator.report(namespace, "persistentvolumeclaim-data", cause="claim-pending")
    scan = subprocess.run(
        [program, "scan", "-n", namespace, "-o", "json"], env=bare_cluster.env, cwd=tmp_path, capture_output=True
    )

    assert json.loads(scan.stdout)["items"][0]["status"]["cause"] == "claim-pending"
    assert subprocess.run([python, "-c", "import lab"], cwd=tmp_path, capture_output=True).returncode == 1
