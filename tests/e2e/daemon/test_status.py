"""`status` asks a daemon what it is doing."""

import signal

from harness.guard import Asker, Guard
from harness.progress import wait_for_log
from lab.pods import Pod
from lab.wait import wait_for


def test_it_tells_of_the_last_episode_and_of_what_is_stuck(runtime, api, guard):
    fat = {"note": "x" * 30_000}
    with guard.daemon("--interval=100ms", "--message-limit=100000", "--evict") as daemon:
        ask = Asker(daemon.port)
        daemon.wait_for_metric("api_up", 1)
        assert "may evict" in ask("status").stdout
        assert ask("status", "-o", "json").json()["lastEpisode"] is None

        pods = [api.add(Pod(f"job-{n}", "ci", fat), "Succeeded") for n in range(5)]
        runtime.stop()
        wait_for("the outage", lambda: ask("status").status == 2)
        assert "runtime down" in ask("status").stdout
        ids = [runtime.add_stopped_pod(pod)[0] for pod in pods]
        runtime.fail("StopPodSandbox", "UNKNOWN", "failed to destroy network", only=ids[0])
        runtime.start()
        wait_for_log(daemon, "Cannot remove")
        daemon.signal(signal.SIGHUP)
        wait_for_log(daemon, "reloaded")
        status, shown = ask("status", "-o", "json").json(), ask("status").stdout

    episode = status["lastEpisode"]
    assert (status["level"], episode["peakLevel"], episode["removed"]) == ("ok", "over", 8)
    assert episode["blindSeconds"] > 0 and episode["endedAt"] >= episode["beganAt"]
    assert "ci/job-*" in episode["cause"] and "annotation note" in episode["cause"]
    assert status["removedByReason"] == {"finished": 8}
    assert {(each["pod"], each["reason"]) for each in status["recentRemovals"]} == {
        (pod.name, "finished") for pod in pods[1:]}
    assert [each["items"] for each in status["stuck"]] == [1]
    assert all(text in shown for text in ("Stuck:", "kubelet blind for", "8 finished"))

    ask("status").assert_fatal("no daemon is running", "systemctl start")


def test_it_says_why_it_cannot_ask(api):
    Asker(api.url.rpartition(":")[2])("status").assert_fatal("cannot get a status")
    asker = Asker(1)
    asker.flags["metrics_address"] = "none"
    asker("status").assert_fatal("journalctl")


def test_only_this_machine_may_ask(start_node):
    node = start_node()
    with Guard({"kubeconfig": "none"}, node).daemon() as daemon:
        def code(source, path):
            return node.run("curl", "-so/dev/null", "-w%{http_code}", "--interface", source,
                            f"http://127.0.0.1:{daemon.port}/{path}").stdout
        assert (code("127.0.0.1", "status"), code("127.0.0.9", "status")) == ("200", "404")
        assert code("127.0.0.9", "metrics") == "200"
