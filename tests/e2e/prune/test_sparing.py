"""Control over what goes: graces, protected namespaces and --namespace."""

from datetime import datetime, timedelta, timezone

import pytest

from harness.guard import commands, removed
from lab.messages import READY, RUNNING
from lab.pods import Pod, padding

PAD = 10_000
LONG = "1h"


def add(runtime, api, names, phase="Succeeded", namespace="default"):
    """Pods that ended a minute ago."""
    ended = f"{datetime.now(timezone.utc) - timedelta(minutes=1):%FT%TZ}"
    for name in names:
        runtime.add_stopped_pod(api.add(Pod(name, namespace), phase), pad=PAD)
        api.pods[-1]["status"]["containerStatuses"] = [
            {"name": "main", "state": {"terminated": {"finishedAt": ended}}}]


def at(guard, runtime, percent):
    return guard.using(message_limit=int(runtime.reply_bytes("containers") * 100 / percent))


def pods(report):
    return [item["pod"] for item in report["removed"] if item["kind"] == "container"]


def test_failed_pods_are_spared_and_the_output_says_how_to_remove_them(runtime, api, guard):
    add(runtime, api, "abcdefghi", "Failed")
    add(runtime, api, "j")
    guard = at(guard, runtime, 82).using(keep_failed=LONG)

    report = guard.prune(status=1)

    assert pods(report) == ["j"]
    assert "9 by --keep-failed, for up to 5" in report["next"][0]["why"]
    assert guard("inspect", "containers").stdout.count(" spared") == 9
    assert all(each["spared"] for each in guard.inspect("containers", status=1)["containers"])
    assert len(guard.prune(*commands(report)[0].split()[1:])["removed"]) == 1


def test_advice_keeps_the_critical_threshold_unless_it_sets_its_own(runtime, api, guard):
    add(runtime, api, "abcdefghi", "Failed")
    guard = at(guard, runtime, 82).using(critical_threshold=95)

    def advised(*flags):
        return guard.inspect(*flags, status=1)["next"][0]["command"]

    assert "--critical-threshold=95" in advised()
    spared = advised("--keep-failed", LONG)
    assert "--critical-threshold 70" in spared and "--critical-threshold=95" not in spared


@pytest.mark.parametrize("percent, count", [(99, 3), (199, 7)])
def test_a_grace_never_holds_a_node_blind(runtime, api, guard, percent, count):
    add(runtime, api, "abcdefghi", "Failed")
    add(runtime, api, "j")

    result = at(guard, runtime, percent)("prune", "--keep-failed", LONG, "-o", "json")

    assert len(pods(result.json())) == count and "j" in pods(result.json())
    assert result.stderr.count("young or protected pods go too, after all others") == 1
    assert result.stderr.count("spared=overridden") == count - 1


def test_a_grace_that_has_passed_spares_nothing(runtime, api, guard):
    add(runtime, api, "abcdefghij", "Failed")
    assert len(pods(at(guard, runtime, 79).prune("--keep-failed=1ms", "--keep-succeeded=1h"))) == 4


def test_a_spared_pod_is_not_deleted_from_the_api(runtime, api, guard):
    add(runtime, api, "ab", "Failed")
    add(runtime, api, "c")

    report = guard.prune("--terminated-pods=delete", "--terminated-pod-gc-threshold=0",
                         "--terminated-pod-min-age=0s", "--keep-failed", LONG)

    assert [each["pod"] for each in report["removed"]] == ["c"]


def test_a_protected_namespace_is_spared_unless_it_is_the_largest_holder(runtime, api, guard):
    add(runtime, api, "abcd", namespace="monitoring")
    add(runtime, api, "efghij", namespace="ci")
    guard = at(guard, runtime, 79).using(low_threshold=10)

    assert set(pods(guard.prune("--dry-run", "--protected-namespace=ci"))) >= set("abef")
    assert set(pods(guard.prune("--dry-run", "--protected-namespace=monitoring"))) == set("efghij")


def test_a_protected_namespace_stays_spared_once_the_largest_has_been_pruned(runtime, api, guard):
    add(runtime, api, [f"m{n}" for n in range(20)], namespace="monitoring")
    add(runtime, api, [f"c{n}" for n in range(22)], namespace="ci")

    report = at(guard, runtime, 80).prune("--protected-namespace=monitoring", "--low-threshold=10")

    assert {each["namespace"] for each in report["removed"]} == {"ci"}


def test_all_takes_no_spared_container_along_with_its_sandbox(runtime, api, guard):
    for name in "abcd":
        runtime.add_stopped_pod(api.add(Pod(name, "monitoring"), "Succeeded"))
    add(runtime, api, "e", namespace="ci")
    assert pods(guard.prune("--all", "--protected-namespace=monitoring")) == ["e"]


def test_the_caps_yield_only_to_a_protection_that_was_asked_for(runtime, api, guard):
    runtime.add_restarting_pod(api.add(Pod("dns", "kube-system"), "Running"), exits=5, age=3600)
    runtime.add_restarting_pod(api.add(Pod("web"), "Running"), exits=1, pad=PAD)
    guard = guard.using(maximum_dead_containers_per_container=2)

    assert pods(guard.prune("--protected-namespace=kube-system")) == []
    assert pods(guard.prune()) == 3 * ["dns"]


@pytest.mark.parametrize("percent", [99, 150])
def test_no_spared_pod_goes_in_place_of_another_namespaces(runtime, api, guard, percent):
    add(runtime, api, "a", "Failed", "ci")
    add(runtime, api, "bcdefghij", namespace="bank")
    assert pods(at(guard, runtime, percent).prune("-nci", "--keep-failed", LONG, status=1)) == []


def test_a_limited_run_restarts_no_kubelet_that_it_would_leave_blind(runtime, api, guard):
    for name in "abc":
        pod = Pod(name, "ci", padding(50_000))
        runtime.add_container(pod, runtime.add_sandbox(pod, READY))
    runtime.add_restarting_pod(api.add(Pod("web"), "Running"), exits=0)
    guard = guard.using(message_limit=100_000, restart_kubelet="true", dry_run="true")
    assert guard.prune("-n", "ci")["kubeletRestarts"] == 1

    runtime.add_stopped_pod(api.add(Pod("dead", "bank", padding(200_000)), "Succeeded"))
    assert guard.prune("-n", "ci", status=1)["kubeletRestarts"] == 0


def test_all_still_removes_everything_by_default(runtime, api, guard):
    add(runtime, api, "a", namespace="kube-system")
    add(runtime, api, "bc")
    guard.prune("--all")
    assert runtime.ids() == set()


def test_namespace_limits_a_run_with_assume_finished(runtime, guard):
    ours = runtime.add_stopped_pod(Pod("a", "ci"))
    others = {*runtime.add_stopped_pod(Pod("b", "bank")),
              *runtime.add_restarting_pod(Pod("c", "bank"), exits=3)}
    guard = guard.using(kubeconfig="none")

    assert removed(guard.prune("--all", "--assume-finished", "-n", "ci")).keys() == set(ours)
    assert others <= runtime.ids()
    assert "nothing of namespace cj" in guard("prune", "--all", "-n", "cj").stderr
    guard("prune", "--all", "--assume-finished", "--namespace", "").assert_fatal("empty")
    assert others <= runtime.ids()


def test_the_advice_of_a_limited_run_stays_limited(runtime, guard):
    for name in "abc":
        runtime.add_stopped_pod(Pod(name, "ci"), pad=PAD)

    report = at(guard, runtime, 200).using(kubeconfig="none").prune("-n", "ci", status=1)

    assert commands(report) == ["prune --assume-finished --namespace ci"]


def test_namespace_limits_evictions_and_deletions(runtime, api, guard):
    for namespace, size in (("ci", 50_000), ("bank", 60_000)):
        pod = api.add(Pod("fat", namespace, padding(size)), "Running")
        runtime.add_container(pod, runtime.add_sandbox(pod, READY), state=RUNNING)
        api.add(Pod("done", namespace), "Succeeded")
    guard = guard.using(message_limit=100_000, terminated_pod_gc_threshold=0,
                        terminated_pod_min_age="0s")
    flags = "--dry-run", "--evict", "--terminated-pods=delete", "-n", "ci"

    going = guard.prune(*flags)["removed"]
    assert {(each["namespace"], each["pod"]) for each in going} == {("ci", "fat"), ("ci", "done")}

    # The kubelet would stay blind, so nobody is ended for it.
    runtime.add_stopped_pod(api.add(Pod("dead", "bank", padding(60_000)), "Succeeded"))
    assert [each["pod"] for each in guard.prune(*flags, status=1)["removed"]] == ["done"]
