"""A node that is hurt far below the limit gets its cause, a next step and exit status 1."""

import pytest

from harness.guard import Asker
from lab.messages import CREATED, READY
from lab.pods import Pod
from lab.wait import wait_for

DAY = 86400
PLEG = "PLEG is not healthy: pleg was last seen active 3m20s ago; threshold is 3m0s"


def only_finding(guard):
    [finding] = guard.inspect(status=1)["findings"]
    screen = guard("inspect")
    assert screen.status == 1 and finding["why"] in screen.text
    assert "Nothing to do" not in screen.stdout and "but the node has 1 problem" in screen.stdout
    return finding


def test_a_pleg_problem_with_a_pile(runtime, api, guard):
    api.set_kubelet("v1.34.3", "False", PLEG)
    for number in range(1160):
        runtime.add_sandbox(api.add(Pod(f"job-{number}"), "Succeeded"))
    finding = only_finding(guard)
    assert "pile of 1160 dead items" in finding["why"] and "prune --all" in finding["command"]
    assert len(guard.prune("--all")["removed"]) == 1160


def test_a_pleg_problem_without_one(api, guard):
    api.set_kubelet("v1.34.3", "False", PLEG)
    assert "Dead items are not the cause" in only_finding(guard)["why"]
    assert guard.prune(status=1)["findings"][0]["kind"] == "pleg"


def test_trimming_does_not_hide_a_pleg_problem(runtime, api, guard):
    api.set_kubelet("v1.34.3", "False", PLEG)
    for number in range(1010):
        runtime.add_sandbox(api.add(Pod(f"job-{number}"), "Succeeded"), age=DAY)
    for flags in (["--dry-run"], []):
        assert [each["kind"] for each in guard.prune(*flags, status=1)["findings"]] == ["pleg"]


def test_a_node_that_is_not_ready_for_another_reason(api, guard):
    api.set_kubelet("v1.34.3", "False", "container runtime network not ready")
    assert "container runtime network not ready" in only_finding(guard)["why"]


def test_old_sandboxes_of_deleted_pods_whose_teardown_fails(runtime, guard):
    for number in range(250):
        runtime.add_sandbox(Pod(f"web-{number}"), age=DAY)
    runtime.fail("StopPodSandbox", "UNKNOWN", "failed to destroy network for sandbox")
    finding = only_finding(guard)
    assert "250 sandboxes of deleted pods" in finding["why"] and "prune --all" in finding["command"]
    result = guard("prune", "--all")
    assert result.status == 2 and "Fix the network plugin" in result.text


def test_many_ready_sandboxes_in_one_pod(runtime, api, guard):
    pod = api.add(Pod("web", "shop"), "Pending")
    for attempt in range(300):
        runtime.add_sandbox(pod, READY, attempt)
    why = only_finding(guard)["why"]
    assert "300 sandboxes of pod shop/web are ready" in why and "describe pod -n shop web" in why


def test_a_container_whose_sandbox_is_lost_while_the_api_is_down(runtime, api, guard):
    runtime.add_container(Pod("job"), "0" * 64, age=60)
    assert guard.inspect()["findings"] == []
    api.refuse("GET", 503)
    why = only_finding(guard)["why"]
    assert "lost the sandbox of 1 container of pod default/job" in why and "503" in why


@pytest.mark.parametrize("name", ["web", "web\x1b[2J"])
def test_many_created_containers_in_one_pod_on_every_screen(runtime, api, guard, name):
    pod = api.add(Pod(name), "Pending")
    sandbox = runtime.add_sandbox(pod, READY)
    for attempt in range(120):
        runtime.add_container(pod, sandbox, state=CREATED, attempt=attempt)

    with guard.daemon("--interval=100ms") as daemon:
        daemon.wait_for_metric("finding", 1, kind="never-started")
        screens = [guard("inspect"), guard("prune"), Asker(daemon.port)("status")]
        runtime.containers.clear()
        wait_for("a good status", lambda: Asker(daemon.port)("status").status == 0)
        assert daemon.log().count("finding=never-started") == 1
    for screen in screens:
        assert screen.status == 1 and "120 containers of pod default/web" in screen.text
        assert "\x1b" not in screen.stdout
