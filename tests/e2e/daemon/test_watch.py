"""This node's pods come from one list and a watch, which goes easy on the API server."""

import signal

import pytest

from harness.fake_api import failure
from harness.moody_api import kind_of
from harness.progress import wait_for_cycles, wait_for_log, wait_until_removed
from lab.node import NODE_NAME
from lab.pods import Pod, padding

EXPIRED = failure(410, "too old resource version")


def test_an_idle_guard_makes_at_most_two_requests_a_minute(runtime, api, quick):
    runtime.add_restarting_pod(api.add(Pod("web"), "Running"), exits=2)
    runtime.add_stopped_pod(Pod("deleted"))

    with quick.daemon():
        watch = api.wait_for("watch")
        api.wait_for("write")  # The Node's condition.
        wait_for_cycles(runtime, 10)
        assert sorted(map(kind_of, api.requests)) == ["list", "node", "watch", "write"]
        assert watch.query["fieldSelector"] == f"spec.nodeName={NODE_NAME}"

        # So requests come only when a watch ends: how often, and how many?
        assert int(watch.query["timeoutSeconds"]) >= 60
        api.end_watch()
        api.wait_for("watch", 2)
        wait_for_cycles(runtime, 3)
        assert len(api.requests[4:]) <= 2 and len(api.seen("list")) == 1


@pytest.mark.parametrize("pad", [0, 1_000_000], ids=["in one piece", "in many"])
def test_a_pod_is_kept_until_the_watch_says_that_it_finished(runtime, api, eager, pad):
    pod = api.add(Pod("job", annotations=padding(pad)), "Running")
    items = runtime.add_stopped_pod(pod)

    with eager.daemon():
        api.wait_for("watch")
        wait_for_cycles(runtime, 3)
        assert runtime.changes() == []
        api.set_phase(pod, "Succeeded")
        wait_until_removed(runtime, items)
    assert len(api.seen("list")) == 1


def test_a_watch_resumes_from_the_bookmark(api, quick):
    with quick.daemon() as daemon:
        first = api.wait_for("watch")
        assert first.query["allowWatchBookmarks"] == "true"
        bookmark = api.bookmark()
        api.end_watch(bookmark)

        assert (api.wait_for("watch", 2).query["resourceVersion"]
                == bookmark["object"]["metadata"]["resourceVersion"]
                != first.query["resourceVersion"])
        assert len(api.seen("list")) == 1
        assert daemon.metric("errors_total") == 0


@pytest.mark.parametrize("form", ["status", "event"])
def test_410_gone_is_routine_and_leads_to_a_new_list(runtime, api, eager, form):
    with eager.daemon() as daemon:
        api.wait_for("watch")
        pod = api.add_unseen(Pod("job"), "Succeeded")
        if form == "status":
            api.answer_once("watch", EXPIRED)
            api.end_watch()
        else:
            api.end_watch({"type": "ERROR", "object": EXPIRED[1]})
        api.wait_for("watch", 3 if form == "status" else 2)

        wait_until_removed(runtime, runtime.add_stopped_pod(pod))
        assert len(api.seen("list")) == 2
        assert daemon.metric("errors_total") == 0


@pytest.mark.parametrize("kind", ["list", "watch"])
def test_429_is_left_alone_for_as_long_as_it_asks(api, quick, kind):
    api.answer_once(kind, (*failure(429, "Too many requests"), ("Retry-After", 3)))

    with quick.daemon() as daemon:
        refused = api.wait_for(kind)
        api.wait_for(kind, 2)
        daemon.wait_for_metric("api_up", 1)
    assert not [each for each in api.requests
                if each.method == "GET" and refused.at < each.at < refused.at + 3]


@pytest.mark.parametrize("answer", [failure(500), (200, b""), (200, b"<html>")],
                         ids=["error", "empty", "garbage"])
def test_a_watch_that_keeps_ending_is_tried_ever_less_often(api, quick, answer):
    api.hooks.append(lambda request: kind_of(request) == "watch" and answer)

    with quick.daemon():
        first, second, third = (api.wait_for("watch", count).at for count in (1, 2, 3))
    assert second - first >= 1 and third - second >= 2


def test_watches_differ_in_length_so_that_nodes_do_not_keep_step(api, quick):
    for count in range(1, 6):
        with quick.daemon():
            api.wait_for("watch", count)
    assert len({watch.query["timeoutSeconds"] for watch in api.seen("watch")}) > 1


@pytest.mark.parametrize("pages", [False, True], ids=["watches", "page tokens too"])
def test_410_for_ever_is_a_fault(api, quick, pages):
    for n in range(2):
        api.add(Pod(f"job-{n}"), "Succeeded")

    with quick.daemon() as daemon:
        daemon.wait_for_metric("terminated_pods", 2)
        api.hooks.append(lambda request: kind_of(request) == "watch" and EXPIRED)
        if pages:
            api.fail_later_pages(EXPIRED)
        api.end_watch()
        daemon.wait_for_metric("api_up", 0)
        daemon.wait_for_metric("terminated_pods", None)
        assert "too old resource version" in daemon.log()


def test_a_reload_still_keeps_to_retry_after(runtime, api, quick):
    api.answer_once("list", (*failure(429, "Too many requests"), ("Retry-After", 200)))

    with quick.daemon() as daemon:
        wait_for_log(daemon, "429")
        asked = len(api.requests)
        daemon.signal(signal.SIGHUP)
        wait_for_log(daemon, "reloaded")
        wait_for_cycles(runtime, 5)
    assert len(api.requests) == asked
