"""What a rescue leaves behind: its report, its Event and its log."""

import json
import os
import shutil
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness.guard import Asker, Guard
from harness.progress import wait_for_log
from lab import flood
from lab.node import NODE_NAME
from lab.pods import Pod
from lab.wait import wait_for

FAT = {"note": "secret" * 5000}


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


@pytest.fixture
def guard(guard, state):
    return guard.using(message_limit=100_000, state_dir=state)


def fill(runtime, api, count=5, namespace="ci"):
    pods = [api.add(Pod(f"job-{n}", namespace, FAT), "Succeeded") for n in range(count)]
    for n, pod in enumerate(pods):
        runtime.add_stopped_pod(pod, age=3600 - 60 * n)
    return pods


@contextmanager
def runtime_unread(runtime):
    """Lists wait meanwhile, so that a daemon sees all of a flood at once."""
    done = threading.Event()
    runtime.before("ListPodSandbox", lambda _: done.wait() and None)
    yield
    done.set()


def stored(state):
    return {path.name: json.loads(path.read_text()) for path in state.glob("*.json")}


def events(api):
    return [(each.body["reason"], each.body["type"]) for each in api.writes()
            if each.method == "POST"]


def status(state, *flags):
    return Asker(1, state_dir=state)("status", *flags)


def test_a_rescue_by_hand_leaves_a_report_an_event_and_a_log(runtime, api, guard, state):
    pods = fill(runtime, api)
    before = runtime.reply_bytes("sandboxes")
    listed = guard.using(state_dir=None).inspect("pods", status=1)["sandboxes"]
    oldest = min(each["createdAt"] for each in listed)

    result = guard("prune", "-o", "json", "--log-format=json")

    (name, report), = stored(state).items()
    assert result.json()["report"] == str(state / name) and name == "rescue-1.json"
    assert (state / name).stat().st_mode & 0o777 == 0o600
    assert (report["formatVersion"], report["by"], report["node"]) == (1, "prune", NODE_NAME)
    assert (report["levelBefore"], report["levelAfter"]) == ("over", "ok")
    assert report["before"]["sandboxes"]["bytes"] == before
    assert report["after"]["sandboxes"]["bytes"] == runtime.reply_bytes("sandboxes")
    assert oldest == report["pileBeganAt"] < report["overLimitSince"] < report["startedAt"]
    assert report["causes"][0]["heaviestField"] == "annotation note"
    assert {(each["kind"], each["items"]) for each in report["removed"]} == {
        ("sandbox", 4), ("container", 4)}
    assert "secret" not in json.dumps(report)
    assert events(api) == [("CRIPruned", "Normal")]
    assert "by hand: removed 8 dead items" in api.writes()[0].body["message"]

    log = [json.loads(line) for line in result.stderr.splitlines()]
    gone = [line for line in log if line["msg"] == "removed"]
    assert {line["pod_uid"] for line in gone} == {pod.uid for pod in pods[:4]}
    assert all(line["created_at"] and line["finished_at"] for line in gone
               if line["kind"] == "container")
    summary, = [line for line in log if line["msg"] == "cycle summary"]
    assert (int(summary["freed_bytes"]) == sum(int(line["bytes"]) for line in gone)
            == report["removedBytes"])

    shown = status(state)
    assert shown.status == 2 and "no daemon is running" in shown.stderr
    assert "by hand: the level was over" in shown.text and "ci/job-*" in shown.text


def test_prune_says_that_the_lists_fit_before_it_goes_on(runtime, api, guard):
    fill(runtime, api, 40)

    log = guard.using(message_limit=1_100_000, low_threshold=10)("prune").stderr

    early, late = log.split("both lists fit again, so the kubelet can see its pods")
    assert 4 <= early.count("kind=sandbox") < late.count("kind=sandbox")


def test_a_dry_run_and_an_idle_prune_leave_nothing(runtime, api, guard, state):
    guard.prune()
    fill(runtime, api)
    guard.prune("--dry-run")
    assert not state.exists() and api.writes() == []


def test_the_last_few_stay_and_routine_prunes_push_no_rescue_out(runtime, api, guard, state):
    for n in range(7):
        fill(runtime, api, namespace=f"rescue-{n}")
        guard.prune("--all")
    for n in range(4):
        fill(runtime, api, 1, f"prune-{n}")
        guard.prune("--all")

    reports = status(state, "-o", "json").json(2)["reports"]

    assert [each["causes"][0]["namespace"] for each in reports] == [
        *(f"prune-{n}" for n in (3, 2, 1)), *(f"rescue-{n}" for n in (6, 5, 4, 3, 2))]
    assert len(list(state.iterdir())) == 8


def test_retries_that_change_nothing_push_no_rescue_out(runtime, api, guard, state):
    fill(runtime, api, namespace="first")
    guard.prune("--all")
    fill(runtime, api)
    runtime.fail("StopPodSandbox", "UNKNOWN", "failed to destroy network")
    for _ in range(6):
        guard.prune("-n", "ci", status=2)

    failed, first = status(state, "-o", "json").json(2)["reports"]
    assert "destroy network" in failed["firstError"] and first["removedItems"] == 10


def test_a_report_is_small_and_plain_whatever_the_names(runtime, api, guard, state):
    for n in range(120):
        runtime.add_stopped_pod(Pod("\x1b[2J" * 500, f'{n}\x1b"\\' * 500, {"\x1b" * 3000: "v"}))

    guard.prune()

    path, = state.iterdir()
    assert path.stat().st_size < 128 << 10
    assert "\x1b" not in status(state).stdout and "Full report" in status(state).stdout


def test_a_rescue_that_is_killed_has_left_its_causes(runtime, api, guard, state):
    fill(runtime, api)
    runtime.hang("StopPodSandbox")
    with guard.start(["prune"]) as process:
        wait_for("the report", lambda: stored(state))
        process.kill()

    assert "has not ended, or was killed" in status(state).text
    assert stored(state)["rescue-1.json"]["causes"][0]["namespace"] == "ci"


def test_an_outage_that_begins_in_a_routine_prune_is_a_rescue(runtime, api, guard, state):
    fill(runtime, api, 3)
    floods = [lambda: fill(runtime, api, namespace="late")]
    runtime.before("RemovePodSandbox", lambda _: floods and floods.pop()() and None)

    removals = guard.prune()["removed"]

    (name, report), = stored(state).items()
    assert (name, report["levelBefore"]) == ("rescue-1.json", "over")
    assert (report["causes"][0]["namespace"], report["removedItems"]) == ("late", len(removals))


def test_an_outage_that_comes_straight_back_is_one_report(runtime, api, guard, state):
    with guard.daemon("--interval=100ms") as daemon:
        for count in (1, 2):
            with runtime_unread(runtime):
                fill(runtime, api, namespace=f"wave-{count}")
            wait_for("the level", lambda: daemon.log().count("level_after=ok") == count)
        wait_for("the report", lambda: [each["removedItems"] for each in stored(state).values()]
                 == [daemon.metric("removed_total")])
        shown = Asker(daemon.port, state_dir=state)("status").stdout
    assert "The kubelet went blind at 20" in shown and ", and was over it for " in shown


def test_killed_prunes_erase_no_report_and_the_next_prune_ends_theirs(runtime, api, guard, state):
    for n in range(5):
        fill(runtime, api, namespace=f"rescue-{n}")
        guard.prune("--all")
    real = stored(state)
    fill(runtime, api, namespace="last")
    runtime.hang("StopPodSandbox")
    for _ in range(5):
        calls = len(runtime.changes())
        with guard.start(["prune"]) as process:
            wait_for("the report",
                     lambda: len(runtime.changes()) > calls and len(stored(state)) > 5)
            process.kill()
    assert real.items() < stored(state).items()

    runtime.clear_faults()
    guard.prune("--all")

    reports = status(state, "-o", "json").json(2)["reports"]
    assert [each["causes"][0]["namespace"] for each in reports] == [
        "last", *(f"rescue-{n}" for n in (4, 3, 2, 1))]
    assert stored(state).keys() == real.keys()


def test_an_older_outage_that_never_ended_keeps_its_own_report(runtime, api, guard, state):
    state.mkdir()
    old = json.loads(Path(__file__).with_name("report-v1.json").read_text()) | {
        "startedAt": "2020-01-01T00:00:00Z", "endedAt": None, "levelAfter": None}
    (state / "rescue-1.json").write_text(json.dumps(old))
    fill(runtime, api)
    guard.prune()
    assert (stored(state)["rescue-1.json"], len(stored(state))) == (old, 2)


def test_no_file_time_decides_which_report_is_replaced(runtime, api, guard, state):
    for n in range(8):
        fill(runtime, api, namespace=f"rescue-{n}")
        guard.prune("--all")
        for file in state.iterdir() if n == 4 else ():
            os.utime(file, (2 ** 32, 2 ** 32))
    assert [each["causes"][0]["namespace"] for each in status(state, "-ojson").json(2)["reports"]
            ] == [f"rescue-{n}" for n in (7, 6, 5, 4, 3)]


def test_a_report_names_the_failed_pods_within_its_size(runtime, api, guard, state):
    pods = [api.add(Pod(f"{n:03}" + "x" * 250, "n" * 63), "Failed") for n in range(300)]
    for pod in [*pods, api.add(Pod("fine"), "Succeeded")]:
        runtime.add_stopped_pod(pod)
    guard.prune("--all")

    path, = state.iterdir()
    report = json.loads(path.read_text())
    assert path.stat().st_size < 128 << 10 and report["failedPodCount"] == 300
    assert len(report["failedPods"]) > 40 and {each["uid"] for each in report["failedPods"]} < {
        pod.uid for pod in pods}
    assert "and 297 more" in status(state).text


def test_what_is_no_file_neither_hangs_a_command_nor_lends_its_mode(
        runtime, api, guard, state, tmp_path):
    state.mkdir()
    target = tmp_path / "target"
    target.write_text("kept")
    target.chmod(0o666)
    os.mkfifo(state / "rescue-1.json", 0o666)
    (state / "rescue-2.json").symlink_to(target)
    (state / "rescue-3.json").mkdir()
    assert status(state).stderr.count("not a regular file") == 3

    for n in range(5):
        fill(runtime, api, namespace=f"rescue-{n}")
        assert Path(guard.prune("--all")["report"]).lstat().st_mode == 0o100600

    assert len(status(state, "-o", "json").json(2)["reports"]) == 4
    assert (target.read_text(), (state / "rescue-3.json").is_dir()) == ("kept", True)


def test_a_refused_event_does_not_fail_the_prune(runtime, api, guard):
    fill(runtime, api)
    api.refuse("POST", 403)
    result = guard("prune")
    assert result.status == 0 and "no Event was posted" in result.stderr


@pytest.mark.parametrize("options, cause", [("ro", "read-only"), ("size=4k", "no space")])
def test_a_full_or_read_only_disk_never_stops_the_rescue(start_node, options, cause):
    node = start_node(send_limit=100_000)
    node.run("sh", "-c", f"mkdir /run/disk; mount -t tmpfs -o {options} none /run/disk;"
                         "cat /dev/zero >/run/disk/filler")
    flood.stopped_pod(node.cri, Pod("loop"), ["main"] * 12, pad=10_000)

    result = Guard({"kubeconfig": "none", "state_dir": "/run/disk"}, node)("prune", "-o", "json")

    assert (result.json()["level"], result.json()["report"]) == ("ok", None)
    assert result.stderr.count("cannot save the report") == 1 and cause in result.stderr


def test_the_daemon_leaves_one_report_for_a_rescue_of_several_cycles(runtime, api, guard, state):
    held = [api.add(Pod(f"late-{n}", "ci", FAT), "Running") for n in range(4)]
    for pod in held:
        runtime.add_stopped_pod(pod)
    fill(runtime, api, 2)
    with guard.daemon("--interval=100ms") as daemon:
        wait_for_log(daemon, "level_after=over")
        for pod in held:
            api.set_phase(pod, "Succeeded")
        wait_for_log(daemon, "level_after=ok")
        wait_for("the end", lambda: stored(state)["rescue-1.json"]["levelAfter"] == "ok")
        report, = Asker(daemon.port, state_dir=state)("status", "-ojson").json()["reports"]
        removals = daemon.metric("removed_total")

    assert (report["by"], report["removedItems"]) == ("run", removals)


def test_a_routine_prune_is_no_warning(runtime, api, guard, state):
    fill(runtime, api, 3)
    with guard.daemon("--interval=100ms") as daemon:
        wait_for("the Events", lambda: ("CRIPruned", "Normal") in events(api))
        assert ("CRIListNearLimit", "Normal") in events(api)
        assert " warning " not in daemon.log() and daemon.log().count("cycle summary") == 1
        assert list(wait_for("the report", lambda: stored(state))) == ["prune-1.json"]


def test_a_report_of_format_1_is_shown_and_others_are_named(state):
    state.mkdir()
    original = Path(__file__).with_name("report-v1.json")
    shutil.copy(original, state / "rescue-1.json")
    (state / "rescue-2.json").write_bytes(
        b"\xef\xbb\xbf" + original.read_bytes().replace(b"\n", b"\r\n"))
    (state / "rescue-3.json").write_text('{"formatVersion": 2}')
    (state / "rescue-4.json").write_text('{"formatVersion": 1}')
    (state / "rescue-5.json").write_text("[" * 500_000)
    (state / "prune-1.json").write_text(original.read_text()[:100])

    result = status(state, "-o", "json")

    assert [each | {"file": ""} for each in result.json(2)["reports"]] == 2 * [
        json.loads(original.read_text()) | {"file": ""}]
    assert "rescue-3.json: its format 2 is from a newer" in result.stderr
    assert result.stderr.count("damaged") == 3
    assert status(state).text.count("It removed 8 items") == 2
