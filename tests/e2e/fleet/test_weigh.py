"""`weigh` on manifests as people keep them. test_estimates.py holds its figures to a real node."""

import json
import os

import pytest
import yaml

from lab.cri import KUBELET_LIMIT

SPEC = {"containers": [{"name": "main", "image": "busybox"}]}
TEMPLATE = {"metadata": {"annotations": {"note": "secret" * 10_000}}, "spec": SPEC}
POD = {"apiVersion": "v1", "kind": "Pod", "metadata": TEMPLATE["metadata"] | {"name": "one"},
       "spec": SPEC}
SERVICE = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}}


def workload(kind, version="apps/v1"):
    body = {"spec": {"template": TEMPLATE}}
    body = {"CronJob": {"spec": {"jobTemplate": body}}, "PodTemplate": body["spec"]}.get(kind, body)
    return {"apiVersion": version, "kind": kind, "metadata": {"name": kind.lower()}} | body


@pytest.fixture
def weigh(run):
    def call(text, *flags, status=0):
        return run("weigh", "-f", "-", "-o", "json", *flags, stdin=text).json(status)["workloads"]
    return call


def test_every_kind_that_makes_pods_is_weighed(weigh):
    kinds = ["Job", "CronJob", "Deployment", "ReplicaSet", "StatefulSet", "DaemonSet",
             "ReplicationController", "PodTemplate"]
    objects = [*map(workload, kinds), SERVICE, workload("Rollout", "example.invalid/v1")]
    rendered = "".join(f"---\n# Source: chart/a.yaml\n{yaml.safe_dump(each)}" for each in objects)

    found = weigh(rendered + "---\n# Source: chart/empty.yaml\n")

    assert [each["kind"] for each in found] == [*kinds, "Rollout"]
    for each in found:
        assert 60_000 < each["sandboxBytes"] < 61_000 and each["heaviestField"] == "annotation note"
        count = each["podsUntilFull"]
        assert (count - 1) * each["sandboxBytes"] <= KUBELET_LIMIT < count * each["sandboxBytes"]


@pytest.mark.parametrize("text", [
    json.dumps(POD, indent="\t"), "\ufeff" + yaml.safe_dump(POD).replace("\n", "\r\n"),
    json.dumps({"kind": "List", "items": [SERVICE, {"kind": "List", "items": [POD]}]})],
    ids=["json", "windows", "lists"])
def test_the_form_of_the_file_does_not_matter(weigh, text):
    [clean], [other] = weigh(yaml.safe_dump(POD)), weigh(text)
    assert other | {"source": ""} == clean | {"source": ""}


def test_kubectl_apply_doubles_a_bare_pod(weigh):
    [applied] = weigh(json.dumps(POD))
    [created] = weigh(json.dumps(POD), "--client-side-apply=false")
    assert round(applied["sandboxBytes"] / created["sandboxBytes"], 1) == 2
    assert applied["heaviestField"].endswith("last-applied-configuration")


def test_a_pod_over_the_maximum_fails_and_is_named_with_its_place(run, tmp_path):
    (tmp_path / "job.yaml").write_text(yaml.safe_dump_all([SERVICE, workload("Job")]))
    (tmp_path / "notes.txt").write_text("not: [a manifest")

    assert run("weigh", "-f", tmp_path, "--max-pod-bytes=64Ki").status == 0
    result = run("weigh", "-f", tmp_path, "--max-pod-bytes=32Ki")

    assert result.status == 1 and "secret" not in result.stdout
    assert "job.yaml:6: a pod of Job job" in result.stdout


@pytest.mark.parametrize("text, cause", [
    ("", "no Kubernetes object"), ("Error: chart not found", "has no kind"),
    ("kind: Pod\nspec: [", "standard input:2"),
    (json.dumps(POD | {"kind": "POD"}), "no kind 'POD'"),
    (json.dumps(POD | {"kind": "Pod."}), "no kind 'Pod.'"),
    ("apiVersion: tekton.dev/v1\nkind: taskrun", "no kind 'taskrun'"),
    ("kind: Job\nspec:\n  template: {{ pod }}", "render it first"),
    ("kind: Pod\nmetadata: {annotations: {a: {{ big }}}}\nspec: " + json.dumps(SPEC), "render it")])
def test_bad_input_never_passes(run, text, cause):
    run("weigh", "-f", "-", "--max-pod-bytes=1Mi", stdin=text).assert_fatal(cause)


def test_input_with_no_pods_passes_and_says_so(run):
    result = run("weigh", "-f", "-", stdin=json.dumps(SERVICE))
    assert (result.status, "makes no pods" in result.stdout) == (0, True)


def test_json_with_an_escaped_emoji_weighs_its_four_bytes(weigh):
    def size(note):
        pod = POD | {"metadata": {"name": "one", "annotations": {"note": note}}}
        return weigh(json.dumps(pod))[0]["sandboxBytes"]
    assert size("\U0001f680") == size("abcd")


def save(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))


def test_subfolders_are_read_and_stray_files_are_named(run, tmp_path):
    save(tmp_path, {"a/b/job.yml": workload("Job"), ".tekton/pod.yaml": POD, ".git/x.yaml": POD,
                    "dashboard.json": {"panels": []}, "tsconfig.json": "{a: [", "empty.yaml": ""})
    (tmp_path / "a/up").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "pipe.yaml")

    found = run("weigh", tmp_path, "--max-pod-bytes=1Mi", "-o", "json").json()

    assert [each["kind"] for each in found["workloads"]] == ["Pod", "Job"]
    assert {each["reason"] for each in found["skipped"]} == {"not-a-manifest"}
    for output in ("table", "wide", "json", "yaml"):
        shown = run("weigh", tmp_path, "-o", output).stdout
        assert "dashboard.json" in shown and "tsconfig.json" in shown


@pytest.mark.parametrize("files, cause", [
    ({"bad.yaml": "kind: Job\nspec: ["}, "bad.yaml:2"),
    ({"bad.yaml": "apiVersion: v1\nmetadata: {}"}, "has no kind"),
    ({"base/kustomization.yaml": "resources: [job.yaml]", "base/job.yaml": workload("Job")},
     "render it first: kubectl kustomize"),
    ({"k.yaml": {"apiVersion": "kustomize.config.k8s.io/v1beta1", "kind": "Kustomization"}},
     "render it first: kubectl kustomize"),
    ({"app/Chart.yaml": "apiVersion: v2", "app/templates/job.yaml": workload("Job")},
     "render it first: helm template")], ids=["yaml", "kind", "kustomize", "renamed", "helm"])
def test_what_cannot_be_read_fails_the_run_but_does_not_end_it(run, tmp_path, files, cause):
    save(tmp_path, files | {"z.yaml": POD})

    result = run("weigh", tmp_path)

    assert result.status == 2 and cause in result.stdout
    assert [each["name"] for each in run("weigh", tmp_path, "-o", "json").json(2)["workloads"]] == [
        "one"]


@pytest.mark.parametrize("job, cron, kept", [
    ({}, None, 7), ({"completions": 300}, None, 306),
    ({"parallelism": 9, "backoffLimit": 0}, None, 9),
    ({"completions": 100, "backoffLimitPerIndex": 2}, None, 300),
    ({"completions": 60}, {}, 3 * 60 + 2 * 66), ({}, {"successfulJobsHistoryLimit": 500}, 514),
    ({"ttlSecondsAfterFinished": 600}, {"successfulJobsHistoryLimit": 500}, 23)])
def test_it_says_when_one_job_can_blind_a_node_by_itself(run, weigh, job, cron, kept):
    body = {"spec": {"template": TEMPLATE} | job}
    text = json.dumps(workload("Job") | body if cron is None else
                      workload("CronJob") | {"spec": {"jobTemplate": body} | cron})

    [found] = weigh(text)

    assert (found["podsKept"], found["canBlindANode"]) == (kept, kept >= 278)
    assert (f"keep up to {kept} pods" in run("weigh", "-", stdin=text).stdout) == (kept >= 278)
