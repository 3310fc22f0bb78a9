"""A runtime that is slow, or hangs on some items, is still rescued."""

import time
from contextlib import closing

import pytest

from harness.cri_proxy import CriProxy
from harness.guard import Guard, removed
from harness.progress import wait_for_call, wait_until_removed
from harness.writable_api import WritableApi
from lab import flood
from lab.pods import Pod, padding

LIMIT = 100_000


def add_heavy_jobs(runtime, api, count, age=0):
    return [runtime.add_stopped_pod(
        api.add(Pod(f"job-{number}", annotations=padding(5000)), "Succeeded"), age=age)[0]
        for number in range(count)]


@pytest.mark.parametrize("flags, long, short", [((), 120, 10), (("--timeout=10s",), 10, 10)])
def test_lists_and_teardowns_get_two_minutes_unless_a_timeout_is_set(
        runtime, api, guard, flags, long, short):
    add_heavy_jobs(runtime, api, 1)
    guard.prune("--all", *flags)
    for method in ("ListContainers", "ListPodSandbox", "StopPodSandbox", "RemovePodSandbox"):
        assert long / 2 < runtime.deadlines[method] < long + 1
    for method in ("ContainerStatus", "RemoveContainer"):
        assert runtime.deadlines[method] < short + 1


@pytest.mark.slow
def test_a_slow_list_is_waited_for_and_named(runtime, guard):
    runtime.before("ListContainers", lambda _: time.sleep(11))
    result = guard("inspect", "-o", "json")
    assert [each["kind"] for each in result.json(1)["findings"]] == ["slow-list"]
    assert "still waiting for the runtime call=ListContainers waited=5s timeout=2m" in result.stderr


def test_a_teardown_that_times_out_is_blamed_on_the_network_plugin(runtime, api, guard):
    add_heavy_jobs(runtime, api, 2)
    before = runtime.ids()
    runtime.hang("StopPodSandbox")
    result = guard("prune", "--all", "--timeout=500ms")
    assert result.status == 2 and runtime.ids() == before
    assert "Fix the network plugin" in result.text and "restart the runtime" not in result.text


@pytest.mark.slow
def test_a_teardown_that_hangs_gives_way_to_quicker_ones(runtime, api, guard, unblock):
    hung = add_heavy_jobs(runtime, api, 24)[:3]
    runtime.before("StopPodSandbox", lambda request: request.id in hung and unblock.wait())
    report = guard.prune(f"--message-limit={LIMIT}")
    assert (report["level"], report["errors"]) == ("ok", [])
    assert not removed(report).keys() & set(hung)


@pytest.mark.slow
def test_trimming_that_hangs_does_not_hide_a_flood_from_the_daemon(runtime, api, guard, unblock):
    add_heavy_jobs(runtime, api, 1, age=3600)
    runtime.add_restarting_pod(api.add(Pod("large"), "Running"), exits=1, pad=65_000)
    runtime.before("StopPodSandbox", lambda _: unblock.wait())
    with guard.daemon(f"--message-limit={LIMIT}", "--maximum-dead-containers=0"):
        wait_for_call(runtime, "StopPodSandbox")
        exits = runtime.add_restarting_pod(api.add(Pod("web"), "Running"), exits=4, pad=1500)
        wait_until_removed(runtime, exits[:-1])


@pytest.mark.slow
def test_real_containerd_is_read_whole_when_one_status_in_eight_hangs(
        start_node, start_runtime, tmp_path, unblock):
    node = start_node(containerd="1.6")
    with closing(WritableApi(tmp_path / "api")) as api:
        for number in range(80):
            pod = api.add(Pod(f"job-{number}"), "Succeeded")
            flood.stopped_pod(node.cri, pod, [f"step-{number}-{n}" for n in range(2)], pad=400)
        ids = sorted(each.id for each in node.cri.containers())
        node.set_send_limit(LIMIT)

        def hang(request):
            matches = [n for n, item in enumerate(ids) if item.startswith(request.id)]
            if len(matches) == 1 and matches[0] % 8 == 0:
                unblock.wait()
        proxy = start_runtime(CriProxy, node=node)
        proxy.before("ContainerStatus", hang)
        proxy.pass_on()
        guard = Guard({"runtime_endpoint": f"unix://{proxy.socket}", "kubeconfig": api.kubeconfig})

        report = guard.prune("--timeout=2s")

    assert report["before"]["containers"]["complete"] and report["level"] == "ok"
    assert node.cri.refusal("containers") == ""
