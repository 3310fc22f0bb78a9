"""Items that will not go must not stall a rescue."""

import time

import pytest

from harness.fake_cri import Refusal
from harness.progress import wait_for_cycles, wait_until_removed
from lab.pods import Pod, padding
from lab.wait import wait_for

LIMIT = 100_000


def test_hung_teardowns_give_way_to_other_sandboxes(runtime, api, quick, unblock):
    pods = [api.add(Pod(f"job-{number}", annotations=padding(5000)), "Succeeded")
            for number in range(24)]
    # The oldest, so first in line, and more than the guard removes at a time.
    stuck = [runtime.add_stopped_pod(pod)[0] for pod in pods][:9]
    runtime.before("StopPodSandbox", lambda request: request.id in stuck and unblock.wait())
    runtime.send_limit = LIMIT

    with quick.daemon("--timeout=2s") as daemon:
        wait_for("the low watermark", lambda: runtime.reply_bytes("sandboxes") <= LIMIT / 2)
        assert runtime.ids() >= set(stuck)
        wait_for("the errors", lambda: daemon.metric("errors_total", operation="remove") >= 5)
        assert daemon.metric("runtime_up") == 1


def test_unremovable_containers_give_way_to_others(runtime, api, quick):
    exits = runtime.add_restarting_pod(api.add(Pod("web"), "Running"), exits=24, pad=5000)
    for stuck in exits[:6]:
        runtime.fail("RemoveContainer", "UNKNOWN", "device or resource busy", only=stuck)

    with quick.using(message_limit=LIMIT).daemon() as daemon:
        wait_for("the low watermark", lambda: runtime.reply_bytes("containers") <= LIMIT / 2)
        assert runtime.ids() >= {*exits[:6], exits[-1]}
        assert daemon.metric("errors_total", operation="remove") == 6


@pytest.mark.slow
def test_an_item_that_failed_rests_and_is_then_tried_again(runtime, api, eager):
    stuck, _ = runtime.add_restarting_pod(api.add(Pod("web"), "Running"), exits=2)
    tries = []

    def fail_once(_):
        tries.append(time.monotonic())
        if len(tries) == 1:
            raise Refusal("UNKNOWN", "device or resource busy")
    runtime.before("RemoveContainer", fail_once)

    with eager.daemon() as daemon:
        wait_until_removed(runtime, [stuck])
        assert daemon.log().count(f"cannot remove container {stuck}") == 1
    assert tries[1] - tries[0] >= 10


def test_removals_run_a_few_at_a_time(runtime, api, eager, unblock):
    exits = runtime.add_restarting_pod(api.add(Pod("web"), "Running"), exits=40)
    runtime.before("RemoveContainer", lambda _: unblock.wait())

    with eager.daemon("--timeout=1h"):
        wait_for("eight removals at once", lambda: len(runtime.changes()) >= 8)
        time.sleep(0.5)  # Time for more to start, if they were going to.
        assert sorted(runtime.changes()) == sorted(("RemoveContainer", each) for each in exits[:8])
        unblock.set()
        wait_until_removed(runtime, exits[:-1])


def test_an_item_that_the_kubelet_is_removing_is_no_error(runtime, api, eager):
    taken, free, _ = runtime.add_restarting_pod(api.add(Pod("web"), "Running"), exits=3)
    runtime.fail("RemoveContainer", "UNKNOWN", f'failed to set removing state for container '
                 f'"{taken}": container is already in removing state', only=taken)

    with eager.daemon() as daemon:
        wait_until_removed(runtime, [free])
        wait_for_cycles(runtime, 3)
        assert (daemon.metric("errors_total"), daemon.metric("removed_total")) == (0, 1)
        # The kubelet's removal may fail, and leave it to us after all.
        runtime.clear_faults()
        wait_until_removed(runtime, [taken])
