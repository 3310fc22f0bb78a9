"""The per-node threshold for terminated pods, on a real cluster."""

import re
from contextlib import closing

from harness.fake_api import ApiProxy
from harness.tenants import FINALIZER, FOREVER, KEEP, pod_path, pods_removed
from lab.wait import wait_for

DELETE = ("--terminated-pods=delete", "--terminated-pod-delete-rate=500")
AT_ONCE = "--terminated-pod-min-age=0s"


def test_150_pods_are_flagged_and_delete_takes_the_40_that_the_rules_name(
        cluster, tenants, on_node):
    cluster.api("POST", "/api/v1/nodes", {"metadata": {"name": "other-node"}})
    tenants.ended("ci/elsewhere", 9000, node="other-node")
    live = tenants.create("ci/live", FOREVER)
    for n in range(3):
        tenants.ended(f"quiet/ancient-{n}", 8000, "ContainerStatusUnknown")
        tenants.ended(f"ci/kept-{n}", 7000, "Error", {"annotations": KEEP})
    evicted = [tenants.ended(f"ci/evicted-{n}", 30 - n, "Evicted") for n in range(4)]
    # The last to be created ended first.
    oldest = [tenants.ended(f"ci/done-{n}", 100 + n) for n in range(140)][::-1]
    doomed = evicted + oldest[:36]
    tenants.wait_for_phase("Running", [live])
    everyone = set(tenants.pods())

    assert on_node.inspect()["terminatedPods"] == {
        "count": 150, "threshold": 110, "heldByFinalizers": 0, "storms": [],
        "namespaces": [{"name": "ci", "count": 147}, {"name": "quiet", "count": 3}],
        "causes": [{"name": "Completed", "count": 140}, {"name": "Evicted", "count": 4},
                   {"name": "ContainerStatusUnknown", "count": 3}, {"name": "Error", "count": 3}]}
    summary = on_node("inspect", "-o", "wide").stdout
    assert "150, over the threshold of 110" in summary and "ci 147, quiet 3" in summary
    assert "ttlSecondsAfterFinished" not in summary
    assert on_node("inspect", "terminated", "-q").stdout.split() == doomed
    with on_node.daemon("--interval=100ms") as daemon:
        assert "150" in tenants.wait_for_event("TerminatedPodsOverThreshold")["message"]
        assert daemon.metric("terminated_pods") == 150
        assert daemon.metric("terminated_pods_threshold") == 110
        assert on_node.prune()["removed"] == []
        assert on_node.prune("--terminated-pods=off")["removed"] == []
        assert pods_removed(on_node.prune(*DELETE, "--dry-run"), "terminated") == doomed
        assert daemon.log().count("over this node's threshold") == 1
    assert set(tenants.pods()) == everyone

    report = on_node.prune(*DELETE)

    assert (pods_removed(report, "terminated"), report["errors"]) == (doomed, [])
    assert report["terminatedPods"] == {"count": 110, "threshold": 110}
    assert set(tenants.pods()) == everyone - set(doomed)
    assert on_node.prune(*DELETE)["removed"] == []
    assert tenants.running(live)


def test_a_new_pod_that_reuses_a_name_is_untouched(cluster, tenants, on_node, tmp_path):
    key = tenants.ended("ci/reused")

    def replace_the_pod(request):
        if request.method == "DELETE":
            cluster.api("DELETE", pod_path(key))
            tenants.create(key, FOREVER)

    with closing(ApiProxy(tmp_path / "api", cluster)) as proxy:
        proxy.hooks.append(replace_the_pod)
        report = on_node.using(kubeconfig=proxy.kubeconfig).prune(
            *DELETE, "--terminated-pod-gc-threshold=0")

    assert (report["removed"], report["errors"]) == ([], [])
    tenants.wait_for_phase("Running", [key])
    assert "deletionTimestamp" not in tenants.pods()[key]["metadata"]


def test_a_young_storm_holds_its_place_so_that_nobody_pays_for_it(tenants, on_node):
    for n in range(3):
        tenants.ended(f"quiet/failed-{n}", cause="Error")
    storm = [tenants.rejected(f"storm/pod-{n}") for n in range(20)]
    tenants.wait_for_phase("Failed", storm)
    guard = on_node.using(terminated_pod_gc_threshold=10)

    seen = guard.inspect(status=1)
    assert [each["kind"] for each in seen["findings"]] == ["storm"]
    assert seen["terminatedPods"]["causes"][0] == {"name": "OutOfcpu", "count": 20}
    rows = guard("inspect", "terminated").stdout.splitlines()[1:]
    assert len(rows) == 13
    held = r"storm .* OutOfcpu .* not yet +--terminated-pod-min-age, for \w+ more *"
    assert all(re.fullmatch(held, row) for row in rows), rows
    assert guard.prune(*DELETE, status=1)["removed"] == []

    with guard.daemon(*DELETE, AT_ONCE, "--interval=100ms") as daemon:
        daemon.wait_for_metric("terminated_pods", 10)
        tenants.wait_for_event("TerminatedPodsDeleted")
        assert daemon.metric("removed_total", kind="pod", reason="terminated") == 13
    assert tenants.by_namespace() == {"storm": 7, "quiet": 3}


def test_finalizers_stay_and_cost_nobody_else_a_pod(tenants, on_node):
    tenants.ended("quiet/old", 9000)
    stuck = [tenants.ended(f"hostile/stuck-{n}", 100 - n, metadata={
        "finalizers": [FINALIZER], "annotations": KEEP}) for n in range(6)]
    guard = on_node.using(terminated_pod_gc_threshold=3)

    assert pods_removed(guard.prune(*DELETE), "terminated") == stuck[:4]

    again = guard.prune(*DELETE)
    assert (again["removed"], again["terminatedPods"]["count"]) == ([], 3)
    pods = tenants.pods()
    assert "quiet/old" in pods
    assert [pods[key]["metadata"]["finalizers"] for key in stuck] == [[FINALIZER]] * 6


def test_a_job_counts_pods_that_were_deleted_before_it_saw_them_end(cluster, tenants, on_node):
    jobs = "/apis/batch/v1/namespaces/default/jobs"
    gated = "until [ -e /marks/go ]; do sleep 0.2; done"
    cluster.api("POST", jobs, {"metadata": {"name": "batch"}, "spec": {
        "completions": 4, "parallelism": 2,
        "template": {"spec": cluster.manifest("batch", gated)["spec"]}}})
    wait_for("the Job's first pods", lambda: len(tenants.in_phase("Running")) == 2)

    cluster.signal("kube-controller-manager", "STOP")
    try:
        (cluster.marks / "go").touch()
        wait_for("them to end", lambda: len(tenants.in_phase("Succeeded")) == 2)
        assert re.search("Jobs own 2 .*ttlSecondsAfterFinished",
                         on_node("inspect", "-o", "wide").stdout)
        with on_node.daemon(*DELETE, AT_ONCE, "--terminated-pod-gc-threshold=0",
                            "--interval=100ms") as daemon:
            daemon.wait_for_metric("removed_total", 2, reason="terminated")
            cluster.signal("kube-controller-manager", "CONT")
            wait_for("the Job to complete", lambda: (
                "completionTime" in cluster.api("GET", f"{jobs}/batch")["status"]))
            wait_for("its pods to go", lambda: not tenants.pods())
    finally:
        cluster.signal("kube-controller-manager", "CONT")

    status = cluster.api("GET", f"{jobs}/batch")["status"]
    assert (status["succeeded"], status.get("failed", 0)) == (4, 0)
    assert [len(mark.read_text()) for mark in cluster.marks.glob("batch-*")] == [1] * 4
