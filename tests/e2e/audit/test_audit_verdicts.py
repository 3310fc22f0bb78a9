"""How the controller manager's flags are read, and which values fail."""

import pytest

from auditing import FLAG, KUBEADM, NAME, POD, pod, skipping, verdicts


@pytest.mark.parametrize("text, value, status", [
    ("1", 1, 0), ("12499", 12499, 0), ("12500", 12500, 1), ("2147483647", 2147483647, 1),
    ("0", 0, 1), ("-1", -1, 1), ("+5", 5, 0), ("010", 8, 0), ("0o17", 15, 0), ("0x10", 16, 0),
    ("0X4000", 16384, 1), ("0b11", 3, 0), ("1_000", 1000, 0)])
def test_integers_are_read_as_go_reads_them(audit, text, value, status):
    assert audit.finding(audit.write(pod(f"{FLAG}={text}")), status=status)["effective"] == value


def test_max_is_the_highest_that_passes(audit):
    file = audit.write(pod(f"{FLAG}=100"))
    assert audit.finding(file, "--max=100", status=0)["effective"] == 100
    assert "above --max 99" in audit.finding(file, "--max=99", status=1)["reason"]
    assert audit.finding(audit.write(pod()), "--max=20000", status=1)["effective"] == 12500


@pytest.mark.parametrize("lists, on", [
    (["*,tokencleaner"], True), (["podgc"], True), (["*,-podgc"], False),
    (["*,-pod-garbage-collector-controller"], False), (["tokencleaner"], False), ([""], False),
    (["podgc,-podgc"], True), (["-podgc,podgc,*"], False), (["*", "tokencleaner"], True),
    (["-podgc", "*"], False), (["*,-garbagecollector"], True)])
def test_controllers_can_turn_the_collector_off(audit, lists, on):
    file = audit.write(pod(f"{FLAG}=5", *(f"--controllers={each}" for each in lists)))
    finding = audit.finding(file, status=int(not on))
    assert ("--controllers" in finding["reason"]) != on
    assert on or "--controllers" in finding["remedy"]


@pytest.mark.parametrize("text, value", [
    (pod(f"{FLAG}=5", f"{FLAG}=0"), 0),
    (pod("--terminated_pod_gc_threshold=5"), 5),
    (pod(f'"{FLAG}=5"  # {FLAG}=0'), 5),
    (pod() + f"    # - {FLAG}=5\n", None),
    (pod(f"{FLAG}-other=5", "--", f"{FLAG}=5"), None),
    (pod() + f"  - name: kube-controller-manager\n    command: [sidecar, {FLAG}=5]\n", None),
    (pod("--leader-elect", "--allocate-node-cidrs", f"{FLAG}=5"), 5),
    (pod("--cluster-name", "--kubeconfig", f"{FLAG}=5"), 5),
    (pod(FLAG, "!!str 5"), 5),
    (pod(f"{FLAG}=$(N)") + "    env: [{name: N, value: '5'}]\n", 5),
], ids=["last-wins", "underscores", "quoted", "comment", "not-the-flag", "sidecar", "switches",
        "flag-as-value", "tagged", "variable"])
def test_only_the_managers_own_flag_counts(audit, text, value):
    assert audit.finding(audit.write(text), status=int(value != 5))["configured"] == value


@pytest.mark.parametrize("end", ["", r" \\"])
def test_a_flag_outside_the_command_line_is_named(audit, end):
    file = audit.write(f"[Service]\nExecStart=kube-controller-manager --v=2{end}\n  {FLAG}=5\n")
    report = audit(file, "-o", "json").json(1)
    assert report["findings"][0]["reason"].startswith("the flag on line 3 is not on this command")
    assert report["notes"][0].startswith(f"{file}:3: ")


@pytest.mark.parametrize("text, status", [
    (f"cluster: {{controllerManager: {{extraArgs: {{{NAME}: 5, controllers: -route}}}}}}", 0),
    (f"cluster: {{controllerManager: {{extraArgs: {{{NAME}: 5, controllers: -podgc}}}}}}", 1),
    (f"kube-controller-manager-arg: [{NAME}=5, controllers-=-route]", 0),
    (f"kube-controller-manager-arg: [{NAME}=5, controllers-=-podgc]", 1)])
def test_talos_and_k3s_add_controllers_to_their_own(audit, text, status):
    assert audit.finding(audit.write(text), status=status)["configured"] == 5


@pytest.mark.parametrize("metadata", [
    f'annotations:\n    kubectl.kubernetes.io/last-applied-configuration: |\n      {{"{NAME}":0}}',
    f'annotations: {{"kubectl.kubernetes.io/last-applied-configuration": "{{\\"{NAME}\\":0}}"}}',
    f"managedFields:\n  - f:{NAME}: {{}}"])
def test_an_objects_history_is_no_setting(audit, metadata):
    text = f"metadata:\n  {metadata}\n{KUBEADM.format('v1beta3')}  extraArgs: {{{NAME}: '5'}}\n"
    assert audit.finding(audit.write(text), status=0)["line"] == text.count("\n")


@pytest.mark.parametrize("text, value", [
    (f"kube-controller-manager-arg: [{NAME}=0, {NAME}=5]  # not {NAME}=0\n", 5),
    (skipping("control-plane/scheduler") + KUBEADM.format("v1beta3")
     + f"  extraArgs: {{{NAME}: '5'}}\n", 5),
    ("apiVersion: kops.k8s.io/v1alpha2\nkind: Cluster\nspec:\n  kubeControllerManager:\n"
     "    terminatedPodGCThreshold: 5\n    controllers:\n", 5),
    (f"[Service]\nExecStart=kube-controller-manager {FLAG}=5 --cluster-name #a {FLAG}=0\n", 0),
    (f"[Service]\nEnvironment=A={FLAG}=5 # A={FLAG}=0\nExecStart=kube-controller-manager $A\n", 0),
    (f"[Service]\nExecStart=sh -c 'kube-controller-manager {FLAG}=5 # {FLAG}=0'\n", 5),
], ids=["one-line", "another-phase", "kops-null", "hash-as-value", "hash-in-environment", "shell"])
def test_what_only_looks_doubtful_keeps_its_verdict(audit, text, value):
    assert audit.finding(audit.write(text), status=int(not value))["configured"] == value


def test_k3s_takes_an_option_with_one_dash_too(audit):
    option = f"-kube-controller-manager-arg={NAME}"
    file = audit.write(f"[Service]\nExecStart=k3s server -{option}=5 {option}=0\n")
    assert audit.finding(file, status=1)["configured"] == 0


def test_every_launch_in_a_script_is_judged(audit):
    script = f"if a; then kube-controller-manager {FLAG}=5; else kube-controller-manager; fi"
    file = audit.write(POD + f"    command: [sh, -c, '{script}']\n")
    assert verdicts(audit(file, "-o", "json").json(1)) == [
        ("static-pod", 5, "PASS"), ("static-pod", None, "FAIL")]
