"""Pods that the kubelet rejects as fast as they come, and what holds a deletion back."""

from datetime import datetime, timedelta, timezone

import pytest

from harness.guard import Asker, Guard
from harness.tenants import pods_removed
from lab.cluster import container
from lab.node import NODE_NAME
from lab.pods import Pod
from lab.wait import wait_for

REJECTED = {"reason": "OutOfcpu",
            "message": "Pod was rejected: Node didn't have enough resource: cpu, requested: 9000"}


def ago(seconds):
    return f"{datetime.now(timezone.utc) - timedelta(seconds=seconds):%Y-%m-%dT%H:%M:%SZ}"


def add_rejected(api, number, age=0, kind="ReplicaSet", status=REJECTED, **reference):
    owner = {"apiVersion": "apps/v1", "kind": kind, "name": "web-5d8f9c7b6d", "controller": True}
    return api.add(Pod(f"web-{number}", "shop"), "Failed", status=status, metadata={
        "creationTimestamp": ago(age), "labels": {"pod-template-hash": "5d8f9c7b6d"},
        "ownerReferences": [owner | reference]})


@pytest.fixture
def deleting(guard):
    return guard.using(terminated_pods="delete", terminated_pod_gc_threshold=0,
                       terminated_pod_delete_rate=1000)


def test_a_storm_is_named_with_its_rate_its_rejection_and_a_remedy(api, guard):
    for number in range(300):
        add_rejected(api, number, age=number // 5)

    with guard.daemon("--interval=100ms") as daemon:
        [event] = wait_for("the Event", lambda: api.events("PodsRejected"))
        screens = [guard("inspect"), Asker(daemon.port)("status")]
    assert [each.status for each in screens] == [1, 1]
    for text in (event.body["message"], *(each.text for each in screens)):
        assert "300 pods of Deployment shop/web, 5 a second" in text
        assert "OutOfcpu: Node didn't have enough resource: cpu" in text
        assert "Lower their requests" in text and "scale -n shop deployment web" in text


def test_one_that_has_ended_is_named_but_is_no_finding(api, guard):
    for number in range(30):
        add_rejected(api, number, age=240)
    [storm] = guard.inspect()["terminatedPods"]["storms"]
    assert (storm["ownerName"], storm["pods"], storm["goesOn"]) == ("web", 30, False)


@pytest.mark.parametrize("change, goes", [
    ({}, True), ({"kind": "DaemonSet"}, True),
    ({"kind": "Job", "apiVersion": "batch/v1"}, False),
    ({"apiVersion": "example.com/v1"}, False), ({"controller": False}, False),
    ({"status": {}}, False),
    ({"status": {"reason": "Evicted", "containerStatuses": [{"state": {"terminated": {
        "exitCode": 137, "reason": "ContainerStatusUnknown", "finishedAt": None}}}]}}, False),
    ({"status": REJECTED | {"containerStatuses": [{"containerID": "containerd://1"}]}}, False)])
def test_only_a_pod_with_no_result_to_read_goes_young(api, deleting, change, goes):
    add_rejected(api, 0, **change)
    report = deleting.prune()
    assert pods_removed(report, "terminated") == ["shop/web-0"] * goes
    assert goes or "1 by --terminated-pod-min-age, for up to " in report["next"][0]["why"]


def test_not_if_the_runtime_has_a_container_of_it(runtime, api, deleting):
    runtime.add_stopped_pod(add_rejected(api, 0))
    assert deleting.prune()["removed"] == []


def test_a_pod_that_argo_has_not_read_is_never_deleted(api, guard, deleting):
    for read in ("true", "false"):
        api.add(Pod(f"step-{read}"), "Succeeded",
                metadata={"labels": {"workflows.argoproj.io/completed": read}})
    report = deleting.prune()
    assert pods_removed(report, "terminated") == ["default/step-true"]
    assert "1 by Argo, Volcano or Kubeflow, which may still need" in report["next"][0]["why"]
    [held] = guard.inspect("terminated", "--terminated-pod-gc-threshold=0")["pods"]
    assert (held["due"], held["heldBy"], held["heldUntil"]) == (False, "result-unread", None)
    with deleting.daemon("--interval=100ms"):
        [event] = wait_for("the Event", lambda: api.events("TerminatedPodsOverThreshold"))
    assert "1 by Argo" in event.body["message"] and len(api.pods) == 1


@pytest.mark.parametrize("label", ["volcano.sh/job-name", "training.kubeflow.org/job-name"])
def test_a_finished_pod_that_its_controller_would_run_again_is_never_deleted(api, deleting, label):
    api.add(Pod("worker-0"), "Succeeded", metadata={"labels": {
        label: "train", "workflows.argoproj.io/completed": "true"}})
    api.add(Pod("other"), "Succeeded")
    assert pods_removed(deleting.prune(), "terminated") == ["default/other"]


def test_the_daemon_deletes_a_storms_pods_without_waiting_for_a_list(api, deleting):
    def lists():
        return sum(each.path == "/api/v1/pods" and "watch" not in each.query
                   for each in api.requests)
    with deleting.daemon("--interval=100ms") as daemon:
        daemon.wait_for_metric("terminated_pods", 0)
        before = lists()
        for number in range(5):
            add_rejected(api, number)
            wait_for("its deletion", lambda: not api.pods)
        assert lists() == before


@pytest.mark.slow
def test_trimming_that_hangs_gives_way_to_a_storm(runtime, api, deleting):
    runtime.add_stopped_pod(api.add(Pod("job"), "Succeeded"), age=3600)
    runtime.hang("StopPodSandbox")
    with deleting.using(terminated_pod_gc_threshold=1).daemon(
            "--maximum-dead-containers=0") as daemon:
        wait_for("the wait to be shown", lambda: "has not answered StopPodSandbox" in Asker(
            daemon.port)("status").stdout)
        for number in range(20):
            add_rejected(api, number)
        wait_for("the deletions", lambda: len(api.pods) == 1, 90)


def test_a_real_storm_is_held_near_the_threshold(start_cluster):
    cluster = start_cluster()
    guard = Guard(node=cluster)
    spec = cluster.manifest("web", restartPolicy="Always", containers=[
        container("main", "true") | {"resources": {"requests": {"cpu": "10000"}}}])["spec"]
    deployments = "/apis/apps/v1/namespaces/default/deployments"

    with guard.daemon("--terminated-pods=delete", "--terminated-pod-gc-threshold=30",
                      "--interval=2s") as daemon:
        cluster.api("POST", deployments, {"metadata": {"name": "web"}, "spec": {
            "replicas": 3, "selector": {"matchLabels": {"app": "web"}},
            "template": {"metadata": {"labels": {"app": "web"}}, "spec": spec}}})
        counts = []

        def deleted_many():
            counts.append(daemon.metric("terminated_pods") or 0)
            return (daemon.metric("removed_total", reason="terminated") or 0) >= 200
        wait_for("200 deletions", deleted_many)
        fleet = guard("fleet", f"--kubeconfig={cluster.dir}/admin.conf")

    assert max(counts) < 130
    assert fleet.status == 1 and f"{NODE_NAME}: The kubelet has rejected" in fleet.text
    assert "of Deployment default/web" in fleet.text and "OutOfcpu" in fleet.text
