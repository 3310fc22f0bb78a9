"""One line for each removal and each change of level, and none for an idle cycle."""

import json
import shlex
from datetime import datetime

import pytest

from harness.progress import wait_for_cycles, wait_for_log
from lab.pods import Pod


def parse_text(line):
    time, level, *words = shlex.split(line)
    return {"time": time, "level": level,
            "msg": " ".join(word for word in words if "=" not in word),
            **dict(word.split("=", 1) for word in words if "=" in word)}


PARSERS = {"text": parse_text, "json": json.loads}


@pytest.mark.parametrize("form", PARSERS)
def test_a_rescue_is_its_levels_and_its_removals(runtime, quick, form):
    pod = Pod("web", "shop", annotations={"password": "hunter2"})
    exits = runtime.add_restarting_pod(pod, exits=12, pad=10_000)

    with quick.using(message_limit=100_000, log_format=form, kubeconfig="none").daemon() as daemon:
        wait_for_log(daemon, "cycle summary")
        wait_for_cycles(runtime, 5)
        log = daemon.log()

    records = [PARSERS[form](line) for line in log.splitlines()]
    removals = [each for each in records if each["msg"] == "removed"]
    *_, ok, summary = others = [each for each in records if each not in removals]
    assert [(each["level"], each["msg"]) for each in others if each["msg"] != "level is high"] == [
        ("info", "started"), ("warning", "level is over the limit"), ("info", "level is ok"),
        ("info", "cycle summary")]
    assert (summary["level_before"], int(summary["containers"])) == ("over", len(removals))
    assert runtime.reply_bytes("containers") <= int(ok["containers_bytes"]) < 70_000
    assert sorted(each["id"] for each in removals) == sorted(set(exits) - runtime.ids())
    for each in removals:
        assert str(each["exit_code"]) == "42"
        assert each.items() >= {
            "msg": "removed", "kind": "container", "namespace": "shop", "pod": "web",
            "pod_uid": pod.uid,
            "reason": "superseded", "log_path": f"/var/log/pods/{each['id']}.log"}.items()
    assert all(datetime.fromisoformat(each["time"]).tzinfo for each in records)
    assert "hunter2" not in log


@pytest.mark.parametrize("flags", [
    {}, {"message_limit": 1024}, {"message_limit": 1024, "kubeconfig": "none"},
    {"message_limit": 1024, "dry_run": "true"}], ids=["ok", "stuck over", "no API", "dry run"])
def test_cycles_that_change_nothing_log_nothing(runtime, api, quick, flags):
    runtime.add_restarting_pod(api.add(Pod("web"), "Running"), exits=2, pad=2000)
    runtime.add_stopped_pod(api.add(Pod("job"), "Running"))

    with quick.using(**flags).daemon() as daemon:
        daemon.wait_for_metric("api_up", None if "kubeconfig" in flags else 1)
        wait_for_cycles(runtime, 4)
        settled = daemon.log()
        wait_for_cycles(runtime, 5)
        assert daemon.log() == settled


def test_an_outage_is_not_logged_in_every_cycle(runtime, quick):
    with quick.using(log_format="json").daemon() as daemon:
        daemon.wait_for_metric("api_up", 1)
        wait_for_cycles(runtime, 1)
        earlier = len(daemon.log())
        runtime.fail("ListPodSandbox", "INTERNAL", "database is locked")
        wait_for_cycles(runtime, 5)
        runtime.clear_faults()
        wait_for_cycles(runtime, 2)
        began, ended = map(json.loads, daemon.log()[earlier:].splitlines())
    assert "database is locked" in began["msg"]
    assert (began["level"], ended["level"]) == ("warning", "info")


@pytest.mark.parametrize("form", PARSERS)
def test_an_odd_name_stays_on_its_line(runtime, eager, form):
    runtime.add_restarting_pod(Pod('two\nlines "quoted" \x1b[31m'), exits=2)

    with eager.using(log_format=form, kubeconfig="none").daemon() as daemon:
        daemon.wait_for_metric("removed_total", 1)
        log = daemon.log()
    [line] = [line for line in log.splitlines() if "quoted" in line]
    assert PARSERS[form](line)["reason"] == "superseded" and "\x1b" not in log


@pytest.mark.parametrize("least, levels", [("debug", {"debug", "info", "warning"}),
                                           ("Warning", {"warning"}), ("error", set())])
def test_the_log_level(runtime, quick, least, levels):
    runtime.add_restarting_pod(Pod("web"), exits=12, pad=10_000)

    with quick.using(message_limit=100_000, log_level=least, kubeconfig="none").daemon() as daemon:
        daemon.wait_for_metric("removed_total", 8)
        wait_for_cycles(runtime, 2)
        assert {parse_text(line)["level"] for line in daemon.log().splitlines()} == levels
