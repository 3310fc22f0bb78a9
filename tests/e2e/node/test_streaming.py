"""Runtimes that stream their lists, and kubelets that may ask them to."""

from datetime import datetime, timezone

import pytest

from harness.decoy import kubelet_with_flags
from harness.fake_cri import Refusal
from harness.guard import commands, removed
from lab.messages import READY, RUNNING
from lab.pods import Pod

LIMIT = 1_000_000
BATCH = 10
BLIND = {"ready": "False", "message": "PLEG is not healthy: pleg was last seen active 3m5s ago"}


@pytest.fixture(params=["containerd", "crio"])
def runtime(start_runtime, request):
    runtime = start_runtime(crio=request.param == "crio", batch=BATCH)
    if not runtime.crio:
        runtime.send_limit = LIMIT
    return runtime


@pytest.fixture
def guard(guard):
    return guard.using(message_limit=LIMIT)


def add_jobs(runtime, api, count, pad, namespace="ci"):
    return [runtime.add_stopped_pod(api.add(Pod(f"job-{number}", namespace), "Succeeded"),
                                    pad=pad)[1] for number in range(count)]


def add_live_pods(runtime, api, count, pad, age=0):
    for number in range(count):
        pod = api.add(Pod(f"live-{number}"), "Running")
        runtime.add_container(pod, runtime.add_sandbox(pod, READY), state=RUNNING, pad=pad, age=age)


def evicted(guard, status):
    report = guard.prune("--evict", "--dry-run", "--max-evictions-per-cycle=99", status=status)
    return [item for item in report["removed"] if item["kind"] == "pod"]


def test_a_list_past_the_limit_is_read_with_no_filter_and_no_walk(runtime, api, guard):
    add_jobs(runtime, api, 40, 40_000)

    containers = guard.using(kubelet_lists="unary").inspect(status=1)["lists"]["containers"]

    size = runtime.reply_bytes("containers")
    assert containers == {"bytes": size, "replyBytes": size, "items": 40, "complete": True}
    assert {method for method, _ in runtime.calls} <= {
        "ListPodSandbox", "ListContainers", "StreamContainers", "Version"}


def test_a_stream_that_breaks_off_is_never_taken_for_the_list(runtime, api, guard):
    add_jobs(runtime, api, 40, 40_000)
    batches = []

    def break_off(_):
        batches.append(None)
        if len(batches) % 2 == 0:
            raise Refusal("INTERNAL", "broken")
    runtime.before("StreamContainers", break_off)

    lists = guard.using(kubelet_lists="streaming").inspect(status=1)["lists"]
    assert (lists["containers"]["items"], lists["containers"]["complete"]) == (40, True)


def test_for_a_streaming_kubelet_the_heaviest_batch_counts(runtime, api, guard):
    add_jobs(runtime, api, 40, 40_000)
    guard = guard.using(kubelet_lists="streaming")

    summary = guard.inspect()

    containers = guard.inspect("containers")["containers"]
    heaviest = sum(sorted(item["bytes"] for item in containers)[-BATCH:])
    assert (summary["level"], summary["lists"]["containers"]["replyBytes"]) == ("ok", heaviest)
    assert summary["lists"]["containers"]["bytes"] > LIMIT
    assert "largest possible batch" in guard("inspect").stdout
    assert guard.prune()["removed"] == []
    with guard.daemon() as daemon:
        daemon.wait_for_metric("list_response_bytes", heaviest, list="containers")
        assert daemon.metric("kubelet_streams") == 1


def test_fat_pods_overflow_a_batch_and_only_they_pay(runtime, api, guard):
    add_jobs(runtime, api, 300, 10_000, "thin")
    fat = add_jobs(runtime, api, 12, 120_000, "fat")
    guard = guard.using(kubelet_lists="streaming")
    assert guard.inspect(status=1)["level"] == "over"

    report = guard.prune()

    assert report["level"] == "ok" and set(removed(report)) < set(fat)


@pytest.mark.parametrize("flags, version, lists", [
    (None, "v1.35.1", "unary"), (None, "v1.36.0", "unknown"),
    ([], "v1.37.2-eks-1", "unary"), ([], "v1.38.0", "unknown"),
    (["--feature-gates=A=true,CRIListStreaming=true"], "v1.36.0", "streaming"),
    (["--feature_gates", "CRIListStreaming=false"], "v1.38.0", "unary"),
    (["--feature-gates=AllAlpha=true"], "v1.36.0", "unknown"),
    (["--config={}/on.yaml"], "v1.36.0", "streaming"),
    (["--config={}/on.yaml", "--feature-gates=CRIListStreaming=false"], "v1.36.0", "unary"),
    (["--config={}/on.yaml", "--config-dir={}/off.d"], "v1.36.0", "unary"),
    (["--config={}/missing.yaml"], "v1.36.0", "unknown")])
def test_auto_reads_the_gates_and_the_version(runtime, api, guard, tmp_path, flags, version, lists):
    add_jobs(runtime, api, 40, 40_000)
    api.set_kubelet(version)
    (tmp_path / "on.yaml").write_text("featureGates: {CRIListStreaming: true}")
    (tmp_path / "off.d").mkdir()
    (tmp_path / "off.d/10.conf").write_text("featureGates: {CRIListStreaming: false}")
    if flags is not None:
        guard = guard.under(*kubelet_with_flags(tmp_path, *(f.format(tmp_path) for f in flags)))

    summary = guard.inspect(status=int(lists != "streaming"))

    assert summary["discovery"]["kubeletLists"]["value"] == lists
    assert commands(summary) == ([] if lists == "streaming" else ["prune"])


@pytest.mark.parametrize("told_by", ["gate", "flag"])
def test_a_kubelet_that_should_stream_and_is_blind_gets_whole_lists(
        runtime, api, guard, tmp_path, told_by):
    add_jobs(runtime, api, 40, 40_000)
    guard = (guard.using(kubelet_lists="streaming") if told_by == "flag" else
             guard.under(*kubelet_with_flags(tmp_path, "--feature-gates=CRIListStreaming=true")))
    api.set_kubelet("v1.36.0", **BLIND)

    assert guard.prune()["after"]["containers"]["bytes"] <= LIMIT // 2


def test_a_runtime_that_does_not_stream_is_held_to_whole_lists(runtime, api, guard):
    add_jobs(runtime, api, 40, 40_000)
    runtime.batch = None
    assert guard.using(kubelet_lists="streaming").inspect(status=1)["level"] == "over"


def test_a_kubelet_that_may_stream_loses_no_pod_until_it_says_that_it_is_blind(runtime, api, guard):
    add_live_pods(runtime, api, 30, 40_000)

    api.set_kubelet("v1.38.0")
    assert evicted(guard, 1) == []
    assert "seems able to list" in guard("inspect").text
    api.set_kubelet("v1.38.0", **BLIND)
    assert len(evicted(guard, 0)) == 13


def test_eviction_for_a_streaming_kubelet_ends_no_more_than_a_batch_needs(runtime, api, guard):
    add_live_pods(runtime, api, 30, 40_000)
    add_live_pods(runtime, api, 10, 120_000)
    api.pods[0]["metadata"]["deletionTimestamp"] = "2020-01-01T00:00:00Z"
    assert len(evicted(guard.using(kubelet_lists="streaming"), 0)) == 7


@pytest.mark.parametrize("evidence", ["ready", "reported", "gate"])
def test_whatever_the_setting_a_kubelet_that_sees_is_left_alone(
        runtime, api, guard, tmp_path, evidence):
    add_live_pods(runtime, api, 30, 40_000, age=600 if evidence == "ready" else 60)
    ended = api.add(Pod("ended"), "Running", restartPolicy="Never", containers=[{"name": "main"}])
    runtime.add_container(ended, runtime.add_sandbox(ended, READY), pad=400_000)
    guard = guard.using(kubelet_lists="unary")
    if evidence != "gate":
        runtime.send_limit = 80 << 20
    api.set_kubelet("v1.34.0", **BLIND)
    assert evicted(guard, 0)
    assert guard.prune("--restart-kubelet", "--dry-run", status=1)["kubeletRestarts"] == 2
    api.set_kubelet("v1.34.0")
    if evidence == "reported":
        api.pods[0]["status"]["containerStatuses"] = [{"state": {"running": {
            "startedAt": f"{datetime.now(timezone.utc):%Y-%m-%dT%H:%M:%SZ}"}}}]
    if evidence == "gate":
        guard = guard.under(*kubelet_with_flags(tmp_path, "--feature-gates=CRIListStreaming=true"))

    report = guard.prune("--evict", "--restart-kubelet", status=1)

    assert (report["kubeletRestarts"], report["errors"]) == (0, [])
    assert (runtime.changes(), api.writes()) == ([], [])


def test_no_sign_of_sight_counts_where_the_runtime_refuses_the_kubelets_call(runtime, api, guard):
    add_live_pods(runtime, api, 30, 40_000, age=600)
    runtime.send_limit = LIMIT
    api.set_kubelet("v1.34.0")
    api.pods[0]["status"]["containerStatuses"] = [{"state": {"terminated": {
        "finishedAt": f"{datetime.now(timezone.utc):%Y-%m-%dT%H:%M:%SZ}"}}}]
    assert evicted(guard, 0)


@pytest.mark.parametrize("lists", ["auto", "streaming"])
def test_a_stream_that_breaks_off_costs_no_pod(runtime, api, guard, lists):
    add_live_pods(runtime, api, 30, 40_000)
    api.set_kubelet("v1.38.0")
    runtime.fail("StreamContainers", "INTERNAL", "broken")
    assert evicted(guard.using(kubelet_lists=lists), 1) == []


def test_only_a_trusted_node_that_stays_healthy_shows_that_its_kubelet_streams(runtime, api, guard):
    add_live_pods(runtime, api, 30, 40_000, age=600)
    api.set_kubelet("v1.38.0")
    assert guard.inspect()["discovery"]["kubeletLists"]["value"] == "streaming"
    api.node["status"]["nodeInfo"]["bootID"] = "another"
    assert guard.inspect(status=1)["level"] == "over"


def test_a_pod_that_stopped_unseen_stays_although_the_kubelet_should_stream(runtime, api, guard):
    add_live_pods(runtime, api, 30, 40_000, age=60)
    deleted = runtime.add_stopped_pod(Pod("force-deleted"))
    runtime.started.add(deleted[1])

    guard.using(kubelet_lists="streaming").prune("--all")

    assert set(deleted) <= runtime.ids()
