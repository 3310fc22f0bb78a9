"""`audit` with no file: this host's processes and the files that configure them."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from auditing import FLAG, MANIFEST, NAME, pod, verdicts
from lab.wait import wait_for

MANAGER = "kube-controller-manager"


def test_a_worker_has_nothing_to_check(host):
    host.write("/etc/kubernetes/manifests/proxy.yaml", "kind: Pod\n")
    host.write("/etc/rancher/k3s/config.yaml", "server: https://server.invalid\n")
    result = host.guard("audit")
    assert result.status == 0 and "nothing to check" in result.stdout
    host.guard("audit", "--fix=10").assert_fatal(MANIFEST)


def test_a_process_and_a_manifest_that_agree_pass(host):
    host.write(MANIFEST, pod(f"{FLAG}=5"))
    host.run(MANAGER, FLAG, "5")
    report = host.audit()
    assert verdicts(report) == [("process", 5, "PASS"), ("static-pod", 5, "PASS")]
    assert report["disagreements"] == report["notes"] == []


def test_a_disagreement_fails_though_both_values_pass(host):
    host.write(MANIFEST, pod(f"{FLAG}=5"))
    host.run(MANAGER, f"{FLAG}=6")
    report = host.audit(1)
    assert verdicts(report) == [("process", 6, "PASS"), ("static-pod", 5, "PASS")]
    (disagreement,) = report["disagreements"]
    assert MANIFEST in disagreement and "is 5" in disagreement and "is 6" in disagreement


def test_a_backup_that_the_kubelet_would_run_is_checked_too(host):
    host.write(MANIFEST, pod(f"{FLAG}=5"))
    host.write(MANIFEST + ".bak", pod())
    host.write("/etc/kubernetes/manifests/.hidden", pod(f"{FLAG}=0"))
    report = host.audit(1)
    assert verdicts(report) == [("static-pod", 5, "PASS"), ("static-pod", None, "FAIL")]
    assert "only files were checked" in report["notes"][0]


def test_a_broken_manifest_is_not_taken_for_a_worker(host):
    host.write(MANIFEST, "spec: [")
    host.guard("audit").assert_fatal(MANIFEST, "invalid YAML")


def test_a_k3s_server_needs_no_configuration_file(host):
    host.path("/var/lib/rancher/k3s/server/tls").mkdir(parents=True)
    assert verdicts(host.audit(1)) == [("k3s", None, "FAIL")]
    host.write("/etc/rancher/k3s/config.yaml.d/a.yaml", f"kube-controller-manager-arg+: {NAME}=5")
    assert verdicts(host.audit()) == [("k3s", 5, "PASS")]


def test_a_fix_that_the_process_does_not_follow_is_rolled_back(host):
    host.write(MANIFEST, pod())
    host.run(MANAGER)
    result = host.guard("audit", "--fix=10", "--wait=1s")
    assert result.status == 2 and "was restored" in result.stderr
    assert host.path(MANIFEST).read_text() == pod()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("started", [False, True])
def test_an_interrupted_fix_is_rolled_back_unless_the_new_process_runs(host, number, started):
    host.write(MANIFEST, pod())
    with host.guard.start(["audit", "--fix=10"], stderr=subprocess.PIPE) as nsenter:
        wait_for("the edit", lambda: host.path(MANIFEST).read_text() != pod())
        if started:
            host.run(MANAGER, f"{FLAG}=10")
        os.kill(int(Path(f"/proc/{nsenter.pid}/task/{nsenter.pid}/children").read_text()), number)
        complaint = nsenter.stderr.read().decode()
    assert nsenter.returncode == 2 and "interrupted" in complaint
    assert ("the edit stays" if started else "was restored") in complaint
    assert host.path(MANIFEST).read_text() == (pod(f"{FLAG}=10") if started else pod())
