"""The alerts as the chart's values change them, judged by real promtool."""

import re
import tarfile

import pytest
import yaml

from harness.prometheus import assert_promtool_accepts, shipped
from lab import tools

RUNBOOK = tools.ROOT / "docs/runbook.md"


def by_name(spec):
    return {rule["alert"]: rule for group in spec["groups"] for rule in group["rules"]}


SHIPPED = by_name(shipped("alerts.yaml"))
NEAR = {'cri_guard_message_limit_bytes{node="a"}': "1000x30",
        'cri_guard_watermark_bytes{node="a", mark="high"}': "700x30",
        'cri_guard_list_response_bytes{node="a", list="containers"}': "900x30"}


def rules(chart, **values):
    settings = {f"prometheusRule.{key}": each for key, each in values.items()}
    return chart.render(settings | {"prometheusRule.enabled": True}).one("PrometheusRule")["spec"]


def assert_firing(spec, folder, series, expected):
    """After half an hour of those series, exactly the expected (alert, node) pairs fire."""
    (folder / "rules.yaml").write_text(yaml.safe_dump(spec))
    (folder / "test.yaml").write_text(yaml.safe_dump({"rule_files": ["rules.yaml"], "tests": [{
        "interval": "1m",
        "input_series": [{"series": name, "values": values} for name, values in (
            series | {'up{job="cri-guard", node="a"}': "1x30"}).items()],
        "promql_expr_test": [{
            "expr": 'count by (alertname, node) (ALERTS{alertstate="firing"})', "eval_time": "30m",
            "exp_samples": [{"labels": f'{{alertname="{name}", node="{node}"}}', "value": 1}
                            for name, node in expected]}]}]}))
    assert_promtool_accepts("test", "rules", folder / "test.yaml")


def test_one_alert_changes_and_the_others_stay(chart):
    changed = by_name(rules(chart, alerts={
        "CriGuardDown": {"severity": "page", "for": "0s", "labels": {"team": "ci"}},
        "CriGuardStale": {"enabled": False}}))
    expected = {name: rule for name, rule in SHIPPED.items() if name != "CriGuardStale"}
    assert changed == expected | {"CriGuardDown": SHIPPED["CriGuardDown"] | {
        "for": "0s", "labels": {"severity": "page", "team": "ci"}}}


def test_labels_and_the_runbooks_address_reach_every_alert(chart):
    changed = by_name(rules(chart, runbookUrl="https://wiki.invalid/guard",
                            alertLabels={"team": "nodes"},
                            alerts={"CriGuardDown": {"labels": {"team": "ci"}}}))
    assert {name: (rule["annotations"]["runbook_url"], rule["labels"]["team"])
            for name, rule in changed.items()} == {
        name: (f"https://wiki.invalid/guard#{name.lower()}",
               "ci" if name == "CriGuardDown" else "nodes") for name in SHIPPED}


@pytest.mark.parametrize("threshold, text", [(0, "0"), (2_000_000, "2000000"), ("0.9", "0.9")])
def test_every_threshold_of_the_runbook_can_be_set(chart, tmp_path, threshold, text):
    stated = dict(re.findall(r"^\| `(CriGuard\w+)` \| ([\d.]+) \|", RUNBOOK.read_text(), re.M))
    assert stated == {name: found[1] for name, rule in SHIPPED.items()
                      if (found := re.search(r"([\d.]+) # threshold", rule["expr"]))}
    spec = rules(chart, alerts=dict.fromkeys(stated, {"threshold": threshold}))
    for name, default in stated.items():
        assert by_name(spec)[name]["expr"] == SHIPPED[name]["expr"].replace(
            f"{default} # threshold", f"{text} # threshold")
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump(spec))
    assert_promtool_accepts("check", "rules", tmp_path / "rules.yaml")


@pytest.mark.parametrize("alerts, firing", [
    ({}, ["CriGuardListNearLimit"]),
    ({"CriGuardListNearLimit": {"threshold": 0.95}}, []),
    ({"CriGuardListOverLimit": {"threshold": 0.8, "severity": "page", "labels": {"team": "ci"}}},
     ["CriGuardListOverLimit"]),
    ({"CriGuardListOverLimit": {"threshold": 0.8, "enabled": False}}, ["CriGuardListNearLimit"])])
def test_a_symptom_is_silent_only_while_the_page_fires(chart, tmp_path, alerts, firing):
    assert_firing(rules(chart, alerts=alerts), tmp_path, NEAR, [(name, "a") for name in firing])


def test_only_the_chosen_nodes_need_a_guard(chart, tmp_path):
    assert_firing(rules(chart, guardedNodes='kube_node_info{node=~"ci-.*$"}'), tmp_path,
                  {f'kube_node_info{{node="{node}"}}': "1x30" for node in ("ci-1", "web-1")},
                  [("CriGuardNodeUnguarded", "ci-1")])


@pytest.mark.parametrize("alerts, named", [
    ({"CriGuardDwon": {"enabled": False}}, "there is no alert CriGuardDwon"),
    ({"CriGuardDown": {"threshold": 1}}, "CriGuardDown has no threshold"),
    ({"CriGuardStale": {"threshold": "10m"}}, "threshold"),
    ({"CriGuardDown": {"for": "soon"}}, "for"),
    ({"CriGuardDown": {"labels": {"my-team": "ci"}}}, "my-team"),
    ({"CriGuardDown": {"labels": {"node": "a"}}}, "node")])
def test_a_bad_value_is_refused_by_name(chart, alerts, named):
    result = chart.template({"prometheusRule.enabled": True, "prometheusRule.alerts": alerts})
    assert (result.returncode, result.stdout) == (1, "")
    assert named in result.stderr


def test_the_package_holds_the_runbook(chart):
    with tarfile.open(chart.path) as package:
        assert package.extractfile("cri-guard/runbook.md").read() == RUNBOOK.read_bytes()
