"""What a real API server lets the token of the chart's pod do, and what it does not."""

import pytest

from lab.node import NODE_NAME
from lab.wait import wait_for
from releases import Release, Token, assert_policy_type_checks, pods_to_delete

EVENTS = "/api/v1/namespaces/default/events"


@pytest.fixture(scope="module")
def tenants(start_cluster, image):
    tenants = pods_to_delete(start_cluster(complete=True), image)
    tenants.create("default/unscheduled", nodeName=None, schedulerName="none")
    return tenants


@pytest.fixture(scope="module")
def release(tenants, chart):
    release = Release(tenants.cluster, chart)
    release.install({"config.terminated-pods": "delete"})
    token = Token(release)
    wait_for("the policy", lambda: "its own node" in token.delete("default/elsewhere"))
    tenants.wait_for_condition("False")
    return release


@pytest.fixture(scope="module")
def token(release):
    return Token(release)


def event(node, component="cri-guard"):
    return {"metadata": {"name": "note"}, "source": {"component": component, "host": node},
            "involvedObject": {"kind": "Node", "name": node, "uid": node}}


def test_the_policy_type_checks(release):
    assert_policy_type_checks(release.cluster, "cri-guard-own-node")


def test_it_deletes_only_the_terminated_pods_of_its_node(token):
    assert token.delete("default/done") == "allowed"
    assert "only the pods of its own node" in token.delete("default/elsewhere")
    assert "only the pods of its own node" in token.delete("default/unscheduled")
    assert "only terminated pods" in token.delete("default/running")


def test_it_cannot_write_another_nodes_status(token):
    pressure = {"status": {"conditions": [{"type": "CRIPressure", "status": "True"}]}}
    assert "only the status of its own node" in token.patch_status("other", pressure)


@pytest.mark.parametrize("change", [
    {"status": {"conditions": [{"type": "Ready", "status": "False"}]}},
    {"status": {"capacity": {"pods": "1"}}},
    {"status": {"addresses": None}},
    {"metadata": {"labels": {"lab.invalid/pool": "secure"}}},
    {"metadata": {"finalizers": ["lab.invalid/never"]}}])
def test_it_changes_nothing_of_its_node_but_the_condition(token, change):
    assert "only the CRIPressure condition" in token.patch_status(NODE_NAME, change)


def test_it_writes_only_its_own_events(release, token):
    assert token.send("POST", EVENTS, event(NODE_NAME)) == "allowed"
    assert "its own Events" in token.send("POST", EVENTS, event("other"))
    assert "its own Events" in token.send("POST", EVENTS, event(NODE_NAME, "kubelet"))

    release.cluster.api("POST", EVENTS, event("other"))
    assert "its own Events" in token.send("PATCH", f"{EVENTS}/note", event(NODE_NAME))
    release.cluster.api("PATCH", f"{EVENTS}/note", event(NODE_NAME))
    assert token.send("PATCH", f"{EVENTS}/note", {"count": 2}) == "allowed"


def test_about_a_pod_it_says_only_that_containers_were_removed(token):
    about_pod = event(NODE_NAME) | {
        "type": "Normal", "reason": "ContainersRemoved",
        "involvedObject": {"kind": "Pod", "namespace": "kube-system", "name": "agent"}}
    events = "/api/v1/namespaces/kube-system/events"
    assert token.send("POST", events, about_pod) == "allowed"
    assert "its own Events" in token.send("POST", events, about_pod | {"reason": "Killing"})
    assert "its own Events" in token.send("POST", events, about_pod | {
        "source": event("other")["source"]})


def test_a_token_that_names_no_node_writes_nothing(release):
    unbound = Token(release, release.kubectl("create", "token", "cri-guard").strip())
    assert "token of a pod on a node" in unbound.delete("default/done")


def test_with_evict_on_it_deletes_running_pods_of_its_node_unless_protected(release):
    release.upgrade({"config.terminated-pods": "flag", "config.evict": True})
    token = Token(release)
    wait_for("the new policy", lambda: token.delete("default/running") == "allowed")
    assert "protected namespace" in token.delete("kube-system/agent")
    assert "only the pods of its own node" in token.delete("default/elsewhere")
