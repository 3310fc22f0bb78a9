"""The lab's promises to the machine it runs on, and the demo that rests on them."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from lab import flood, tools
from lab.messages import pb
from lab.node import Node
from lab.pods import Pod


def test_a_node_has_no_route_out_and_leaves_nothing_behind():
    with Node() as node:
        sandbox = flood.running_pod(node.cri, Pod("web"))
        cgroups = list(Path("/sys/fs/cgroup").glob(f"**/{node.dir.name}"))
        assert any(list(cgroup.glob(f"**/*{sandbox.id}")) for cgroup in cgroups)
        assert node.run("ip", "route").stdout == ""
        written = [f"{folder}/{node.dir.name}" for folder in ("/etc", "/run", "/var/lib")]
        assert node.run("touch", *written).returncode == 0

    assert [path for path in [node.dir, *cgroups, *map(Path, written)] if path.exists()] == []


def test_a_kubelet_that_removes_a_flooded_container_can_delete_no_file_of_ours(start_cluster):
    cluster = start_cluster()
    with cluster.frozen("kubelet"):  # It would clear away a pod that the API does not know.
        [container] = flood.stopped_pod(cluster.cri, Pod("job", labelled=False)).containers
        status = pb.ContainerStatusResponse.FromString(
            cluster.cri.call("ContainerStatus", pb.IdRequest(id=container))).status
    assert status.log_path.startswith("/var/log/")
    pid = (cluster.dir / "kubelet.pid").read_text().strip()
    listed = cluster.run("ls", "-A", f"/proc/{pid}/cwd/")
    assert (listed.returncode, listed.stdout) == (0, "")


def demo(**variables):
    done = subprocess.run([sys.executable, "-m", "lab.demo"], cwd=tools.ROOT / "tests",
                          env=os.environ | variables, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    assert len((done.stdout + done.stderr).splitlines()) < 80
    failure, _, rescue = done.stdout.partition("$ cri-guard prune")
    assert "vs. 16777216)" in failure and "too big" in failure
    return failure, rescue


@pytest.mark.usefixtures("start_cluster")
def test_the_demo_rescues_a_real_kubelet_with_a_plain_prune():
    failure, rescue = demo()
    assert "Cause: Job ci/build" in failure
    assert rescue.startswith("\n") and "ListPodSandbox: OK" in rescue


@pytest.mark.full
def test_without_kubernetes_the_demo_rescues_containerd_alone(tmp_path):
    _, rescue = demo(K8S_BIN=str(tmp_path))
    assert rescue.startswith(" --assume-finished") and "ListContainers: OK" in rescue
