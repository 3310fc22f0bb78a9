"""The figures in the Node's condition follow the node, at a bounded cost to the API server."""

import re
import time

import pytest

from harness.progress import wait_for_cycles
from lab.messages import READY
from lab.pods import Pod, padding
from lab.wait import wait_for


def written(api):
    """The size of the sandbox list in each write of the condition."""
    messages = [each.body["status"]["conditions"][0].get("message", "") for each in api.writes()
                if each.path.endswith("/status")]
    return [int(size) for size in re.findall(r" sandboxes=(\d+) limit=", " ".join(messages))]


@pytest.mark.slow
def test_figures_that_change_all_the_time_are_written_twice_a_minute(runtime, api, guard):
    with guard.daemon("--interval=100ms"):
        wait_for("the first write", lambda: written(api))
        began = time.monotonic()
        for n in range(10):
            runtime.add_sandbox(api.add(Pod(f"p{n}", annotations=padding(9000)), "Running"), READY)
            wait_for_cycles(runtime, 2)
        wait_for("the last size", lambda: written(api)[-1] == runtime.reply_bytes("sandboxes"))
        assert len(written(api)) <= 2 + (time.monotonic() - began) / 30


def test_a_level_that_flaps_is_not_written_each_time(runtime, api, guard):
    with guard.daemon("--interval=20ms", "--message-limit=100000") as daemon:
        began = time.monotonic()
        for n in range(8):
            pod = api.add(Pod(f"p{n}", annotations=padding(80_000)), "Running")
            sandbox = runtime.add_sandbox(pod, READY)
            wait_for_cycles(runtime, 3)
            del runtime.sandboxes[sandbox]
            daemon.wait_for_metric("list_response_bytes", 0, list="sandboxes")
        assert 2 <= len(written(api)) <= 5 + (time.monotonic() - began) / 30
