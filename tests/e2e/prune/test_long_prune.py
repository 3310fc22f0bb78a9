"""A prune takes minutes on a full node. What changes meanwhile must count."""

import os
import threading
import time

import pytest

from harness.fake_api import failure
from harness.fake_cri import Refusal
from harness.guard import removed
from lab.messages import READY, RUNNING
from lab.pods import Pod
from lab.wait import wait_for


def meanwhile(runtime, change, fail=True):
    """`change` happens in the first removal. Its failure brings on a new plan with no waiting."""
    changes = [change]

    def hook(_):
        try:
            changes.pop()()
        except IndexError:
            return
        if fail:
            raise Refusal("INTERNAL", "busy")
    runtime.before("RemoveContainer", hook)


def add_running(runtime, api, name, pad=0):
    pod = api.add(Pod(name), "Running")
    runtime.add_container(pod, runtime.add_sandbox(pod, READY), state=RUNNING, pad=pad)


def add_finished(runtime, api, name):
    return runtime.add_stopped_pod(api.add(Pod(name), "Succeeded"))


def test_pods_that_start_or_finish_are_judged_by_a_new_list(runtime, api, guard):
    add_finished(runtime, api, "early")
    late = []

    def change():
        add_running(runtime, api, "new")
        late.extend(add_finished(runtime, api, "late"))
    meanwhile(runtime, change)

    report = guard("prune", "--all", "-o", "json").json()
    assert removed(report) == dict.fromkeys(late, "finished")


def test_assume_finished_stays_ignored_when_the_api_fails_later(runtime, api, guard):
    add_finished(runtime, api, "early")
    unfinished = []

    def change():
        unfinished.extend(runtime.add_stopped_pod(api.add(Pod("payment"), "Running")))
        api.hooks.append(lambda _: failure(500))
    meanwhile(runtime, change)

    assert "--assume-finished is ignored" in guard("prune", "--all", "--assume-finished").stderr
    assert len(unfinished) == 2 and runtime.ids() >= set(unfinished)


@pytest.mark.parametrize("api_fails", [False, True])
def test_nobody_is_evicted_on_what_was_seen_before_other_removals(runtime, api, guard, api_fails):
    runtime.add_restarting_pod(api.add(Pod("web"), "Running"), exits=3)
    add_running(runtime, api, "database", pad=100_000)
    jobs = [api.add(Pod(f"job-{n}"), "Running") for n in range(10)]
    for job in jobs:
        runtime.add_stopped_pod(job, pad=20_000)
    evicting = guard.using(message_limit=300_000, evict="true")
    planned = evicting.prune("--dry-run", status=0)["removed"]
    assert "database" in {item["pod"] for item in planned}

    def change():
        for job in jobs:
            api.delete(job)
        if api_fails:
            api.hooks.append(lambda _: failure(500))
    meanwhile(runtime, change, fail=False)

    reasons = set(removed(evicting.prune(status=int(api_fails))).values())
    assert reasons == ({"superseded"} if api_fails else {"superseded", "gone"})
    assert api.pod_writes() == []


@pytest.mark.parametrize("code", [429, 500])
def test_one_failed_list_does_not_end_it(runtime, api, guard, code):
    for n in range(20):
        add_finished(runtime, api, f"job-{n}")
    late, faults = [], [failure(code)]

    def change():
        late.extend(add_finished(runtime, api, "late"))
        api.hooks.append(lambda _: faults and faults.pop())
    meanwhile(runtime, change)

    report = guard("prune", "--all", "-o", "json").json()
    assert faults == [] and len(late) == 2 and removed(report).keys() >= set(late)


@pytest.mark.parametrize("wait, reasons", [("1", {"finished"}), ("300", set())])
def test_a_first_429_is_waited_out_if_it_is_short(runtime, api, guard, wait, reasons):
    add_finished(runtime, api, "job")
    api.refuse("GET", 429, ("Retry-After", wait), times=1)

    assert set(removed(guard.prune("--all")).values()) == reasons


def test_losing_the_api_is_told_once(runtime, api, guard):
    runtime.add_restarting_pod(api.add(Pod("web"), "Running"), exits=4)
    meanwhile(runtime, lambda: api.hooks.append(lambda _: failure(500)))

    stderr = guard("prune", "--all", "--terminated-pods=delete").stderr
    assert stderr.count("cannot use the API server") == 1


def test_nobody_is_evicted_on_the_word_of_a_silent_watch(runtime, api, guard):
    add_running(runtime, api, "database", pad=60_000)
    jobs = [api.add(Pod(f"job-{n}"), "Running") for n in range(10)]
    stopped = {item for job in jobs for item in runtime.add_stopped_pod(job, pad=20_000)}
    web = api.add(Pod("web"), "Running")
    sandbox = runtime.add_sandbox(web, READY)
    watching, done = threading.Event(), threading.Event()

    def silence():
        watching.set()
        done.wait(60)
        yield from ()
    api.hooks.append(lambda request: "watch" in request.query and (200, silence()))

    with guard.using(message_limit=280_000, evict="true", interval="1s").daemon():
        wait_for("the watch", watching.is_set)
        for job in jobs:
            api.set_phase(job, "Succeeded")
        runtime.add_container(web, sandbox, state=RUNNING, pad=25_000)
        wait_for("a removal", lambda: runtime.killed or stopped - runtime.ids())
    done.set()
    assert not runtime.killed and "DELETE" not in {request.method for request in api.requests}


def test_terminated_pods_that_others_delete_count(runtime, api, guard):
    runtime.add_restarting_pod(api.add(Pod("web"), "Running"), exits=2)
    pods = [api.add(Pod(f"done-{n}"), "Succeeded") for n in range(10)]
    meanwhile(runtime, lambda: [api.delete(pod) for pod in pods[5:]], fail=False)

    report = guard.prune("--all", "--terminated-pods=delete", "--terminated-pod-gc-threshold=5")

    assert (report["terminatedPods"]["count"], api.pod_writes()) == (5, [])


@pytest.mark.parametrize("over, list_call, removal, most", [
    (True, 0, 0.2, 8), (False, 0, 0.1, 2 if os.cpu_count() > 2 else 1), (False, 3, 0.1, 8)])
def test_it_leaves_room_for_a_kubelet_that_sees(runtime, guard, over, list_call, removal, most):
    runtime.add_restarting_pod(Pod("web"), exits=40)
    under_way, counts, waits = set(), [], [list_call]

    def remove(request):
        under_way.add(request.id)
        counts.append(len(under_way))
        time.sleep(removal)
        under_way.remove(request.id)
    runtime.before("RemoveContainer", remove)
    runtime.before("ListContainers", lambda _: time.sleep(waits.pop() if waits else 0))

    guard.using(message_limit=5000 if over else "16Mi").prune("--all")

    assert max(counts) == most


@pytest.mark.slow
def test_the_condition_and_the_textfile_do_not_wait_for_its_end(runtime, api, guard, tmp_path):
    exited = runtime.add_restarting_pod(api.add(Pod("web"), "Running"), exits=900, pad=100)
    runtime.before("RemoveContainer", lambda _: time.sleep(0.5))
    textfile = tmp_path / "guard.prom"
    with guard.using(message_limit=50_000, textfile=textfile).daemon():
        wait_for("both", lambda: textfile.exists() and api.conditions())
        assert api.conditions() == ["True"]
        assert len(runtime.ids() & set(exited)) > 200
