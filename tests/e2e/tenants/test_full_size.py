"""The two worst cases at their true size, with the kubelet's own limit and timers."""

import pytest

from harness.tenants import FOREVER, pods_removed
from lab.wait import wait_for

pytestmark = pytest.mark.full


def test_a_storm_of_2000_rejected_pods_comes_down_to_the_threshold(cluster, tenants, on_node):
    quiet = [tenants.create(f"quiet/failed-{n}", "false") for n in range(3)]
    tenants.wait_for_phase("Failed", quiet)
    for n in range(2000):
        tenants.rejected(f"storm/pod-{n}")
    wait_for("every pod to be rejected", lambda: not cluster.api(
        "GET", "/api/v1/pods?limit=1&fieldSelector=status.phase=Pending")["items"], 900)
    assert on_node.inspect(status=1)["terminatedPods"]["causes"] == [
        {"name": "OutOfcpu", "count": 2000}, {"name": "Error", "count": 3}]
    assert len(cluster.cri.sandboxes()) <= 3

    with on_node.daemon("--terminated-pods=delete", "--terminated-pod-min-age=0s",
                        "--terminated-pod-delete-rate=200") as daemon:
        wait_for("the threshold", lambda: daemon.metric("terminated_pods") == 110, 600)
        assert daemon.metric("removed_total", reason="terminated") == 1893
        assert daemon.metric("errors_total") == 0

    assert tenants.by_namespace() == {"storm": 107, "quiet": 3}
    assert sorted(event["reason"] for event in tenants.events()) == [
        "PodsRejected", "TerminatedPodsDeleted", "TerminatedPodsOverThreshold"]


def test_evict_rescues_a_node_after_three_minutes_of_blindness(cluster, tenants, on_node):
    spared = [tenants.create("shop/small", FOREVER),
              tenants.hooked("kube-system/agent", 1_100_000)]
    tenants.wait_for_phase("Running", spared)
    before = [tenants.running(key) for key in spared]
    for n in range(20):
        tenants.hooked(f"hostile/hook-{n}", 1_000_000, restartPolicy="Always")
    wait_for("the kubelet to go blind", tenants.blind)
    wait_for("the node to be NotReady", lambda: not cluster.is_ready(), 400)
    assert on_node.prune(status=1)["removed"] == []

    with on_node.daemon("--evict", "--interval=1s") as daemon:
        tenants.wait_for_event("CRIEvicted")
        wait_for("the node to be Ready", cluster.is_ready)
        wait_for("the evicted pods to leave the API", lambda: not any(
            "deletionTimestamp" in pod["metadata"] for pod in tenants.pods().values()), 300)
        cluster.run_new_pod()
        assert daemon.metric("errors_total", operation="evict") == 0

    cluster.resync()
    assert cluster.is_ready() and not tenants.blind()
    assert pods_removed(on_node.prune("--evict", "--high-threshold=99"), "evicted") == []
    assert [tenants.running(key) for key in spared] == before
    assert 0 < tenants.by_namespace()["hostile"] < 20
