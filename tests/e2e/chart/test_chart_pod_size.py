"""The policy against heavy pods, on a real API server."""

import json

import pytest

from harness.tenants import FINALIZER, FOREVER
from lab.cluster import container
from lab.messages import RUNNING
from lab.pods import IMAGE
from lab.wait import wait_for
from releases import Release, assert_policy_type_checks

PODS = "/api/v1/namespaces/default/pods"


def pod(name="trial", metadata=None, main=None, **spec):
    """One that no scheduler takes. `main` adds to its container."""
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, **(metadata or {})},
            "spec": {"schedulerName": "none",
                     "containers": [{"name": "main", "image": IMAGE, **(main or {})}], **spec}}


def annotations(weight):
    return {"annotations": {"a": "x" * (weight - 11)}}


def labels(count):
    """Each weighs 64 bytes."""
    return {"labels": {f"l{number:03}": "x" * 50 for number in range(count)}}


def ports(count, **fields):
    return {"ports": [{"containerPort": 1 + number, **fields} for number in range(count)]}


def hook(argument, when="preStop"):
    return {"lifecycle": {when: {"exec": {"command": [argument]}}}}


def plain(count, **fields):
    return [{"name": f"c{number}", "image": IMAGE, **fields} for number in range(count)]


def verdict(cluster, method, path, body):
    """Of a dry run: "allowed", or the policy's reason."""
    status, reply = cluster.request(method, f"{path}?dryRun=All", body)
    if status < 300:
        return "allowed"
    assert "cri-guard-pod-size" in reply["message"], reply
    return reply["message"].split("denied request: ")[1]


def admit(cluster, manifest):
    return verdict(cluster, "POST", PODS, manifest)


@pytest.fixture(scope="module")
def release(start_cluster, chart):
    cluster = start_cluster(complete=True, containerd="2")
    cluster.api("POST", PODS, pod(
        "old", annotations(200_000) | labels(500) | {"finalizers": [FINALIZER, f"{FINALIZER}-2"]},
        ports(200) | hook("x" * 100_000) | {"terminationMessagePath": "/" + "x" * 5000},
        initContainers=plain(40)))
    release = Release(cluster, chart)
    # No node is selected, since the policy needs no guard.
    release.install({"podSizePolicy.enabled": True, "nodeSelector": {"lab.invalid/none": "none"}})
    wait_for("the policy", lambda: admit(cluster, pod(metadata=labels(500))) != "allowed")
    return release


@pytest.fixture(scope="module")
def cluster(release):
    return release.cluster


@pytest.mark.parametrize("name", ["cri-guard-pod-size", "cri-guard-template-size"])
def test_the_policy_type_checks(cluster, name):
    assert_policy_type_checks(cluster, name)


def test_an_ordinary_pod_runs(cluster):
    assert cluster.runs(cluster.run_new_pod()) == 1


def test_a_heavy_pod_of_a_service_mesh_is_accepted(cluster):
    def member(name, first_port):
        return {"name": name, "image": f"lab.invalid/platform/team/{name}@sha256:{'0' * 64}",
                "env": [{"name": f"SETTING_{n}", "value": "v" * 60} for n in range(40)],
                "ports": [{"name": f"port-{port}", "containerPort": port}
                          for port in range(first_port, first_port + 4)],
                "lifecycle": {
                    "postStart": {"httpGet": {"path": "/warm?a=1&b=2", "port": first_port}},
                    "preStop": {"exec": {"command": [
                        "sh", "-c", 'curl -sf "localhost/drain" >/dev/null 2>&1 && sleep 15']}}}}

    manifest = pod(
        metadata={"labels": {f"app.lab.invalid/label-{n}": "v" * 40 for n in range(30)},
                  "annotations": {f"mesh.lab.invalid/option-{n}": "v" * 200 for n in range(40)}},
        containers=[member(f"app-{n}", 8000 + 10 * n) for n in range(5)],
        initContainers=[*plain(3), *(member(f"sidecar-{n}", 9000 + 10 * n)
                                     | {"restartPolicy": "Always"} for n in range(3))])
    applied = json.dumps(manifest)
    assert len(applied) > 40_000
    manifest["metadata"]["annotations"] |= {
        "kubectl.kubernetes.io/last-applied-configuration": applied}
    assert admit(cluster, manifest) == "allowed"


def get_hook(value):
    return {"lifecycle": {"preStop": {"httpGet": {
        "port": 80, "httpHeaders": [{"name": "A", "value": value}]}}}}


# The field that the refusal names, a pod of a size, and the greatest size that fits.
LIMITS = {
    "labels": ("labels", lambda n: pod(metadata=labels(n)), 128),
    "annotations": ("annotations", lambda n: pod(metadata=annotations(n)), 65536),
    "wide-characters": (
        "annotations", lambda n: pod(metadata={"annotations": {"a": "\U0001f600" * n}}), 16381),
    "tiny-annotations": (
        "annotations",
        lambda n: pod(metadata={"annotations": {f"{key:04}": "" for key in range(n)}}), 4681),
    "ports": ("ports", lambda n: pod(main=ports(n)), 81),
    "host-ip": ("ports", lambda n: pod(main=ports(1, hostIP="1" * n)), 8092),
    "ports-in-all": ("ports", lambda n: pod(containers=plain(n, **ports(9))), 9),
    "termination-path": (
        "terminationMessagePath", lambda n: pod(main={"terminationMessagePath": "/" * n}), 256),
    "init-termination-path": (
        "terminationMessagePath",
        lambda n: pod(initContainers=plain(1, terminationMessagePath="/" * n)), 256),
    "pre-stop": ("lifecycle hooks", lambda n: pod(main=hook("x" * n)), 8089),
    "post-start": ("lifecycle hooks", lambda n: pod(main=hook("x" * n, "postStart")), 8089),
    "escaped-hook": ("lifecycle hooks", lambda n: pod(main=hook("<" * n)), 1348),
    "hook-header": ("lifecycle hooks", lambda n: pod(main=get_hook("x" * n)), 8067),
    "sidecar-hook": (
        "lifecycle hooks",
        lambda n: pod(initContainers=plain(1, restartPolicy="Always", **hook("x" * n))), 8089),
    "image": ("image", lambda n: pod(main={"image": "x" * n}), 256),
    "containers": ("may number", lambda n: pod(initContainers=plain(n - 1)), 24)}


@pytest.mark.parametrize("field, make, most", LIMITS.values(), ids=LIMITS)
def test_each_limit_holds_to_the_byte(cluster, field, make, most):
    assert admit(cluster, make(most)) == "allowed"
    assert field in admit(cluster, make(most + 1))


@pytest.mark.parametrize("field, make", [
    ("labels", lambda: pod(metadata={"labels": {f"l{n}": "" for n in range(50_000)}})),
    ("annotations", lambda: pod(metadata=annotations(250_000))),
    ("ports", lambda: pod(main=ports(20_000))),
    ("terminationMessagePath", lambda: pod(main={"terminationMessagePath": "/" * 1_000_000})),
    ("lifecycle hooks", lambda: pod(main=hook("x" * 1_000_000)))])
def test_a_huge_pod_gets_the_same_answer(cluster, field, make):
    answer = admit(cluster, make())
    assert field in answer and "may" in answer and "error" not in answer


@pytest.mark.parametrize("manifest, size", [
    (pod(metadata={"annotations": {"a": "x" * 70_000, "b": "x"}}),
     "they weigh 70023; the largest is a, with 70000 bytes"),
    (pod(metadata=labels(1000)), "there are 1000 of them"),
    (pod(initContainers=plain(30)), "there are 31"),
    (pod(main={"image": "x" * 300}), "that of main has 300"),
    (pod(main=ports(100)), "they weigh at least 10000"),
    (pod(main=hook("<" * 2000)), "they weigh at least 12103")],
    ids=["annotations", "labels", "containers", "image", "ports", "hook"])
def test_a_refusal_gives_the_size(cluster, manifest, size):
    assert admit(cluster, manifest).endswith(size)


def test_a_pod_cannot_grow_past_the_limits_later(cluster):
    cluster.api("POST", PODS, pod("small"))

    def patch(body, part=""):
        return verdict(cluster, "PATCH", f"{PODS}/small{part}", body)

    def debug(**fields):
        return patch({"spec": {"ephemeralContainers": plain(1, **fields)}}, "/ephemeralcontainers")

    assert patch({"metadata": annotations(1000)}) == "allowed"
    assert "annotations" in patch({"metadata": annotations(100_000)})
    assert "labels" in patch({"metadata": labels(500)})
    assert debug() == "allowed"
    assert "terminationMessagePath" in debug(terminationMessagePath="/" * 1000)


def test_a_pod_that_was_oversize_before_can_be_updated_and_deleted(cluster):
    path = f"{PODS}/old"
    assert "annotations" in verdict(cluster, "PATCH", path, {"metadata": annotations(200_001)})
    cluster.api("PATCH", path, {"metadata": {"finalizers": [FINALIZER]}})
    cluster.api("PATCH", path, {"metadata": annotations(150_000)})
    cluster.api("PATCH", path, {"spec": {"activeDeadlineSeconds": 1000}})
    cluster.api("DELETE", path)
    cluster.api("PATCH", path, {"metadata": {"finalizers": None}})
    assert cluster.request("GET", path)[0] == 404


def test_an_exempt_namespace_is_not_limited(cluster):
    assert verdict(cluster, "POST", "/api/v1/namespaces/kube-system/pods",
                   pod(metadata=annotations(200_000))) == "allowed"


@pytest.mark.full
def test_the_heaviest_pod_that_fits_weighs_what_the_threat_model_says(cluster):
    members = [container(f"c{number:02}".ljust(63, "x"), FOREVER)
               | {"terminationMessagePath": "/" + "x" * 255} for number in range(24)]
    members[0] |= ports(1, hostIP="1" * 8092) | hook("x" * 8089)
    name = "x" * 210  # With a longer one, the kubelet cannot make the folder for its logs.
    manifest = cluster.manifest(name, containers=members)
    manifest["metadata"] |= annotations(65536) | labels(128)
    lists = ("sandboxes", "containers")
    wait_for("the kubelet to rest", lambda: all(
        each.state != RUNNING for each in cluster.cri.containers()))
    before = [cluster.cri.reply_bytes(which) for which in lists]
    cluster.api("POST", PODS, manifest)
    wait_for("its containers", lambda: len(cluster.containers_of(name)) == 24)
    sandbox, containers = [cluster.cri.reply_bytes(which) - was
                           for which, was in zip(lists, before)]
    assert 70 << 10 < sandbox <= 73 << 10
    # The lab's image has a short name. The policy allows 256 bytes, which a list can hold twice.
    assert 56 << 10 < containers + 24 * 2 * 256 <= 60 << 10


def test_with_warn_a_heavy_pod_is_admitted_and_its_author_told(cluster, release):
    release.upgrade({"podSizePolicy.action": "Warn"})
    heavy = pod("warned", annotations(100_000))
    wait_for("the new binding", lambda: admit(cluster, heavy) == "allowed")
    file = cluster.dir / "heavy.json"
    file.write_text(json.dumps(heavy))
    result = cluster.run("kubectl", "create", "-f", str(file))
    assert result.returncode == 0
    assert "Warning" in result.stderr and "annotations may weigh at most 65536" in result.stderr


def workload(kind, template):
    batch = kind.endswith("Job")
    template = {"metadata": {"labels": {"app": "a"}, "annotations": template["annotations"]},
                "spec": pod(restartPolicy="Never" if batch else "Always")["spec"]}
    spec = {"template": template} | ({} if batch else {"selector": {"matchLabels": {"app": "a"}}})
    if kind == "CronJob":
        spec = {"schedule": "@yearly", "jobTemplate": {"spec": spec}}
    return {"apiVersion": "batch/v1" if batch else "apps/v1", "kind": kind,
            "metadata": {"name": "trial"}, "spec": spec}


@pytest.mark.parametrize("kind", ["Job", "CronJob", "Deployment", "StatefulSet", "DaemonSet"])
def test_the_author_of_a_heavy_workload_is_told_the_field_and_its_size(cluster, kind):
    def warnings(weight):
        file = cluster.dir / "workload.json"
        file.write_text(json.dumps(workload(kind, annotations(weight))))
        result = cluster.run("kubectl", "create", "--dry-run=server", "-f", str(file))
        assert result.returncode == 0, result
        return result.stderr

    assert "they weigh 100000; the largest is a, with 99989 bytes" in warnings(100_000)
    assert warnings(1000) == ""


def test_with_warn_the_pod_of_a_heavy_job_leaves_a_trace(cluster, release):
    release.upgrade({"podSizePolicy.action": "Warn"})
    wait_for("the new binding",
             lambda: admit(cluster, pod(metadata=annotations(100_000))) == "allowed")

    def audited():
        metrics = cluster.run("kubectl", "get", "--raw", "/metrics").stdout.splitlines()
        return sum(float(line.split()[-1]) for line in metrics
                   if line.startswith("apiserver_validating_admission_policy_check_total")
                   and 'action="audit"' in line and 'policy="cri-guard-pod-size"' in line)
    before = audited()
    cluster.api("POST", "/apis/batch/v1/namespaces/default/jobs",
                workload("Job", annotations(100_000)))
    wait_for("its pod's audit entry", lambda: audited() == before + 1)
