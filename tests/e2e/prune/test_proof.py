"""On a real kubelet, with service accounts on: a stopped pod goes on proof, and on nothing less.

The first four tests are the ways in which a finished job runs again if its records are removed.
"""

import time

import pytest

from harness.guard import Guard, commands, removed
from harness.jobs import WAIT, restart_command
from harness.tenants import FOREVER, Tenants, pod_path
from lab.cluster import container
from lab.flood import Sandbox
from lab.messages import READY
from lab.pods import Pod, padding
from lab.wait import wait_for

LIMIT = 2 << 20
HEAVY = padding(250_000)
NO_TOKEN = {"automountServiceAccountToken": False}
RUNTIME_CLASSES = "/apis/node.k8s.io/v1/runtimeclasses"


@pytest.fixture(scope="module")
def cluster(start_cluster):
    return start_cluster(complete=True, send_limit=LIMIT)


@pytest.fixture
def tenants(cluster):
    tenants = Tenants(cluster)
    tenants.leave()
    tenants.wait_for_phase("Running", [tenants.create("default/web", FOREVER)])
    return tenants


@pytest.fixture
def on_node(cluster):
    return Guard({"message_limit": LIMIT}, cluster)


def ballast(cluster, size):
    """A sandbox that the guard never removes. A kubelet that can list it would stop it."""
    return Sandbox(cluster.cri, Pod("ballast", annotations=padding(size), labelled=False))


def go_blind(cluster):
    """Returns the ballast. The list would fit again without one heavy pod."""
    refusals = cluster.log("kubelet").count("larger than max")
    weight = ballast(cluster, LIMIT - cluster.cri.reply_bytes("sandboxes") + 100_000)
    wait_for("blindness", lambda: cluster.log("kubelet").count("larger than max") > refusals)
    return weight


def let_its_worker_wait(cluster, name):
    """After a sync or two, a worker waits for a status that a blind kubelet cannot get."""
    for _ in range(3):
        cluster.request_sync(name)
        time.sleep(1)


def stop_sandbox(cluster, name):
    for sandbox in cluster.sandboxes_of(name):
        cluster.cri.act("StopPodSandbox", sandbox.id)


def end_unseen(cluster, tenants):
    """default/payment exits with 0 while the kubelet is blind, and then its sandbox dies."""
    key = tenants.create("default/payment", WAIT, restartPolicy="OnFailure", annotations=HEAVY)
    tenants.wait_for_phase("Running", [key])
    weight = go_blind(cluster)
    let_its_worker_wait(cluster, "payment")
    (cluster.marks / "go").touch()
    wait_for("the exit", lambda: not tenants.running(key))
    stop_sandbox(cluster, "payment")
    return weight


def mark_as_failed(cluster):
    cluster.api("PATCH", f"{pod_path('default/payment')}/status", {"status": {"phase": "Failed"}})


def doubts(guard, pod, status=1):
    return {each.get("doubt") for each in guard.inspect("pods", status=status)["sandboxes"]
            if each["pod"] == pod}


def assert_ran_once(cluster, weight, name="main"):
    """Gives the kubelet its sight back, and so wakes whatever waits."""
    cluster.cri.act("RemovePodSandbox", weight.id)
    cluster.run_new_pod()
    wait_for("the kubelet to end the pod",
             lambda: all(each.state != READY for each in cluster.sandboxes_of("payment")))
    assert cluster.runs("payment", name) == 1


def test_a_blind_node_is_rebooted_and_the_pod_is_marked_as_failed(cluster, tenants, on_node):
    weight = end_unseen(cluster, tenants)
    with cluster.stopped("kubelet"):
        stop_sandbox(cluster, "web")
        lists = cluster.log("kubelet").count("Watching apiserver")
    wait_for("its list of pods", lambda: cluster.log("kubelet").count("Watching apiserver") > lists)
    time.sleep(2)
    mark_as_failed(cluster)
    uptime = int(time.clock_gettime(time.CLOCK_BOOTTIME))
    rebooted = on_node.under("unshare", "--time", f"--boottime=-{uptime - 1}", "--fork")

    rebooted("prune", "--all")

    seen = doubts(rebooted, "payment")
    assert_ran_once(cluster, weight)
    assert seen == {"phase-by-other"}


def test_the_list_fits_again_before_the_kubelet_has_listed(cluster, tenants, on_node):
    weight = end_unseen(cluster, tenants)
    cluster.force_delete("payment")
    with cluster.frozen("kubelet"):
        cluster.cri.act("RemovePodSandbox", weight.id)
        weight = ballast(cluster, LIMIT * 7 // 10)

        report = on_node.prune(status=1)

        seen = doubts(on_node, "payment")
        cluster.cri.act("RemovePodSandbox", weight.id)
    assert_ran_once(cluster, weight)
    assert (report["level"], report["removed"], seen) == ("high", [], {"token-volume-present"})


def test_the_sandbox_died_before_the_overflow(cluster, tenants, on_node):
    runtime_class = {"metadata": {"name": "lab"}, "handler": "runc"}
    cluster.api("POST", RUNTIME_CLASSES, runtime_class)
    key = tenants.create(
        "default/payment", restartPolicy="OnFailure", annotations=HEAVY, runtimeClassName="lab",
        containers=[container("once", "true"), container("main", FOREVER)])
    wait_for("one to end", lambda: cluster.runs("payment", "once") and cluster.runs("payment")
             and len(tenants.running(key)) == 1)
    with on_node.daemon("--interval=200ms") as daemon:
        # Without its class, the kubelet can make no new sandbox.
        cluster.api("DELETE", f"{RUNTIME_CLASSES}/lab")
        stop_sandbox(cluster, "payment")
        wait_for("a try", lambda: "CreatePodSandboxError" in cluster.log("kubelet"))
        weight = go_blind(cluster)
        let_its_worker_wait(cluster, "payment")
        cluster.api("POST", RUNTIME_CLASSES, runtime_class)

        cluster.force_delete("payment")

        wait_for("its verdict", lambda: "token volume is still on the disk" in daemon.log()
                 or daemon.metric("removed_total"))
        assert_ran_once(cluster, weight, "once")


def test_the_pod_is_marked_as_failed_and_its_managed_fields_are_cleared(cluster, tenants, on_node):
    weight = end_unseen(cluster, tenants)
    # The kubelet would write Running over the phase within ten seconds.
    with cluster.frozen("kubelet"):
        mark_as_failed(cluster)
        cluster.api("PATCH", pod_path("default/payment"), {"metadata": {"managedFields": [{}]}})

        on_node("prune", "--all")

        seen = doubts(on_node, "payment")
    assert_ran_once(cluster, weight)
    assert seen == {"phase-by-unknown"}


def reasons_by_pod(report):
    return {(item["pod"], item["reason"]) for item in report["removed"]}


def test_finished_pods_and_deleted_ones_with_a_token_need_no_restart(cluster, tenants, on_node):
    tenants.finish("default/kept", annotations=HEAVY, **NO_TOKEN)
    tenants.finish("default/deleted", annotations=HEAVY)
    go_blind(cluster)
    cluster.force_delete("deleted")

    report = on_node.prune(status=1)

    assert reasons_by_pod(report) == {("kept", "finished"), ("deleted", "gone")}
    assert (report["level"], report["kubeletRestarts"]) == ("high", 0)
    cluster.resync()
    assert (cluster.runs("kept"), cluster.runs("deleted")) == (1, 1)


def test_nor_does_a_deleted_pod_that_the_daemon_saw_finish(cluster, tenants, on_node):
    with on_node.daemon("--interval=200ms") as daemon:
        daemon.wait_for_metric("api_up", 1)
        tenants.finish("default/job", annotations=HEAVY, **NO_TOKEN)
        with cluster.frozen("kubelet"):
            cluster.force_delete("job")
            assert doubts(on_node, "job", status=0) == {"no-token-volume"}

            ballast(cluster, LIMIT - 100_000)

            daemon.wait_for_metric("removed_total", 2, reason="gone")
    cluster.run_new_pod()
    assert cluster.runs("job") == 1


def test_where_evidence_is_lacking_inspect_says_which_and_names_the_command(
        cluster, tenants, on_node):
    tenants.finish("default/job", annotations=HEAVY, **NO_TOKEN)
    go_blind(cluster)
    cluster.force_delete("job")

    summary = on_node.inspect(status=1)

    assert on_node.prune(status=1)["removed"] == []
    assert "no service account token volume" in str(summary["next"])
    assert commands(summary) == ["prune --restart-kubelet"]
    report = on_node.using(kubelet_restart_command=restart_command(cluster)).prune(
        "--restart-kubelet", status=1)
    assert (set(removed(report).values()), report["kubeletRestarts"]) == ({"gone"}, 1)
    cluster.run_new_pod()
    assert cluster.runs("job") == 1
