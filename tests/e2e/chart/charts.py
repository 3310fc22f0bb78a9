"""Real Helm on a chart, with no cluster."""

import json
import subprocess
import tempfile

import yaml

from lab import tools

HELM = tools.ROOT / ".tools/helm/bin/helm"
SOURCE = tools.ROOT / "deploy/helm/cri-guard"
RELEASED = tools.ROOT / "tests/e2e/chart/released"
# What a platform team sets.
FITTED = {
    "enabled": True, "fullnameOverride": "keeper", "commonLabels": {"team": "nodes"},
    "serviceAccount": {"create": True, "name": "warden", "annotations": {"owner": "nodes"}},
    "rbac": {"create": True}, "priorityClassName": "system-cluster-critical",
    "tolerations": [{"operator": "Exists", "effect": "NoSchedule"},
                    {"operator": "Exists", "effect": "NoExecute"}],
    "extraEnv": [{"name": "NO_COLOR", "value": "1"},
                 {"name": "POD", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}],
    "updateStrategy": {"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": 2}},
    "minReadySeconds": 1, "dnsPolicy": "Default", "dnsConfig": {"searches": ["lab.invalid"]}}


def settings(values):
    """Helm's flags for values such as {"config.evict": True}."""
    return [f"--set-json={key}={json.dumps(value)}" for key, value in values.items()]


class Chart:
    def __init__(self, path):
        self.path = path

    def helm(self, *arguments):
        # An empty home, so that Helm finds no cluster of the machine's.
        with tempfile.TemporaryDirectory() as home:
            return subprocess.run([HELM, *arguments, self.path], env={"HOME": home}, text=True,
                                  capture_output=True, timeout=120)

    def template(self, values):
        return self.helm("template", "cri-guard", "--namespace=guards", *settings(values))

    def render(self, values=None):
        """The objects of a release named cri-guard, in the namespace guards."""
        result = self.template(values or {})
        assert result.returncode == 0, result.stderr
        return Objects(filter(None, yaml.safe_load_all(result.stdout)))


class Objects(list):
    def all(self, kind):
        return [each for each in self if each["kind"] == kind]

    def one(self, kind):
        [only] = self.all(kind)
        return only

    def pool(self, name):
        """The objects of that name, among which is one DaemonSet."""
        return Objects(each for each in self if each["metadata"]["name"] == name)

    @property
    def pod(self):
        return self.one("DaemonSet")["spec"]["template"]["spec"]

    @property
    def container(self):
        [only] = self.pod["containers"]
        return only

    @property
    def config(self):
        return self.one("ConfigMap")["data"]["config.yaml"]
