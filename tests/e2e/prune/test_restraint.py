"""On a real cluster: nothing goes without need, and the namespace that floods pays first."""

import pytest

from harness.guard import Guard, removed
from lab.pods import padding
from lab.wait import wait_for

QUIET = [f"old-{number}" for number in range(3)]
NOISY = [f"new-{number}" for number in range(8)]
LIMIT = 2_500_000


@pytest.fixture(scope="module")
def cluster(start_cluster):
    cluster = start_cluster()
    for namespace, names, size in [("quiet", QUIET, 50_000), ("noisy", NOISY, 250_000)]:
        for name in names:
            cluster.create_pod(name, namespace=namespace, annotations=padding(size))
        cluster.wait_for_phase("Succeeded", names, namespace)
    return cluster


def test_a_healthy_node_is_left_alone(cluster):
    before = cluster.cri.states()
    guard = Guard(node=cluster)

    assert guard.prune()["removed"] == []
    with guard.daemon("--interval=100ms") as daemon:
        # Until the API has answered, there is nothing that it could remove.
        daemon.wait_for_metric("reclaimable_bytes", cluster.cri.reply_bytes("sandboxes"),
                               list="sandboxes")
        first = daemon.metric("last_success_timestamp_seconds")
        wait_for("a later cycle", lambda: daemon.metric("last_success_timestamp_seconds") > first)
        assert (daemon.metric("planned_removals"), daemon.metric("removed_total")) == (0, 0)

    assert cluster.cri.states() == before
    sandboxes = guard.inspect("pods")["sandboxes"]
    assert {(each["removable"], each["planned"]) for each in sandboxes} == {(True, False)}


def test_a_dry_run_changes_nothing(cluster):
    before = cluster.cri.states()

    report = Guard({"message_limit": LIMIT}, cluster).prune("--dry-run", "--all")

    assert report["dryRun"] is True
    assert removed(report) == dict.fromkeys(before, "finished")
    assert cluster.cri.states() == before


def test_a_flood_of_new_pods_pays_before_a_quiet_namespaces_old_ones(cluster):
    guard = Guard({"message_limit": LIMIT}, cluster)
    planned = guard.prune("--dry-run")

    report = guard.prune()

    assert removed(report) == removed(planned)
    assert {item["namespace"] for item in report["removed"]} == {"noisy"}
    assert LIMIT // 2 - 251_000 < cluster.cri.reply_bytes("sandboxes") <= LIMIT // 2
    for name in QUIET:
        assert cluster.run("kubectl", "logs", "-n", "quiet", name).returncode == 0
        assert len(cluster.containers_of(name)) == 1
