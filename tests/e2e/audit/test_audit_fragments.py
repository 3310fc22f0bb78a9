"""Patches, which are judged together, and templates, which are judged only where that is safe."""

import pytest

from auditing import FLAG, KIND, KUBEADM, NAME, POD, TALOS, pod, verdicts

OTHER = "cluster:\n  apiServer: {certSANs: [a]}\n"
UNIT = "[Service]\nExecStart=/bin/kube-controller-manager "
ARGS = KUBEADM.format("v1beta3") + "  extraArgs:\n"
DOCUMENT = "apiVersion: v1alpha1\nkind: KubeControllerManagerConfig\n"


def talos(value, name=NAME):
    return f"cluster:\n  controllerManager:\n    extraArgs: {{{name}: '{value}'}}\n"


def pod_patch(*flags):
    return f"spec:\n  containers:\n  - name: kube-controller-manager\n    args: {list(flags)}\n"


def kind_patch(value, kind="ClusterConfiguration", key="extraArgs"):
    patch = f"{{kind: {kind}, controllerManager: {{{key}: {{{NAME}: '{value}'}}}}}}"
    return f'kubeadmConfigPatches: ["{patch}"]'


@pytest.mark.parametrize("texts, value, status", [
    ([talos(5), OTHER], 5, 0), ([OTHER, talos(5), "machine: {sysctls: {a: b}}"], 5, 0),
    ([talos(0), talos(5)], 5, 0), ([talos(5), talos(0)], 0, 1),
    ([talos(5), talos("-podgc", "controllers")], 5, 1),
    ([talos("-podgc", "controllers"), talos(5), talos("-route", "controllers")], 5, 0),
    ([TALOS, OTHER], None, 1), ([TALOS, talos(5)], 5, 0), ([talos(5), TALOS], 5, 0),
    ([TALOS + "---\n" + DOCUMENT], None, 0),
    ([pod(), pod_patch(f"{FLAG}=5")], 5, 0), ([pod(f"{FLAG}=5"), pod_patch("--v=2")], 5, 0),
    ([pod(), pod_patch(f"{FLAG}=5"), pod_patch("--v=2")], None, 1),
    ([pod() + f"    args: [{FLAG}=5]\n", pod_patch("--v=2")], None, 1),
    ([ARGS, pod_patch(f"{FLAG}=5")], 5, 0),
    ([ARGS + f"    {NAME}: '5'\n", pod_patch(f"{FLAG}=0")], 0, 1),
    ([ARGS + f"    {NAME}: '5'\n", pod_patch("--v=2")], 5, 0),
    (['{"spec": {"containers": [{"command": ["kube-controller-manager"]}]}}',
      pod_patch(f"{FLAG}=5")], 5, 0),
    ([f"[Service]\nExecStart=k3s server --kube-controller-manager-arg={NAME}=0\n",
      f"kube-controller-manager-arg: {NAME}=5\n"], 0, 1),
])
def test_patches_given_together_have_one_verdict(audit, texts, value, status):
    files = [audit.write(text, f"{index}.yaml") for index, text in enumerate(texts)]
    assert audit.finding(*files, status=status)["configured"] == value


def test_kind_applies_the_first_control_plane_nodes_patch_last(audit):
    file = audit.write(f"{KIND}{kind_patch(0)}\nnodes:\n- role: worker\n- {kind_patch(5)}\n")
    assert audit.finding(file, status=0)["configured"] == 5


@pytest.mark.parametrize("text, line", [
    (f"nodes:\n- role: control-plane\n- role: worker\n  {kind_patch(5)}\n", 6),
    (f"nodes:\n- {kind_patch(0)}\n- {kind_patch(5)}\n", 5),
    (kind_patch(5, kind="InitConfiguration"), 3), (kind_patch(5, key="args"), 3),
], ids=["worker", "second-node", "another-kind", "another-key"])
def test_a_kind_patch_that_takes_no_effect_is_named(audit, text, line):
    audit(audit.write(KIND + text)).assert_fatal(f"input:{line}: ", "could not be judged")


def test_what_a_kustomization_calls_a_patch_has_no_default(audit):
    text = "patches:\n- patch: |\n" + "".join("    " + line for line in ARGS.splitlines(True))
    audit(audit.write(text)).assert_fatal("no verdict")
    assert audit.finding(audit.write(text + f"        {NAME}: '5'\n"), status=0)["configured"] == 5


def test_two_whole_configurations_stay_apart(audit):
    files = [audit.write(f"{TALOS}---\n{DOCUMENT}extraArgs: {{{NAME}: {value}}}\n", f"{value}.yaml")
             for value in (0, 5)]
    assert verdicts(audit(*files, "-o", "json").json(1)) == [
        ("talos", 0, "FAIL"), ("talos", 5, "PASS")]


def test_a_talos_workers_file_is_no_patch_for_the_control_plane(audit):
    worker = TALOS.replace("controlplane", "worker") + talos(5).removeprefix("cluster:\n")
    report = audit(audit.write(TALOS), audit.write(worker, "worker"), "-o", "json").json(2)
    assert verdicts(report) == [("talos", None, "FAIL")] and "worker:2: " in report["errors"][0]


def test_a_silent_fragment_beside_a_verdict_is_a_note(audit):
    report = audit(audit.write(OTHER, "patch"), audit.write(pod(f"{FLAG}=5")), "-o", "json").json()
    assert "patch:1: no verdict" in report["notes"][0]


def test_a_named_unit_is_read_with_the_drop_ins_beside_it(audit):
    unit = audit.write(UNIT + f"{FLAG}=5 $A\n", "a.service")
    drop_in = audit.write(f"[Service]\nEnvironment=A={FLAG}=0\n", "a.service.d/b.conf")
    for files in [unit], [drop_in], [unit, drop_in], [audit.folder]:
        assert audit.finding(*files, status=1)["source"] == str(drop_in)


def test_drop_ins_have_one_verdict_though_their_unit_is_elsewhere(audit):
    restart = UNIT.replace("\n", "\nExecStart=\n")
    files = [audit.write(f"{restart}{FLAG}={value}\n", f"a.service.d/{value}.conf")
             for value in (0, 5)]
    assert audit.finding(*files, status=0)["configured"] == 5


def test_a_named_units_environment_file_is_on_another_host(audit):
    flags = audit.write(f"A={FLAG}=5\n", "flags")
    unit = audit.write(UNIT + f"$A\nEnvironment=A={FLAG}=6\nEnvironmentFile=-{flags}\n")
    audit(unit).assert_fatal("$A")


@pytest.mark.parametrize("text", [
    UNIT + f"{FLAG}=5 {{{{ more_flags }}}}\n",
    UNIT + f"{{{{ more_flags }}}} {FLAG}=5\n",
    UNIT + f"{FLAG}=5 --leader-elect {{{{ more_flags }}}}\n",
    UNIT + f"{FLAG}=5 --{{{{ name }}}}=0\n",
    UNIT + f"{FLAG}=5\n{{{{ more_lines }}}}\n",
    UNIT + f"{FLAG}={{{{ value | default(5) }}}}\n",
    UNIT + f"{FLAG}={{% if a %}}1{{% else %}}0{{% endif %}}\n",
    UNIT + f"\\\n{{% if a %}}\n  {FLAG}=5 \\\n{{% endif %}}\n  --v=2\n",
    UNIT + f"{FLAG}=5 \\\n{{% for a in b %}}\n  {{{{ a }}}} \\\n{{% endfor %}}\n  --v=2\n",
    UNIT + f"{FLAG}=5 --controllers={{{{ list }}}}\n",
    pod() + f"    {{{{- if .Busy }}}}\n    - {FLAG}=5\n    {{{{- end }}}}\n",
    pod() + f"    %{{ if busy ~}}\n    - {FLAG}=5\n    %{{ endif ~}}\n",
    pod(FLAG) + "{% if a %}\n    - '5'\n{% endif %}\n",
    pod(f"{FLAG}=5", "--v=2") + "      {{- toYaml .more | nindent 4 }}\n",
    pod(f"{FLAG}=5", "--v=2") + "      {% for a in b %}- {{ a }}{% endfor %}\n",
    pod(f"{FLAG}=5") + '    {% include "args" %}\n',
    pod(f"{FLAG}=5") + "    args: {{ more | to_json }}\n",
    pod(f"{FLAG}=5", "'{{ more }}'"),
    pod(f"{FLAG}=5", "${MORE}"),
    pod(f"{FLAG}=5", "--controllers=*,$(MORE)"),
    pod(f"{FLAG}=5", "<%= @more %>"),
    pod(f"{FLAG}=5", "#@ data.values.more"),
    pod(f"{FLAG}=5", "#{ more }#"),
    pod("__FLAGS__"),
    UNIT + "@FLAGS@\n",
    UNIT + f"{FLAG}=5 [[ more ]]\n",
    UNIT + f"\\\n<% unless @a -%>\n  {FLAG}=5 \\\n<% end -%>\n  --v=2\n",
    ARGS + f"<%- @a.each do |b| -%>\n    {NAME}: '5'\n<%- end -%>\n",
    ARGS + f"    #@ if data.values.a:\n    {NAME}: '5'\n    #@ end\n",
    ARGS + f"    #% if a %#\n    {NAME}: '5'\n    #% endif %#\n",
    KIND + "kubeadmConfigPatches:\n  {{ patches }}\n",
    ARGS + "{% for a in b %}\n    {{ a }}: '{{ b[a] }}'\n{% endfor %}\n",
    ARGS + "    {{ more | to_yaml }}\n",
    ARGS + f"    {NAME}: '${{VALUE}}'\n",
    ARGS + f"    v: '2'{{{{ if .A }}}}\n    {NAME}: '5'\n    a: b{{{{ end }}}}\n",
    KUBEADM.format("v1beta3")[:-1] + " {{ section }}\n",
    "tls-san: [a]\n{{ key }}: {{ value }}\n",
    "apiVersion: kind.x-k8s.io/v1alpha4\nkind: Cluster\nkubeadmConfigPatches:\n- {{ patch }}\n",
    "kube_controller_terminated_pod_gc_threshold: '{{ value }}'\n",
])
def test_a_template_that_could_change_the_answer_must_be_rendered(audit, text):
    file = audit.write(text, "manager.yaml.j2")
    audit(file).assert_fatal(str(file), "render it first")
    assert audit.fix(file).status == 2 and file.read_text() == text
    report = audit(audit.folder, "-o", "json").json(2)
    assert report["findings"] == [] and "render it first" in report["notes"][0]


@pytest.mark.parametrize("text, value", [
    (f"[Service]\nExecStart={{{{ folder }}}}/kube-controller-manager {FLAG}=5\n", 5),
    ("{{ ansible_managed | comment }}\n" + UNIT + "--cluster-cidr={{ cidr }}\n", None),
    (UNIT + f"\\\n<% if @a -%>\n  --v=<%= @v %> \\\n<% end -%>\n  {FLAG}=5\n", 5),
    ("[Service]\nExecStart=k3s server --data-dir {{ folder }} "
     f"--kube-controller-manager-arg={NAME}=5\n", 5),
    (UNIT + f"--kubeconfig {{{{ path }}}} {FLAG}=5\n", 5),
    (UNIT + f"\\\n{{% if a %}}\n  --cloud-provider=a \\\n{{% endif %}}\n  {FLAG}=5\n", 5),
    (POD + "    image: {{ .Image }}\n" + pod(f"{FLAG}=5").removeprefix(POD), 5),
    ("{# a comment #}\n" + ARGS + f"    {NAME}: '5'\n    bind-address: {{{{ address }}}}\n", 5),
    ("a: >-\n  {%- if b\n  or c -%}\n  {{ d }}\n  {%- endif -%}\n"
     "kube_controller_terminated_pod_gc_threshold: 5\n", 5),
    (ARGS + "apiServer:\n{% for a in b %}\n  {{ a }}: c\n{% endfor %}\n", None),
])
def test_a_placeholder_that_cannot_change_the_answer_is_passed_over(audit, text, value):
    assert audit.finding(audit.write(text), status=int(not value))["configured"] == value
