"""The scrape as a contract: its exact text, and the docs and alerts that rely on it.

After a deliberate change, delete golden/metrics.prom and run this file. It writes the new scrape
and fails once, so that the difference gets read.
"""

import os
import re
from pathlib import Path

import pytest

from harness.prometheus import SHIPPED, assert_promtool_accepts
from lab import tools
from lab.pods import Pod
from lab.wait import wait_for

GOLDEN = Path(__file__).with_name("golden") / "metrics.prom"


def steady(scrape):
    """Without the values that differ from run to run, or from release to release."""
    scrape = re.sub(r"^(cri_guard_\w+_seconds\S*) .*", r"\1 0", scrape, flags=re.M)
    return re.sub(r'version="[^"]*"', 'version="0"', scrape)


def families(scrape):
    return set(re.findall(r"^# TYPE (\w+)", scrape, re.M))


@pytest.fixture
def scrape(runtime, api, guard):
    runtime.add_restarting_pod(api.add(Pod("web", "shop"), "Running"), exits=2)
    runtime.add_stopped_pod(api.add(Pod("job", "ci"), "Succeeded"), pad=5000)
    with guard.daemon("--interval=1s") as daemon:
        daemon.wait_for_metric("api_up", 1)
        daemon.wait_for_metric("runtime_up", 1)
        return daemon.get("/metrics")[1]


def test_the_scrape_is_the_golden_one(scrape):
    if not GOLDEN.exists():
        GOLDEN.parent.mkdir(exist_ok=True)
        GOLDEN.write_text(steady(scrape))
        owner = Path(__file__).stat()
        for path in (GOLDEN.parent, GOLDEN):
            os.chown(path, owner.st_uid, owner.st_gid)
        pytest.fail(f"wrote {GOLDEN}: read its diff, and commit it")
    assert steady(scrape) == GOLDEN.read_text(), __doc__


def test_promtool_accepts_the_scrape(scrape):
    assert_promtool_accepts("check", "metrics", stdin=scrape)


def test_the_docs_list_every_metric_and_label_value():
    golden = GOLDEN.read_text()
    docs = (tools.ROOT / "docs/metrics.md").read_text()
    assert set(re.findall(r"^\| `(cri_guard_\w+)` \|", docs, re.M)) == families(golden)
    values = re.findall(r'\b(?:list|mark|state|kind|reason|operation)="(\w+)"', golden)
    assert {value for value in values if f"`{value}`" not in docs} == set()


def test_the_alerts_use_only_metrics_that_exist():
    used = set(re.findall(r"cri_guard_\w+", (SHIPPED / "alerts.yaml").read_text()))
    assert used - families(GOLDEN.read_text()) == set()


def test_the_textfile_is_the_scrape_and_is_replaced_whole(runtime, guard, tmp_path):
    file = tmp_path / "cri-guard.prom"
    runtime.add_stopped_pod(Pod("job"))

    with guard.daemon("--interval=1s", f"--textfile={file}") as daemon:
        wait_for("the textfile", lambda: file.exists()
                 and steady(file.read_text()) == steady(daemon.get("/metrics")[1]), 60)
        with file.open() as reader:
            runtime.add_stopped_pod(Pod("later"))
            wait_for("a new one", lambda: 'containers{state="exited"} 2' in file.read_text(), 60)
            old = reader.read()
    assert 'containers{state="exited"} 1' in old
    assert_promtool_accepts("check", "metrics", stdin=old)
