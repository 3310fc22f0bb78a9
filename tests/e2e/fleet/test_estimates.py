"""`weigh`, `fleet` and the causes of `inspect`, against what a real kubelet puts in the runtime."""

import json

import pytest

from harness.guard import Guard
from harness.tenants import FOREVER, Tenants
from lab import tools
from lab.cluster import container
from lab.pods import IMAGE
from lab.wait import wait_for

LIMIT = 300_000
PLAIN = {"name": "main", "image": IMAGE, "imagePullPolicy": "Never"}
HOOK = {"lifecycle": {"preStop": {"exec": {"command": ["true", 'a && "b" > c\n' * 500]}}}}
PORTS = {"ports": [{"containerPort": 10_000 + n, "name": f"p{n}"} for n in range(100)]}


def workloads(cluster):
    def template(policy="Always", metadata=None, **spec):
        return {"metadata": {"labels": {"app": "lab"}} | (metadata or {}),
                "spec": cluster.manifest("", FOREVER if policy == "Always" else "true",
                                         restartPolicy=policy, **spec)["spec"]}

    def of(kind, name, version="apps/v1", **spec):
        return {"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec}

    def pod(name, body):
        return {"apiVersion": "v1", "kind": "Pod", "spec": body["spec"],
                "metadata": body["metadata"] | {"name": name}}

    def serving(kind, name, **spec):
        return of(kind, name, selector={"matchLabels": {"app": name}},
                  template=template(metadata={"labels": {"app": name}}, **spec))
    fat = {"annotations": {"note": "x" * 100_000}}
    return [pod("thin", template(containers=[PLAIN])),
            pod("applied", template(metadata={"annotations": {"a": "<&>" * 3000}})),
            of("Job", "small", "batch/v1", template=template("Never")),
            of("Job", "fat", "batch/v1", completions=2, completionMode="Indexed",
               template=template("Never", fat)),
            serving("Deployment", "hooked", containers=[PLAIN | HOOK],
                    initContainers=[container("init", "true")]),
            serving("Deployment", "ports", containers=[PLAIN | PORTS]),
            serving("StatefulSet", "store")]


@pytest.fixture(scope="module", params=[
    "", *(pytest.param(series, marks=pytest.mark.full) for series in ("1.7", "2"))])
def cluster(start_cluster, request):
    cluster = start_cluster(containerd=request.param)
    file = cluster.dir / "workloads.json"
    file.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": workloads(cluster)}))
    cluster.run("kubectl", "apply", "-f", str(file)).check_returncode()
    tenants = Tenants(cluster)
    wait_for("the pods", lambda: (len(tenants.in_phase("Running")),
                                  len(tenants.in_phase("Succeeded"))) == (5, 3))
    return cluster


def near(truth):
    return pytest.approx(truth, rel=0.05)


def test_weigh_is_within_five_percent_for_every_pod(cluster):
    guard = Guard(node=cluster)
    flags = ["--runtime=cri-o"] if cluster.runtime == "crio" else []
    weighed = guard("weigh", "-f", cluster.dir / "workloads.json", *flags, "-o", "json").json()[
        "workloads"]

    items = {"containersBytes": guard.inspect("containers")["containers"],
             "sandboxBytes": guard.inspect("pods")["sandboxes"]}
    estimates, truths = {}, {}
    for each in weighed:
        for key, listed in items.items():
            own = [item for item in listed if item["pod"].startswith(each["name"])]
            estimates[each["name"], key] = each[key]
            truths[each["name"], key] = sum(item["bytes"] for item in own) / len(
                {item["pod"] for item in own})
    print({key: round(estimates[key] / truths[key], 3) for key in truths})
    assert len(weighed) == 7 and estimates == near(truths)


def test_fleet_is_within_five_percent_as_a_kubectl_plugin_with_no_root(cluster):
    (cluster.dir / "kubectl-cri_guard").symlink_to(tools.GUARD)

    def fleet():
        result = cluster.run("setpriv", "--bounding-set=-all", "env",
                             f"PATH={cluster.dir}:{cluster.env['PATH']}",
                             "kubectl", "cri-guard", "fleet", "-o", "json")
        assert result.returncode == 0, result
        [node] = json.loads(result.stdout)["nodes"]
        return node
    node = fleet()

    assert (node["containersBytes"], node["sandboxesBytes"]) == near(
        (cluster.cri.reply_bytes("containers"), cluster.cri.reply_bytes("sandboxes")))
    assert (node["terminatedPods"], node["containersLeftBehind"], node["blind"]) == (3, 0, False)


def test_inspect_the_event_and_the_condition_name_the_cause(cluster):
    guard, tenants = Guard({"message_limit": LIMIT}, cluster), Tenants(cluster)

    causes = guard.inspect(status=1)["causes"]

    assert [(each["ownerKind"], each["ownerName"], each["list"], each["heaviestField"])
            for each in causes[:4]] == [
        ("Job", "fat", "sandboxes", "annotation note"),
        ("Pod", "applied", "sandboxes",
         "annotation kubectl.kubernetes.io/last-applied-configuration"),
        ("Deployment", "hooked", "containers", "lifecycle.preStop"),
        ("Deployment", "ports", "containers", "ports")]
    assert "ttlSecondsAfterFinished" in causes[0]["remedy"]
    # Without its finished pods the list is still high, so the condition stays.
    with guard.using(message_limit=75_000).daemon():
        assert "Job default/fat" in tenants.wait_for_event("CRIListOverLimit")["message"]
        wait_for("the condition",
                 lambda: "Pod default/applied" in tenants.condition().get("message", ""))


def test_fleet_shows_what_the_guard_measures_once_it_has_pruned(cluster):
    guard = Guard(node=cluster)

    def node():
        result = guard("fleet", "--kubeconfig", cluster.dir / "admin.conf", "-o", "json")
        [only] = json.loads(result.stdout)["nodes"]
        return only
    with guard.using(message_limit=LIMIT // 2).daemon():
        measured = wait_for("the measurement", lambda: (
            (row := node())["sizes"] == "measured" and row["limitBytes"] == LIMIT // 2 and row))

    assert (measured["containersBytes"], measured["sandboxesBytes"]) == (
        cluster.cri.reply_bytes("containers"), cluster.cri.reply_bytes("sandboxes"))
    assert (measured["level"], measured["terminatedPods"]) == ("ok", 3)
