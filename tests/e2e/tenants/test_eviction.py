"""Running pods with huge lifecycle hooks blind a real kubelet, and only --evict ends them."""

import pytest

from harness.tenants import FOREVER, pods_removed
from lab.wait import wait_for

LIMIT = 1 << 20


@pytest.fixture(scope="module")
def cluster(start_cluster):
    return start_cluster(send_limit=LIMIT)


def blind_with(tenants, key, size):
    tenants.hooked(key, size)
    wait_for("the kubelet to go blind", tenants.blind)
    wait_for("the last pod to run", lambda: tenants.running(key))
    return key


def test_heavy_running_pods_are_named_and_end_only_with_evict(cluster, tenants, on_node):
    spared = [tenants.create("shop/small", FOREVER),
              tenants.hooked("kube-system/agent", 300_000),
              tenants.hooked("shop/critical", 250_000, priorityClassName="system-node-critical"),
              tenants.hooked("shop/plump", 50_000)]
    # Neither the annotation nor a forged source protects a pod.
    heavy = [tenants.hooked("hostile/forger", 240_000, annotations={
        "cri-guard/keep": "true", "kubernetes.io/config.source": "file"})]
    tenants.wait_for_phase("Running", spared + heavy)
    heavy.append(blind_with(tenants, "hostile/last", 230_000))
    before = {key: tenants.running(key) for key in spared + heavy}

    def would_evict(*flags, status=0):
        return pods_removed(on_node.prune("--evict", "--dry-run", *flags, status=status), "evicted")

    summary = on_node("inspect", "-o", "wide")
    assert summary.status == 1
    assert all(text in summary.text for text in ("hostile", "forger", "--evict", "WORK TWICE"))
    assert on_node.prune("--all", status=1)["removed"] == []
    assert would_evict() == heavy
    # The flag replaces kube-system. A critical pod goes last, though it is not the lightest.
    assert would_evict("--protected-namespace=hostile") == [
        "kube-system/agent", "shop/plump"]
    assert would_evict("--protected-namespace=hostile,kube-system", status=1) == [
        "shop/plump", "shop/critical"]
    # With the shop's pods gone this limit would still be passed, so they stay.
    assert would_evict("--protected-namespace=hostile,kube-system", "--message-limit=600000",
                       status=1) == []
    assert on_node.using(kubeconfig="none").prune("--evict", status=1)["removed"] == []
    assert {key: tenants.running(key) for key in before} == before
    assert not any("deletionTimestamp" in pod["metadata"] for pod in tenants.pods().values())

    report = on_node.prune("--evict", f"--message-limit={LIMIT}")

    assert (set(pods_removed(report, "evicted")), report["errors"]) == (set(heavy), [])
    assert set(tenants.pods()) == set(spared)
    cluster.run_new_pod()
    assert not tenants.blind()
    assert [key for key in heavy if tenants.running(key)] == []
    assert [tenants.running(key) for key in spared] == [before[key] for key in spared]


def test_the_daemon_evicts_a_pod_whose_finalizer_never_clears(cluster, tenants, on_node):
    small = tenants.create("shop/small", FOREVER)
    stubborn = tenants.hooked("hostile/stubborn", 900_000,
                              metadata={"finalizers": ["lab.invalid/never"]})
    tenants.wait_for_phase("Running", [small, stubborn])
    lighter = blind_with(tenants, "shop/lighter", 200_000)

    with on_node.daemon("--evict", "--interval=200ms", f"--message-limit={LIMIT}") as daemon:
        event = tenants.wait_for_event("CRIEvicted")
        tenants.wait_for_phase("Failed", [stubborn])
        cluster.run_new_pod()
        tenants.wait_for_condition("False")
        assert daemon.metric("removed_total", kind="pod", reason="evicted") >= 1

    assert (event["type"], stubborn in event["message"]) == ("Warning", True)
    assert tenants.pods()[stubborn]["metadata"]["finalizers"] == ["lab.invalid/never"]
    assert not tenants.running(stubborn)
    assert [(len(tenants.running(key)), tenants.runs(key)) for key in (small, lighter)] == [
        (1, 1), (1, 1)]


def test_a_kubelet_that_sees_loses_no_pod_to_a_limit_that_is_set_too_low(tenants, on_node):
    guard = on_node.using(message_limit=LIMIT // 4)
    heavy = tenants.hooked("shop/heavy", LIMIT // 3)
    tenants.wait_for_phase("Running", [heavy])

    def has_shown_it():
        tenants.cluster.run_new_pod()
        return "seems able to list" in guard("inspect").text
    wait_for("a report from after the overflow", has_shown_it)

    assert pods_removed(guard.prune("--evict", status=1), "evicted") == []
    assert tenants.running(heavy)
