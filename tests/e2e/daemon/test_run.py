"""The daemon's loop and its metrics."""

import socket
from collections import Counter

import pytest

from lab.cri import KUBELET_LIMIT, LISTS
from lab.pods import Pod
from lab.wait import wait_for

LIMIT = 100_000
FAST = "--interval=1s"


def add_flood(runtime, api):
    for number in range(30):
        runtime.add_stopped_pod(api.add(Pod(f"job-{number}"), "Succeeded"), pad=5000)


def test_metrics_give_exact_sizes_and_counts(runtime, api, guard):
    runtime.add_restarting_pod(api.add(Pod("web"), "Running"), exits=2)
    runtime.add_stopped_pod(api.add(Pod("job"), "Succeeded"))

    with guard.daemon(FAST) as daemon:
        daemon.wait_for_metric("runtime_up", 1)
        for which in LISTS:
            assert daemon.metric("list_response_bytes", list=which) == runtime.reply_bytes(which)
        assert daemon.metric("message_limit_bytes") == KUBELET_LIMIT
        assert daemon.metric("container_bytes") == runtime.reply_bytes("containers")
        assert [daemon.metric("containers", state=each) for each in ("running", "exited")] == [1, 3]
        assert [daemon.metric("sandboxes", state=each) for each in ("ready", "notready")] == [1, 1]

        runtime.add_stopped_pod(Pod("later"))
        daemon.wait_for_metric("containers", 4, state="exited")
    assert runtime.changes() == []


def test_it_rescues_a_node_again_and_again(runtime, api, guard):
    runtime.send_limit = LIMIT

    with guard.using(message_limit=LIMIT).daemon(FAST) as daemon:
        for _ in range(2):
            add_flood(runtime, api)
            wait_for("a prune", lambda: runtime.reply_bytes("containers") < LIMIT * 0.7)
        wait_for("the count of removals", lambda: 60 - len(runtime.containers)
                 == daemon.metric("removed_total", kind="container", reason="finished"))
    assert runtime.containers, "it stops at the low watermark"


@pytest.mark.parametrize("reason", ["finished", "gone"])
def test_it_learns_that_a_pod_has_ended(runtime, api, guard, reason):
    pod = api.add(Pod("job"), "Running")
    runtime.add_stopped_pod(pod, pad=90_000)

    with guard.using(message_limit=LIMIT).daemon(FAST) as daemon:
        daemon.wait_for_metric("containers", 1)
        assert runtime.changes() == []
        if reason == "gone":
            api.delete(pod)
        else:
            api.set_phase(pod, "Succeeded")
        daemon.wait_for_metric("removed_total", 1, kind="container", reason=reason)


def test_a_dry_run_measures_and_removes_nothing(runtime, api, guard):
    add_flood(runtime, api)

    with guard.using(message_limit=LIMIT).daemon(FAST, "--dry-run") as daemon:
        daemon.wait_for_metric("containers", 30)
        runtime.add_stopped_pod(Pod("later"), pad=LIMIT // 100)
        daemon.wait_for_metric("containers", 31)
        assert daemon.metric("dry_run") == 1
        planned = Counter((each["kind"], each["reason"]) for each in guard.prune(
            "--dry-run", f"--message-limit={LIMIT}")["removed"])
        assert planned == {("container", "finished"): 21, ("container", "gone"): 1}
        for (kind, reason), count in planned.items():
            daemon.wait_for_metric("planned_removals", count, kind=kind, reason=reason)
        assert (daemon.metric("planned_removals"), daemon.metric("removed_total")) == (22, 0)
    assert runtime.changes() == []


def test_sizes_are_absent_while_the_runtime_is_down(runtime, guard):
    runtime.add_stopped_pod(Pod("job"))

    with guard.daemon(FAST) as daemon:
        daemon.wait_for_metric("runtime_up", 1)
        runtime.stop()
        daemon.wait_for_metric("runtime_up", 0)
        assert daemon.metric("list_response_bytes") is None
        runtime.start()
        daemon.wait_for_metric("containers", 1)


@pytest.mark.parametrize("signal", [2, 15])
def test_a_signal_is_a_clean_stop(guard, signal):
    with guard.daemon() as daemon:
        daemon.wait_for_metric("runtime_up", 1)
        daemon.signal(signal)
        assert daemon.process.wait(timeout=60) == 0


def test_a_metrics_address_in_use_is_fatal(guard):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        guard("run", f"--metrics-address={address}").assert_fatal(address)
