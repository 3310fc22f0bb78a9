"""Which pods a recovery leaves to the kubelet, and what it makes of the API's answers. On fakes."""

import copy
import os

import pytest

from harness.decoy import restarts
from lab.pods import POD_UID


@pytest.fixture
def messages(runtime, burst, tmp_path):
    """The three files of a burst's termination messages, where the kubelet makes them."""
    burst()
    for item in runtime.containers.values():
        file = tmp_path / "pods" / item.labels[POD_UID] / "containers/main/1a2b"
        file.parent.mkdir(parents=True)
        file.write_text("result")
        runtime.message_files[item.id] = file
    return list(runtime.message_files.values())


def written(api):
    return [each["status"]["containerStatuses"][0]["state"]["terminated"].get("message")
            for each in sorted(api.pods, key=lambda pod: pod["metadata"]["name"])
            if "containerStatuses" in each["status"]]


def test_the_end_of_a_long_file_is_read_and_a_missing_one_is_empty(api, messages, recovering):
    messages[0].write_text("early" + "x" * 4096)
    messages[1].unlink()
    recovering.prune()
    assert written(api) == ["x" * 4096, None, "result"]


@pytest.mark.parametrize("kind", ["link", "linked folder", "fifo", "folder", "hidden",
                                  "own volume", "another pod's", "climbing"])
def test_nothing_else_is_read_and_its_pod_stays(runtime, api, messages, recovering, tmp_path, kind):
    file, first = messages[0], next(iter(runtime.containers))
    secret = tmp_path / "host/1a2b"
    secret.parent.mkdir()
    secret.write_text("the node's key")
    file.unlink()
    if kind in ("linked folder", "hidden"):
        file.parent.rmdir()
    make = {"link": lambda: file.symlink_to(secret), "fifo": lambda: os.mkfifo(file),
            "linked folder": lambda: file.parent.symlink_to(secret.parent), "folder": file.mkdir}
    make.get(kind, lambda: None)()
    runtime.message_files[first] = {
        "own volume": secret, "another pod's": messages[1],
        "climbing": f"{file.parent}/../../../../host/1a2b"}.get(kind, file)

    advice = recovering.using(restart_kubelet=None, kubelet_restart_command=None)("inspect").text
    recovering.prune()

    assert "leaves 1 ended pod to the kubelet: a termination message cannot be read" in advice
    assert written(api) == ["result", "result"] and first in runtime.ids()


def test_a_pod_with_resource_claims_stays(runtime, api, burst, recovering):
    pods = burst()
    api.pods[0]["spec"]["resourceClaims"] = [{"name": "gpu", "resourceClaimName": "gpu"}]
    assert {each["uid"] for each in recovering.prune()["reported"]} == {
        pod.uid for pod in pods[1:]}


def test_a_pod_that_changes_meanwhile_is_judged_again(api, burst, recovering):
    touched, ended, _ = pods = burst()

    def interfere(request):
        if api.pod_writes() == [request]:
            api.set_phase(touched, "Running")
            api.set_phase(ended, "Succeeded")
    api.hooks.append(interfere)

    report = recovering.prune()

    assert report["errors"] == []
    assert {each["uid"] for each in report["reported"]} == {pod.uid for pod in pods} - {ended.uid}
    assert {each["metadata"]["uid"]: each["status"]["phase"] for each in api.pods}[
        ended.uid] == "Succeeded"


@pytest.mark.parametrize("answer", ["the old pod", "what was sent", "no message", "no JSON"])
def test_a_write_that_is_not_stored_is_an_error(
        runtime, api, messages, recovering, tmp_path, answer):
    def pretend(request):
        if request.method == "PATCH" and "/pods/" in request.path:
            body = copy.deepcopy(request.body)
            if answer == "no message":
                del body["status"]["containerStatuses"][0]["state"]["terminated"]["message"]
            return 200, {"the old pod": api.pods[0], "no JSON": b"result"}.get(answer, body)
    api.hooks.append(pretend)

    errors = recovering.prune(status=2)["errors"]

    assert len(errors) == 3 and all(
        ("is not a pod" if answer == "no JSON" else "did not store it") in each for each in errors)
    assert (runtime.changes(), restarts(tmp_path)) == ([], 1)


def test_the_start_time_is_left_to_the_kubelet(api, burst, recovering):
    """Whoever owns it and the phase is taken for the kubelet."""
    burst()
    recovering.prune()
    assert not any("startTime" in each.body["status"] for each in api.pod_writes())
