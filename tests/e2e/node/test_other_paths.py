"""A real kubelet whose socket and kubeconfig are at no known path, and whose node is not named for
its host. kubeadm's kubeconfig path holds its configuration, as on OpenShift."""

import shutil

import pytest

from harness.guard import Guard, removed
from harness.systemd import UNIT, booted
from harness.tenants import Tenants
from lab.pods import padding
from lab.wait import wait_for

LIMIT = 1 << 20


@pytest.fixture(scope="module")
def cluster(start_cluster):
    return start_cluster(send_limit=LIMIT, kubeadm_paths=False)


def test_inspect_and_prune_need_no_flag(cluster):
    tenants, guard = Tenants(cluster), Guard(node=cluster)
    jobs = [tenants.create(f"ci/job-{n}", annotations=padding(250_000)) for n in range(4)]
    tenants.wait_for_phase("Succeeded", jobs)
    tenants.create("ci/last", annotations=padding(100_000))
    wait_for("the kubelet to go blind", tenants.blind)

    shown = guard("inspect", "-o", "wide").stdout
    assert all(text in shown for text in (cluster.socket, "kubelet/elsewhere", "running kubelet"))
    assert set(removed(guard.prune()).values()) == {"finished"}
    cluster.run_new_pod()


def test_the_hardened_unit_asks_the_kubelet_too(cluster):
    """That systemd has processes of its own, so a stand-in has the real kubelet's flags."""
    with booted(cluster) as host:
        host.path("/etc/kubernetes/kubelet.conf").rename(host.path("/var/lib/kubelet/elsewhere"))
        host.write("/etc/kubernetes/kubelet.conf",
                   cluster.path("/etc/kubernetes/kubelet.conf").read_text())
        shutil.copy(shutil.which("bash"), host.path("/usr/bin/kubelet"))
        host.write("/etc/systemd/system/kubelet.service",
                   "[Unit]\nDefaultDependencies=no\n[Service]\nType=exec\n"
                   "ExecStart=/usr/bin/kubelet -c 'sleep 3600; :' - "
                   "--config /etc/kubernetes/kubelet.conf --kubeconfig var/lib/kubelet/elsewhere\n")
        host.systemctl("start", "kubelet")
        host.systemctl("start", UNIT)

        host.endpoint.wait_for_metric("runtime_up", 1)
        host.endpoint.wait_for_metric("api_up", 1)
