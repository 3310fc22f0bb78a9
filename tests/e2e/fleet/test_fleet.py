"""`fleet` against a mock API, for what one real node cannot show."""

import subprocess
import time
from contextlib import closing

import pytest
import yaml

from harness.fake_api import FakeApi, failure
from lab import mock_fleet as mock
from lab import tools

FAT = {"note": "secret" * 41_000}
PLEG = {"status": "False", "message": "PLEG is not healthy: pleg was last seen active 3m9s ago"}


class FleetApi(FakeApi):
    def __init__(self, folder):
        super().__init__(folder)
        self.nodes, self.metrics = [mock.node("quiet"), mock.node("full")], {}
        self.pods = [mock.pod("web-5d9c7b8f6c-x2x9z", "quiet"), mock.pod("unscheduled", "")] + [
            mock.pod(f"report-{n}", "full", "Succeeded", f"Job/report-{29_000_000 + n}", FAT)
            for n in range(70)]
        self.routes = [("GET", "/api/v1/nodes", self._nodes), ("GET", "/api/v1/pods", self._pods),
                       ("GET", "/api/v1/nodes/([^/]+)/proxy/metrics", self._metrics)]

    @staticmethod
    def _page(kind, items, request):
        return 200, mock.page(kind, len(items), lambda n: mock.encoded(items[n]), request.query)

    def _nodes(self, request):
        name = request.query.get("labelSelector", "").partition("=")[2]
        return self._page("NodeList", [each for each in self.nodes
                                       if name in ("", each["metadata"]["name"])], request)

    def _pods(self, request):
        name = request.query.get("fieldSelector", "").partition("=")[2]
        return self._page("PodList", [each for each in self.pods
                                      if name in ("", each["spec"]["nodeName"])], request)

    def _metrics(self, _, name):
        return (200, self.metrics[name].encode()) if name in self.metrics else failure(403)


@pytest.fixture
def api(tmp_path):
    with closing(FleetApi(tmp_path / "api")) as fake:
        yield fake


@pytest.fixture
def fleet(run, api):
    return lambda *arguments: run("fleet", *arguments, KUBECONFIG=str(api.kubeconfig))


def nodes(fleet, *arguments, status=1):
    return {each["name"]: each for each in fleet(*arguments, "-o", "json").json(status)["nodes"]}


def test_it_ranks_the_nodes_and_names_the_cause_but_no_value(api, fleet):
    found = nodes(fleet)

    assert [(name, each["level"], each["terminatedPods"]) for name, each in found.items()] == [
        ("full", "over", 70), ("quiet", "ok", 0)]
    cause = found["full"]["causes"][0]
    assert (cause["ownerKind"], cause["ownerName"], cause["list"], cause["heaviestField"]) == (
        "CronJob", "report", "sandboxes", "annotation note")
    assert found["quiet"]["causes"][0]["ownerKind"] == "Deployment"
    table = fleet("-o", "wide").text
    assert "annotation note, 240.2 KiB a pod" in table and "JobsHistoryLimit" in table
    assert "secret" not in table + fleet("-o", "json").stdout
    assert yaml.safe_load(fleet("-o", "yaml").stdout) == fleet("-o", "json").json(1)
    assert {request.method for request in api.requests} == {"GET"}


def test_the_clusters_causes_are_those_of_the_nodes_at_risk(api, fleet):
    api.nodes += [mock.node(f"n{n}", Ready={"status": "Unknown"}) for n in range(80)]
    api.pods += [mock.pod(f"agent-{n}", f"n{n}", owner="DaemonSet/agent", annotations=FAT)
                 for n in range(80)]
    assert {each["ownerName"] for each in fleet("-o", "json").json(1)["causes"]} == {"report"}
    assert "80 nodes has stopped reporting" in fleet().text


def test_a_selector_narrows_the_nodes_and_their_pods(api, fleet):
    assert list(nodes(fleet, "-l", "kubernetes.io/hostname=quiet", status=0)) == ["quiet"]
    fleet("-l", "kubernetes.io/hostname=none").assert_fatal("no node has the labels")
    assert [each.query["fieldSelector"] for each in api.requests if each.path.endswith("pods")] == [
        "spec.nodeName=quiet"]


def condition(reason, age, message=""):
    return {"reason": reason, "message": message, "lastHeartbeatTime": time.strftime(
        "%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - age))}


def test_a_guard_that_cannot_use_the_api_guards_no_node(api, fleet):
    api.nodes = [mock.node("ready"), mock.node("unready"),
                 mock.node("stale", CRIPressure=condition("CRIListsFit", age=1000))]
    api.pods = [mock.pod(f"cri-guard-{name}", name) for name in ("ready", "unready")]
    for pod in api.pods:
        pod["metadata"]["labels"]["app.kubernetes.io/name"] = "cri-guard"
        pod["status"]["containerStatuses"][0]["ready"] = pod["spec"]["nodeName"] == "ready"

    assert {name: each["guarded"] for name, each in nodes(fleet, status=0).items()} == {
        "ready": True, "unready": False, "stale": False}


def test_blind_nodes_come_first_and_guards_are_shown(api, fleet):
    api.nodes += [mock.node("down", Ready=PLEG),
                  mock.node("guarded", CRIPressure=condition("CRIListNearLimit", age=0))]

    assert [(name, each["blind"], each["guarded"], each["level"])
            for name, each in nodes(fleet).items()] == [
        ("down", True, False, "ok"), ("full", False, False, "over"),
        ("guarded", False, True, "high"), ("quiet", False, False, "ok")]


def test_the_kubelets_metrics_add_what_deleted_pods_left(api, fleet):
    alone = nodes(fleet)["quiet"]
    assert "permission to get nodes/proxy (a right that also allows exec" in fleet().text
    api.metrics["quiet"] = f"""# HELP kubelet_running_containers [ALPHA] 7
kubelet_running_containers{{container_state="created"}} 9
kubelet_running_containers{{container_state="exited"}} 22000
kubelet_running_containers{{container_state="running"}} 1
kubelet_running_containers{{container_state="unknown"}} 7
kubelet_pleg_last_seen_seconds {time.time() - 100:.9e}
kubelet_runtime_operations_errors_total{{operation_type="list_containers"}} 90
"""

    quiet = nodes(fleet)["quiet"]

    assert (alone["containersLeftBehind"], quiet["containersLeftBehind"]) == (None, 22000)
    assert (quiet["containersBytes"], quiet["blind"]) == (
        alone["containersBytes"] + 22000 * 720, True)
    assert nodes(fleet, "--kubelet-metrics=0")["quiet"] == alone


def test_a_count_of_exited_containers_that_are_gone_adds_nothing(api, fleet):
    alone = nodes(fleet)["quiet"]["containersBytes"]
    api.metrics["quiet"] = ('kubelet_running_containers{container_state="exited"} 12\n'
                            'kubelet_running_containers{container_state="running"} 1\n')
    assert nodes(fleet)["quiet"]["containersBytes"] == alone

    api.pods.append(mock.pod("done", "quiet", "Succeeded"))
    assert nodes(fleet)["quiet"]["containersLeftBehind"] == 11


MEASURED = "text [containers=9000 sandboxes=6000000 limit=16777216 dead=24 budget=1000]"


def test_a_guards_measurement_takes_the_place_of_the_estimate(api, fleet):
    api.nodes[1] = mock.node("full", CRIPressure=condition("CRIListsFit", 200, MEASURED))

    found = nodes(fleet, status=0)

    assert [(each["sizes"], each["level"]) for each in found.values()] == [
        ("measured", "ok"), ("estimated", "ok")]
    full = found["full"]
    assert (full["containersBytes"], full["sandboxesBytes"], full["deadItems"]) == (
        9000, 6_000_000, 24)
    assert full["causes"][0]["bytes"] == pytest.approx(6_000_000, abs=100)
    assert not any("full/proxy" in request.path for request in api.requests)


@pytest.mark.parametrize("age, message", [
    (500, MEASURED), (-500, MEASURED), (0, "the container list is 1 B"),
    (0, "[containers=1 sandboxes=2 limit=0]"),
    (0, "[containers=-1 sandboxes=99999999999999999999 limit=5]")],
    ids=["old", "future", "old-guard", "no-limit", "absurd"])
def test_a_measurement_that_cannot_be_used_leaves_the_estimate(api, fleet, age, message):
    api.nodes[1] = mock.node("full", CRIPressure=condition("CRIListsFit", age, message))
    full = nodes(fleet)["full"]
    assert (full["sizes"], full["level"], full["measuredAt"]) == ("estimated", "over", None)
    assert "The guard of 1 node publishes no measurement" in fleet().text


def test_an_ordinary_pod_is_not_blamed_for_what_deleted_ones_left(api, fleet):
    api.nodes[0] = mock.node("quiet", CRIPressure=condition("CRIListNearLimit", 0, MEASURED))
    [row] = [line for line in fleet().stdout.splitlines() if line.startswith("quiet")]
    assert row.endswith("items that the API does not show")


def test_what_a_dead_guard_last_said_blinds_no_node(api, fleet):
    api.nodes[0] = mock.node("quiet", CRIPressure=condition("CRIListOverLimit", 86400, MEASURED))
    assert nodes(fleet)["quiet"]["blind"] is False


def test_only_the_nodes_that_need_attention_have_a_row(api, fleet):
    api.nodes += [mock.node(f"n{n}") for n in range(297)] + [mock.node("dead"), mock.node("many")]
    api.pods += [mock.pod(f"a-{n}", "many", "Succeeded") for n in range(150)]
    api.pods += [mock.pod(f"b-{n}", "dead", "Succeeded") for n in range(100)]
    for pod in api.pods[-100:]:
        pod["spec"]["containers"] = [{"name": f"step-{n}", "image": "a"} for n in range(20)]
    api.pods += [mock.pod(f"c-{n}", "n7", annotations=FAT) for n in range(30)]

    result = fleet()

    lines = result.stdout.splitlines()
    assert [line.split()[0] for line in lines[1:5]] == ["full", "dead", "many", "Fine:"]
    assert "2000 > 1000" in lines[2] and "150 > 110" in lines[3] and len(lines) < 30
    assert "Fine: 298 nodes; the fullest is n7" in result.text
    assert len(fleet("-o", "wide").stdout.splitlines()) > 301
    relaxed = nodes(fleet, "--maximum-dead-containers=-1", "--terminated-pod-gc-threshold=150")
    assert [name for name, each in relaxed.items() if each["needsAttention"]] == ["full"]


@pytest.mark.parametrize("version, more", [
    ("2.2.7", 0), ("2.3.0", 73), ("2.10.1-k3s1", 73), ("3.0.0", 73)])
def test_containerd_lists_an_image_id_from_2_3(api, fleet, version, more):
    before = nodes(fleet)["quiet"]["containersBytes"]
    api.nodes[0]["status"]["nodeInfo"]["containerRuntimeVersion"] = f"containerd://{version}"
    assert nodes(fleet)["quiet"]["containersBytes"] == before + more


@pytest.mark.parametrize("resource", ["nodes", "pods"])
def test_a_missing_permission_is_named(api, fleet, resource):
    api.hooks.append(lambda request: request.path.endswith(resource) and failure(403))
    fleet().assert_fatal(f"missing permission to list {resource}")


@pytest.mark.parametrize("resource, code", [("pods", 410), ("nodes", 410), ("pods", 429)])
def test_an_expired_token_starts_again_and_nothing_counts_twice(api, fleet, resource, code):
    expected, faults = nodes(fleet), [failure(code)]
    api.page_size = 1
    api.hooks.append(lambda request: request.path.endswith(resource)
                     and "continue" in request.query and faults and faults.pop())

    assert (nodes(fleet), faults) == (expected, [])


@pytest.mark.parametrize("answer", [failure(410), (200, b'{"kind":"PodList","items":[{'),
                                    (200, {"kind": "Status"})], ids=["expired", "cut", "other"])
def test_a_list_that_cannot_be_read_to_its_end_gives_no_ranking(api, fleet, answer):
    api.page_size = 5
    api.hooks.append(lambda request: "continue" in request.query and answer)
    fleet().assert_fatal("cannot list pods")


def test_it_reads_kubeconfigs_as_kubectl_does(run, api, tmp_path):
    whole = yaml.safe_load(api.write_kubeconfig(
        "relative", cluster={"certificate-authority": "ca.crt"}).read_text())
    (api.dir / "relative").write_text(yaml.safe_dump({"clusters": whole["clusters"]}))
    (tmp_path / ".kube").mkdir()
    first = tmp_path / "first"
    first.write_text(yaml.safe_dump({"current-context": "other", "users": whole["users"],
                                     "contexts": whole["contexts"]}))
    files = f"{first}::{tmp_path}/missing:{api.dir}/relative:{api.kubeconfig}"

    run("fleet").assert_fatal(".kube/config", "KUBECONFIG")
    run("fleet", KUBECONFIG=files).assert_fatal("no context is named 'other'")
    assert run("fleet", "--context=lab", KUBECONFIG=files).status == 1
    assert run("fleet", "--kubeconfig", api.kubeconfig, KUBECONFIG=str(first)).status == 1
    (tmp_path / ".kube/config").write_text(api.write_kubeconfig(
        "unverified", cluster={"insecure-skip-tls-verify": True}).read_text())
    assert run("fleet").status == 1


def test_names_stay_text(api, fleet):
    api.pods[-1]["metadata"] |= {"ownerReferences": [], "name": "\x1b[2Jx",
                                 "annotations": {"\x1b]0;k": "v" * 10**6}}
    assert "\x1b" not in fleet("-o", "wide").stdout


@pytest.mark.slow
def test_five_thousand_nodes_fit_in_150_mib(api, tmp_path):
    node, pod = mock.encoded(mock.node("@N")), mock.encoded(mock.pod("@P", "@N", owner="Job/j@Px"))
    api.routes[:2] = [
        ("GET", "/api/v1/nodes", lambda request: (200, mock.page(
            "NodeList", 5000, lambda n: node.replace(b"@N", b"node-%d" % n), request.query))),
        ("GET", "/api/v1/pods", lambda request: (200, mock.page(
            "PodList", 150_000, lambda n: pod.replace(b"@N", b"node-%d" % (n % 5000)).replace(
                b"@P", b"pod%d" % n), request.query)))]

    done = subprocess.run(["/usr/bin/time", "-f", "%M", tools.GUARD, "fleet", "-o", "wide",
                           "--kubeconfig", api.kubeconfig], capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    assert [line.split()[-4] for line in done.stdout.splitlines()[1:5001]] == ["30"] * 5000
    assert int(done.stderr) < 150 << 10
