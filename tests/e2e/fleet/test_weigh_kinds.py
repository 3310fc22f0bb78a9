"""`weigh` on other projects' kinds. What Tekton and Argo make of theirs is from their source."""

import json

import pytest
import yaml

HEAVY = {"annotations": {"example.com/note": "x" * 6000}}
SPEC = {"containers": [{"name": "work", "image": "task:1"}]}
TEMPLATE = {"metadata": HEAVY, "spec": SPEC}
JOB = {"apiVersion": "batch/v1", "kind": "Job", "spec": {"template": TEMPLATE}}
STEPS = {"steps": [{"name": "work", "image": "task:1"}]}
WORK = {"name": "work", "container": {"image": "task:1"}}


def of(kind, spec, name="demo", **metadata):
    group, _, kind = kind.partition("/")
    return {"apiVersion": f"{group}/v1", "kind": kind, "metadata": {"name": name} | metadata,
            "spec": spec}


def tekton(kind, spec, name="demo", **metadata):
    return of(f"tekton.dev/{kind}", spec, name, **metadata)


def argo(kind="Workflow", name="demo", **spec):
    return of(f"argoproj.io/{kind}", {"templates": [WORK]} | spec, name)


@pytest.fixture
def gate(run):
    def call(*objects, flags=(), status=0):
        return run("weigh", "-", "--max-pod-bytes=5Ki", "--client-side-apply=false", *flags, "-o",
                   "json", stdin=yaml.safe_dump_all(objects)).json(status)
    return call


def task(**fields):
    return {"tasks": [{"name": "t", "taskSpec": STEPS} | fields]}


HEAVY_PODS = {
    "jobset": [of("jobset.x-k8s.io/JobSet", {"replicatedJobs": [
        {"name": "a", "template": {"spec": {"template": TEMPLATE}}}]})],
    "keda": [of("keda.sh/ScaledJob", {"jobTargetRef": {"template": TEMPLATE}})],
    "ray": [of("ray.io/RayJob", {"rayClusterSpec": {
        "headGroupSpec": {"template": {"spec": SPEC}},
        "workerGroupSpecs": [{"groupName": "a", "template": TEMPLATE}]}})],
    "knative": [of("serving.knative.dev/Service", {"template": {
        "metadata": HEAVY, "spec": {"containers": [{"image": "web:1"}]}}})],
    "never-seen": [of("example.com/Thing", {
        "a": [[{"b": {"podSpec": SPEC, "podMetadata": HEAVY}}]]})],
    "embedded": [of("example.com/Wrapper", {"components": [{"template": JOB}]})],
    "task": [tekton("Task", STEPS, **HEAVY)],
    "task-run": [tekton("TaskRun", {"taskSpec": STEPS}, **HEAVY)],
    "run-of-a-later-task": [tekton("TaskRun", {"taskRef": {"name": "b"}}, **HEAVY),
                            tekton("Task", STEPS, "b")],
    "run-of-an-absent-pipeline": [tekton("PipelineRun", {"pipelineRef": {"name": "b"}}, **HEAVY)],
    "pipeline": [tekton("Pipeline", task(), **HEAVY)],
    "finally": [tekton("Pipeline", {
        "finally": task(taskSpec=STEPS | {"metadata": HEAVY})["tasks"]})],
    "task-run-specs": [tekton("PipelineRun", {
        "pipelineSpec": task(), "taskRunSpecs": [{"pipelineTaskName": "t", "metadata": HEAVY}]})],
    "trigger": [of("triggers.tekton.dev/TriggerTemplate", {"resourcetemplates": [
        tekton("PipelineRun", {"pipelineSpec": task()}, **HEAVY)]})],
    "argo": [argo(podMetadata=HEAVY)],
    "argo-template": [argo("WorkflowTemplate", templates=[WORK | {"metadata": HEAVY}])],
    "argo-defaults": [argo(templateDefaults={"metadata": HEAVY})],
    "argo-cron": [of("argoproj.io/CronWorkflow", {
        "workflowSpec": argo(podMetadata=HEAVY)["spec"]})],
    "argo-inline": [argo(templates=[{"name": "main", "dag": {"tasks": [
        {"name": "a", "inline": {"script": {"image": "a"}, "metadata": HEAVY}}]}}])],
    "argo-reference": [argo(templates=[], workflowTemplateRef={"name": "b"}, podMetadata=HEAVY),
                       argo("WorkflowTemplate", "b")],
    "argo-parameter": [argo(
        arguments={"parameters": [{"name": "big", "value": "x" * 6000}]},
        podMetadata={"annotations": {"example.com/note": "{{workflow.parameters.big}}"}})],
    "argo-passed-on": [argo(
        arguments={"parameters": [{"name": "p", "value": "x" * 6000}]},
        templates=[WORK | {"metadata": {"annotations": {
            "example.com/note": "{{=inputs.parameters['q']}}"}}}, {"name": "main", "steps": [[{
                "name": "a", "template": "work", "arguments": {"parameters": [
                    {"name": "q", "value": "{{workflow.parameters.p}}"}]}}]]}])],
    "no-containers": [of("example.com/Cluster", {"nodeSets": [
        {"podTemplate": {"spec": SPEC}}, {"podTemplate": {"metadata": HEAVY}}]})],
    "rollout": [of("argoproj.io/Rollout", {
        "template": {"spec": SPEC}, "strategy": {"canary": {"canaryMetadata": HEAVY}}})],
    "argo-resource": [argo(templates=[{"name": "a", "resource": {
        "action": "create", "manifest": yaml.safe_dump(JOB)}}])]}


@pytest.mark.parametrize("name", HEAVY_PODS)
def test_a_heavy_pod_is_found_and_its_field_named(gate, name):
    [heavy] = [each for each in gate(*HEAVY_PODS[name], status=1)["workloads"] if each["tooHeavy"]]
    assert (heavy["name"], heavy["heaviestField"]) == ("demo", "annotation example.com/note")
    assert 6000 < heavy["sandboxBytes"] < 7200


@pytest.mark.parametrize("spec, field", [
    ({"templates": [WORK, {"name": "main", "steps": [[
        {"name": "a", "template": "work", "withItems": ["x" * 6000]}]]}]},
     "annotation workflows.argoproj.io/node-name"),
    ({"templates": [WORK, {"name": "main", "steps": [[
        {"name": "a", "template": "work", "withParam": json.dumps(["x" * 6000])}]]}]},
     "annotation workflows.argoproj.io/node-name"),
    ({"arguments": {"parameters": [{"name": "p", "value": "x" * 6000}]},
      "templates": [{"name": "a", "container": {"image": "a", "lifecycle": {
          "preStop": {"exec": {"command": ["{{workflow.parameters}}"]}}}}}]}, "lifecycle.preStop"),
    ({"podSpecPatch": json.dumps({"containers": [{"name": "main", "lifecycle": {
        "preStop": {"exec": {"command": ["x" * 6000]}}}}]})}, "lifecycle.preStop")],
    ids=["loop", "list", "hook", "patch"])
def test_what_argo_itself_puts_into_a_pod_counts(gate, spec, field):
    assert gate(argo(**spec), status=1)["workloads"][0]["heaviestField"] == field


LAST_APPLIED = {"annotations": {"kubectl.kubernetes.io/last-applied-configuration": "x" * 6000}}


@pytest.mark.parametrize("light", [
    argo() | {"metadata": {"name": "demo"} | HEAVY}, argo(workflowMetadata=HEAVY),
    tekton("Task", STEPS, **LAST_APPLIED),
    tekton("Task", {"steps": [{"image": "a", "script": "x" * 9000}]}),
    of("example.com/Thing", {"template": {"spec": SPEC}}, **HEAVY)],
    ids=["workflow", "workflow-metadata", "applied-task", "script", "owner"])
def test_what_does_not_reach_a_pod_weighs_nothing(gate, light):
    [pod] = gate(light)["workloads"]
    assert pod["sandboxBytes"] < 1000


def test_kubectl_apply_copies_a_tekton_runs_scripts_into_its_pods(run):
    spec = {"taskSpec": {"steps": [{"image": "a", "script": "x" * 9000}]}}
    named = tekton("TaskRun", spec, annotations={"own": "x" * 300})

    result = run("weigh", "-", "--max-pod-bytes=5Ki", stdin=json.dumps(named))

    assert result.status == 1 and "Make annotation own smaller. Use kubectl create" in result.stdout
    generated = named | {"metadata": {"generateName": "demo-"}}
    assert run("weigh", "-", "--max-pod-bytes=5Ki", stdin=json.dumps(generated)).status == 0


@pytest.mark.parametrize("manifest, containers", [
    (tekton("Task", STEPS), ["prepare", "step-work"]),
    (tekton("Task", {"steps": [
        {"name": "a", "image": "task:1", "script": "true", "workingDir": "b"}]}),
     ["prepare", "place-scripts", "working-dir-initializer", "step-a"]),
    (argo(), ["init", "wait", "main"]),
    (argo(templates=[WORK | {"sidecars": [{"name": "db", "image": "task:1"}]}]),
     ["init", "wait", "main", "db"])], ids=["tekton", "tekton-script", "argo", "argo-sidecar"])
def test_the_containers_that_a_controller_adds_count(gate, manifest, containers):
    [pod] = gate(manifest)["workloads"]
    assert round(pod["containersBytes"] / 850) == len(containers)


@pytest.mark.parametrize("manifest", [
    of("sparkoperator.k8s.io/SparkApplication", {"executor": HEAVY}),
    of("actions.summerwind.dev/RunnerDeployment", {"template": {"metadata": HEAVY}}),
    of("monitoring.coreos.com/Prometheus", SPEC),
    tekton("PipelineRun", {"pipelineRef": {"resolver": "git"}}),
    tekton("Pipeline", {"tasks": [*task()["tasks"], {"name": "u", "taskRef": {"name": "absent"}}]}),
    tekton("Pipeline", {"tasks": [{"name": "again", "pipelineRef": {"name": "demo"}}]}),
    argo(workflowTemplateRef={"name": "absent"}),
    argo(podSpecPatch="{{workflow.parameters.p}}",
         arguments={"parameters": [{"name": "p", "value": "x" * 6000}]})],
    ids=["spark", "runner", "prometheus", "resolver", "task", "circle", "argo", "argo-patch"])
def test_a_pod_that_is_not_weighed_is_never_a_pass(run, gate, manifest):
    kind, text = manifest["kind"], json.dumps(manifest)

    [skipped] = gate(manifest, status=2)["skipped"]

    assert (skipped["kind"], skipped["reason"], skipped["fails"]) == (kind, "not-weighed", True)
    table = run("weigh", "-", "--max-pod-bytes=5Ki", stdin=text).stdout
    assert f"--allow-unweighed={kind}" in table
    assert gate(manifest, flags=[f"--allow-unweighed=Other,{kind.lower()}"])["skipped"]
    result = run("weigh", "-", stdin=text)
    assert result.status == 0 and "not weighed" in result.stdout and "no pods" not in result.stdout


@pytest.mark.parametrize("manifest", [
    of("kyverno.io/ClusterPolicy", {"rules": [{"validate": {"pattern": TEMPLATE}}]}),
    of("example.com/Thing", {}) | {"status": TEMPLATE}], ids=["pattern", "status"])
def test_a_list_of_containers_that_is_no_pod_is_not_weighed(gate, manifest):
    found = gate(manifest)
    assert (found["workloads"], found["skipped"][0]["kind"]) == ([], manifest["kind"])


def test_runs_that_multiply_without_end_are_refused(run):
    chain = [tekton("Pipeline", {"tasks": [
        {"name": f"t{n}", "pipelineRef": {"name": f"p{level + 1}"}} for n in range(10)]},
        f"p{level}") for level in range(12)]
    for last in (task(), {}):
        text = yaml.safe_dump_all([*chain, tekton("Pipeline", last, "p12")])
        run("weigh", "-", stdin=text).assert_fatal("Weigh fewer files")


def test_a_run_is_weighed_with_the_task_of_its_own_namespace(gate):
    found = gate(tekton("Task", STEPS, "b", namespace="prod", **HEAVY),
                 tekton("Task", STEPS, "b", namespace="dev"),
                 *(tekton("TaskRun", {"taskRef": {"name": "b"}}, namespace=each)
                   for each in ("prod", "dev")), status=1)
    assert [each["tooHeavy"] for each in found["workloads"]] == [True, False, True, False]


def test_a_workflow_is_weighed_with_only_the_templates_that_it_calls(gate):
    library = argo("WorkflowTemplate", "b", templates=[
        {"name": "outer", "steps": [[{"name": "a", "template": "work"}]]}, WORK,
        WORK | {"name": "heavy", "metadata": HEAVY}])
    workflow = argo(templates=[{"name": "main", "dag": {"tasks": [
        {"name": "a", "templateRef": {"name": "b", "template": "outer"}}]}}])
    assert [(each["name"], each["part"]) for each in gate(workflow, library, status=1)["workloads"]
            ] == [("demo", "work"), ("b", "work"), ("b", "heavy")]


def test_a_jobsets_replicas_count_towards_a_blind_node(gate):
    [pod] = gate(of("jobset.x-k8s.io/JobSet", {"replicatedJobs": [{"replicas": 30, "template": {
        "spec": {"parallelism": 100, "backoffLimit": 0, "template": TEMPLATE}}}]}),
                 status=1)["workloads"]
    assert (pod["podsKept"], pod["canBlindANode"]) == (3000, True)
