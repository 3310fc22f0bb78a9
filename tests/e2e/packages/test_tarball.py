"""The portable tarball, on hosts that are nothing like the one that built it."""

import json
import re
import shutil

import pytest

from harness.fake_api import TOKEN, certify
from harness.guard import Guard, removed
from lab import flood, tools
from lab.cri import KUBELET_LIMIT
from lab.node import NODE_NAME
from lab.pods import Pod
from packaged import kubeconfig, overflow, run, write

ROOT = "/run/bare"
FOLDER = "/home/on call/tools: new"
KUBECONFIG = "etc/kubernetes/kubelet.conf"


@pytest.fixture
def root(node, node_api, unpacked):
    """A root on the node with no library, loader or shell, and a link to the guard on its PATH."""
    root = node.path(ROOT)
    shutil.copytree(unpacked, node.path(f"{ROOT}{FOLDER}/cri-guard"))
    (root / "bin").mkdir()
    (root / "bin/cri-guard").symlink_to(f"{FOLDER}/cri-guard/bin/cri-guard")
    for folder in ("/proc", "/run/containerd"):
        node.run("mount", "--mkdir", "--bind", folder, ROOT + folder).check_returncode()
    write(root / KUBECONFIG, kubeconfig(node_api))
    return root


@pytest.fixture
def bare(node, root, monkeypatch):
    monkeypatch.setattr(tools, "GUARD", "cri-guard")
    return Guard(node=node).under("chroot", ROOT)


def test_it_rescues_a_node_from_a_root_with_no_libraries(node, node_api, bare):
    live = flood.running_pod(node.cri, node_api.add(Pod("web"), "Running"))
    overflow(node, node_api)
    assert bare("inspect").status == 1

    report = bare.prune()

    assert (set(removed(report).values()), report["errors"]) == ({"finished"}, [])
    assert node.cri.reply_bytes("containers") <= KUBELET_LIMIT // 2
    assert bare.reasons()[live.containers[0]] == "live"


def test_it_ignores_the_hosts_modules_and_finds_its_authorities(node, node_api, root, bare):
    flood.stopped_pod(node.cri, node_api.add(Pod("job"), "Succeeded"))
    write(root / "etc/ld.so.preload", "/lib64/libagent.so\n")
    write(root / "etc/nsswitch.conf", "hosts: resolve\n")
    write(root / "etc/hosts", "127.0.0.1 kubernetes\n")
    write(root / "usr/lib/ssl/openssl.cnf",
          "openssl_conf = init\n[init]\nalg_section = all\n[all]\ndefault_properties = fips=yes\n")
    write(root / "etc/pki/tls/certs/ca-bundle.crt", (node_api.dir / "ca.crt").read_text())
    write(root / KUBECONFIG, kubeconfig(node_api, authority=None, host="kubernetes"))

    assert bare("inspect").stderr == ""
    assert set(bare.reasons().values()) == {"finished"}

    # The system's authorities never add to the one that a kubeconfig names.
    (node_api.dir / "other").mkdir()
    certify(node_api.dir / "other", "server", "/CN=other")
    write(root / KUBECONFIG, kubeconfig(node_api, authority="other/ca.crt"))
    assert set(bare.reasons().values()) == {"unverified"}


def test_a_credential_plugin_has_the_hosts_libraries_and_environment(
        guard, runtime, api, unpacked, tmp_path, monkeypatch):
    runtime.add_stopped_pod(api.add(Pod("job"), "Succeeded"))
    kind = "client.authentication.k8s.io/v1"
    answer = json.dumps({"apiVersion": kind, "kind": "ExecCredential", "status": {"token": TOKEN}})
    config = api.write_kubeconfig("exec", user={"exec": {
        "apiVersion": kind, "interactiveMode": "Never", "command": "sh", "args": [
            "-c", f"cp /proc/$$/maps /proc/$$/environ {tmp_path}; echo '{answer}'"]}})
    # The guard would not start if it took this for its own.
    write(tmp_path / "lib/libcurl.so.4", "the host's")
    monkeypatch.setattr(tools, "GUARD", unpacked / "bin/cri-guard")
    environment = {f"PATH={tools.SYSTEM_PATH}", f"LD_LIBRARY_PATH={tmp_path}/lib", "REGION=north"}

    reasons = guard.using(kubeconfig=config, node_name=NODE_NAME).under(
        "env", "-i", *environment).reasons()

    assert set(reasons.values()) == {"finished"}
    maps = (tmp_path / "maps").read_text()
    assert re.search(r" /usr/lib/\S+/libc\.so", maps) and str(unpacked) not in maps
    assert {entry for entry in (tmp_path / "environ").read_text().split("\0")
            if entry and not entry.startswith("KUBERNETES_EXEC_INFO=")} == environment


def test_a_launcher_that_was_copied_out_says_so(guard, unpacked, tmp_path, monkeypatch):
    monkeypatch.setattr(tools, "GUARD", shutil.copy(unpacked / "bin/cri-guard", tmp_path))
    guard("inspect").assert_fatal("keep the unpacked folder whole")


def test_it_has_the_unit(unpacked):
    assert (unpacked / "lib/systemd/system/cri-guard.service").read_text() == (
        tools.ROOT / "systemd/cri-guard.service").read_text().replace("=/usr/", "=/opt/cri-guard/")


def test_it_has_the_licence_of_every_library(unpacked):
    licences = unpacked / "share/doc/cri-guard/licenses"
    owners = {line.rpartition("/")[2]: line.partition(":")[0]
              for line in run("dpkg-query", "--search", "*/lib/*-linux-gnu/*.so.*").splitlines()}
    packages = {owners[file.name] for file in unpacked.glob("lib/*.so.*")}
    index = (licences / "README").read_text()

    assert {"libc6", "libssl3", "libcurl4"} <= packages
    for package in packages:
        assert re.search(rf"^{re.escape(package)} +\S+=\S+$", index, re.M)
        terms = (licences / f"{package}.copyright").read_text()
        for name in re.findall(r"/usr/share/common-licenses/([\w.-]*\w)", terms):
            assert (licences / "common-licenses" / name).exists(), (package, name)
