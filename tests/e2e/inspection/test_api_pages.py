"""The node's pods are read in pages whose length follows the size of the pods."""

import json

import pytest

from harness.fake_api import failure
from lab.pods import Pod, padding


def limits(api):
    return [int(each.query["limit"]) for each in api.requests if "limit" in each.query]


def test_small_pods_come_in_few_pages(api, guard):
    for number in range(1100):
        api.add(Pod(f"done-{number}"), "Succeeded")
    assert guard("inspect", "-o", "json").json()["terminatedPods"]["count"] == 1100
    assert limits(api) == [100, 500, 500]


def test_a_page_that_is_too_long_is_asked_for_again_with_fewer_pods(api, guard):
    for number in range(90):
        api.add(Pod(f"done-{number}", annotations=padding(250_000)), "Succeeded")
    assert guard("inspect", "-o", "json").json()["terminatedPods"]["count"] == 90
    assert limits(api)[0] == 100 and max(limits(api)[1:]) < 25


def test_a_pod_past_the_limit_is_named_as_the_cause_and_nothing_looks_gone(runtime, api, guard):
    runtime.add_stopped_pod(api.add(Pod("huge"), "Running"))
    api.pods[0]["metadata"]["annotations"] = padding(17 << 20)
    assert "larger than 16 MiB" in guard("inspect", "-o", "json").json()["apiProblem"]
    assert guard.prune("--all")["removed"] == []


@pytest.mark.parametrize("later", [None, failure(500)], ids=["always", "and then refused"])
def test_a_page_that_breaks_off_keeps_every_pod_from_assume_finished(runtime, api, guard, later):
    runtime.add_stopped_pod(api.add(Pod("restarting"), "Running"))
    cut = (200, json.dumps({"kind": "PodList", "items": api.pods}).encode()[:-1])
    answers = iter([failure(429), cut])
    api.hooks.append(lambda request: "limit" in request.query and next(answers, later or cut))
    result = guard("prune", "--all", "--assume-finished")
    assert runtime.changes() == [] and "broke off" in result.stderr
    assert guard.using(kubeconfig="none").prune("--all", "--assume-finished")["removed"]
