"""`audit` with no file: this host's processes and the files that configure them."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from auditing import FLAG, MANIFEST, NAME, pod, verdicts
from lab.wait import wait_for

MANAGER = "kube-controller-manager"
VENDOR = f"/usr/local/lib/systemd/system/{MANAGER}.service"
LOCAL = f"/etc/systemd/system/{MANAGER}.service"
RESTART = f"[Service]\nExecStart=\nExecStart=/bin/{MANAGER} {FLAG}="
K3S_UNIT = "/etc/systemd/system/k3s.service"
K3S_CONFIG = "/etc/rancher/k3s/config.yaml"
K3S_KEY = "kube-controller-manager-arg"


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


def k3s_unit(*words):
    """In the layout of the installer, whose last line ends in a backslash too."""
    lines = "".join(f"\t'{word}' \\\n" for word in words)
    return ("[Service]\nEnvironmentFile=-/etc/systemd/system/k3s.service.env\n"
            f"ExecStart=/usr/local/bin/k3s \\\n    server \\\n{lines}\nRestart=always\n")


@pytest.mark.parametrize("in_file, in_unit, value, source", [
    (None, 200, 200, K3S_UNIT), (10, 0, 0, K3S_UNIT), (0, 10, 10, K3S_UNIT),
    (10, None, 10, K3S_CONFIG), (None, None, None, K3S_CONFIG)])
def test_k3s_takes_its_command_line_over_its_file(host, in_file, in_unit, value, source):
    if in_file is not None:
        host.write(K3S_CONFIG, f"{K3S_KEY}: [{NAME}={in_file}]\n")
    flag = "v=2" if in_unit is None else f"{NAME}={in_unit}"
    host.write(K3S_UNIT, k3s_unit(f"--{K3S_KEY}", flag))
    host.run("/usr/local/bin/k3s server")
    (finding,) = host.audit(int(not value))["findings"]
    assert (finding["form"], finding["configured"], finding["source"]) == ("k3s", value, source)
    assert value or ("last option" in finding["remedy"]) == (in_unit is not None)


@pytest.mark.parametrize("words, environment, value", [
    (["--config", "/etc/a.yaml"], "", 6), (["-c=/etc/a.yaml"], "K3S_CONFIG_FILE='/etc/b.yaml'", 7)])
def test_k3s_may_name_another_file(host, words, environment, value):
    for name, each in (K3S_CONFIG, 5), ("/etc/a.yaml", 6), ("/etc/b.yaml", 7):
        host.write(name, f"{K3S_KEY}: {NAME}={each}\n")
    host.write(K3S_UNIT, k3s_unit(*words))
    host.write(K3S_UNIT + ".env", environment)
    assert verdicts(host.audit()) == [("k3s", value, "PASS")]


def test_a_k3s_process_that_shows_its_flags_is_compared_with_its_unit(host):
    host.write(K3S_UNIT, k3s_unit(f"--{K3S_KEY}={NAME}=5"))
    host.run("/usr/local/bin/k3s", "server", f"--{K3S_KEY}={NAME}=0")
    report = host.audit(1)
    assert verdicts(report) == [("process", 0, "FAIL"), ("k3s", 5, "PASS")]
    assert len(report["disagreements"]) == 1


def test_a_flag_that_a_drop_in_takes_back_leaves_k3s_its_verdict(host):
    host.write(K3S_UNIT, k3s_unit(f"--{K3S_KEY}={NAME}=0"))
    host.write(K3S_UNIT + ".d/a.conf",
               f"[Service]\nExecStart=\nExecStart=k3s server --{K3S_KEY}={NAME}=5\n")
    assert verdicts(host.audit()) == [("k3s", 5, "PASS")]


def test_k3s_without_a_unit_says_what_it_could_not_see(host):
    host.write(K3S_CONFIG, f"{K3S_KEY}: {NAME}=5\n")
    assert "command line" in host.audit()["notes"][0]


def test_a_server_that_disables_the_manager_has_no_verdict(host):
    host.write(K3S_CONFIG, f"{K3S_KEY}: {NAME}=5\n")
    host.write(K3S_UNIT, k3s_unit("--disable-controller-manager"))
    report = host.audit()
    assert report["findings"] == [] and "disabled" in report["notes"][0]


def test_rke2s_server_unit_does_not_make_an_agent_a_server(host):
    unit = "[Service]\nExecStart=/usr/local/bin/rke2 server\n"
    host.write("/usr/local/lib/systemd/system/rke2-server.service", unit)
    assert host.audit()["findings"] == []
    host.path("/var/lib/rancher/rke2/server/tls").mkdir(parents=True)
    assert verdicts(host.audit()) == [("rke2", None, "PASS")]


@pytest.mark.parametrize("files, value, source", [
    ({}, 5, f"{VENDOR}:2"),
    ({"/etc/flags": f"# A\n; A={FLAG}=1\nA=\"--v=2 \\\n {FLAG}=6\"\n"}, 6, "/etc/flags:3"),
    ({"/etc/flags": f"A=--v=2 {FLAG}=6\r\n"}, 6, "/etc/flags:1"),
    ({f"{LOCAL}.d/a.conf": f"[Service]\nEnvironment=A={FLAG}=7\n"}, 7, f"{LOCAL}.d/a.conf:2"),
    ({f"{LOCAL}.d/a.conf": f"[Service]\nEnvironment=A={FLAG}=7\n", "/etc/flags": f"A={FLAG}=6"},
     6, "/etc/flags:1"),
    ({f"{LOCAL}.d/a.conf": "[Service]\nEnvironment=\n"}, None, f"{VENDOR}:4"),
    ({f"{LOCAL}.d/a.conf": "[Service]\nUnsetEnvironment=A\n"}, None, f"{VENDOR}:4"),
    ({f"{LOCAL}.d/a.conf": RESTART + "8", f"{VENDOR}.d/b.conf": RESTART + "9",
      f"{LOCAL}.d/c.conf.old": RESTART + "0"}, 9, f"{VENDOR}.d/b.conf:3"),
    ({f"{LOCAL}.d/a.conf": RESTART + "8", f"{VENDOR}.d/a.conf": RESTART + "9"},
     8, f"{LOCAL}.d/a.conf:3"),
    ({LOCAL: RESTART + "${N}\nEnvironment=N=3"}, 3, f"{LOCAL}:4"),
])
def test_a_unit_is_read_as_systemd_reads_it(host, files, value, source):
    host.write(VENDOR, f"[Service]\nEnvironment=A={FLAG}=5\nEnvironmentFile=-/etc/flags\n"
                       f"ExecStart=/bin/{MANAGER} $A $UNSET\n")
    for name, text in files.items():
        host.write(name, text)
    (finding,) = host.audit(int(not value))["findings"]
    assert (finding["configured"], "{source}:{line}".format(**finding)) == (value, source)


def test_an_environment_file_has_no_trailing_comments(host):
    host.write(LOCAL, f"[Service]\nEnvironmentFile=/etc/flags\nExecStart=/bin/{MANAGER} $A\n")
    host.write("/etc/flags", f"# It's a comment.\nA={FLAG}=5 # It is not.\n")
    host.guard("audit").assert_fatal("/etc/flags:2", "as an argument")


def test_a_missing_environment_file_leaves_the_verdict_to_the_process(host):
    host.write(LOCAL, f"[Service]\nEnvironmentFile=/etc/absent\nExecStart=/bin/{MANAGER} $A\n")
    host.guard("audit").assert_fatal(f"{LOCAL}:3", "$A")
    host.run(MANAGER, f"{FLAG}=5")
    assert verdicts(host.audit()) == [("process", 5, "PASS")]


def test_a_process_whose_threshold_was_taken_for_a_value_does_not_pass(host):
    host.run(MANAGER, "--cluster-name", f"{FLAG}=5")
    host.guard("audit").assert_fatal("process", "--cluster-name has no value")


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
