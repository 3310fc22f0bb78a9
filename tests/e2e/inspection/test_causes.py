"""Which workload fills a list, and what to tell its owner."""

import random
import re
import string

import pytest

from lab.messages import CREATED, READY
from lab.pods import Pod

FAT = {"note": "secret" * 5000}


@pytest.fixture
def guard(guard):
    return guard.using(message_limit=100_000)


def owned(api, pod, phase, owner, labels=None):
    kind, _, name = owner.partition("/")
    api.add(pod, phase)
    api.pods[-1]["metadata"] |= {"labels": labels or {}, "ownerReferences": [
        {"kind": "ConfigMap", "name": "bystander"},
        {"kind": kind, "name": name, "controller": True}]}
    return pod


@pytest.mark.parametrize("owner, kind, name, remedy", [
    ("Job/report-2900000{}", "CronJob", "report", "successfulJobsHistoryLimit"),
    ("Job/import-20261227", "Job", "import-20261227", "ttlSecondsAfterFinished on the Job"),
    ("Job/build-x7k2{}", "Job", "build", "ttlSecondsAfterFinished on the Job"),
    ("ReplicaSet/web-5d9c7b8f6c", "Deployment", "web", "keep failing"),
    ("Workflow/etl-bcdf{}", "Workflow", "etl", "podGC.strategy"),
    ("Backup/etl-bcdf{}", "Backup", "etl", "its controller")])
def test_finished_pods_count_for_their_workload(runtime, api, guard, owner, kind, name, remedy):
    for number in range(4, 8):
        pod = owned(api, Pod(f"pod-{number}", "ci", FAT), "Failed", owner.format(number),
                    {"pod-template-hash": "5d9c7b8f6c"})
        runtime.add_stopped_pod(pod, age=3600 if number == 4 else 0)

    top = guard.inspect(status=1)["causes"][0]

    assert (top["namespace"], top["ownerKind"], top["ownerName"]) == ("ci", kind, name)
    assert (top["list"], top["bytes"]) == ("sandboxes", runtime.reply_bytes("sandboxes"))
    assert (top["percent"], top["pods"], top["recentBytes"]) == (100, 4, top["bytes"] * 3 // 4)
    assert remedy in top["remedy"] and "Make annotation note smaller" in top["remedy"]
    shown = guard("inspect").text
    assert "annotation note, 29.3 KiB a pod" in shown and "secret" not in shown


def test_without_the_api_pods_count_by_their_names(runtime, guard):
    for name in ("report-29000001-x7k2q", "report-29000002-bcdf4", "report-29000003-zz9zz", "web"):
        runtime.add_stopped_pod(Pod(name, annotations=FAT))

    causes = guard.using(kubeconfig="none").inspect(status=1)["causes"]

    assert [(each["ownerKind"], each["ownerName"], each["byPrefix"], each["heaviestField"])
            for each in causes[:2]] == [(None, "report", True, "annotation note"),
                                        (None, "web", False, "annotation note")]


def test_a_pile_of_created_containers_is_explained(runtime, api, guard):
    pod = api.add(Pod("stuck"), "Pending")
    sandbox = runtime.add_sandbox(pod, READY)
    for attempt in range(300):
        runtime.add_container(pod, sandbox, state=CREATED, attempt=attempt)

    shown = guard("inspect").text

    assert "created and never started" in shown
    assert "kubectl describe pod -n default stuck" in shown


def test_a_crash_loop_is_called_one(runtime, api, guard):
    runtime.add_restarting_pod(api.add(Pod("loop"), "Running"), exits=300)
    assert "crash loop" in guard.inspect(status=1)["causes"][0]["remedy"]


def test_a_running_pod_of_ordinary_size_needs_no_remedy(runtime, api, guard):
    runtime.add_restarting_pod(api.add(Pod("web"), "Running"), exits=1)
    assert {each["remedy"] for each in guard.inspect()["causes"]} == {None}


def test_a_pod_with_many_small_annotations_still_gets_a_remedy(runtime, api, guard):
    pod = api.add(Pod("web", annotations={f"key-{n}": "x" * 200 for n in range(500)}), "Running")
    runtime.add_sandbox(pod, READY)
    assert "labels and annotations smaller" in guard.inspect(status=1)["causes"][0]["remedy"]


def generated(chance):
    """The parts that programs put into names."""
    def text(alphabet, length):
        return "".join(chance.choices(alphabet, k=length))
    return {"run": text("bcdfghjklmnpqrstvwxz2456789", 5), "hex": text("0123456789abcdef", 16),
            "pod": text("bcdfghjklmnpqrstvwxz2456789", 5), "n": chance.randrange(12),
            "tail": text(string.ascii_lowercase + string.digits, 8),
            "short": text(string.ascii_lowercase + string.digits, 6),
            "hash": chance.getrandbits(32), "number": chance.randrange(100, 1000),
            "task": chance.choice(["clone", "lint", "unit-test", "image"])}


# A pod's name, its owner and labels, then the workload and its remedy.
SYSTEMS = {
    "tekton": ("ci-run-{run}-{task}-pod", "TaskRun/ci-run-{run}-{task}",
               {"tekton.dev/pipeline": "ci", "tekton.dev/task": "{task}",
                "tekton.dev/taskRun": "ci-run-{run}-{task}"}, "Pipeline/ci", "pruner"),
    "tekton-inline": ("ci-{run}-{task}-pod", "TaskRun/ci-{run}-{task}",
                      {"tekton.dev/pipeline": "ci-{run}"}, "Pipeline/ci", "pruner"),
    "argo": ("etl-{run}-{task}-{hash}", "Workflow/etl-{run}",
             {"workflows.argoproj.io/workflow": "etl-{run}"}, "Workflow/etl", "podGC.strategy"),
    "jobset": ("train-{task}-{n}-0-{pod}", "Job/train-{task}-{n}",
               {"jobset.sigs.k8s.io/jobset-name": "train"}, "JobSet/train", "the JobSet itself"),
    "spark": ("etl-{hex}-exec-{n}", "Pod/etl-{hex}-driver", {"spark-app-name": "etl"},
              "SparkJob/etl", "deleteOnTermination"),
    "airflow": ("sales-{task}-{tail}", "", {"dag_id": "sales"}, "AirflowDAG/sales",
                "delete_worker_pods"),
    "gitlab": ("runner-ab3xk9qzt-project-42-concurrent-{n}-{tail}", "",
               {"project.runner.gitlab.com/name": "shop"}, "GitLabProject/shop", "GitLab's runner"),
    "keda": ("worker-{run}-{pod}", "Job/worker-{run}", {"scaledjob.keda.sh/name": "worker"},
             "ScaledJob/worker", "in the ScaledJob")}


def add_pile(runtime, api, name, owner="", labels=None, count=84):
    """So many light pods, beside another team's Job, which is ten times as heavy as one."""
    chance = random.Random(1)
    for _ in range(count):
        parts = generated(chance)
        pod = Pod(name.format(**parts), "ci", {"note": "x" * 1000},
                  labels={key: value.format(**parts) for key, value in (labels or {}).items()})
        api.add(pod, "Succeeded", metadata={"labels": pod.labels})
        if owner:
            kind, _, owner_name = owner.format(**parts).partition("/")
            api.pods[-1]["metadata"]["ownerReferences"] = [
                {"kind": kind, "name": owner_name, "controller": True}]
        runtime.add_stopped_pod(pod)
    runtime.add_stopped_pod(
        owned(api, Pod("other-x7k2p", "team", {"note": "x" * 10_000}), "Succeeded", "Job/other"))


@pytest.mark.parametrize("has_api", [True, False], ids=["api", "no-api"])
@pytest.mark.parametrize("system", SYSTEMS)
def test_the_top_cause_of_one_systems_pile_is_its_workload(runtime, api, guard, system, has_api):
    name, owner, labels, workload, remedy = SYSTEMS[system]
    add_pile(runtime, api, name, owner, labels)

    top = guard.using(**{} if has_api else {"kubeconfig": "none"}).inspect(status=1)["causes"][0]

    assert (f"{top['ownerKind']}/{top['ownerName']}", top["pods"]) == (workload, 84)
    assert top["percent"] >= 90 and remedy in top["remedy"]


@pytest.mark.parametrize("name, pattern", [
    ("ci-{run}-{task}-pod", "ci-*"), ("etl-{hex}-exec-{n}", "etl-*"),
    ("sales-load-{tail}", "sales-load-*"), ("team-1-build-{n}-{pod}", "team-1-build-*"),
    ("runner-ab3xk9qzt-project-42-concurrent-{n}-{tail}", "runner-*"),
    ("postgres14-backup-{hash}", "postgres14-backup-*"), ("{hex}-build", "*-build"), ("{hex}", "*"),
    ("pr-{number}-build", "pr-*"), ("train{run}", "train*"), ("build.{run}", "build*"),
    ("build-{short}", "build-*")])
def test_without_a_label_the_generated_parts_may_be_anywhere(runtime, api, guard, name, pattern):
    add_pile(runtime, api, name)
    assert re.search(rf"Pod ci/{re.escape(pattern)} holds 9\d% of the sandbox list, in 84 pods",
                     guard("inspect").text)


def test_a_runner_that_serves_many_projects_is_one_cause(runtime, api, guard):
    add_pile(runtime, api, SYSTEMS["gitlab"][0], labels={
        "project.runner.gitlab.com/name": "{task}-service{n}"})
    assert "Cause: GitLabProject ci/* holds" in guard("inspect").text


def test_names_that_differ_in_a_word_stay_apart(runtime, guard):
    for name in ("backup-postgres", "backup-frontend", "team-1-ci-x7k2p", "team-2-ci-x7k2p"):
        runtime.add_stopped_pod(Pod(name, annotations=FAT))
    assert {each["pods"] for each in guard.inspect(status=1)["causes"]} == {1}


def test_no_screen_tells_a_jobset_to_delete_its_jobs(runtime, api, guard):
    add_pile(runtime, api, *SYSTEMS["jobset"][:3])
    shown = guard("inspect", "-o", "wide").text
    assert "Never set it on its Jobs" in shown and "Jobs own 1 of them" in shown


def test_the_top_cause_is_of_the_list_that_is_full(runtime, api, guard):
    for team in "abcd":
        runtime.add_stopped_pod(api.add(Pod("job", team, FAT), "Succeeded"))
    runtime.add_stopped_pod(api.add(Pod("hooks", "e"), "Succeeded"), pad=50_000)

    causes = guard.inspect(status=1)["causes"]
    assert [(each["namespace"], each["list"]) for each in causes[:2]] == [
        ("a", "sandboxes"), ("e", "containers")]
