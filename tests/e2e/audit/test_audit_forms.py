"""Every form of configuration, with the threshold set and unset, and the remedy for each."""

import json
import shlex

import pytest

from auditing import CLUSTER_API, FLAG, KUBEADM, NAME, POD, any_line_ends, pod, verdicts

K3S_UNIT = "[Service]\nExecStart=/usr/local/bin/k3s \\\n    server \\\n"
OPERATOR = "apiVersion: operator.openshift.io/v1\nkind: KubeControllerManager\nspec:\n"
SCRIPT = POD + ("    command: [/bin/bash, -euxo, pipefail, -c]\n    args:\n    - |\n"
                f"      echo {FLAG}=1\n      exec hyperkube kube-controller-manager \\\n")

# Each is (form, the text with the threshold unset, what to append to set it to 77, the default).
# A fragment has no default.
FORMS = {
    "one-token": ("static-pod", pod("--v=2"), f"    - {FLAG}=77\n", 12500),
    "two-tokens": ("static-pod", pod(), f"    - {FLAG}\n    - '77'\n", 12500),
    "args": ("static-pod", pod(), f"    args: [{FLAG}=77]\n", 12500),
    "entry-point": ("static-pod", POD + "    image: lab.invalid/kube-controller-manager:v1\n",
                    f"    args: [{FLAG}=77]\n", 12500),
    "go-runner": ("static-pod", POD + "    command: [/go-runner]\n    args:\n    - --log-file=/l\n"
                  "    - /usr/local/bin/kube-controller-manager\n", f"    - {FLAG}=77\n", 12500),
    "script": ("static-pod", SCRIPT + "        --openshift-config=/c \\\n",
               f"        {FLAG}=77\n", 12500),
    "pod-patch": ("static-pod", "spec:\n  containers:\n  - name: kube-controller-manager\n"
                  "    image: lab.invalid/kube-controller-manager:v1\n",
                  f"    args: [{FLAG}=77]\n", None),
    "kubeadm-v1beta2": ("kubeadm", KUBEADM.format("v1beta2") + "  extraArgs:\n",
                        f"    {NAME}: '77'\n", 12500),
    "kubeadm-v1beta3": ("kubeadm", KUBEADM.format("v1beta3") + "  extraArgs:\n    v: '2'\n",
                        f"    {NAME}: '77'\n", 12500),
    "kubeadm-v1beta4": ("kubeadm", KUBEADM.format("v1beta4") + "  extraArgs:\n",
                        f"  - {{name: {NAME}, value: '77'}}\n", 12500),
    "kubeadm-configmap": ("kubeadm", "kind: ConfigMap\ndata:\n  ClusterConfiguration: |\n"
                          "    apiVersion: kubeadm.k8s.io/v1beta3\n"
                          "    kind: ClusterConfiguration\n",
                          f"    controllerManager: {{extraArgs: {{{NAME}: '77'}}}}\n", 12500),
    "openshift-override": ("openshift-cr", OPERATOR + "  unsupportedConfigOverrides:\n",
                           f"    extendedArguments: {{{NAME}: ['77']}}\n", 12500),
    "openshift-observed": ("openshift-cr", OPERATOR + "  observedConfig:\n",
                           f"    extendedArguments: {{{NAME}: ['77']}}\n", 12500),
    "openshift-config": ("openshift-config", "apiVersion: kubecontrolplane.config.openshift.io/v1\n"
                         "kind: KubeControllerManagerConfig\nextendedArguments:\n",
                         f"  {NAME}: ['77']\n", 12500),
    "k3s": ("k3s", "kube-controller-manager-arg:\n- v=2\n", f"- {NAME}=77\n", 12500),
    "rke2": ("rke2", "tls-san: [a]\n", f"kube-controller-manager-arg: {FLAG}=77\n", 1000),
    "talos": ("talos", "cluster:\n  controllerManager:\n    extraArgs:\n",
              f"      {NAME}: 77\n", None),
    "talos-machine": ("talos", "version: v1alpha1\nmachine: {type: controlplane}\ncluster:\n"
                      "  clusterName: a\n  apiServer: {certSANs: [a]}\n",
                      f"  controllerManager: {{extraArgs: {{{NAME}: 77}}}}\n", 12500),
    "talos-document": ("talos", "apiVersion: v1alpha1\nkind: KubeControllerManagerConfig\n",
                       f"extraArgs: {{{NAME}: '77'}}\n", 100),
    "kops": ("kops", "apiVersion: kops.k8s.io/v1alpha2\nkind: Cluster\nspec:\n",
             "  kubeControllerManager: {terminatedPodGCThreshold: 77}\n", 12500),
    "kubespray": ("kubespray", "kube_controller_manager_bind_address: 127.0.0.1\n",
                  "kube_controller_terminated_pod_gc_threshold: 77\n", None),
    "kubespray-extra": ("kubespray", "kube_kubeadm_controller_extra_args:\n",
                        f"  {NAME}: 77\n", None),
    "cluster-api-v1beta1": ("cluster-api", CLUSTER_API.format("v1beta1"),
                            f"      controllerManager: {{extraArgs: {{{NAME}: '77'}}}}\n", 12500),
    "cluster-api-v1beta2": ("cluster-api", CLUSTER_API.format("v1beta2")
                            + "      controllerManager:\n        extraArgs:\n",
                            f"        - name: {NAME}\n          value: '77'\n", 12500),
    "k0s": ("k0s", "apiVersion: k0s.k0sproject.io/v1beta1\nkind: ClusterConfig\nspec:\n",
            f"  controllerManager: {{extraArgs: {{{NAME}: '77'}}}}\n", 12500),
    "k0sctl": ("k0s", "apiVersion: k0sctl.k0sproject.io/v1beta1\nkind: Cluster\nspec:\n  config:\n"
               "    apiVersion: k0s.k0sproject.io/v1beta1\n    kind: clusterconfig\n",
               f"    spec: {{controllerManager: {{extraArgs: {{{NAME}: '77'}}}}}}\n", 12500),
    "kind": ("kind", "apiVersion: kind.x-k8s.io/v1alpha4\nkind: Cluster\nnodes:\n"
             "- kubeadmConfigPatches:\n  - |\n    kind: ClusterConfiguration\n",
             f"    controllerManager:\n      extraArgs:\n        {NAME}: '77'\n", 12500),
    "rke1": ("rke1", "nodes: [{role: [controlplane]}]\nservices:\n  kube-controller:\n",
             f"    extra_args: {{{NAME}: 77}}\n", 1000),
    "k3s-old-key": ("k3s", "kube-controller-arg:\n- v=2\n", f"- {NAME}=77\n", 12500),
    "k3s-unit": ("k3s", K3S_UNIT,
                 f"\t'--kube-controller-manager-arg' \\\n\t'{NAME}=77' \\\n", None),
    "nested-map": ("other", "a:\n- b:\n    kube_controller:\n      extra_args:\n        v: 2\n",
                   f"        {NAME}: 77\n", None),
    "nested-pairs": ("other", "a:\n  controllerManager:\n    extraArgs:\n",
                     f"    - {{name: {NAME}, value: '77'}}\n", None),
    "nested-list": ("other", "spec:\n  machineGlobalConfig:\n    kube-controller-manager-arg:\n",
                    f"    - v=2\n    - {NAME}=77\n", None),
    "nested-words": ("other", "controllerManagerArgs:\n- --v=2\n", f"- {FLAG}\n- '77'\n", None),
    "nested-string": ("other", "k8s_controller_manager_flags: >-\n  --v=2\n",
                      f"  {FLAG}=77\n", None),
    "nested-key": ("other", "values:\n  controllerManager:\n",
                   "    terminatedPodGCThreshold: 77\n", None),
    "nested-pod": ("static-pod", "data:\n  kube-controller-manager.yaml: |\n    spec:\n"
                   "      containers:\n      - command:\n        - kube-controller-manager\n",
                   f"        - {FLAG}=77\n", 12500),
    "nested-document": ("other", "patches:\n- |-\n  cluster:\n    controllerManager:\n",
                        f"      extraArgs: {{{NAME}: 77}}\n", None),
    "k3s-options": ("other", "extra_server_args: --tls-san a --kube-controller-manager-arg v=2\n",
                    f"  --kube-controller-manager-arg {NAME}=77\n", None),
    "unit-variable": ("systemd-unit", "[Service]\nExecStart=-/bin/kube-controller-manager $A\n"
                      "Environment=A=--v=2\n", f'Environment=B=1 "A=--v=2 {FLAG}=77"\n', 12500),
    "systemd": ("systemd-unit", "[Service]\nExecStart=/bin/kube-controller-manager \\\n"
                f"# {FLAG}=1\n  --v=2 \\\n", f"  {FLAG}=77\n", 12500),
    "microk8s": ("microk8s-args", "--use-service-account-credentials\n", f"{FLAG}=77\n", 12500),
}


def as_json(*flags):
    return {"apiVersion": "v1", "kind": "Pod",
            "spec": {"containers": [{"command": ["kube-controller-manager", *flags]}]}}


def write_form(audit, name, *, setting):
    form, unset, addition, _ = FORMS[name]
    return audit.write(unset + addition * setting, f"{form}/input").relative_to(audit.folder)


@pytest.mark.parametrize("name", FORMS)
@any_line_ends
def test_a_set_value_is_found_with_its_line(audit, name, start, newline):
    form, unset, addition, _ = FORMS[name]
    file = audit.write(start + (unset + addition).replace("\n", newline), f"{form}/input")
    assert audit.finding(file, status=0) == {
        "source": str(file), "line": (unset + addition).count("\n"), "form": form, "configured": 77,
        "effective": 77, "status": "PASS", "reason": "the threshold is 77", "remedy": None}


@pytest.mark.parametrize("name", [name for name in FORMS if FORMS[name][3]])
def test_an_unset_value_is_the_forms_default(audit, name):
    form, _, _, default = FORMS[name]
    finding = audit.finding(write_form(audit, name, setting=False), status=int(default == 12500))
    assert (finding["form"], finding["configured"], finding["effective"]) == (form, None, default)


@pytest.mark.parametrize("name", [name for name in FORMS if not FORMS[name][3]])
def test_a_silent_fragment_has_no_verdict(audit, name):
    audit(write_form(audit, name, setting=False)).assert_fatal("no verdict")


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize("setting", [False, True])
def test_a_file_in_a_folder_has_the_same_findings(audit, name, setting):
    file = write_form(audit, name, setting=setting)
    alone = json.loads(audit(file, "-o", "json").stdout or '{"findings": []}')["findings"]
    walked = json.loads(audit(".", "-o", "json").stdout)
    assert (walked["findings"], walked["skipped"]) == (alone, 1 - len(alone))


@pytest.mark.parametrize("name", [
    "kubeadm-v1beta2", "kubeadm-v1beta3", "kubeadm-v1beta4", "k3s", "rke2", "talos",
    "talos-document", "kops", "kubespray", "microk8s", "k0s", "kind", "rke1", "k3s-unit",
    "cluster-api-v1beta1", "cluster-api-v1beta2"])
def test_a_pasted_remedy_passes(audit, name):
    remedy = audit.finding(write_form(audit, name, setting=name != "kind"), "--max=50",
                           status=1)["remedy"]
    kept = 3 if name == "k3s-unit" else 2 if FORMS[name][1].startswith("apiVersion") else 0
    head = "".join(FORMS[name][1].splitlines(True)[:kept * (name != "talos-document")])
    if name.startswith("cluster-api"):
        remedy += "\n  version: v1.34.0"
    assert audit.finding(audit.write(head + remedy), status=0)["configured"] == 50


@pytest.mark.parametrize("name", ["script", "openshift-observed", "openshift-config"])
def test_openshifts_remedy_is_a_patch_with_a_warning(audit, name):
    remedy = audit.finding(write_form(audit, name, setting=False), status=1)["remedy"]
    warning, command = remedy.splitlines()
    assert "unsupported" in warning and "minor-version upgrades" in warning
    *words, patch = shlex.split(command)
    assert words == ["oc", "patch", "kubecontrollermanager", "cluster", "--type=merge", "-p"]
    patched = json.dumps({"kind": "KubeControllerManager"} | json.loads(patch))
    assert audit.finding(audit.write(patched), status=0)["configured"] == 1000


def test_the_table_gives_file_line_value_reason_and_a_quoted_remedy(audit):
    file = audit.write(pod(f"{FLAG}=0"), "my manifest")
    result = audit(file)
    lines = result.stdout.strip().splitlines()
    assert (result.status, lines[0]) == (
        1, f"FAIL  {file}:9 (static-pod): the threshold is 0, "
           "which turns pod garbage collection off")
    assert shlex.split(lines[-1]) == ["cri-guard", "audit", "--fix", "1000", str(file)]


@pytest.mark.parametrize("name", [name for name, (form, *_) in FORMS.items()
                                  if form != "static-pod" or name in ("script", "pod-patch")])
def test_fix_gives_other_forms_their_remedy_and_changes_nothing(audit, name):
    file = audit.folder / write_form(audit, name, setting=True)
    before = file.read_bytes()
    result = audit.fix(file, "-o", "json", value=33)
    assert "33" in result.json(2)["findings"][0]["remedy"]
    assert "nothing was changed" in result.stderr
    assert file.read_bytes() == before and not audit.backups.exists()


def test_json_lists_documents_files_and_standard_input_add_up(audit):
    listed = json.dumps({"kind": "PodList", "items": [as_json(f"{FLAG}=5"), as_json()]},
                        indent="\t")
    documents = audit.write("kind: InitConfiguration\n---\n" + pod(f"{FLAG}=6") + "---\n"
                            + KUBEADM.format("v1beta4"))
    assert verdicts(audit("-", documents, "-o", "json", stdin=listed).json(1)) == [
        ("pod-json", 5, "PASS"), ("pod-json", None, "FAIL"),
        ("static-pod", 6, "PASS"), ("kubeadm", None, "FAIL")]


@pytest.mark.parametrize("text", [
    pod(f"{FLAG}=0") + f"    args: [{FLAG}=5]\n",
    OPERATOR + f"  unsupportedConfigOverrides: {{extendedArguments: {{{NAME}: ['5']}}}}\n"
    f"  observedConfig: {{extendedArguments: {{{NAME}: ['0']}}}}\n",
    f"kube_kubeadm_controller_extra_args: {{{NAME}: 5}}\n"
    "kube_controller_terminated_pod_gc_threshold: 0\n",
], ids=["args", "openshift", "kubespray"])
def test_the_overriding_place_wins(audit, text):
    assert audit.finding(audit.write(text), status=0)["effective"] == 5


@pytest.mark.parametrize("key, item, value, source", [
    ("arg", f"{NAME}=6", 6, "config.yaml.d/20.yaml"),
    ("arg+", f"{NAME}=6", 6, "config.yaml.d/20.yaml"),
    ("arg+", "v=2", 5, "config.yaml.d/10.yaml"),
    ("arg", "v=2", 12500, "config.yaml"),
])
def test_k3s_drop_ins_replace_or_append_in_order(audit, key, item, value, source):
    config = audit.write(f"kube-controller-manager-arg: [{NAME}=4]\n", "k3s/config.yaml")
    last = audit.write(f"kube-controller-manager-{key}: [{item}]\n", "k3s/config.yaml.d/20.yaml")
    audit.write(f"kube-controller-manager-arg+: [{NAME}=5]\n", "k3s/config.yaml.d/10.yaml")
    audit.write(f"kube-controller-manager-arg: [{NAME}=0]\n", "k3s/config.yaml.d/30.yaml.bak")
    for files in [config], [last], [config, last]:
        finding = audit.finding(*files, status=int(value == 12500))
        assert (finding["effective"], finding["source"]) == (value, str(config.parent / source))


def test_a_drop_in_named_from_its_own_folder_finds_the_others(audit):
    audit.write(f"kube-controller-manager-arg: [{NAME}=4]\n", "k3s/config.yaml")
    audit.folder = audit.write("kube-controller-manager-arg+: [v=2]\n",
                               "k3s/config.yaml.d/a.yaml").parent
    assert audit.finding("a.yaml", status=0)["configured"] == 4


def test_rke2_does_not_take_the_older_key_of_k3s(audit):
    audit(audit.write(f"kube-controller-arg: {NAME}=5\n", "rke2/a")).assert_fatal("RKE2 ignores")


@pytest.mark.parametrize("name", [
    "rke2-migration/config.yaml", "rke2/edge/config.yaml", "k3s/before-rke2.yaml"])
def test_rke2_elsewhere_in_the_path_does_not_give_its_default(audit, name):
    file = audit.write("tls-san: [a]\n", name)
    audit(file).assert_fatal(f"{file}:1: ", "--distribution")
    assert audit.finding(file, "--distribution=k3s", status=1)["effective"] == 12500
    assert audit.finding(file, "--distribution=rke2", status=0)["effective"] == 1000
    audit.write(f"kube-controller-manager-arg: {NAME}=5\n", name)
    assert audit.finding(file, status=0)["effective"] == 5


def test_the_working_folder_does_not_make_standard_input_rke2s(audit):
    audit.folder = audit.write("", "rke2/a").parent
    audit("-", stdin="tls-san: [a]\n").assert_fatal("--distribution")


def test_distribution_settles_what_the_path_does_not(audit):
    file = audit.write("tls-san: [a]\n")
    assert "--distribution rke2" in audit.finding(file, status=1)["reason"]
    assert audit.finding(file, "--distribution=rke2", status=0)["effective"] == 1000
    remedy = audit.finding(file, "--distribution=k3s", status=1)["remedy"]
    assert "/etc/rancher/k3s/config.yaml.d/" in remedy
