"""Restarts and reports that fail, on fakes."""

import pytest

from harness.decoy import restarts
from harness.fake_api import failure
from harness.fake_cri import Refusal
from harness.guard import removed
from harness.progress import wait_for_cycles, wait_for_log
from lab.messages import EXITED, READY, RUNNING
from lab.pods import Pod, padding


def test_the_reports_come_between_the_restarts_and_name_the_uid(
        runtime, api, burst, recovering, tmp_path):
    pods, at_report, at_change = burst(), [], []
    api.hooks.append(lambda request: request.method == "PATCH" and at_report.append(
        restarts(tmp_path)))
    runtime.before("StopPodSandbox", lambda _: at_change.append(restarts(tmp_path)))

    assert set(removed(recovering.prune()).values()) == {"finished"}

    assert (at_report, at_change) == ([1, 1, 1], [2, 2])
    assert {each.body["metadata"]["uid"] for each in api.pod_writes()} == {pod.uid for pod in pods}
    status = api.pod_writes()[0].body["status"]
    ended = status["containerStatuses"][0]["state"]["terminated"]
    assert (status["phase"], ended["exitCode"]) == ("Failed", 42)
    assert ended["containerID"].removeprefix("containerd://") in {
        request.id for method, request in runtime.calls if method == "ContainerStatus"}


@pytest.mark.parametrize("command, cause", [
    ("sh -c 'echo no such unit >&2; exit 5'", "no such unit"),
    ("/no/such/program", "/no/such/program"),
    (None, "no systemd service of its own"),
    pytest.param("true", "still the same process", marks=pytest.mark.slow)])
def test_a_restart_that_fails_changes_nothing(runtime, api, burst, recovering, command, cause):
    burst()

    report = recovering.using(kubelet_restart_command=command).prune("--evict", status=2)

    [error] = report["errors"]
    assert cause in error and "cannot restart the kubelet" in error
    assert (runtime.changes(), api.pod_writes(), report["kubeletRestarts"]) == ([], [], 0)
    assert cause in report["next"][0]["why"] and "prune --restart-kubelet" not in str(
        [each["command"] for each in report["next"]])


def test_a_dry_run_says_that_its_restart_would_fail(burst, recovering):
    burst()
    result = recovering.using(kubelet_restart_command=None)("prune", "--dry-run")
    assert "cannot be restarted: its process" in result.text
    assert "this dry run has changed nothing.\nIn about" in result.stdout


def test_after_a_second_restart_that_fails_nothing_goes_until_one_succeeds(
        runtime, api, burst, recovering, tmp_path):
    burst()
    once = tmp_path / "once"
    once.write_text(f"#!/bin/sh\n[ ! -e {tmp_path}/restarts ] && {tmp_path}/restart\n")
    once.chmod(0o755)

    assert len(recovering.using(kubelet_restart_command=once).prune(status=2)["reported"]) == 3
    assert recovering.using(restart_kubelet=None).prune("--all", status=1)["removed"] == []
    assert runtime.changes() == []

    report = recovering.prune()
    assert (report["kubeletRestarts"], report["reported"], report["level"]) == (1, [], "ok")


def test_where_no_kubelet_is_to_be_seen_it_says_so(burst, guard):
    burst()
    in_a_pod = guard.under("unshare", "--pid", "--fork", "--mount-proc")
    result = in_a_pod("prune", "--restart-kubelet", "--message-limit=100000")
    assert result.status == 2 and "config.restart-kubelet=true" in result.stderr


def test_a_refused_report_names_the_permission_and_keeps_the_pod(runtime, api, burst, recovering):
    burst()
    api.refuse("PATCH", 403)
    report = recovering.prune(status=2)
    assert "missing permission to patch pods/status" in report["errors"][0]
    assert (runtime.changes(), report["kubeletRestarts"]) == ([], 1)


@pytest.mark.parametrize("code", [429, 500])
def test_a_passing_fault_of_a_report_is_waited_out(api, burst, recovering, code):
    burst()
    api.refuse("PATCH", code, times=1)
    assert len(recovering.prune()["reported"]) == 3


def test_a_restart_that_takes_the_runtime_and_the_api_away_is_waited_out(
        runtime, api, burst, recovering, tmp_path):
    burst()
    lists, requests = [Refusal("UNAVAILABLE", "starting")], [failure(503)] * 4

    def refuse(_):
        if restarts(tmp_path) and lists:
            raise lists.pop()
    runtime.before("ListPodSandbox", refuse)
    api.hooks.append(lambda _: restarts(tmp_path) and requests and requests.pop())

    report = recovering.prune()
    assert (report["kubeletRestarts"], report["errors"], lists, requests) == (2, [], [], [])


@pytest.mark.parametrize("fault", ["report", "status"])
def test_nobody_is_evicted_for_pods_that_a_recovery_could_free(
        runtime, api, burst, recovering, fault):
    burst()
    hog = api.add(Pod("hog", annotations=padding(90_000)), "Running")
    runtime.add_container(hog, runtime.add_sandbox(hog, READY), state=RUNNING)
    if fault == "report":
        api.refuse("PATCH", 403)
    else:
        runtime.fail("ContainerStatus", "INTERNAL", "database is locked")

    result = recovering.using(message_limit=150_000)("prune", "--evict")

    assert result.status != 0 and runtime.changes() == []
    assert "DELETE" not in {request.method for request in api.requests}


def test_it_stops_once_the_kubelet_can_see(runtime, api, burst, recovering, tmp_path):
    burst()
    first = next(iter(runtime.sandboxes))
    runtime.before("ListPodSandbox",
                   lambda _: restarts(tmp_path) and runtime.sandboxes.pop(first, None))

    report = recovering.prune(status=1)

    assert (report["kubeletRestarts"], api.pod_writes(), runtime.changes()) == (1, [], [])


def test_no_restart_where_a_plain_prune_makes_room(runtime, api, recovering, tmp_path):
    for n in range(3):
        runtime.add_stopped_pod(api.add(Pod(f"job-{n}", annotations=padding(40_000)), "Succeeded"))
    assert recovering.prune()["removed"] and restarts(tmp_path) == 0


@pytest.mark.parametrize("command", ["a | b", "kill $(cat pid)", "a 'b", " "])
def test_a_command_that_needs_a_shell_is_refused(guard, command):
    guard("prune", f"--kubelet-restart-command={command}").assert_fatal("--kubelet-restart-command")


def test_by_hand_the_files_restart_follows_its_dry_run(api, burst, recovering, tmp_path):
    burst()
    (tmp_path / "config.yaml").write_text("restart-kubelet: true\ndry-run: true\n")
    result = recovering.using(restart_kubelet=None, config=tmp_path / "config.yaml")("prune")
    assert (result.status, restarts(tmp_path), api.pod_writes()) == (1, 0, [])
    assert "add --restart-kubelet" in result.stderr


def test_the_daemon_waits_until_enough_of_a_burst_has_ended(
        runtime, api, burst, recovering, tmp_path):
    burst()
    burst()
    late = list(runtime.containers.values())[1:]
    for container in late:
        container.state = RUNNING

    with recovering.daemon("--interval=100ms") as daemon:
        daemon.wait_for_metric("api_up", 1)
        wait_for_cycles(runtime, 5)
        assert restarts(tmp_path) == 0
        for container in late:
            container.state = EXITED
        wait_for_log(daemon, "level is ok")
