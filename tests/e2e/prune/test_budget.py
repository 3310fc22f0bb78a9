"""The budget for dead items: on by default, quiet in the daemon, and told to owners."""

import pytest

from harness.fake_docker import FakeDocker
from harness.guard import Asker, removed
from harness.progress import wait_for_cycles
from lab.pods import Pod
from lab.wait import wait_for

DAY = 86400


def add_jobs(runtime, api, count, phase="Succeeded", namespace="default", age=DAY):
    return [runtime.add_stopped_pod(api.add(Pod(f"{phase.lower()}-{number}", namespace), phase),
                                    age=age) for number in range(count)]


def test_a_prune_leaves_a_thousand_and_the_failed_pods(runtime, api, guard):
    failed = add_jobs(runtime, api, 10, "Failed")
    succeeded = add_jobs(runtime, api, 1040)

    summary = guard.inspect(status=1)
    assert summary["deadItems"] == {"count": 1050, "budget": 1000}
    assert [each["kind"] for each in summary["findings"]] == ["over-budget"]
    assert "Nothing to do" not in guard("inspect").stdout

    assert removed(guard.prune()).keys() == {item for pod in succeeded[:50] for item in pod}
    assert runtime.ids() >= {item for pod in failed for item in pod}
    assert guard.inspect()["findings"] == [] and api.pod_writes() == []


def test_the_changelogs_line_turns_it_off(runtime, api, guard, tmp_path):
    add_jobs(runtime, api, 1001)
    (tmp_path / "config.yaml").write_text("maximum-dead-containers: -1\n")
    off = guard.using(config=tmp_path / "config.yaml")
    assert off.prune()["removed"] == [] and off.inspect()["deadItems"]["budget"] is None


def test_young_items_stay_and_the_output_says_for_how_long(runtime, api, guard):
    add_jobs(runtime, api, 1001, age=0)
    report = guard.prune()
    assert report["removed"] == []
    assert "1001 by --minimum-container-ttl-duration, for up to " in report["next"][0]["why"]


def test_with_cri_dockerd_it_must_be_asked_for(start_runtime, api, guard):
    docker = start_runtime(FakeDocker)
    guard = guard.using(runtime_endpoint=f"unix://{docker.socket}")
    add_jobs(docker, api, 1001)
    report = guard.prune()
    assert report["removed"] == [] and "cri-dockerd" in report["next"][0]["why"]
    assert len(guard.prune("--maximum-dead-containers=1000")["removed"]) == 2


def test_the_daemon_trims_in_a_batch_with_no_report_and_no_event(runtime, api, guard, tmp_path):
    add_jobs(runtime, api, 100)
    with guard.daemon("--interval=100ms", "--maximum-dead-containers=100",
                      f"--state-dir={tmp_path}/state") as daemon:
        daemon.wait_for_metric("dead_items", 100)
        add_jobs(runtime, api, 1, namespace="other")
        daemon.wait_for_metric("dead_items", 90)
        wait_for_cycles(runtime, 3)
        assert Asker(daemon.port)("status", "-o", "json").json()["lastEpisode"] is None
    assert len(runtime.sandboxes) == 90 and not (tmp_path / "state").exists()
    assert [each for each in api.writes() if "/events" in each.path] == []


@pytest.mark.parametrize("command", ["prune", "run"])
def test_owners_of_failed_pods_get_a_bounded_number_of_events(runtime, api, guard, command):
    add_jobs(runtime, api, 60, "Failed", "flood")
    add_jobs(runtime, api, 1, "Failed", "quiet")
    add_jobs(runtime, api, 5, "Succeeded", "well")
    guard = guard.using(maximum_dead_containers=0)
    if command == "prune":
        guard.prune()
    else:
        with guard.daemon("--interval=100ms"):
            wait_for("the Events", lambda: len(api.events("ContainersRemoved")) >= 25)
            wait_for_cycles(runtime, 3)

    events = api.events("ContainersRemoved")
    assert 25 <= len(events) <= 27
    [quiet] = [each for each in events if each.path != "/api/v1/namespaces/flood/events"]
    assert quiet.path == "/api/v1/namespaces/quiet/events"
    assert quiet.body["involvedObject"]["name"] == "failed-0"
    assert "its budget" in quiet.body["message"]
    assert quiet.body["message"].endswith("kubectl cri-guard logs -n quiet failed-0 -c main")
