"""Input that `audit` cannot judge: exit status 2 and the cause, never a PASS."""

import subprocess

import pytest

from auditing import CLUSTER_API, FLAG, KIND, KUBEADM, NAME, POD, TALOS, pod, skipping
from lab import tools

UNIT = "[Service]\nExecStart=/bin/kube-controller-manager "
K0S = ("apiVersion: k0s.k0sproject.io/v1beta1\nkind: ClusterConfig\nspec:\n  controllerManager:\n"
       f"    extraArgs: {{{NAME}: '5'}}\n")
KUBEADM_SET = KUBEADM.format("v1beta3") + f"  extraArgs:\n    {NAME}: '5'\n"
TALOS_SET = f"  controllerManager: {{extraArgs: {{{NAME}: 5}}}}\n"
K3S_OPTION = f"--kube-controller-manager-arg={NAME}"
REFUSED = {
    "empty": ("", "no controller manager"),
    "another-pod": (POD + "    command: [kube-scheduler]\n", "no controller manager"),
    "another-unit": ("[Service]\nExecStart=/bin/kubelet\n", "no controller manager"),
    "broken": (pod(f"{FLAG}=5") + "  a: [\n", "invalid YAML"),
    "half-a-surrogate-pair": ('{"a": "\\ud83d"}', "invalid YAML"),
    "stray-comma": (",", "invalid YAML"),
    "repeated-key": (pod(f"{FLAG}=5") + "    command: []\n", "appears twice"),
    "no-value": (pod(FLAG), "has no value"),
    "one-dash": (pod(f"{FLAG[1:]}=5"), "would refuse"),
    "space-in-token": (pod(f"{FLAG} 5"), "would refuse"),
    "variable": (UNIT + f"{FLAG}=5 $ARGS\n", "$ARGS"),
    "variable-after-switch": (UNIT + f"{FLAG}=5 --leader-elect $ARGS\n", "$ARGS"),
    "size": (pod(f"{FLAG}=5") + "#" * (4 << 20), "4.0 MiB"),
    "nesting": ("[" * 65 + "]" * 65, "limit of 64"),
    "endless-nesting": ("- " * 1_000_000, "limit of 64"),
    "aliases": ("a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n"
                                             for n in range(50)), "1000000 values"),
    "aliased-text": (f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 1000}]\n", "or 4 MiB"),
    "alias-cycle": ("a: &a [*a]\n", "contains itself"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_the_file_and_the_cause_are_named(audit, name):
    text, cause = REFUSED[name]
    file = audit.write(text)
    audit(file).assert_fatal(str(file), cause)
    assert audit.fix(file).status == 2
    assert file.read_bytes() == text.encode()


@pytest.mark.parametrize("value", ["", "ten", "1.5", "1e3", "08", "1__0", "0x", "2147483648"])
def test_a_value_that_is_no_integer_is_refused_though_a_good_one_follows(audit, value):
    file = audit.write(pod(f"{FLAG}={value}", f"{FLAG}=5"))
    audit(file).assert_fatal(f"{file}:9", f"'{value}'", "integer")


@pytest.mark.parametrize("text, line, cause", [
    (pod("--cluster-name", f"{FLAG}=5"), 10, "--cluster-name has no value"),
    (pod(f"{FLAG}=5", "-v", "--controllers=*"), 11, "-v has no value"),
    (UNIT + f"--kubeconfig {FLAG} 5\n", 2, "--kubeconfig has no value"),
    (pod(FLAG, "5"), 10, "in quotes"),
    (pod(f"{FLAG}=5") + "    args: [--profiling, false]\n", 10, "in quotes"),
    (pod(f"{FLAG}=5", "--feature-gates=a: b"), 10, "in quotes"),
    (pod(f"{FLAG}=5") + "  - command: [sleep, 1e3]\n", 10, "in quotes"),
    (pod(f"{FLAG}=5") + "    args: --v=2\n", 10, "a list"),
    (KUBEADM.format("v1beta3") + f"  extraArgs: {{{NAME}: 5}}\n", 4, "in quotes"),
    (KUBEADM.format("v1beta4") + f"  extraArgs: {{{NAME}: '5'}}\n", 4, "extraArgs"),
    (KUBEADM.format("v1beta3") + f"  extraArgs: [{FLAG}=5]\n", 4, "extraArgs"),
    (UNIT + f"\nExecStart=/bin/kube-controller-manager {FLAG}=5\n", 3, "second ExecStart"),
    (f"disable-controller-manager: true\nkube-controller-manager-arg: {NAME}=5\n", 1, "disabled"),
    ("[Service]\nExecStart=k3s server --disable-controller-manager "
     f"--kube-controller-manager-arg={NAME}=5\n", 2, "disabled"),
    ("machine: {controlPlane: {controllerManager: {disabled: true}}}\n"
     f"cluster: {{controllerManager: {{extraArgs: {{{NAME}: 5}}}}}}\n", 1, "disabled"),
    ("apiVersion: v1alpha1\nkind: KubeControllerManagerConfig\nenabled: false\n", 3, "disabled"),
    (f"controllerManager:\n  enabled: false\n  args: [{FLAG}=5]\n", 2, "disabled"),
    (TALOS.replace("controlplane", "worker") + TALOS_SET, 2, "is started"),
    ("machine: {type: join}\ncluster:\n" + TALOS_SET, 1, "is started"),
    ("machine: {type: worker}\n---\napiVersion: v1alpha1\nkind: KubeControllerManagerConfig\n",
     1, "is started"),
    ("data: |\n  machine: {type: worker}\n  cluster:\n  " + TALOS_SET, 2, "is started"),
    (TALOS.replace("controlplane", "'{{ role }}'") + TALOS_SET, 2, "render it first"),
    (skipping("control-plane/controller-manager") + KUBEADM_SET, 4, "is started"),
    (KUBEADM_SET + "---\n" + skipping("control-plane"), 10, "is started"),
    (skipping("control-plane-prepare/control-plane", "Join") + KUBEADM_SET, 4, "is started"),
    (skipping("'{{ phase }}'") + KUBEADM_SET, 4, "render it first"),
    (CLUSTER_API.format("v1beta1") + "    " + TALOS_SET.replace("5", "'5'")
     + "    initConfiguration: {skipPhases: [control-plane]}\n", 8, "is started"),
    (KIND + "kubeadmConfigPatches:\n- 'skipPhases: [control-plane]'\n"
     f"- |\n  kind: ClusterConfiguration\n{TALOS_SET}", 4, "is started"),
    (KUBEADM_SET + "    controllers:\n", 6, "controllers has no value"),
    (KUBEADM_SET + "    controllers: []\n", 6, "controllers has no value"),
    (KUBEADM.format("v1beta4") + f"  extraArgs:\n  - {{name: {NAME}, value: '5'}}\n"
     "  - name: controllers\n", 6, "controllers has no value"),
    (K0S.replace("'5'", "'5', controllers: ~"), 5, "controllers has no value"),
    (f"controllerManager:\n  enabled:\n  args: [{FLAG}=5]\n", 2, "enabled has no value"),
    (f"disable-controller-manager:\nkube-controller-manager-arg: {NAME}=5\n", 1, "has no value"),
    (UNIT + f"{FLAG}=5 # {FLAG}=0\n", 2, "as an argument"),
    (UNIT + f"{FLAG}=5 \\\n  --v=2 \\ # why\n", 3, "as an argument"),
    (UNIT + f"{FLAG}=5 ; why\n", 2, "as an argument"),
    (UNIT + f"{FLAG}=5 2>&1\n", 2, "as an argument"),
    (UNIT + f"{FLAG}=5;\n", 2, "'5;'"),
    (UNIT + f'$A\nEnvironment="A={FLAG}=5 # why"\n', 3, "as an argument"),
    (f"[Service]\nExecStart=k3s server {K3S_OPTION}=5 #{K3S_OPTION}=0\n", 2, "as an argument"),
])
def test_a_threshold_that_takes_no_effect_does_not_pass(audit, text, line, cause):
    audit(audit.write(text)).assert_fatal(f"input:{line}: ", cause)


@pytest.mark.parametrize("text, line", [
    (POD + f"    command: [a-wrapper, {FLAG}=5]\n", 7),
    (f"[Service]\nExecStart=/bin/docker run image {FLAG}=5\n", 2),
    (f"#!/bin/sh\nexec kube-controller-manager {FLAG}=5\n", 2),
    (f'resource "a" "b" {{\n  args = {{ "{NAME}": 5 }}\n  c: [\n}}\n', 2),
    (KUBEADM.format("v1beta3") + f"  {NAME}: '5'\n", 4),
    (KUBEADM.format("v1beta3") + "  extraArgs: {terminatedPodGCThreshold: '5'}\n", 4),
    (f"tls-san: [a]\nkube-controller-manager-args: [{NAME}=5]\n", 2),
    (f"cloudControllerManager:\n  extraArgs: {{{NAME}: 5}}\n", 2),
    ("controllerManager:\n  terminatedPodGCThreshold: {type: integer}\n", 2),
    (f"- op: add\n  path: /spec/containers/0/command/-\n  value: {FLAG}=5\n", 3),
    (K0S + f"    rawArgs: [{FLAG}=0]\n", 6),
    (K0S + "    rawArgs: ['--controllers=-podgc']\n", 6),
    (f"nodes: [a]\nservices:\n  kube-controller:\n    extra_args: {{{NAME}: 5}}\n"
     f"    extra_args_array: {{{NAME}: ['0']}}\n", 5),
    (f"kube-controller:\n  extra_args: {{{NAME}: 0}}\n  win_extra_args: {{{NAME}: 5}}\n", 2),
    (f"extraArgs:\n- --kube-controller-manager-arg={NAME}=5\n"
     "- --kube-controller-manager-arg=controllers=*,-podgc\n", 3),
    (KUBEADM.format("v1beta4") + f"  extraArgs:\n  - {{name: {NAME}, value: '20000'}}\n"
     f"  - {{name: {NAME}, value: '100'}}\n", 5),
    (K0S.replace("extraArgs:", "{extraArgs:").replace("'}", f"'}}, rawArgs: [{FLAG}=0]}}"), 5),
    (f'{{"kube-controller-manager-arg": ["{NAME}=5"], "a": "controllers=-podgc"}}', 1),
    (f"kube-controller-manager-arg: [{NAME}=5, 'v=2,{NAME}=0']\n", 1),
    (f"kube-controller-manager-arg: [{NAME}=5, 'a # {NAME}=0']\n", 1),
    (f"controllerManager: {{args: '{FLAG}=5 # {FLAG}=0'}}\n", 1),
])
def test_a_line_that_holds_the_setting_is_named_if_it_is_not_understood(audit, text, line):
    audit(audit.write(text)).assert_fatal(f"input:{line}: ", "could not be judged")


@pytest.mark.parametrize("start", ["", "{{ a }}\n", "[Service]\n"])
def test_blank_lines_take_little_memory(audit, start):
    file = audit.write(start + "\n" * (1 << 20))
    done = subprocess.run(["prlimit", f"--data={64 << 20}", tools.GUARD, "audit",
                           "--config=/dev/null", file], capture_output=True, text=True)
    assert done.returncode == 2 and "no controller manager" in done.stderr


def test_a_missing_file_is_refused_and_so_is_fixing_a_folder(audit):
    audit("absent").assert_fatal("absent")
    audit.fix(audit.folder).assert_fatal("folder")


def test_one_bad_file_does_not_hide_the_others(audit):
    report = audit("absent", audit.write(pod(f"{FLAG}=5")), "-o", "json").json(2)
    assert (len(report["errors"]), len(report["findings"])) == (1, 1)


@pytest.mark.parametrize("text", [
    POD + "    command: [sh, -c, 'touch ran; kube-controller-manager --v=$(touch ran)']\n",
    UNIT + "--v=`touch ran`\nExecStartPre=touch ran\n",
    "--use-service-account-credentials\n--v=$(touch ran)\n",
], ids=["script", "unit", "arguments"])
def test_nothing_in_a_file_is_executed(audit, text):
    assert audit(audit.write(text)).status == 1
    assert not (audit.folder / "ran").exists()


@pytest.mark.parametrize("text", [
    POD + f"    command: [kube-controller-manager, {FLAG}=5, {'a,' * 500_000}]\n",
    UNIT + f"{FLAG}=5 {'a ' * 500_000}\n",
    f"controllerManager: {{args: [{FLAG}=5, {'a,' * 500_000}]}}\n"], ids=["pod", "unit", "other"])
def test_a_command_of_too_many_words_has_no_verdict_and_takes_little_memory(audit, text):
    done = subprocess.run(["prlimit", f"--data={64 << 20}", tools.GUARD, "audit",
                           "--config=/dev/null", audit.write(text)], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "") and "input:" in done.stderr
