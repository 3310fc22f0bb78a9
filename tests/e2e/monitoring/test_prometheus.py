"""The shipped scrape job and alerts, and the runbook that goes with them."""

import re
import signal
import subprocess
from contextlib import contextmanager

import pytest

from harness.guard import Daemon, Guard
from harness.prometheus import SHIPPED, assert_promtool_accepts, prometheus, shipped
from lab import flood, tools
from lab.node import NODE_NAME
from lab.pods import Pod
from lab.wait import wait_for

RULES = {rule["alert"]: rule for group in shipped("alerts.yaml")["groups"]
         for rule in group["rules"]}
CONFIG = "/run/cri-guard.yaml"


@contextmanager
def dry_run(node):
    """A daemon whose metrics address comes from its file, where Guard.daemon() picks one."""
    node.path(CONFIG).touch()
    log_path = node.dir / "cri-guard.log"
    with open(log_path, "wb") as log:
        process = subprocess.Popen(
            [*node.enter(), tools.GUARD, "run", "--dry-run", "--interval=1s", f"--config={CONFIG}"],
            env=node.env, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
    daemon = Daemon(process, 20259, node.network, log_path)
    try:
        wait_for("the metrics endpoint", daemon.is_serving)
        yield daemon
    finally:
        daemon.signal(signal.SIGKILL)
        process.wait()


def test_promtool_accepts_the_rules():
    assert_promtool_accepts("check", "rules", SHIPPED / "alerts.yaml")


def test_the_rules_pass_their_cases():
    assert_promtool_accepts("test", "rules", SHIPPED / "alerts_test.yaml")


@pytest.mark.parametrize("fires", [True, False])
def test_every_alert_has_a_case_that(fires):
    assert RULES.keys() == {
        check["alertname"] for case in shipped("alerts_test.yaml")["tests"]
        for check in case.get("alert_rule_test", []) if bool(check["exp_alerts"]) == fires}


def test_the_runbook_has_a_section_for_every_alert():
    runbook = (tools.ROOT / "docs/runbook.md").read_text()
    assert re.findall(r"^## (CriGuard\w+)\n\n\*\*(\w+), after (\w+)\.\*\*", runbook, re.M) == [
        (name, rule["labels"]["severity"], rule["for"]) for name, rule in RULES.items()]
    for name, rule in RULES.items():
        assert rule["annotations"]["runbook_url"] == (
            f"file:///usr/share/doc/cri-guard/runbook.md#{name.lower()}")


@pytest.mark.parametrize("hurried", [True, pytest.param(False, marks=pytest.mark.full)])
def test_prometheus_finds_the_node_and_fires_the_over_limit_alert(start_cluster, hurried):
    config, rules = shipped("scrape.yaml"), shipped("alerts.yaml")
    if hurried:
        config["scrape_configs"][0]["scrape_interval"] = "1s"
        rules["groups"][0]["interval"] = "1s"
        for rule in rules["groups"][0]["rules"]:
            if rule["alert"] == "CriGuardListOverLimit":
                rule["for"] = "2s"
    cluster = start_cluster()
    firing = 'ALERTS{alertstate="firing"}'

    # A kubelet would clear away pods that the API does not know.
    with cluster.stopped("kubelet"), dry_run(cluster) as daemon:
        with prometheus(cluster, config, rules) as query:
            wait_for("a target that refuses", lambda: query(f'up{{node="{NODE_NAME}"}} == 0'))
            cluster.path(CONFIG).write_text("metrics-address: 0.0.0.0:20259")
            daemon.signal(signal.SIGHUP)
            wait_for("a scrape", lambda: query("cri_guard_runtime_up == 1"))
            assert query(firing) == []

            for number in range(9):
                flood.stopped_pod(cluster.cri, Pod(f"job-{number}"), names="abcd", pad=500_000)
            [alert] = wait_for("the alert", lambda: query(firing), 300)
            assert alert == {
                "__name__": "ALERTS", "alertstate": "firing", "alertname": "CriGuardListOverLimit",
                "severity": "critical", "job": "cri-guard", "instance": NODE_NAME,
                "node": NODE_NAME}

            Guard(node=cluster).prune()
            wait_for("the alert to end", lambda: query(firing) == [], 300)
