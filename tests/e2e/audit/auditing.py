"""Small manifests, and the means to audit files without looking at this machine."""

import subprocess

import pytest

from harness.guard import Result
from lab import tools

NAME = "terminated-pod-gc-threshold"
FLAG = f"--{NAME}"
POD = "apiVersion: v1\nkind: Pod\nmetadata: {name: manager}\nspec:\n  containers:\n  - name: main\n"
KUBEADM = "apiVersion: kubeadm.k8s.io/{}\nkind: ClusterConfiguration\ncontrollerManager:\n"
TALOS = "version: v1alpha1\nmachine: {type: controlplane}\ncluster:\n  clusterName: a\n"
KIND = "apiVersion: kind.x-k8s.io/v1alpha4\nkind: Cluster\n"
CLUSTER_API = ("apiVersion: controlplane.cluster.x-k8s.io/{}\nkind: KubeadmControlPlane\nspec:\n"
               "  version: v1.34.0\n  kubeadmConfigSpec:\n    clusterConfiguration:\n")
MANIFEST = "/etc/kubernetes/manifests/kube-controller-manager.yaml"

any_line_ends = pytest.mark.parametrize(
    "start, newline", [("", "\n"), ("\ufeff", "\r\n"), ("", "\r")], ids=["lf", "windows", "cr"])


def pod(*flags):
    """A static pod whose first flag is on line 9."""
    return POD + "    command:\n" + "".join(
        f"    - {word}\n" for word in ("kube-controller-manager", *flags))


def skipping(phase, command="Init"):
    """A document of kubeadm's, with the phase on line 4."""
    return f"kind: {command}Configuration\nskipPhases:\n- preflight\n- {phase}\n---\n"


def verdicts(report):
    return [(each["form"], each["configured"], each["status"]) for each in report["findings"]]


class FileAudit:
    """Always names a file: without one, `audit` would read, and fix, this machine."""

    def __init__(self, folder):
        self.folder = folder
        self.backups = folder / "backups"

    def write(self, text, name="manifests/input"):
        file = self.folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode())
        return file

    def __call__(self, file, *arguments, stdin=""):
        done = subprocess.run(
            [tools.GUARD, "audit", "--config=/dev/null", file, *map(str, arguments)],
            input=stdin.encode(), capture_output=True, cwd=self.folder, timeout=60,
            env={"PATH": tools.SYSTEM_PATH})
        return Result(done.returncode, done.stdout.decode(), done.stderr.decode())

    def finding(self, file, *arguments, status):
        (only,) = self(file, *arguments, "-o", "json").json(status)["findings"]
        assert only["status"] == ("FAIL" if status else "PASS")
        return only

    def fix(self, file, *arguments, value=10, backups=None):
        return self(file, f"--fix={value}", "--wait=0", f"--backup-dir={backups or self.backups}",
                    *arguments)
