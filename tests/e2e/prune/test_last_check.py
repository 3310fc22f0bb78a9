"""What stands between a plan and a call that destroys something. On fakes."""

import signal
import subprocess
import threading
import time

import pytest

from harness.guard import removed
from harness.progress import wait_for_call
from lab.messages import READY, RUNNING
from lab.pods import Pod
from lab.wait import wait_for


@pytest.fixture
def evicting(guard):
    return guard.using(evict="true", message_limit=100_000)


def add_hog(runtime, api, containers=1, pad=110_000):
    """Returns the sandbox of a running pod that overflows the list by itself."""
    pod = api.add(Pod("hog"), "Running", terminationGracePeriodSeconds=2)
    sandbox = runtime.add_sandbox(pod, READY)
    runtime.may_kill |= {sandbox} | {
        runtime.add_container(pod, sandbox, f"part-{n}", RUNNING, pad=pad)
        for n in range(containers)}
    return sandbox


def test_after_a_signal_an_eviction_goes_no_further(runtime, api, evicting):
    add_hog(runtime, api)
    signalled = threading.Event()
    api.hooks.append(lambda request: request.method == "DELETE" and not signalled.wait())
    with evicting.start(("prune",), stderr=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        wait_for("the deletion", lambda: api.delete_times)
        process.send_signal(signal.SIGINT)
        time.sleep(0.5)
        signalled.set()
        assert b"stopped by a signal" in process.communicate(timeout=60)[1]
    assert runtime.changes() == []


def test_nor_does_it_stop_a_sandbox_whose_containers_are_in_their_grace_period(
        runtime, api, evicting):
    add_hog(runtime, api)
    runtime.hang("StopContainer")
    with evicting.start(("prune",), stderr=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        wait_for_call(runtime, "StopContainer")
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[1].count(b"may still be removed") == 1
    assert [method for method, _ in runtime.changes()] == ["StopContainer"]


def test_every_container_gets_its_whole_grace_period(runtime, api, evicting):
    add_hog(runtime, api, containers=40, pad=3000)
    runtime.before("StopContainer", lambda request: time.sleep(request.timeout))
    evicting.prune()
    assert [request.timeout for method, request in runtime.calls
            if method == "StopContainer"] == [2] * 40


@pytest.mark.parametrize("before, refused", [
    ("StopContainer", True), ("StopContainer", False), ("StopPodSandbox", False)])
def test_an_eviction_never_takes_anothers_container(runtime, api, evicting, before, refused):
    sandbox, guests = add_hog(runtime, api, containers=2, pad=60_000), []
    if refused:
        runtime.send_limit = 100_000

    def add_guest(_):
        guests.append(runtime.add_container(Pod("tool", labelled=False), sandbox, state=RUNNING))
        # The fake's own stop would end it; a real one can be slow enough for it to come after.
        return b"" if before == "StopPodSandbox" else None
    runtime.before(before, add_guest)

    report = evicting.prune(status=2)

    assert "does not belong to the pod" in report["errors"][0]
    assert {runtime.containers[guest].state for guest in guests} == {RUNNING}


def test_a_pod_too_big_to_be_listed_is_still_evicted(runtime, api, evicting):
    add_hog(runtime, api, containers=2, pad=60_000)
    runtime.send_limit = 100_000
    assert set(removed(evicting.prune()).values()) == {"evicted"}
    assert runtime.ids() == set()


def test_a_slow_list_of_ready_sandboxes_is_not_used_for_longer(runtime, api, guard):
    pods = [api.add(Pod(f"job-{n}"), "Succeeded") for n in range(6)]
    records = [runtime.add_stopped_pod(pod)[1] for pod in pods]
    runtime.before("ListPodSandbox",
                   lambda request: time.sleep(0.5 * request.filter.HasField("state")))
    runtime.before("RemoveContainer", lambda request: request.id == records[0]
                   and runtime.add_sandbox(pods[-1], READY, 1))

    guard.prune("--maximum-dead-containers=0", "--minimum-container-ttl-duration=0")

    assert set(runtime.containers) == {records[-1]}


def test_a_call_that_the_runtime_cancels_is_one_error_and_not_our_stop(runtime, api, guard):
    runtime.add_stopped_pod(api.add(Pod("job"), "Succeeded"))
    runtime.fail("RemoveContainer", "CANCELLED", "context canceled")
    [error] = guard.prune("--all", status=2)["errors"]
    assert "the runtime cancelled the call: context canceled" in error


def test_a_finished_pods_newest_run_outlasts_its_older_one(runtime, api, guard):
    pod = api.add(Pod("job"), "Succeeded")
    sandbox, older = runtime.add_stopped_pod(pod)
    newest = runtime.add_container(pod, sandbox, attempt=1, pad=110_000)
    runtime.before("RemoveContainer", lambda request: request.id == older and time.sleep(0.5))
    left_beside_newest = []
    runtime.before("RemoveContainer", lambda request: request.id == newest
                   and left_beside_newest.append(older in runtime.ids()))

    guard.prune("--message-limit=100000")

    assert left_beside_newest == [False]


def test_a_live_pods_superseded_containers_stay_while_others_will_do(runtime, api, guard):
    exits = runtime.add_restarting_pod(api.add(Pod("web", "shop"), "Running"), exits=3, pad=15_000)
    runtime.add_stopped_pod(api.add(Pod("job", "ci"), "Succeeded"), pad=30_000)
    assert set(removed(guard.prune("--message-limit=100000")).values()) == {"finished"}
    report = guard.prune("--message-limit=60000", "--low-threshold=30")
    assert set(removed(report)) == set(exits[:2])
