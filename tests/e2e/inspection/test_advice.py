"""Piles that a plain prune does not free are named truthfully, and so is the command that would."""


import pytest

from harness.decoy import decoy_kubelet
from harness.guard import commands, removed
from harness.progress import wait_for_log
from lab.messages import READY, RUNNING, UNKNOWN
from lab.node import NODE_NAME
from lab.pods import Pod, padding

FAT = padding(9000)
BEFORE_BOOT = 20 * 365 * 86400


def ready_and_deleted(runtime, api, n):
    runtime.may_kill.add(runtime.add_sandbox(Pod(f"p{n}", annotations=FAT), READY))


def deleted_with_an_unknown(runtime, api, n):
    pod = Pod(f"p{n}")
    runtime.add_container(pod, runtime.add_stopped_pod(pod, pad=9000)[0], "lost", UNKNOWN)


def sandbox_lost(runtime, api, n):
    pod = api.add(Pod(f"p{n}"), "Succeeded") if n % 2 else Pod(f"p{n}")
    runtime.add_container(pod, "0" * 63 + "1", pad=9000)


def static_sandbox_lost(runtime, api, n):
    runtime.add_container(Pod(f"p{n}-{NODE_NAME}"), "0" * 63 + "1", pad=9000)


def old_sandbox_of_a_running_pod(runtime, api, n):
    pod = api.add(Pod(f"p{n}", annotations=FAT), "Running")
    runtime.add_stopped_pod(pod)
    pod.annotations = {}
    runtime.add_container(pod, runtime.add_sandbox(pod, READY, 1), state=RUNNING, attempt=1)


def heavy_and_running(runtime, api, n):
    pod = api.add(Pod(f"p{n}"), "Running")
    runtime.add_container(pod, runtime.add_sandbox(pod, READY), state=RUNNING,
                          pad=40_000 if n < 3 else 0)


def from_this_boot(runtime, api, n):
    runtime.add_stopped_pod(Pod(f"p{n}"), pad=9000)


def from_before_the_boot(runtime, api, n):
    runtime.add_stopped_pod(Pod(f"p{n}"), age=BEFORE_BOOT, pad=9000)


def static_without_the_api(runtime, api, n):
    runtime.add_stopped_pod(Pod(f"p{n}", source="file"), pad=9000)


FLAGS = ["prune", "prune --restart-kubelet", "prune --evict --dry-run", "prune --assume-finished",
         "prune --assume-finished --include-previous-boot"]


@pytest.mark.parametrize("shape, has_api, reasons, command", [
    (ready_and_deleted, True, {"orphaned"}, FLAGS[1]),
    (deleted_with_an_unknown, True, {"unknown-state"}, FLAGS[1]),
    (sandbox_lost, True, {"finished", "gone"}, FLAGS[0]),
    (static_sandbox_lost, True, {"unverified"}, None),
    (old_sandbox_of_a_running_pod, True, {"latest-exit"}, None),
    (heavy_and_running, True, {"live"}, FLAGS[2]),
    (from_this_boot, False, {"unverified"}, FLAGS[3]),
    (from_before_the_boot, False, {"unverified"}, FLAGS[4]),
    (static_without_the_api, False, {"unverified"}, None)],
    ids=lambda value: getattr(value, "__name__", ""))
def test_a_pile(runtime, api, guard, tmp_path, shape, has_api, reasons, command):
    runtime.add_restarting_pod(api.add(Pod("web"), "Running"), exits=1)
    for n in range(15):
        shape(runtime, api, n)
    guard = guard.using(message_limit=100_000, **{} if has_api else {"kubeconfig": "none"})
    items = (guard.inspect("containers", status=1)["containers"]
             + guard.inspect("pods", status=1)["sandboxes"])
    assert {item["reason"] for item in items if item["bytes"] > 9000} == reasons

    summary = guard.inspect(status=1)

    assert commands(summary) == [command] * bool(command)
    if command != "prune":
        assert any(f"Kept as {min(reasons)}: " in each["why"] for each in summary["next"])
    if command is None:
        for flags in FLAGS:
            assert guard(*flags.split(), "--dry-run", "-o", "json").json(1)["removed"] == []
        return
    prefix, restart = decoy_kubelet(tmp_path)
    report = guard.under(*prefix).prune(*command.split()[1:],
                                        f"--kubelet-restart-command={restart}")
    assert report["level"] == "ok" and removed(report)


def test_finished_pods_that_a_finalizer_holds_are_counted_apart(api, guard):
    for n in range(3):
        api.add(Pod(f"p{n}"), "Succeeded")
        api.pods[-1]["metadata"] |= {"deletionTimestamp": "2020-01-02T00:00:00Z",
                                     "finalizers": ["batch.kubernetes.io/job-tracking"]}
    guard = guard.using(terminated_pod_gc_threshold=0)

    summary = guard.inspect()

    assert summary["terminatedPods"].items() >= {"count": 0, "heldByFinalizers": 3}.items()
    assert summary["next"] == []
    assert "batch.kubernetes.io/job-tracking 3" in guard("inspect", "-o", "wide").stdout


def test_the_daemon_names_a_pile_as_inspect_does(runtime, api, guard):
    runtime.add_restarting_pod(api.add(Pod("web"), "Running"), exits=1)
    for n in range(15):
        ready_and_deleted(runtime, api, n)
    with guard.daemon("--message-limit=100000") as daemon:
        wait_for_log(daemon, "Run: cri-guard prune --restart-kubelet")
        assert "Kept as orphaned: 15 sandboxes" in daemon.log()
