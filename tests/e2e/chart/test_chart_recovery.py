"""A node with no shell is recovered by the chart's pod, and by the image through containerd."""

import json

import pytest

from harness.jobs import Jobs
from harness.tenants import FOREVER, Tenants, pod_path
from lab.node import NODE_NAME
from lab.wait import wait_for
from releases import (LIMIT, Release, Token, assert_policy_type_checks, end_pods_on_two_nodes,
                      succeed)

NODE = f"/api/v1/nodes/{NODE_NAME}"
FINAL = {"status": {"phase": "Succeeded"}}
CORDON = {"spec": {"unschedulable": True}, "metadata": {"annotations": {"cri-guard/cordoned": "1"}}}


@pytest.fixture(scope="module")
def tenants(cluster):
    tenants = Tenants(cluster)
    tenants.wait_for_phase("Running", [tenants.create("default/web", FOREVER)])
    return tenants


@pytest.fixture
def jobs(cluster, tenants):
    (cluster.marks / "go").unlink(missing_ok=True)
    return Jobs(cluster)


@pytest.fixture(scope="module")
def release(cluster, tenants, chart):
    release = Release(cluster, chart)
    release.install({"config.restart-kubelet": True, "config.cordon": True,
                     "config.message-limit": LIMIT})
    tenants.wait_for_condition("False")
    return release


def in_a_container(cluster, *arguments, node_pids=True):
    """The commands of docs/node-down.md."""
    images = succeed(cluster, "ctr", "-n", "k8s.io", "images", "ls", "-q")
    [image] = [each for each in images.split()
               if each.startswith("localhost/cri-guard:")]
    return cluster.run("ctr", "-n", "k8s.io", "run", "--rm", "--privileged", "--net-host",
                       *["--with-ns", "pid:/proc/1/ns/pid"] * node_pids,
                       "--mount", "type=bind,src=/,dst=/host,options=rbind:rw:rslave",
                       image, "rescue",
                       "cri-guard", *arguments, "--host-root", "/host")


def test_the_image_rescues_a_blind_node_with_the_nodes_own_exec_plugin(cluster, tenants, jobs):
    names = jobs.end_a_burst_unseen(9, LIMIT, "by-hand")
    # As on a managed node: absolute paths, a link, and a plugin that is named without its folder.
    plugin, pem = "/var/lib/kubelet/bin/plugin", (cluster.dir / "kubelet.pem").read_text()
    cluster.path(plugin).parent.mkdir()
    cluster.path(plugin).write_text("#!/bin/sh\ncat /var/lib/kubelet/credential\n")
    cluster.path("/var/lib/kubelet/credential").write_text(json.dumps(
        {"status": {"clientCertificateData": pem, "clientKeyData": pem}}))
    cluster.path("/var/lib/kubelet/ca.crt").symlink_to(cluster.dir / "ca.crt")
    cluster.path("/var/lib/kubelet/kubeconfig").write_text(json.dumps({
        "current-context": "a",
        "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
        "clusters": [{"name": "a", "cluster": {
            "server": "https://127.0.0.1:6443",
            "certificate-authority": "/var/lib/kubelet/ca.crt"}}],
        "users": [{"name": "a", "user": {"exec": {"command": "sh", "args": [plugin]}}}]}))
    rescue = ["prune", "--restart-kubelet", "--kubelet-restart-method=signal", "-ojson",
              "--kubeconfig=/var/lib/kubelet/kubeconfig"]

    found = json.loads(in_a_container(cluster, "inspect", "-ojson").stdout)
    assert (found["level"], found["apiProblem"]) == ("over", None)
    assert found["next"][0]["command"] == "cri-guard prune --restart-kubelet --host-root=/host"
    apart = in_a_container(cluster, *rescue, node_pids=False)
    assert apart.returncode == 2 and "process ids of its own" in apart.stderr
    done = in_a_container(cluster, *rescue)

    assert (done.returncode, json.loads(done.stdout)["kubeletRestarts"]) == (0, 2), done.stderr
    jobs.assert_each_ran_once(names)
    assert "It wrote the status of default/by-hand" in in_a_container(cluster, "status").stdout
    assert in_a_container(cluster, "logs", "web").returncode == 0
    assert in_a_container(cluster, "check-config").returncode == 0


def test_the_pod_alone_recovers_a_burst(cluster, tenants, jobs, release):
    guard = release.pod()["status"]["containerStatuses"][0]["containerID"]
    names = [jobs.create(f"job-{n}", "until [ -e /marks/go ]; do sleep 0.2; done; "
                         "echo result >/dev/termination-log", size=250_000) for n in range(10)]
    wait_for("the jobs to run", lambda: all(map(jobs.running, names)))
    tenants.wait_for_event("NodeCordoned")
    jobs.let_go()

    jobs.assert_each_ran_once(names)

    assert {jobs.pod(name)["status"]["containerStatuses"][0]["state"]["terminated"]["message"]
            for name in names} == {"result\n"}
    tenants.wait_for_event("NodeUncordoned")
    assert release.pod()["status"]["containerStatuses"][0]["containerID"] == guard
    assert release.log().count("restarted the kubelet") == 2 and " error " not in release.log()
    assert tenants.runs("default/web") == 1


def test_its_token_gives_only_its_own_nodes_live_pods_a_final_status(cluster, tenants, release):
    assert_policy_type_checks(cluster, "cri-guard-own-node")
    done, elsewhere = end_pods_on_two_nodes(tenants)

    def write(key, body):
        return Token(release).send("PATCH", f"{pod_path(key)}/status", body)
    assert write("default/web", FINAL) == "allowed"
    assert "its own node's pods" in write(elsewhere, FINAL)
    for key, body in [(done, {"status": {"phase": "Failed"}}),
                      ("default/web", {"status": {"message": "hello"}}),
                      ("default/web", FINAL | {"metadata": {"labels": {"app": "shop"}}}),
                      ("default/web", {"status": FINAL["status"] | {
                          "startTime": "2020-01-01T00:00:00Z"}})]:
        assert "its final status" in write(key, body)


def test_its_token_changes_only_its_own_cordon(cluster, release):
    token = Token(release)
    assert token.send("PATCH", NODE, CORDON) == "allowed"
    assert "only its own node" in token.send("PATCH", "/api/v1/nodes/other", CORDON)
    for change in [{"spec": {"taints": [{"key": "a", "effect": "NoExecute"}]}},
                   {"metadata": {"labels": {"a": "b"}}}, {"metadata": {"annotations": {"a": "b"}}}]:
        assert "only its own cordon" in token.send("PATCH", NODE, change)
    succeed(cluster, "kubectl", "cordon", NODE_NAME)
    assert "only its own cordon" in token.send("PATCH", NODE, {"spec": {"unschedulable": None}})
    succeed(cluster, "kubectl", "uncordon", NODE_NAME)


def test_another_pools_token_can_do_neither(release):
    release.upgrade({"config.restart-kubelet": False, "config.cordon": False, "pools": [{
        "name": "ci", "nodeSelector": {"pool": "ci"},
        "config": {"restart-kubelet": True, "cordon": True}}]})
    token = Token(release)
    assert "hostPID" not in release.pod()["spec"]
    wait_for("the new policy", lambda: "only with cordon" in token.send("PATCH", NODE, CORDON))
    assert "only with restart-kubelet" in token.send(
        "PATCH", f"{pod_path('default/web')}/status", FINAL)
