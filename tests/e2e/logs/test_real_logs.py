"""After a prune, `logs` prints what kubectl printed before, on the node and from a workstation."""

import pytest

from harness.guard import Guard
from harness.tenants import Tenants
from lab import tools
from lab.cluster import container

# The long line is cut into several entries.
SCRIPT = "echo one; echo two; head -c 40000 /dev/zero | tr '\\0' x; echo; echo last; exit 3"
FLAGS = [(), ("--tail=2",), ("--timestamps",), ("-c", "other")]


@pytest.fixture(scope="module")
def tenants(start_cluster):
    tenants = Tenants(start_cluster())
    (tenants.cluster.dir / "kubectl-cri_guard").symlink_to(tools.GUARD)
    tenants.cluster.env["PATH"] += f":{tenants.cluster.dir}"
    tenants.wait_for_phase("Failed", [tenants.create("ci/build", containers=[
        container("step", SCRIPT), container("other", "echo other")])])
    return tenants


@pytest.fixture(scope="module")
def before(tenants):
    """What kubectl printed, by flags. Then the containers are removed."""
    def kubectl_logs(*flags):
        return tenants.cluster.run("kubectl", "logs", "-n", "ci", "build", *flags).stdout
    printed = {flags: kubectl_logs(*flags) for flags in FLAGS}
    assert len(printed[()]) > 40_000
    Guard(node=tenants.cluster).prune("--maximum-dead-containers=0",
                                      "--minimum-container-ttl-duration=0")
    assert tenants.containers("ci/build") == [] and kubectl_logs() != printed[()]
    return printed


@pytest.mark.parametrize("flags", FLAGS)
@pytest.mark.parametrize("command", [(str(tools.GUARD),), ("kubectl", "cri-guard")])
def test_it_prints_what_kubectl_did(tenants, before, command, flags):
    result = tenants.cluster.run(*command, "logs", "-n", "ci", "build", *flags)
    assert (result.returncode, result.stdout) == (0, before[flags]), result.stderr


def test_the_owner_finds_the_command_on_the_pod(tenants, before):
    described = tenants.cluster.run("kubectl", "describe", "pod", "-n", "ci", "build").stdout
    assert "ContainersRemoved" in described
    assert "kubectl cri-guard logs -n ci build -c step" in described


def test_the_right_that_a_user_lacks_is_named(tenants, before):
    cluster = tenants.cluster
    cluster.run(str(tools.ROOT / "tests/lab/certify.sh"), str(cluster.dir), "owner", "/CN=owner")
    kubeconfig = cluster.dir / "owner.conf"
    kubeconfig.write_text((cluster.dir / "admin.conf").read_text().replace(
        "admin.pem", "owner.pem").replace("user: admin}", "user: admin, namespace: ci}"))

    def complaint():
        return cluster.run("kubectl", "cri-guard", "logs", "build",
                           f"--kubeconfig={kubeconfig}").stderr
    assert "missing permission to get pods in namespace ci" in complaint()
    cluster.run("kubectl", "create", "rolebinding", "-n", "ci", "owner", "--clusterrole=view",
                "--user=owner").check_returncode()
    assert "missing permission to get nodes/proxy" in complaint()
