"""`status` asks a daemon what it is doing."""

import json
import re
import signal
import socket
import threading
import time
from contextlib import suppress

import pytest

from harness.guard import Asker, Guard
from harness.progress import wait_for_log
from lab.messages import READY
from lab.pods import Pod
from lab.wait import wait_for


def test_it_tells_of_the_last_episode_and_of_what_is_stuck(runtime, api, guard):
    fat = {"note": "x" * 30_000}
    with guard.daemon("--interval=100ms", "--message-limit=100000", "--evict") as daemon:
        ask = Asker(daemon.port)
        daemon.wait_for_metric("api_up", 1)
        assert "may evict" in ask("status").text
        assert ask("status", "-o", "json").json()["lastEpisode"] is None

        pods = [api.add(Pod(f"job-{n}", "ci", fat), "Succeeded") for n in range(5)]
        runtime.stop()
        wait_for("the outage", lambda: ask("status").status == 2)
        assert "runtime down" in ask("status").text
        ids = [runtime.add_stopped_pod(pod)[0] for pod in pods]
        runtime.fail("StopPodSandbox", "UNKNOWN", "failed to destroy network", only=ids[0])
        runtime.start()
        wait_for_log(daemon, "Cannot remove")
        daemon.signal(signal.SIGHUP)
        wait_for_log(daemon, "reloaded")
        status, shown = ask("status", "-o", "json").json(), ask("status").text

    episode = status["lastEpisode"]
    assert (status["level"], episode["peakLevel"], episode["removed"]) == ("ok", "over", 8)
    assert episode["blindSeconds"] > 0 and episode["endedAt"] >= episode["beganAt"]
    assert "ci/job-*" in episode["cause"] and "annotation note" in episode["cause"]
    assert status["removedByReason"] == {"finished": 8}
    assert {(each["pod"], each["reason"]) for each in status["recentRemovals"]} == {
        (pod.name, "finished") for pod in pods[1:]}
    assert [each["items"] for each in status["stuck"]] == [1]
    assert all(text in shown for text in ("Stuck:", "and was blind for", "8 finished"))

    ask("status").assert_fatal("no daemon is running", "systemctl start")


def test_every_screen_of_a_blind_node_says_how_long_is_left(runtime, api, guard):
    pod = api.add(Pod("hog", annotations={"note": "x" * 200_000}), "Running", tolerations=[
        {"key": "node.kubernetes.io/not-ready", "effect": "NoExecute", "tolerationSeconds": 7200}])
    runtime.add_sandbox(pod, READY, age=3600)
    api.set_kubelet("v1.34.0", "False", "PLEG is not healthy")
    api.node["status"]["conditions"][0]["lastTransitionTime"] = time.strftime(
        "%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - 3330))
    guard = guard.using(message_limit=100_000)
    with guard.daemon("--interval=100ms") as daemon:
        daemon.wait_for_metric("api_up", 1)
        screens = [Asker(daemon.port)("status").text, guard("inspect").text,
                   guard("prune").text, daemon.log()]

    for screen in screens:
        assert re.search(r"In about 1h[34]m\S*, Kubernetes deletes this node's pods, and their "
                         "Jobs run again. The kubelet's eviction for low memory or disk has "
                         "stopped", screen), screen
    assert "and has been blind for 1h" in screens[0]
    assert guard.inspect(status=1)["blind"]["since"] == guard.inspect(
        "pods", status=1)["sandboxes"][0]["createdAt"]


def test_it_says_why_it_cannot_ask(api):
    Asker(api.url.rpartition(":")[2])("status").assert_fatal("cannot get a status")
    asker = Asker(1)
    asker.flags["metrics_address"] = "none"
    asker("status").assert_fatal("journalctl")


def test_its_text_is_wrapped_but_no_command(runtime, api, guard):
    runtime.add_sandbox(api.add(Pod("hog", annotations={"note": "x" * 200_000}), "Running"), READY)
    with guard.daemon("--interval=100ms", "--message-limit=100000") as daemon:
        wait_for_log(daemon, "cannot make room")
        lines = Asker(daemon.port)("status").stdout.splitlines()

    assert max(map(len, lines)) <= 100
    assert any("cri-guard prune --evict --dry-run" in line for line in lines)


def reply(body):
    return b"HTTP/1.0 200 OK\r\n\r\n" + body


HALF_A_STATUS = {"version": "1", "startedAt": "2020-01-01T00:00:00Z", "level": "ok", "mode": {
    "dryRun": True}}
ANSWERS = {
    "nothing": b"", "ssh": b"SSH-2.0-OpenSSH_9.2\r\n", "html": reply(b"<html>"),
    "binary": reply(bytes(range(256))), "array": reply(b"[1]"), "number": reply(b"7"),
    "empty-object": reply(b"{}"), "endless": reply(b" " * (3 << 20)),
    "deep": reply(b'{"mode":{"dryRun":true},"a":' + b"[" * 400_000 + b"]" * 400_000 + b"}"),
    "half": reply(json.dumps(HALF_A_STATUS).encode()),
    "wrong-types": reply(json.dumps(HALF_A_STATUS | {"level": [], "lists": 3}).encode())}


@pytest.mark.parametrize("output", ["table", "json", "yaml"])
@pytest.mark.parametrize("name", ANSWERS)
def test_whatever_answers_on_the_port_gets_one_line_and_status_2(name, output):
    def answer():
        with server.accept()[0] as connection, suppress(OSError):
            connection.recv(65536)
            connection.sendall(ANSWERS[name])

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=answer, daemon=True).start()
        Asker(server.getsockname()[1])("status", "-o", output).assert_fatal("cannot get a status")


def test_only_this_machine_may_ask(start_node):
    node = start_node()
    with Guard({"kubeconfig": "none"}, node).daemon() as daemon:
        def code(source, path):
            return node.run("curl", "-so/dev/null", "-w%{http_code}", "--interface", source,
                            f"http://127.0.0.1:{daemon.port}/{path}").stdout
        assert (code("127.0.0.1", "status"), code("127.0.0.9", "status")) == ("200", "404")
        assert code("127.0.0.9", "metrics") == "200"
