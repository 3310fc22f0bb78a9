"""`audit` with no file, on a lab node. A shell stands in for the process: only its words count."""

import shutil
import subprocess
from contextlib import contextmanager

import pytest

from auditing import FLAG, MANIFEST, NAME, pod, verdicts
from harness.guard import Guard


@pytest.fixture(scope="module")
def node(start_node):
    return start_node()


@pytest.fixture
def host(node):
    for folder in "/etc/kubernetes", "/etc/rancher", "/var/lib/rancher":
        shutil.rmtree(node.path(folder), ignore_errors=True)
    return Guard(node=node)


def write(node, name, text):
    node.path(name).parent.mkdir(parents=True, exist_ok=True)
    node.path(name).write_text(text)


@contextmanager
def running(node, *flags):
    script = 'exec -a kube-controller-manager bash -c "echo; read -r; :" "$@"'
    with subprocess.Popen([*node.enter(), "bash", "-c", script, "-", *flags], env=node.env,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield


def test_a_worker_has_nothing_to_check(node, host):
    write(node, "/etc/kubernetes/manifests/proxy.yaml", "kind: Pod\n")
    write(node, "/etc/rancher/k3s/config.yaml", "server: https://server.invalid\n")
    result = host("audit")
    assert result.status == 0 and "nothing to check" in result.stdout
    host("audit", "--fix=10", "--backup-dir", node.dir / "backups").assert_fatal(MANIFEST)


def test_a_process_and_a_manifest_that_agree_pass(node, host):
    write(node, MANIFEST, pod(f"{FLAG}=5"))
    with running(node, FLAG, "5"):
        report = host("audit", "-o", "json").json()
    assert verdicts(report) == [("process", 5, "PASS"), ("static-pod", 5, "PASS")]
    assert report["disagreements"] == report["notes"] == []


def test_a_disagreement_fails_though_both_values_pass(node, host):
    write(node, MANIFEST, pod(f"{FLAG}=5"))
    with running(node, f"{FLAG}=6"):
        report = host("audit", "-o", "json").json(1)
    assert verdicts(report) == [("process", 6, "PASS"), ("static-pod", 5, "PASS")]
    (disagreement,) = report["disagreements"]
    assert MANIFEST in disagreement and "is 5" in disagreement and "is 6" in disagreement


def test_a_backup_that_the_kubelet_would_run_is_checked_too(node, host):
    write(node, MANIFEST, pod(f"{FLAG}=5"))
    write(node, MANIFEST + ".bak", pod())
    write(node, "/etc/kubernetes/manifests/.hidden", pod(f"{FLAG}=0"))
    report = host("audit", "-o", "json").json(1)
    assert verdicts(report) == [("static-pod", 5, "PASS"), ("static-pod", None, "FAIL")]
    assert "only files were checked" in report["notes"][0]


def test_a_broken_manifest_is_not_taken_for_a_worker(node, host):
    write(node, MANIFEST, "spec: [")
    host("audit").assert_fatal(MANIFEST, "invalid YAML")


def test_a_k3s_server_needs_no_configuration_file(node, host):
    node.path("/var/lib/rancher/k3s/server/tls").mkdir(parents=True)
    assert verdicts(host("audit", "-o", "json").json(1)) == [("k3s", None, "FAIL")]
    write(node, "/etc/rancher/k3s/config.yaml.d/a.yaml", f"kube-controller-manager-arg+: {NAME}=5")
    assert verdicts(host("audit", "-o", "json").json()) == [("k3s", 5, "PASS")]


def test_a_fix_that_the_process_does_not_follow_is_rolled_back(node, host):
    write(node, MANIFEST, pod())
    with running(node):
        result = host("audit", "--fix=10", "--wait=1s", "--backup-dir", node.dir / "backups")
    assert result.status == 2 and "was restored" in result.stderr
    assert node.path(MANIFEST).read_text() == pod()
