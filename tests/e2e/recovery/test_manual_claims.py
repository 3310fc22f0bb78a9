"""What the manual says of `kubectl exec` on a blind node, and of a removed container's log."""

import re

import pytest

from lab import flood
from lab.pods import Pod, padding
from lab.wait import wait_for


def echo(cluster):
    return cluster.run("kubectl", "-n", "shop", "exec", "web", "--", "echo", "hi")


def test_exec_works_on_a_blind_node_unless_what_runs_overflows(cluster, tenants, limit):
    fat = flood.Sandbox(cluster.cri, Pod("fat", annotations=padding(limit)))
    try:
        assert tenants.blind() and "larger than max" in echo(cluster).stderr
        fat.stop()
        assert tenants.blind() and echo(cluster).stdout == "hi\n"
        cluster.restart("kubelet")
        wait_for("the new kubelet's refusal", lambda: "does not exist" in echo(cluster).stderr, 30)
    finally:
        cluster.cri.act("RemovePodSandbox", fat.id)


@pytest.mark.full
def test_a_log_file_outlives_its_container_until_the_pod_is_deleted(cluster, tenants, on_node):
    tenants.wait_for_phase("Succeeded", [tenants.create("ci/step", "echo last words")])
    assert cluster.run("kubectl", "-n", "ci", "logs", "step").stdout == "last words\n"
    log = wait_for("the removal", lambda: re.search(r"log_path=(\S+)",
                                                    on_node("prune", "--all").stderr))
    file = cluster.path(log[1])

    # The kubelet's collector runs at its start, and then every minute.
    cluster.resync()
    assert "last words" not in cluster.run("kubectl", "-n", "ci", "logs", "step").stdout
    assert "last words" in file.read_text()

    cluster.api("DELETE", "/api/v1/namespaces/ci/pods/step")
    wait_for("the kubelet to delete the file", lambda: not file.exists(), 180)
