"""Each way in which evidence can be lacking is named, with a next step. On fakes."""

import signal

import pytest

from harness.fake_api import BY_OTHER
from harness.guard import removed
from harness.progress import wait_for_cycles, wait_for_log, wait_until_removed
from lab.messages import NOTREADY, READY
from lab.node import NODE_NAME
from lab.pods import Pod


@pytest.fixture
def pods_folder(tmp_path):
    return tmp_path / "kubelet/pods"


@pytest.fixture
def ran(runtime, pods_folder):
    """ran(pod): a stopped pod whose container has run. Returns its ids and its token volume."""
    def add(pod, pad=110_000):
        ids = runtime.add_stopped_pod(pod, pad=pad)
        volume = pods_folder / pod.uid / "volumes/kubernetes.io~projected/kube-api-access-x"
        volume.mkdir(parents=True)
        runtime.started.add(ids[1])
        runtime.tokens[ids[1]] = str(volume)
        return ids, volume
    return add


@pytest.mark.parametrize("limit, step", [(100_000, "--restart-kubelet"), (130_000, "kube")])
@pytest.mark.parametrize("doubt, words", [
    ("sandbox-ready", "ready sandbox"), ("phase-by-other", "other than the kubelet"),
    ("phase-by-unknown", "managedFields"), ("token-volume-present", "still on the disk"),
    ("no-token-volume", "no service account token"), ("pods-folder-hidden", "/kubelet/pods "),
    ("status-unread", "did not give the status")])
def test_each_doubt_keeps_the_pod_and_is_named(
        runtime, api, guard, ran, pods_folder, doubt, words, limit, step):
    runtime.add_sandbox(api.add(Pod("web"), "Running"), READY)
    pod = Pod("job")
    (sandbox, container), _ = ran(pod)
    if doubt == "sandbox-ready":
        runtime.sandboxes[sandbox].state = READY
    elif doubt.startswith("phase"):
        api.set_phase(api.add(pod, "Running"), "Failed", BY_OTHER * (doubt == "phase-by-other"))
    elif doubt == "no-token-volume":
        runtime.tokens.clear()
    elif doubt == "pods-folder-hidden":
        pods_folder.rename(pods_folder.with_name("elsewhere"))
        pods_folder.mkdir()
    elif doubt == "status-unread":
        runtime.fail("ContainerStatus", "INTERNAL", "broken")
    guard = guard.using(message_limit=limit)

    [row] = guard.inspect("containers", status=1)["containers"]
    assert (row["reason"], row["doubt"]) == ("orphaned", doubt)
    assert f"orphaned ({doubt})" in guard("inspect", "pods").stdout
    [kept] = [each["why"] for each in guard.inspect(status=1)["next"] if "Kept as" in each["why"]]
    for text in (kept, guard.inspect(sandbox, status=1)["rule"]):
        assert words in text and step in text.partition("start the pod again.")[2]
    assert guard.prune("--all", status=1)["removed"] == []
    assert container in runtime.ids()


def test_a_deleted_pod_goes_once_its_token_volume_has(runtime, guard, ran):
    ids, volume = ran(Pod("job"))
    with guard.daemon("--interval=100ms", "--message-limit=130000"):
        wait_for_cycles(runtime, 5)
        assert runtime.changes() == []
        volume.rmdir()
        wait_until_removed(runtime, ids[1:])


def test_a_deleted_pod_costs_one_status_call_however_many_containers_ran(runtime, guard, ran):
    pod = Pod("job")
    (sandbox, first), volume = ran(pod, pad=0)
    volume.rmdir()
    for step in range(14):
        container = runtime.add_container(pod, sandbox, name=f"step-{step}")
        runtime.started.add(container)
        runtime.tokens[container] = runtime.tokens[first]
    assert set(removed(guard.prune("--all", "--dry-run")).values()) == {"gone"}
    assert [method for method, _ in runtime.calls].count("ContainerStatus") == 1


def test_a_pod_that_finishes_and_is_deleted_between_two_cycles_is_remembered(
        runtime, api, guard, ran):
    pod = api.add(Pod("job"), "Running")
    with guard.daemon("--interval=100ms", "--message-limit=130000") as daemon:
        daemon.wait_for_metric("api_up", 1)
        runtime.fail("ListContainers", "UNAVAILABLE", "down")
        daemon.wait_for_metric("runtime_up", 0)
        ids, _ = ran(pod)
        api.set_phase(pod, "Succeeded")
        api.delete(pod)
        runtime.clear_faults()
        wait_until_removed(runtime, ids[1:])


@pytest.mark.parametrize("key", ["runtime-endpoint", "kubeconfig", "node-name"])
def test_a_reload_makes_no_removal_less_careful(runtime, api, guard, ran, tmp_path, key):
    runtime.add_sandbox(api.add(Pod("web"), "Running"), READY)
    (sandbox, _), _ = ran(Pod("job"))
    runtime.sandboxes[sandbox].state = READY
    values = {"runtime-endpoint": f"unix://{runtime.socket}", "kubeconfig": api.kubeconfig}
    others = {"runtime-endpoint": runtime.socket, "kubeconfig": api.write_kubeconfig("other"),
              "node-name": NODE_NAME}
    config = tmp_path / "config.yaml"

    def write(settings):
        config.write_text("".join(f"{name}: {value}\n" for name, value in settings.items()))
    write(values | {"message-limit": 100_000})
    from_file = guard.using(config=config)
    from_file.flags |= {"runtime_endpoint": None, "kubeconfig": None}
    with from_file.daemon("--interval=100ms") as daemon:
        wait_for_log(daemon, "Kept as orphaned")
        runtime.sandboxes[sandbox].state = NOTREADY
        write(values | {"message-limit": 130_000, key: others[key]})
        daemon.signal(signal.SIGHUP)
        wait_for_log(daemon, "reloaded")
        wait_for_cycles(runtime, 10)
    assert runtime.changes() == []
