"""JSON patches, how far a patch reaches, and installers whose files hold no flags."""

import json

import pytest
import yaml

from auditing import CLUSTER_API, NAME, TALOS, verdicts

ARGS = "/cluster/controllerManager/extraArgs"
PAIRS = "/spec/kubeadmConfigSpec/clusterConfiguration/controllerManager/extraArgs"
SET = TALOS + f"  controllerManager: {{extraArgs: {{{NAME}: '300'}}}}\n"
PLANE = CLUSTER_API.format("v1beta2") + "      controllerManager:\n        extraArgs:\n"
PATCH = f"cluster: {{controllerManager: {{extraArgs: {{{NAME}: '300'}}}}}}\n"
TALHELPER = "clusterName: a\nendpoint: https://a:6443\nnodes: [{controlPlane: true}]\n"
CLASS = ("apiVersion: controlplane.cluster.x-k8s.io/{}\nkind: KubeadmControlPlaneTemplate\nspec:\n"
         "  template:\n    spec:\n      kubeadmConfigSpec:\n        clusterConfiguration:\n"
         "          controllerManager: {{extraArgs: {}}}\n")
K0SCTL = ("apiVersion: k0sctl.k0sproject.io/v1beta1\nkind: Cluster\nspec:\n  k0s:\n    config:\n"
          "      spec:\n        controllerManager: {{extraArgs: {{{}}}}}\n")


def op(verb, path, value=None, **more):
    return {"op": verb, "path": path} | ({} if value is None else {"value": value}) | more


def pair(value, name=NAME):
    return {"name": name, "value": value}


def walk(audit, files, status):
    for name, content in files.items():
        audit.write(content if isinstance(content, str) else yaml.safe_dump(content), name)
    report = audit(".", "-o", "json").json(status)
    return {each["source"]: each["status"] for each in report["findings"]}, report


@pytest.mark.parametrize("dump", [yaml.safe_dump, json.dumps], ids=["yaml", "json"])
@pytest.mark.parametrize("base, operations, effective", [
    (SET, [op("add", ARGS, {"bind-address": "0.0.0.0"})], 12500),
    (SET, [op("replace", "/cluster/controllerManager", {"extraArgs": {NAME: "7"}})], 7),
    (SET, [op("remove", f"{ARGS}/{NAME}")], 12500), (SET, [op("remove", ARGS)], 12500),
    (SET, [op("add", f"{ARGS}/bind-address", "0.0.0.0"), op("test", ARGS, {})], 300),
    (TALOS, [op("add", f"{ARGS}/{NAME}", "300")], 300),
    (TALOS, [op("add", f"{ARGS}/{NAME}", "300"), op("add", ARGS, {})], 12500),
    (TALOS, [op("add", ARGS, {}), op("add", f"{ARGS}/{NAME}", "0")], 0),
    (PLANE + "        - {name: v, value: '2'}\n", [op("add", f"{PAIRS}/-", pair("300"))], 300)])
def test_a_json_patch_that_is_named_with_its_target_is_applied(audit, dump, base, operations,
                                                               effective):
    files = audit.write(base, "base.yaml"), audit.write(dump(operations), "patch.yaml")
    assert audit.finding(*files, status=int(not 0 < effective < 12500))["effective"] == effective


@pytest.mark.parametrize("operation", [
    op("remove", f"{PAIRS}/0"), op("replace", f"{PAIRS}/0/value", "0"),
    op("add", f"{PAIRS}/-", pair("100")), op("add", f"{PAIRS}/-", pair("a", "controllers")),
    op("add", f"{PAIRS}/-", valueFrom={"variable": "a"}), op("move", PAIRS, **{"from": "/a"})],
    ids=["position", "value", "second", "controllers", "variable", "move"])
def test_one_whose_effect_is_not_certain_gives_no_verdict(audit, operation):
    base = audit.write(PLANE + f"        - {{name: {NAME}, value: '300'}}\n", "base.yaml")
    audit(base, audit.write(json.dumps([operation]), "patch.yaml")).assert_fatal("patch.yaml")


@pytest.mark.parametrize("patch", [
    [op("add", ARGS, {"v": "2"})], "cluster: {controllerManager: {extraArgs: {$patch: delete}}}"],
    ids=["json", "strategic"])
def test_a_folder_does_not_pass_while_a_patch_may_drop_the_threshold(audit, patch):
    found, report = walk(
        audit, {"a/plane.yaml": SET, "a/metrics.yaml": patch, "b/plane.yaml": SET}, 2)
    assert found == {"b/plane.yaml": "PASS"} and "a/metrics.yaml" in report["errors"][0]


def test_a_patch_that_drops_nothing_leaves_a_failure(audit):
    found, _ = walk(audit, {"plane.yaml": TALOS, "metrics.yaml": [op("add", ARGS, {"v": "2"})]}, 1)
    assert found == {"plane.yaml": "FAIL"}


@pytest.mark.parametrize("base, patch", [
    (TALOS, [op("add", f"{ARGS}/{NAME}", "300")]), (SET.replace("300", "0"), PATCH),
    (PLANE + "        - {name: v, value: '2'}\n", [op("add", f"{PAIRS}/-", pair("300"))]),
    (PLANE + "        - {name: v, value: '2'}\n",
     PLANE.replace("  version: v1.34.0\n", "") + f"        - {{name: {NAME}, value: '300'}}\n"),
    (TALHELPER, PATCH)], ids=["talos", "over-a-value", "cluster-api", "strategic", "talhelper"])
def test_in_a_folder_a_patch_that_sets_it_gets_its_base_no_failure(audit, base, patch):
    found, report = walk(audit, {"base.yaml": base, "patches/gc.yaml": patch}, 0)
    assert found == {"patches/gc.yaml": "PASS"} and report["notes"][0].startswith("base.yaml")


@pytest.mark.parametrize("patch, failing", [
    ("staging/gc.yaml", ["prod", "staging-2"]),
    ("staging/patches/all/gc.yaml", ["prod", "staging-2"]),
    ("elsewhere/gc.yaml", ["prod", "staging", "staging-2"])])
def test_a_patch_reaches_only_its_own_cluster(audit, patch, failing):
    planes = {f"{name}/plane.yaml": TALOS for name in ("prod", "staging", "staging-2")}
    assert walk(audit, planes | {patch: PATCH}, 1)[0] == {patch: "PASS"} | {
        f"{name}/plane.yaml": "FAIL" for name in failing}


@pytest.mark.parametrize("patch", ["gc.yaml", "patches/gc.yaml"])
def test_a_patch_that_may_be_any_clusters_does_not_pass_for_them_all(audit, patch):
    _, report = walk(audit, {"prod/plane.yaml": TALOS, "test/plane.yaml": TALOS, patch: PATCH}, 2)
    assert [each.partition(":")[0] for each in report["errors"]] == [
        "prod/plane.yaml", "test/plane.yaml"]


@pytest.mark.parametrize("text, effective", [
    (TALHELPER, 12500), (TALHELPER + "talosVersion: v1.14.0\n", 100),
    (TALHELPER + f"patches:\n- |\n  {PATCH}", 300),
    (TALHELPER + f"patches:\n- |\n  {PATCH}" + yaml.safe_dump(
        {"controlPlane": {"patches": [json.dumps([op("remove", ARGS)])]}}), 12500),
    (K0SCTL.format("") + "---\napiVersion: k0s.k0sproject.io/v1beta1\nkind: ClusterConfig\n"
     f"spec: {{controllerManager: {{extraArgs: {{{NAME}: '5'}}}}}}\n", 5),
    (TALHELPER + yaml.safe_dump({"patches": [json.dumps([op("add", f"{ARGS}/{NAME}", "0")])]}), 0),
    (CLASS.format("v1beta1", "{v: '2'}"), 12500), (CLASS.format("v1beta1", f"{{{NAME}: '5'}}"), 5),
    (CLASS.format("v1beta2", json.dumps([pair("5")])), 5),
    (K0SCTL.format("v: '2'"), 12500), (K0SCTL.format(f"{NAME}: '5'"), 5),
    ("apiVersion: k0s.k0sproject.io/v1beta1\nspec: {network: {provider: calico}}\n", 12500)])
def test_an_installers_own_file_has_a_verdict(audit, text, effective):
    audit.write(text, "cluster.yaml")
    assert audit.finding(".", status=int(not 0 < effective < 12500))["effective"] == effective


def test_a_cluster_classs_own_patch_withholds_its_templates_default(audit):
    patch = op("add", PAIRS.replace("/spec/", "/spec/template/spec/") + f"/{NAME}", "300")
    of_class = {"apiVersion": "cluster.x-k8s.io/v1beta1", "kind": "ClusterClass",
                "spec": {"patches": [{"definitions": [{"jsonPatches": [patch]}]}]}}
    file = audit.write(yaml.safe_dump(of_class) + "---\n" + CLASS.format("v1beta1", "{v: '2'}"))
    assert verdicts(audit(file.parent, "-o", "json").json()) == [("cluster-api", 300, "PASS")]


@pytest.mark.parametrize("text", [
    "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\n"
    "spec: {names: {kind: KubeControllerManager, plural: kubecontrollermanagers}}\n",
    "objects: [{apiVersion: operator.openshift.io/v1, kind: KubeControllerManager, name: a}]\n"],
    ids=["definition", "reference"])
def test_what_only_names_a_kind_is_not_that_kind(audit, text):
    audit(audit.write(text)).assert_fatal("no controller manager")


@pytest.mark.parametrize("files", [
    {"base/plane.yaml": SET, "prod/kustomization.yaml": {
        "patches": [{"patch": json.dumps([op("replace", ARGS, {"v": "2"})])}]}},
    {"base/plane.yaml": TALOS, "overlays/staging/gc.yaml": PATCH},
    {"plane.yaml": TALOS, "clusters/other/gc.yaml": PATCH},
    {"plane.yaml": SET, "away.yaml": [op("move", "/a", **{"from": ARGS})]},
    {"prod/plane.yaml": TALOS.replace("clusterName: a", 'clusterName: "a')},
    {"prod/plane.yaml": SET + '  b: "a\n'},
    {"class.yaml": CLASS.format("v1beta1", "{v: '2'}"), "patch.yaml": {"patches": [{
        "enabledIf": "a",
        "definitions": [{"jsonPatches": [op("add", f"{PAIRS}/{NAME}", "5")]}]}]}}],
    ids=["sibling", "overlay", "above", "move", "open-quote", "open-quote-and-set", "conditional"])
def test_one_good_cluster_does_not_hide_another_that_may_be_at_the_default(audit, files):
    walk(audit, files | {"good/k3s/config.yaml": f"kube-controller-manager-arg: {NAME}=5"}, 2)


@pytest.mark.parametrize("more, cause", [
    (f"worker:\n  patches:\n  - |\n    {PATCH}", "only to some nodes"),
    ("patches: ['@./gc.yaml']\n", "audit its folder")], ids=["worker", "file"])
def test_talhelpers_file_has_no_verdict_where_a_patch_is_not_certain(audit, more, cause):
    audit(audit.write(TALHELPER + more)).assert_fatal(cause)


def test_two_files_of_k0sctl_are_two_clusters(audit):
    files = audit.write(K0SCTL.format(""), "a"), audit.write(K0SCTL.format(f"{NAME}: '5'"), "b")
    assert verdicts(audit(*files, "-o", "json").json(1)) == [
        ("k0s", None, "FAIL"), ("k0s", 5, "PASS")]
