"""How the guard writes to the API, and what it does when a write is refused."""

import signal
import threading
import time

import pytest

from harness.fake_api import failure
from harness.guard import removed
from harness.progress import wait_for_cycles, wait_for_log, wait_until_removed
from harness.tenants import KEEP, pods_removed
from lab.messages import READY, RUNNING
from lab.pods import Pod
from lab.wait import wait_for


@pytest.fixture
def deleting(guard):
    return guard.using(terminated_pods="delete", terminated_pod_gc_threshold=0)


def add_terminated(api, count):
    return [api.add(Pod(f"done-{n:02}"), "Succeeded") for n in range(count)]


def add_litter(runtime, api):
    """A finished pod that takes the container list past a limit of 100,000 bytes."""
    return runtime.add_stopped_pod(api.add(Pod("litter"), "Succeeded"), pad=110_000)


def add_heavy(runtime, api, name, pad):
    pod = api.add(Pod(name), "Running")
    runtime.add_container(pod, runtime.add_sandbox(pod, READY), state=RUNNING, pad=pad)
    return pod


@pytest.mark.parametrize("flag, rate", [(None, 20), (8, 8)])
def test_deletions_keep_to_the_rate(api, deleting, flag, rate):
    add_terminated(api, rate + 1)
    start = time.monotonic()
    deleting.using(terminated_pod_delete_rate=flag).prune()
    # Only lower bounds: a loaded machine cannot break them.
    assert api.pods == []
    assert all(at - start >= n / rate for n, at in enumerate(api.delete_times))


@pytest.mark.parametrize("headers, waits", [((), [1, 2]), ([("Retry-After", "2")], [2])])
def test_a_429_is_waited_out_and_the_same_pod_tried_again(api, deleting, headers, waits):
    pods = add_terminated(api, 2)
    api.refuse("DELETE", 429, *headers, times=len(waits))
    report = deleting.prune()
    assert (list(removed(report)), report["errors"]) == ([pod.uid for pod in pods], [])
    times = api.delete_times
    assert all(times[n + 1] - times[n] >= wait for n, wait in enumerate(waits))


def test_the_runtime_is_pruned_while_the_api_throttles(runtime, api, deleting):
    add_terminated(api, 2)
    api.refuse("DELETE", 429, ("Retry-After", "300"))
    with deleting.daemon("--interval=100ms", "--message-limit=100000"):
        wait_for("a deletion", lambda: api.delete_times)
        wait_until_removed(runtime, add_litter(runtime, api)[1:])
    assert len(api.delete_times) == 1


def test_a_deletion_names_the_uid_and_nothing_else(api, deleting):
    pod, = add_terminated(api, 1)
    deleting.prune()
    sent = api.pod_writes()
    assert [(each.method, each.query, each.body) for each in sent] == [("DELETE", {}, {
        "apiVersion": "v1", "kind": "DeleteOptions", "preconditions": {"uid": pod.uid}})]


def test_a_mirror_pod_is_never_deleted(api, deleting):
    api.add(Pod("mirror", annotations={"kubernetes.io/config.mirror": "hash"}), "Failed")
    add_terminated(api, 1)
    assert pods_removed(deleting.prune(), "terminated") == ["default/done-00"]


def test_an_old_pod_that_has_just_failed_with_no_finish_time_is_too_young(api, deleting):
    add_terminated(api, 1)
    api.add(Pod("lost"), "Failed")
    api.pods[-1]["status"]["conditions"] = [
        {"type": "Ready", "lastTransitionTime": time.strftime("%FT%TZ", time.gmtime())}]
    assert pods_removed(deleting.prune(), "terminated") == ["default/done-00"]


@pytest.mark.parametrize("sign_of_life", [
    lambda now: {"conditions": [{"type": "Ready", "lastTransitionTime": now}]},
    lambda now: {"containerStatuses": [{"state": {"running": {"startedAt": now}}}]},
    lambda now: {"containerStatuses": [{"lastState": {"terminated": {"finishedAt": now}}}]}])
def test_an_init_container_of_long_ago_does_not_make_a_pod_old(api, deleting, sign_of_life):
    add_terminated(api, 1)
    api.add(Pod("just-failed"), "Failed")
    api.pods[-1]["status"] |= sign_of_life(time.strftime("%FT%TZ", time.gmtime())) | {
        "initContainerStatuses": [
            {"state": {"terminated": {"finishedAt": "2020-01-01T00:01:00Z"}}}]}
    assert pods_removed(deleting.prune(), "terminated") == ["default/done-00"]


def test_no_deletion_is_chosen_from_a_silent_watch(api, guard):
    pods = add_terminated(api, 3)
    watching, done = threading.Event(), threading.Event()

    def silence():
        watching.set()
        done.wait(60)
        yield from ()
    api.hooks.append(lambda request: "watch" in request.query and (200, silence()))
    # They come of age a moment after the watch has fallen silent.
    for item in api.pods:
        item["metadata"]["creationTimestamp"] = time.strftime("%FT%TZ", time.gmtime())

    with guard.daemon("--terminated-pods=delete", "--terminated-pod-gc-threshold=1",
                      "--terminated-pod-min-age=5s", "--interval=100ms"):
        wait_for("the watch", watching.is_set)
        api.delete(pods[2])
        api.pods[0]["metadata"]["annotations"] = KEEP
        wait_for("a deletion", lambda: len(api.pods) < 2)
    done.set()
    assert [item["metadata"]["uid"] for item in api.pods] == [pods[0].uid]


def test_a_prune_that_cannot_reach_the_api_could_not_delete(runtime, api, deleting):
    exits = runtime.add_restarting_pod(api.add(Pod("web"), "Running"), exits=2)
    api.refuse("GET", 500)
    report = deleting.prune("--all", status=2)
    assert list(removed(report)) == exits[:1]
    assert "annot delete terminated pods" in report["errors"][0] and "500" in report["errors"][0]
    assert "--kubeconfig none" in deleting.using(kubeconfig="none").prune(status=2)["errors"][0]


def test_a_prune_that_has_deleted_them_all_needs_the_api_no_more(api, deleting):
    add_terminated(api, 3)
    api.hooks.append(lambda request: not api.pods and failure(500))
    assert len(pods_removed(deleting.prune(), "terminated")) == 3


def test_a_pod_that_was_gone_already_is_not_counted_as_left(api, deleting):
    add_terminated(api, 2)
    api.refuse("DELETE", 404, times=1)
    assert deleting.prune()["terminatedPods"]["count"] == 0


@pytest.mark.parametrize("flags, cap", [((), 10), (("--max-evictions-per-cycle=3",), 3)])
def test_evictions_stop_at_the_cap(runtime, api, guard, flags, cap):
    for n in range(16):
        add_heavy(runtime, api, f"heavy-{n}", 40_000)
    evicting = guard.using(evict="true", message_limit=130_000)

    planned = pods_removed(evicting.prune("--dry-run", *flags, status=1), "evicted")
    report = evicting.prune(*flags, status=2)

    assert (pods_removed(report, "evicted"), len(planned)) == (planned, cap)
    assert len(api.pods) == len(runtime.containers) == 16 - cap
    assert "--max-evictions-per-cycle" in report["errors"][0]
    runtime.killed.clear()


@pytest.fixture
def with_file(runtime, api, guard, tmp_path):
    """with_file(text): the guard under a daemon's file that allows evictions and deletions."""
    add_terminated(api, 3)
    add_heavy(runtime, api, "heavy", 110_000)
    add_heavy(runtime, api, "light", 100)
    runtime.add_restarting_pod(api.add(Pod("web"), "Running"), exits=2)

    def write(text):
        (tmp_path / "config.yaml").write_text(
            "evict: true\nterminated-pods: delete\nterminated-pod-gc-threshold: 0\n" + text)
        return guard.using(config=tmp_path / "config.yaml", message_limit=100_000)
    return write


def test_by_hand_the_files_evictions_and_deletions_follow_its_dry_run(api, with_file):
    on_trial = with_file("dry-run: true\n")

    def planned(*flags, status):
        return set(removed(on_trial.prune("--dry-run", *flags, status=status)).values())
    assert planned(status=1) == {"superseded"}
    assert planned("--evict", status=0) == {"superseded", "evicted"}
    assert planned("--terminated-pods=delete", status=1) == {"superseded", "terminated"}
    forecast = on_trial.inspect(status=1)["afterPrune"]

    result = on_trial("prune", "-o", "json")

    assert set(removed(result.json(1)).values()) == {"superseded"} and api.pod_writes() == []
    assert result.json(1)["after"] == forecast
    assert "dry-run" in result.stderr and "--evict" in result.stderr


def test_inspect_shows_what_the_file_makes_prune_do(runtime, with_file):
    live = with_file("")
    summary, forecast = live("inspect").text, live.inspect(status=1)["afterPrune"]
    planned = {item["id"] for item in live.inspect("containers", status=1)["containers"]
               if item["planned"]}

    report = live.prune()

    assert report["after"] == forecast
    assert planned == {item["id"] for item in report["removed"] if item["kind"] == "container"}
    for text in ("EVICTS 1 pod", "default/heavy", "deletes 3 terminated pods"):
        assert text in summary
    runtime.killed.clear()


def test_nothing_is_written_for_another_machines_node(runtime, api, deleting):
    add_terminated(api, 3)
    add_heavy(runtime, api, "heavy", 110_000)
    api.node["status"]["nodeInfo"]["bootID"] = "another"
    with deleting.daemon("--interval=100ms", "--message-limit=100000", "--evict") as daemon:
        wait_for_cycles(runtime, 5)
        daemon.signal(signal.SIGTERM)
        assert daemon.process.wait(60) == 0
    assert api.writes() == []


def test_a_dry_run_writes_nothing(runtime, api, deleting):
    add_terminated(api, 3)
    add_litter(runtime, api)
    add_heavy(runtime, api, "heavy", 110_000)
    guard = deleting.using(message_limit=100_000, evict="true", dry_run="true")

    assert set(removed(guard.prune()).values()) == {"finished", "evicted", "terminated"}
    with guard.daemon("--interval=100ms") as daemon:
        daemon.wait_for_metric("planned_removals", 4, kind="pod", reason="terminated")
        daemon.wait_for_metric("planned_removals", 1, kind="pod", reason="evicted")
        wait_for_cycles(runtime, 5)
        daemon.signal(signal.SIGTERM)
        assert daemon.process.wait(60) == 0

    assert (api.writes(), runtime.changes()) == ([], [])


def test_prune_names_the_missing_permission_and_stops_asking(runtime, api, deleting):
    add_terminated(api, 30)
    _, litter = add_litter(runtime, api)
    api.refuse("DELETE", 403)
    result = deleting("prune", "--message-limit=100000")
    assert result.status == 2
    assert "missing permission to delete pods" in result.stderr
    assert litter not in runtime.ids()
    assert len(api.delete_times) < 10


def test_the_daemon_names_each_missing_permission_and_goes_on(runtime, api, deleting):
    add_terminated(api, 1)
    for method in ("DELETE", "PATCH", "POST"):
        api.refuse(method, 403)
    with deleting.daemon("--interval=100ms", "--message-limit=100000") as daemon:
        for operation, permission in [("delete", "delete pods"), ("event", "create events"),
                                      ("condition", "patch nodes/status")]:
            wait_for_log(daemon, f"missing permission to {permission}")
            wait_for("the count", lambda: daemon.metric("errors_total", operation=operation))
        wait_until_removed(runtime, add_litter(runtime, api)[1:])
        assert daemon.get("/readyz")[0] == 200


@pytest.mark.parametrize("code", [403, 409, 429, 500])
def test_a_pod_that_the_api_will_not_delete_is_not_evicted(runtime, api, guard, code):
    heavy = add_heavy(runtime, api, "heavy", 90_000)
    add_heavy(runtime, api, "next-in-line", 40_000)
    api.refuse("DELETE", code)
    report = guard.prune("--evict", "--message-limit=100000", status=2)
    assert "delete pods" in report["errors"][0]
    assert [request.body["preconditions"]["uid"] for request in api.writes()] == [heavy.uid]
    assert runtime.changes() == []


def test_pods_of_32_kib_or_less_are_never_evicted(runtime, api, guard):
    for n in range(4):
        add_heavy(runtime, api, f"light-{n}", 31_000)
    assert guard.prune("--evict", "--message-limit=100000", status=1)["removed"] == []
    assert api.writes() == []


def test_nobody_is_evicted_for_a_critical_pod_that_must_go_anyway(runtime, api, guard):
    add_heavy(runtime, api, "innocent", 110_000)
    add_heavy(runtime, api, "critical", 900_000)
    api.pods[-1]["spec"]["priority"] = 2_000_001_000
    report = guard.prune("--evict", "--dry-run", "--message-limit=1000000")
    assert pods_removed(report, "evicted") == ["default/critical"]


@pytest.mark.full
def test_pruning_pods_that_were_deleted_does_not_flip_the_condition(runtime, api, guard):
    with guard.daemon("--interval=100ms", "--message-limit=100000"):
        wait_for("the condition", api.conditions)
        for n in range(2):
            _, litter = runtime.add_stopped_pod(Pod(f"deleted-{n}"), pad=80_000)
            wait_until_removed(runtime, [litter])
        wait_for_cycles(runtime, 2)
    assert set(api.conditions()) == {"False"}
