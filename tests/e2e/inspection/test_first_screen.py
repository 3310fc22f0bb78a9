"""Plain `inspect` says what is wrong, who caused it and what ends it, on one screen."""

import re

import pytest

from harness.guard import commands
from lab.messages import READY, RUNNING
from lab.pods import Pod, padding


@pytest.fixture
def guard(guard):
    return guard.using(message_limit=300_000)


def screen(guard, status=1):
    """Its lines, without the flags with which the tests name their node."""
    result = guard("inspect")
    lines = re.sub(r" --[\w-]+=\S+", "", result.stdout).splitlines()
    assert result.status == status and len(lines) < 24 and max(map(len, lines)) <= 100, result
    return lines


def advised(lines):
    return [line.strip() for line in lines if line.startswith("    cri-guard ")]


def add_neighbours(runtime, api):
    for n in range(30):
        runtime.add_stopped_pod(api.add(Pod(f"report-{n}", f"team-{n % 7}", padding(400)),
                                        "Succeeded"))


def test_a_healthy_node_takes_a_few_lines(runtime, api, guard):
    add_neighbours(runtime, api)

    lines = screen(guard, status=0)

    assert len(lines) == 6 and lines[0] == "Level: ok - both lists fit"
    assert lines[-1].startswith("Nothing to do.")
    wide = guard("inspect", "-o", "wide").stdout
    assert all(table in wide for table in (
        "HEAVIEST WORKLOADS", "HEAVIEST NAMESPACES", "HEAVIEST PODS", "Terminated pods", "USED"))


def test_where_a_plain_prune_ends_it_that_is_the_command(runtime, api, guard):
    add_neighbours(runtime, api)
    for n in range(20):
        runtime.add_stopped_pod(api.add(Pod(f"build-{n}", "ci", padding(20_000)), "Succeeded"))

    lines = screen(guard)

    assert lines[0].startswith("Level: over the limit") and advised(lines) == ["cri-guard prune"]
    assert any(line.startswith("Cause: Pod ci/build-* holds 9") for line in lines)


def test_a_prune_that_would_only_cost_the_neighbours_their_logs_is_not_advised(runtime, api, guard):
    add_neighbours(runtime, api)
    for n in range(20):
        pod = api.add(Pod(f"build-{n}", "ci", padding(20_000)), "Running", restartPolicy="Never",
                      containers=[{"name": "main"}])
        runtime.add_container(pod, runtime.add_sandbox(pod, READY))

    assert advised(screen(guard))[0] == "cri-guard prune --restart-kubelet"
    assert commands(guard.inspect(status=1)) == ["prune --restart-kubelet"]
    plan = guard.prune("--restart-kubelet", "--dry-run", "--kubelet-restart-command=true")
    assert {each["namespace"] for each in plan["removed"]} == {"ci"}
    assert "The sandbox list is still over the limit." in guard("prune").stdout


def test_what_does_not_fit_is_counted_and_shown_by_wide(runtime, api, guard):
    for n in range(20):
        runtime.add_stopped_pod(Pod(f"build-{n}", "ci", padding(20_000)), age=10**9 * (n % 2))
    guard = guard.using(kubeconfig="none")

    lines = screen(guard)

    left = int(re.fullmatch(r"For (\d+) more notes? and the details, add -o wide.", lines[-1])[1])
    advice = guard.inspect(status=1)["next"]
    assert len(advised(lines)) + left == len(advice)
    assert all(each["why"] in guard("inspect", "-o", "wide").text for each in advice)


def test_where_no_prune_ends_it_none_is_advised(runtime, api, guard):
    add_neighbours(runtime, api)
    for n in range(20):
        pod = api.add(Pod(f"web-{n}", "shop", padding(20_000)), "Running")
        runtime.add_container(pod, runtime.add_sandbox(pod, READY), state=RUNNING)

    lines = screen(guard)

    assert lines[lines.index("Next:") + 1].startswith("  No prune ends this now")
    assert commands(guard.inspect(status=1)) == []
