"""The shipped unit, under real systemd, against real containerd and a real API server."""

import re

import pytest
import yaml

from harness.systemd import UNIT, booted
from harness.tenants import Tenants
from lab import flood
from lab.cri import KUBELET_LIMIT
from lab.pods import Pod
from lab.wait import wait_for

WATCHDOG_SECONDS = 6
SHORT_WATCHDOG = (f"WatchdogSec={WATCHDOG_SECONDS}s", "RestartSec=100ms")


@pytest.fixture(scope="module")
def machine(start_cluster):
    with booted(start_cluster(complete=True)) as machine:
        yield machine


@pytest.fixture
def host(machine):
    yield machine
    print(machine.journal())
    machine.reset()


def start(host):
    """Returns the guard's process id, once it has read the runtime."""
    host.systemctl("start", UNIT)
    host.endpoint.wait_for_metric("runtime_up", 1)
    return host.show("MainPID")


def wait_for_restart(host, pid):
    wait_for("a restart", lambda: host.show("MainPID") not in (pid, "0")
             and host.show("SubState") == "running")
    host.endpoint.wait_for_metric("runtime_up", 1)


def wait_for_journal(host, text):
    wait_for(f"'{text}' in the journal", lambda: text in host.journal(), 60)


def test_the_unit_is_valid_and_its_exposure_is_at_most_two(host):
    verified = host.run("systemd-analyze", "verify", UNIT)
    assert (verified.returncode, verified.stdout + verified.stderr) == (0, "")

    report = host.run("systemd-analyze", "security", "--offline=true", UNIT).stdout
    assert float(re.search(r"Overall exposure level for \S+ ([\d.]+)", report)[1]) <= 2.0, report


def test_it_sees_that_a_deleted_pods_token_volume_is_gone(host):
    cluster = host.node
    Tenants(cluster).finish("default/deleted")
    host.configure("maximum-dead-containers: 0\nminimum-container-ttl-duration: 0s")
    with cluster.frozen("kubelet"):
        cluster.force_delete("deleted")
        start(host)
        host.endpoint.wait_for_metric("removed_total", 1, kind="container", reason="gone")


def test_the_memory_limit_follows_the_largest_reply(host):
    size = yaml.safe_load(host.run("cri-guard", "check-config").stdout)["max-reply-size"]
    assert int(host.show("MemoryMax")) == (4 * int(size.removesuffix("Mi")) + 128) << 20


def test_it_starts_confined_with_no_configuration_and_stops_cleanly(host):
    host.systemctl("enable", UNIT)
    pid = start(host)

    host.endpoint.wait_for_metric("api_up", 1)
    assert [host.endpoint.get(path)[0] for path in ("/healthz", "/readyz")] == [200, 200]
    status = host.path(f"/proc/{pid}/status").read_text()
    assert {"CapEff:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2"} <= set(status.split("\n"))
    assert "Read-only" in host.run("nsenter", f"--target={pid}", "--mount",
                                   "touch", "/etc/probe").stderr
    host.run("nsenter", f"--target={pid}", "--mount",
             "touch", "/var/lib/cri-guard").check_returncode()

    host.systemctl("stop", UNIT)
    assert (host.show("Result"), host.show("ExecMainStatus")) == ("success", "0")


def test_it_rescues_a_node_under_the_hardening(host):
    cri = host.node.cri
    # A kubelet would clear away pods that the API does not know before the guard could.
    with host.node.stopped("kubelet"):
        for number in range(9):
            flood.stopped_pod(cri, Pod(f"job-{number}"), names="abcd", pad=500_000)
        assert cri.refusal("containers")

        start(host)

        wait_for("the low watermark", lambda: not cri.refusal("containers")
                 and cri.reply_bytes("containers") <= KUBELET_LIMIT // 2)
        wait_for_journal(host, "level is ok")
        assert host.endpoint.metric("removed_total", reason="gone") > 0
        assert host.endpoint.metric("errors_total") == 0
        flood.remove_everything(cri)


def test_it_starts_while_the_runtime_is_down(host):
    host.configure("interval: 1s")
    with host.node.stopped("containerd"):
        host.node.path("/run/containerd/containerd.sock").unlink()
        host.systemctl("start", UNIT)
        pid = host.show("MainPID")
        host.endpoint.wait_for_metric("runtime_up", 0)
        assert [host.endpoint.get(path)[0] for path in ("/healthz", "/readyz")] == [200, 503]

    host.endpoint.wait_for_metric("runtime_up", 1)
    assert host.show("MainPID") == pid


def test_a_reload_applies_a_good_file_and_fails_on_a_bad_one(host):
    pid = start(host)
    host.configure("message-limit: 8Mi")
    host.systemctl("reload", UNIT)
    host.endpoint.wait_for_metric("message_limit_bytes", 8 << 20)

    host.configure("message-limit: 4Mi\nintervall: 1s")
    assert host.run("systemctl", "reload", UNIT).returncode != 0

    wait_for("the reason", lambda: "/etc/cri-guard/config.yaml:2: intervall"
             in host.run("journalctl", "--identifier=cri-guard").stdout, 60)
    assert (host.show("SubState"), host.show("MainPID")) == ("running", pid)
    assert host.endpoint.metric("message_limit_bytes") == 8 << 20


def test_a_killed_guard_is_restarted(host):
    pid = start(host)
    host.run("kill", "-KILL", pid).check_returncode()

    wait_for_restart(host, pid)
    assert host.show("NRestarts") == "1"


def test_a_frozen_runtime_causes_no_watchdog_kill(host):
    # One hung call outlasts the watchdog.
    host.configure(f"interval: 1s\ntimeout: {WATCHDOG_SECONDS + 2}s")
    host.drop_in(*SHORT_WATCHDOG)
    pid = start(host)

    host.node.signal("containerd", "STOP")
    try:
        host.endpoint.wait_for_metric("runtime_up", 0)
        assert host.endpoint.metric("list_response_bytes") is None
    finally:
        host.node.signal("containerd", "CONT")

    host.endpoint.wait_for_metric("runtime_up", 1)
    assert (host.show("MainPID"), host.show("NRestarts")) == (pid, "0")


def test_a_frozen_guard_is_restarted(host):
    host.drop_in(*SHORT_WATCHDOG)
    pid = start(host)
    host.run("kill", "-STOP", pid).check_returncode()

    wait_for_restart(host, pid)
    wait_for_journal(host, "Watchdog timeout")


@pytest.mark.parametrize("owner, settings", [
    ("0", ()), ("1234", ("CapabilityBoundingSet=CAP_DAC_OVERRIDE",))])
def test_the_documented_drop_in_lets_it_write_a_textfile(host, owner, settings):
    folder = f"/var/lib/textfiles-{owner}"
    host.run("install", "--directory", f"--owner={owner}", folder).check_returncode()
    host.configure(f"interval: 1s\ntextfile: {folder}/cri-guard.prom")
    host.drop_in(f"ReadWritePaths={folder}", *settings)
    start(host)

    file = host.path(f"{folder}/cri-guard.prom")
    first = wait_for("the textfile", lambda: file.exists() and file.read_text(), 60)
    wait_for("its replacement", lambda: file.read_text() != first, 60)
    assert file.stat().st_mode & 0o777 == 0o644
    assert host.endpoint.metric("errors_total", operation="textfile") == 0


def test_a_credential_plugin_runs_under_the_hardening(host):
    pem = host.path("/var/lib/kubelet/pki/kubelet-client-1.pem").read_text().replace("\n", r"\n")
    host.write("/home/kubernetes/credential.json", f"""
        {{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential",
          "status": {{"clientCertificateData": "{pem}", "clientKeyData": "{pem}"}}}}""")
    kubeconfig = yaml.safe_load(host.path("/etc/kubernetes/kubelet.conf").read_text())
    kubeconfig["users"][0]["user"] = {"exec": {
        "apiVersion": "client.authentication.k8s.io/v1", "interactiveMode": "Never",
        "command": "cat", "args": ["/home/kubernetes/credential.json"]}}
    host.write("/etc/kubernetes/plugin.conf", yaml.safe_dump(kubeconfig))
    host.configure("interval: 1s\nkubeconfig: /etc/kubernetes/plugin.conf")

    start(host)

    host.endpoint.wait_for_metric("api_up", 1)
