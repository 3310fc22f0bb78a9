"""The values that fit the chart to a cluster, and its pools, as real Helm renders them."""

import itertools
import shutil

import pytest
import yaml

from charts import FITTED, RELEASED, SOURCE, Chart, Objects

DIGEST = "sha256:" + "ab" * 32
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
EVERY_OBJECT = {"runtime": "crio", "openshift": True, "cleanupHook": True,
                "podSizePolicy.enabled": True, "podMonitor.enabled": True,
                "prometheusRule.enabled": True}
OVERLAPPING = [{"name": "canary", "nodeSelector": {"canary": "yes", "pool": "ci"}},
               {"name": "gpu", "nodeSelector": {"gpu": "yes", "zone": "a"}},
               {"name": "ci", "nodeSelector": {"pool": "ci"}},
               {"name": "web", "nodeSelector": {"pool": "web"}}]


def pool(name="ci", **values):
    return {"name": name, "nodeSelector": {"pool": name}, **values}


def identities(objects):
    return [(each["kind"], each["metadata"]["name"]) for each in objects]


def holds(expression, labels):
    among = labels.get(expression["key"]) in expression["values"]
    return {"In": among, "NotIn": not among}[expression["operator"]]


def runs_on(pod, labels):
    required = pod["affinity"].get("nodeAffinity", {}).get(REQUIRED)
    return pod["nodeSelector"].items() <= labels.items() and (not required or any(
        term and all(holds(each, labels) for each in term["matchExpressions"])
        for term in required["nodeSelectorTerms"]))


def test_the_released_objects_keep_their_names_and_what_is_immutable(chart):
    old = Objects(yaml.safe_load_all((RELEASED / "templates/rendered.yaml").read_text()))
    new = chart.render({"commonLabels": {"team": "ci"}, "pools": [pool()]})
    assert set(identities(old)) < set(identities(new))
    assert (new.pool("cri-guard").one("DaemonSet")["spec"]["selector"]
            == old.one("DaemonSet")["spec"]["selector"])
    for kind in ("RoleBinding", "ClusterRoleBinding"):
        assert new.one(kind)["roleRef"] == old.one(kind)["roleRef"]


def test_the_released_defaults_are_refused_with_the_flag_that_works(tmp_path):
    """They replace values.yaml in `helm upgrade --reuse-values`."""
    shutil.copytree(SOURCE, tmp_path / "cri-guard")
    shutil.copy(RELEASED / "values.yaml", tmp_path / "cri-guard")
    assert "--reset-then-reuse-values" in Chart(tmp_path / "cri-guard").helm("template").stderr


@pytest.mark.parametrize("key", ["kubeletRootDir", "tolerations", "priorityClassName", "rbac"])
def test_a_null_turns_nothing_off_in_silence(chart, key):
    assert f"{key} is absent or null" in chart.helm("template", f"--set={key}=null").stderr


@pytest.mark.parametrize("key", ["rbac", "serviceAccount"])
def test_nor_does_a_null_for_create(chart, key):
    result = chart.helm("template", f"--set={key}.create=null")
    assert "schema" in result.stderr and key in result.stderr


@pytest.mark.parametrize("condition", [{}, {"condition": "cri-guard.enabled"}])
def test_a_parent_chart_turns_it_on_and_off(chart, tmp_path, condition):
    (tmp_path / "charts").mkdir()
    shutil.copy(chart.path, tmp_path / "charts")
    (tmp_path / "Chart.yaml").write_text(yaml.safe_dump({
        "apiVersion": "v2", "name": "platform", "version": "1.0.0",
        "dependencies": [{"name": "cri-guard", "version": "*", **condition}]}))
    values = EVERY_OBJECT | {"pools": [pool()]}
    nested = {f"cri-guard.{key}": value for key, value in values.items()} | {"global.a": "b"}
    assert Chart(tmp_path).render(nested | {"cri-guard.enabled": True}) == chart.render(values)
    assert Chart(tmp_path).render(nested | {"cri-guard.enabled": False}) == []


@pytest.mark.parametrize("version, flags, complaint", [
    ("v1.30.0-eks-1", [], None), ("v1.29.9", ["--set=ownNodePolicy.enabled=false"], None),
    ("v1.29.9", [], "ownNodePolicy needs Kubernetes 1.30"),
    ("v1.18.0", ["--set=ownNodePolicy.enabled=false"], "kubeVersion")])
def test_it_knows_which_kubernetes_it_needs(chart, version, flags, complaint):
    result = chart.helm("template", f"--kube-version={version}", *flags)
    assert complaint in result.stderr if complaint else result.returncode == 0, result.stderr


def test_the_usual_values_reach_the_pod(chart):
    objects = chart.render(FITTED)
    for key in ("tolerations", "priorityClassName", "dnsPolicy", "dnsConfig"):
        assert objects.pod[key] == FITTED[key]
    assert objects.container["env"][1:] == FITTED["extraEnv"]
    spec = objects.one("DaemonSet")["spec"]
    assert (spec["updateStrategy"], spec["minReadySeconds"]) == (FITTED["updateStrategy"], 1)


def test_the_defaults_can_be_emptied(chart):
    objects = chart.render({"tolerations": [], "priorityClassName": "",
                            "updateStrategy.type": "OnDelete"})
    assert objects.pod["tolerations"] == [] and "priorityClassName" not in objects.pod
    assert objects.one("DaemonSet")["spec"]["updateStrategy"] == {"type": "OnDelete"}


def test_max_unavailable_needs_no_update_strategy(chart):
    strategy = chart.render({"maxUnavailable": 3}).one("DaemonSet")["spec"]["updateStrategy"]
    assert strategy["rollingUpdate"] == {"maxUnavailable": 3}


def test_every_object_has_the_name_and_the_labels(chart):
    objects = chart.render(EVERY_OBJECT | {
        "fullnameOverride": "keeper", "pools": [pool()],
        "commonLabels": {"team": "ci", "app.kubernetes.io/instance": "other"}})
    assert {name for _, name in identities(objects)} == {
        "keeper", "keeper-ci", "keeper-cleanup", "keeper-own-node", "keeper-pod-size",
        "keeper-template-size"}
    templates = [each["spec"]["template"] for each in objects.all("DaemonSet") + objects.all("Job")]
    assert {each["metadata"]["labels"]["team"] for each in objects + templates} == {"ci"}
    for each in objects.all("DaemonSet"):
        assert (each["spec"]["selector"]["matchLabels"].items()
                <= each["spec"]["template"]["metadata"]["labels"].items())


@pytest.mark.parametrize("values, name, made", [
    ({"fullnameOverride": "keeper"}, "keeper", True),
    ({"serviceAccount.name": "ours"}, "ours", True),
    ({"serviceAccount.name": "theirs", "serviceAccount.create": False}, "theirs", False)])
def test_rights_and_policy_follow_the_account(chart, values, name, made):
    objects = chart.render(values | {"runtime": "crio", "openshift": True,
                                     "serviceAccount.annotations": {"a": "b"}})
    user = f"system:serviceaccount:guards:{name}"
    assert objects.pod["serviceAccountName"] == name
    assert [(each["metadata"]["name"], each["metadata"]["annotations"])
            for each in objects.all("ServiceAccount")] == [(name, {"a": "b"})] * made
    for kind in ("RoleBinding", "ClusterRoleBinding"):
        assert [each["name"] for each in objects.one(kind)["subjects"]] == [name]
    [condition] = objects.one("ValidatingAdmissionPolicy")["spec"]["matchConditions"]
    assert condition["expression"].endswith(f"== '{user}'")
    assert objects.one("SecurityContextConstraints")["users"] == [user]


def test_without_rbac_the_policy_stays(chart):
    assert sorted(each["kind"] for each in chart.render({"rbac.create": False})) == [
        "ConfigMap", "DaemonSet", "ServiceAccount", "ValidatingAdmissionPolicy",
        "ValidatingAdmissionPolicyBinding"]


def test_a_digest_pins_the_image_unless_a_pool_names_a_tag(chart):
    objects = chart.render({"image.digest": DIGEST, "cleanupHook": True, "pools": [
        pool("same"), pool("tag", image={"tag": "next"}),
        pool("both", image={"tag": "next", "digest": DIGEST})]})
    assert {name: objects.pool(f"cri-guard{name}").container["image"].removeprefix(
        "localhost/cri-guard") for name in ("", "-same", "-tag", "-both")} == {
        "": f"@{DIGEST}", "-same": f"@{DIGEST}", "-tag": ":next", "-both": f":next@{DIGEST}"}
    assert objects.one("Job")["spec"]["template"]["spec"]["containers"][0]["image"].endswith(DIGEST)


@pytest.mark.parametrize("values, path, source", [
    ({}, "/var/lib/cri-guard", "hostPath"),
    ({"config.state-dir": "/mnt/guard"}, "/mnt/guard", "hostPath"),
    ({"stateVolume": "emptyDir"}, "/var/lib/cri-guard", "emptyDir")])
def test_the_state_folder_is_writable(chart, values, path, source):
    objects = chart.render(values)
    assert {"name": "state", "mountPath": path} in objects.container["volumeMounts"]
    details = {"path": path, "type": "DirectoryOrCreate"} if source == "hostPath" else {}
    assert {"name": "state", source: details} in objects.pod["volumes"]


@pytest.mark.parametrize("values, path", [
    ({}, "/var/lib/kubelet/pods"),
    ({"kubeletRootDir": "/var/lib/k0s/kubelet/"}, "/var/lib/k0s/kubelet/pods")])
def test_the_kubelets_pods_are_mounted_at_their_own_path_and_follow_the_node(chart, values, path):
    objects = chart.render(values)
    assert {"name": "pods", "mountPath": path, "readOnly": True,
            "mountPropagation": "HostToContainer"} in objects.container["volumeMounts"]
    assert {"name": "pods", "hostPath": {"path": path, "type": "DirectoryOrCreate"}} in objects.pod[
        "volumes"]


def test_with_no_state_folder_nothing_is_writable(chart):
    objects = chart.render({"config.state-dir": "none"})
    assert [each["name"] for each in objects.pod["volumes"]] == [
        "config", "runtime", "pods", "logs"]
    assert all(each["readOnly"] for each in objects.container["volumeMounts"])


@pytest.mark.parametrize("zones", [None, ["a", "b"]])
def test_each_node_has_the_guard_of_its_first_pool_and_no_other(chart, zones):
    terms = [{"matchExpressions": [{"key": "zone", "operator": "In", "values": [zone]}]}
             for zone in zones or []]
    affinity = {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [*terms, {}]}}} if zones else {}
    objects = chart.render({"pools": OVERLAPPING, "affinity": affinity})
    pods = {each["metadata"]["name"]: each["spec"]["template"]["spec"]
            for each in objects.all("DaemonSet")}
    choices = {"kubernetes.io/os": ["linux", "windows"], "pool": ["ci", "web", "db", None],
               "canary": ["yes", "", None], "gpu": ["yes", None], "zone": ["a", "b", "c", None]}
    for values in itertools.product(*choices.values()):
        labels = {key: value for key, value in zip(choices, values) if value is not None}
        first = next((f"cri-guard-{each['name']}" for each in OVERLAPPING
                      if each["nodeSelector"].items() <= labels.items()), "cri-guard")
        wanted = values[0] == "linux" and (not zones or labels.get("zone") in zones)
        assert [name for name in pods if runs_on(pods[name], labels)] == [first] * wanted, labels


@pytest.mark.parametrize("values", [{}, {"pools": OVERLAPPING}, {"affinity": {"nodeAffinity": {
    REQUIRED: {"nodeSelectorTerms": [
        {"matchExpressions": [{"key": "pool", "operator": "In", "values": ["ci"]}]}]}}}}])
@pytest.mark.parametrize("labels, guards", [
    ({"eks.amazonaws.com/compute-type": "fargate"}, 0), ({"type": "virtual-kubelet"}, 0),
    ({"eks.amazonaws.com/compute-type": "hybrid", "type": "worker"}, 1)])
def test_only_a_node_with_a_runtime_gets_a_guard(chart, values, labels, guards):
    labels = labels | {"kubernetes.io/os": "linux", "pool": "ci"}
    assert sum(runs_on(each["spec"]["template"]["spec"], labels)
               for each in chart.render(values).all("DaemonSet")) == guards


def test_a_pool_adds_only_a_daemonset_and_its_file(chart):
    assert sorted(identities(chart.render(EVERY_OBJECT | {"pools": [pool()]}))) == sorted(
        identities(chart.render(EVERY_OBJECT))
        + [("ConfigMap", "cri-guard-ci"), ("DaemonSet", "cri-guard-ci")])


def test_a_pod_has_one_daemonset_and_the_monitor_finds_them_all(chart):
    objects = chart.render({"pools": OVERLAPPING, "podMonitor.enabled": True})
    specs = [each["spec"] for each in objects.all("DaemonSet")]
    monitor = objects.one("PodMonitor")["spec"]["selector"]
    for spec in specs:
        labels = spec["template"]["metadata"]["labels"]
        assert [each for each in specs
                if each["selector"]["matchLabels"].items() <= labels.items()] == [spec]
        assert monitor["matchLabels"].items() <= labels.items()
        assert all(holds(each, labels) for each in monitor["matchExpressions"])


def test_a_pool_overrides_some_values_and_inherits_the_rest(chart):
    shared = {"config.dry-run": True, "config.high-threshold": 60, "minReadySeconds": 5}
    objects = chart.render(shared | {"pools": [
        pool(runtime="k3s", minReadySeconds=0, config={
            "dry-run": False, "max-reply-size": 32 << 20, "protected-namespace": []}),
        pool("plain")]})
    ci, plain, rest = (objects.pool(f"cri-guard{name}") for name in ("-ci", "-plain", ""))
    assert plain.config == rest.config == chart.render(shared).config
    assert yaml.safe_load(ci.config) == yaml.safe_load(rest.config) | {
        "dry-run": False, "max-reply-size": 32 << 20, "protected-namespace": ["guards"],
        "runtime-endpoint": "unix:///host/run/k3s/containerd/containerd.sock"}
    assert ci.container["resources"]["limits"] == {"memory": "256Mi"}
    assert "minReadySeconds" not in ci.one("DaemonSet")["spec"]
    assert {"name": "config", "configMap": {"name": "cri-guard-ci"}} in ci.pod["volumes"]


@pytest.mark.parametrize("release, own, verbs", [
    ({}, {}, {"create", "patch"}),
    ({}, {"evict": True}, {"create", "patch", "delete"}),
    ({}, {"evict": True, "dry-run": True}, {"create", "patch"}),
    ({"dry-run": True, "evict": True}, {}, set()),
    ({"dry-run": True, "evict": True}, {"dry-run": False, "evict": False}, {"create", "patch"}),
    ({"dry-run": True}, {"dry-run": False, "node-condition": False}, {"create"}),
    ({"terminated-pods": "delete"}, {"terminated-pods": "flag"}, {"create", "patch", "delete"})])
def test_the_account_gets_what_some_pool_needs(chart, release, own, verbs):
    objects = chart.render({f"config.{key}": value for key, value in release.items()}
                           | {"pools": [pool(config=own)]})
    assert {verb for rule in objects.one("ClusterRole")["rules"]
            for verb in rule["verbs"]} == {"get", "list", "watch"} | verbs


def test_the_scc_allows_the_host_network_that_one_pool_needs(chart):
    objects = chart.render({"runtime": "crio", "openshift": True,
                            "pools": [pool(hostNetwork=True)]})
    assert objects.one("SecurityContextConstraints")["allowHostNetwork"] is True


@pytest.mark.parametrize("values, named", [
    ({"pools": [pool(), pool()]}, "ci is used twice"),
    ({"pools": [pool("default")]}, "default is used twice"),
    ({"pools": [pool("x" * 48)]}, "too long"),
    ({"pools": [{"name": "all", "nodeSelector": {}}]}, "nodeSelector"),
    ({"pools": OVERLAPPING[::-1]}, "ci takes every node of canary"),
    ({"pools": [pool()], "nodeSelector.pool": "web"}, "ci contradicts nodeSelector"),
    ({"pools": [pool(tolerations=[])]}, "tolerations"),  # Some of its nodes would have no guard.
    ({"pools": [pool(config={"dryrun": True})]}, "dryrun"),
    ({"pools": [pool(config={"low-threshold": 70})]}, "low-threshold must be below"),
    ({"pools": [{"name": f"p{n}", "nodeSelector": {f"a{n}": "1", f"b{n}": "1"}}
                for n in range(9)]}, "too many combinations"),
    ({"serviceAccount.create": False}, "needs serviceAccount.name"),
    ({"updateStrategy.rollingUpdate.maxSurge": 1}, "maxSurge"),
    ({"extraEnv": [{"name": "NODE_NAME", "value": "a"}]}, "NODE_NAME"),
    ({"dnsPolicy": "None"}, "needs dnsConfig.nameservers"),
    ({"image.digest": "abc"}, "digest"),
    ({"fullnameOverride": "Keeper"}, "fullnameOverride"),
    ({"config.state-dir": "/etc"}, "state-dir"),
    ({"config.state-dir": "/var/.."}, "state-dir")])
def test_a_bad_value_is_refused_by_name(chart, values, named):
    result = chart.template(values)
    assert (result.returncode, result.stdout) == (1, "")
    assert named in result.stderr
