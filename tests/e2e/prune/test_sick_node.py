"""A rescue gets past items that will not go, or names the cause and a step that would help."""

import threading
from contextlib import closing

import pytest

from harness.fake_cri import Refusal
from harness.guard import Guard, removed
from harness.progress import wait_for_cycles, wait_for_log
from harness.writable_api import WritableApi
from lab import flood, tools
from lab.messages import EXITED, pb
from lab.pods import Pod, padding
from lab.wait import wait_for

LIMIT = 100_000
BUSY = "failed to set removing state for container: container is already in removing state"


@pytest.fixture
def small(guard):
    return guard.using(message_limit=LIMIT)


@pytest.fixture
def exits(runtime, api):
    """Superseded containers that overflow the list, oldest first."""
    return runtime.add_restarting_pod(api.add(Pod("web"), "Running"), exits=120, pad=700)[:-1]


def remove_calls(runtime):
    return [item for method, item in runtime.changes() if method == "RemoveContainer"]


def test_the_oldest_forty_hang_and_the_list_fits_before_they_time_out(runtime, small, exits):
    hung, fits, done = set(exits[:40]), threading.Event(), threading.Event()

    def remove(request):
        if request.id in hung:
            fits.wait()
            raise Refusal("DEADLINE_EXCEEDED", "context deadline exceeded")
        if runtime.reply_bytes("containers") <= LIMIT:
            done.set()
            fits.set()
    runtime.before("RemoveContainer", remove)
    try:
        report = small.prune("--timeout=20s")
    finally:
        fits.set()

    assert done.is_set() and report["level"] == "ok" and not removed(report).keys() & hung
    assert len(remove_calls(runtime)) == len(set(remove_calls(runtime)))


@pytest.mark.parametrize("fault, cause", [
    ("being removed", "already in removing state"), ("kept", "still lists it"),
    ("half gone", "did not confirm that"), ("hangs", "runtime hangs")])
def test_when_nothing_will_go_it_says_why_and_exits_2(runtime, small, exits, fault, cause):
    if fault == "being removed":
        runtime.fail("RemoveContainer", "UNKNOWN", BUSY)
    elif fault == "kept":
        runtime.before("RemoveContainer", lambda _: b"")
    elif fault == "half gone":
        runtime.fail("ContainerStatus", "NOT_FOUND", "not found")
    else:
        runtime.hang("RemoveContainer")
    size = sum(item["bytes"] for item in small.inspect("containers", status=1)["containers"]
               if item["removable"])

    result = small("prune", "--timeout=500ms", "-o", "json")

    report = result.json(2)
    [stuck] = report["stuck"]
    assert (stuck["items"], stuck["bytes"], report["removed"]) == (len(exits), size, [])
    assert cause in stuck["cause"] and cause in report["errors"][0]
    assert result.stderr.count(cause) == 1
    assert "119 containers" in report["next"][0]["why"] and "restart the runtime" in report[
        "next"][0]["why"]
    assert len(remove_calls(runtime)) == len(set(remove_calls(runtime)))


@pytest.mark.parametrize("answer", [Refusal("UNKNOWN", BUSY), b""], ids=["being removed", "kept"])
def test_the_daemon_backs_off_counts_once_and_says_so(runtime, small, exits, answer):
    def remove(_):
        if isinstance(answer, Refusal):
            raise answer
        return answer
    runtime.before("RemoveContainer", remove)

    with small.daemon("--interval=100ms") as daemon:
        wait_for_log(daemon, "Cannot remove 119 containers")
        wait_for_cycles(runtime, 10)
        assert daemon.metric("stuck_bytes") == daemon.metric("reclaimable_bytes") > LIMIT
        assert daemon.metric("removed_total") == (119 if answer == b"" else 0)
    assert len(remove_calls(runtime)) < 3 * len(exits)


@pytest.mark.parametrize("code", ["NOT_FOUND", "DEADLINE_EXCEEDED"])
def test_a_newest_exit_that_is_half_gone_does_not_hold_the_older_ones(runtime, small, exits, code):
    newest = max((item for item in runtime.containers.values() if item.state == EXITED),
                 key=lambda item: item.created_at).id
    runtime.fail("ContainerStatus", code, "no answer", only=newest)
    assert small.prune("--all")["level"] == "ok"
    assert runtime.ids() & {*exits, newest} == {exits[-1], newest}


def test_one_id_listed_twice_does_not_hold_the_others(runtime, small, exits):
    doubled = pb.ListContainersResponse(items=[runtime.containers[exits[0]]]).SerializeToString()
    runtime.before("ListContainers", lambda request: request.filter.ByteSize() or doubled + (
        pb.ListContainersResponse(items=runtime.containers.values()).SerializeToString()))
    assert removed(small.prune("--all")).keys() == set(exits[1:])


def test_one_id_listed_twice_does_not_supersede_itself(runtime, api, guard):
    [only] = runtime.add_restarting_pod(api.add(Pod("web"), "Running"), exits=1)

    def twice(request):
        if not request.filter.ByteSize():
            reply = pb.ListContainersResponse(items=[*runtime.containers.values()] * 2)
            reply.items[2].metadata.attempt += 1
            reply.items[2].created_at += 1
            return reply.SerializeToString()
    runtime.before("ListContainers", twice)

    assert guard.prune("--all", "--dry-run")["removed"] == guard.prune("--all")["removed"] == []
    assert runtime.changes() == [] and only in runtime.ids()


def test_a_real_network_plugin_that_is_down(start_node, tmp_path):
    # CRI-O does not call the plugin again for a sandbox that it has stopped.
    node = start_node(containerd="1.6")
    networked = [flood.Sandbox(node.cri, Pod(f"net-{n}", annotations=padding(20_000)),
                               host_network=False) for n in range(6)]
    for sandbox in networked:
        sandbox.create("main")
        sandbox.stop()
    on_host = [flood.stopped_pod(node.cri, Pod(f"host-{n}", annotations=padding(20_000))).id
               for n in range(3)]
    node.run("mount", "-t", "tmpfs", "tmpfs", str(tools.CNI_PLUGINS)).check_returncode()

    with closing(WritableApi(tmp_path / "api", node)) as api:
        guard = Guard({"kubeconfig": api.kubeconfig, "message_limit": LIMIT}, node)
        result = guard("prune")

        assert result.status == 2 and not node.cri.states().keys() & set(on_host)
        assert result.stderr.count("failed to destroy network") == 1
        assert "Cannot remove 6 sandboxes" in result.text
        assert "Fix the network plugin" in result.text
        assert "cri-guard inspect" not in result.text

        with guard.daemon("--interval=100ms") as daemon:
            wait_for("the Event", lambda: any(
                each.body.get("reason") == "CRIRemovalsStuck" for each in api.writes()))
            assert daemon.metric("errors_total", operation="remove") == 6
            assert len(daemon.log()) < 4000

        assert guard.prune("--all", status=2)["removed"] == []
        node.run("umount", str(tools.CNI_PLUGINS)).check_returncode()
        assert guard.prune()["level"] == "ok"
