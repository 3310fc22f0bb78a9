"""What tenants put on a lab cluster, and what an operator reads back from it."""

from collections import Counter
from contextlib import suppress
from datetime import datetime, timedelta, timezone

import grpc

from lab import flood
from lab.cluster import container
from lab.messages import RUNNING
from lab.node import NODE_NAME
from lab.wait import wait_for

FOREVER = "exec sleep 86400"
KEEP = {"cri-guard/keep": "true"}
FINALIZER = "lab.invalid/never"


def pod_path(key):
    namespace, name = key.split("/")
    return f"/api/v1/namespaces/{namespace}/pods/{name}"


def pods_removed(report, reason):
    """The pods that a prune took for that reason, in order, as namespace/name."""
    return [f"{item['namespace']}/{item['pod']}" for item in report["removed"]
            if (item["kind"], item["reason"]) == ("pod", reason)]


class Tenants:
    """Pods are named by a key, namespace/name."""

    def __init__(self, cluster):
        self.cluster = cluster
        self._namespaces = set()

    def create(self, key, script="true", metadata=None, **spec):
        namespace, name = key.split("/")
        if namespace not in self._namespaces:
            self.cluster.request("POST", "/api/v1/namespaces", {"metadata": {"name": namespace}})
            self._namespaces.add(namespace)
        manifest = self.cluster.manifest(name, script, namespace, **spec)
        manifest["metadata"] |= metadata or {}
        self.cluster.api("POST", f"/api/v1/namespaces/{namespace}/pods", manifest)
        return key

    def ended(self, key, minutes_ago=60, cause="Completed", metadata=None, node=NODE_NAME):
        """A terminated pod that never ran: it gets its status first, and its node after."""
        self.create(key, metadata=metadata, nodeName=None)
        ended = datetime.now(timezone.utc) - timedelta(minutes=minutes_ago)
        evicted = cause == "Evicted"
        state = {"exitCode": int(cause != "Completed"), "reason": "Error" if evicted else cause,
                 "finishedAt": f"{ended:%Y-%m-%dT%H:%M:%SZ}"}
        self.cluster.api("PATCH", f"{pod_path(key)}/status", {"status": {
            "phase": "Succeeded" if cause == "Completed" else "Failed",
            "reason": cause if evicted else None,
            "containerStatuses": [{"name": "main", "state": {"terminated": state}}],
            # Or the kubelet would add them, with today's date.
            "startTime": state["finishedAt"],
            "conditions": [
                {"type": kind, "status": str(kind == "Initialized"),
                 "lastTransitionTime": state["finishedAt"]}
                for kind in ("PodReadyToStartContainers", "Initialized", "Ready",
                             "ContainersReady")]}})
        self.cluster.api("POST", f"{pod_path(key)}/binding", {
            "metadata": {"name": key.split("/")[1]}, "target": {"name": node}})
        return key

    def finish(self, key, **options):
        """Runs a pod to its end, and waits until the kubelet has taken its token volume away."""
        self.wait_for_phase("Succeeded", [self.create(key, **options)])
        folder = self.cluster.path("/var/lib/kubelet/pods") / self.pods()[key]["metadata"]["uid"]
        wait_for("its volumes to go", lambda: not any(folder.glob("volumes/*/kube-api-access-*")))

    def rejected(self, key):
        """A pod that the kubelet refuses as OutOfcpu."""
        greedy = container("main", "true") | {"resources": {"requests": {"cpu": "10000"}}}
        return self.create(key, containers=[greedy])

    def hooked(self, key, size, **options):
        """A pod that runs for ever, and whose preStop hook adds `size` to the container list."""
        hook = {"lifecycle": {"preStop": {"exec": {"command": ["true", "x" * size]}}}}
        return self.create(key, containers=[container("main", FOREVER) | hook], **options)

    def pods(self):
        return {"{namespace}/{name}".format(**pod["metadata"]): pod
                for pod in self.cluster.api("GET", "/api/v1/pods")["items"]}

    def by_namespace(self):
        return Counter(key.split("/")[0] for key in self.pods())

    def in_phase(self, phase):
        pods = self.cluster.api("GET", f"/api/v1/pods?fieldSelector=status.phase={phase}")
        return {"{namespace}/{name}".format(**pod["metadata"]) for pod in pods["items"]}

    def wait_for_phase(self, phase, keys, timeout=180):
        wait_for(f"{len(keys)} pods to be {phase}", lambda: self.in_phase(phase) >= set(keys),
                 timeout)

    def containers(self, key):
        return self.cluster.containers_of(key.split("/")[1])

    def running(self, key):
        """The ids of the pod's running containers, even while the whole list is too big."""
        return [item.id for item in self.containers(key) if item.state == RUNNING]

    def runs(self, key):
        return self.cluster.runs(key.split("/")[1])

    def blind(self):
        return any(self.cluster.cri.refusal(which) for which in ("containers", "sandboxes"))

    def condition(self):
        """The Node's CRIPressure condition, or {}."""
        return next((each for each in self._conditions() if each["type"] == "CRIPressure"), {})

    def wait_for_condition(self, status):
        wait_for(f"CRIPressure to be {status}", lambda: self.condition().get("status") == status)

    def events(self, reason=None):
        """The guard's Events."""
        selector = "source=cri-guard" + (f",reason={reason}" if reason else "")
        return self.cluster.api("GET", f"/api/v1/events?fieldSelector={selector}")["items"]

    def wait_for_event(self, reason):
        return wait_for(f"a {reason} Event", lambda: self.events(reason))[0]

    def describe_node(self):
        return self.cluster.run("kubectl", "describe", "node", NODE_NAME).stdout

    def leave(self):
        """Empties the cluster for the next test."""
        for key, pod in self.pods().items():
            if pod["metadata"].get("finalizers"):
                self.cluster.request("PATCH", pod_path(key), {"metadata": {"finalizers": None}})
        for namespace in self.by_namespace():
            self.cluster.api("DELETE", f"/api/v1/namespaces/{namespace}/pods?gracePeriodSeconds=0")
        self.cluster.api("DELETE", "/api/v1/namespaces/default/events")
        self.cluster.request("PATCH", f"/api/v1/nodes/{NODE_NAME}/status", {"status": {
            "conditions": [each for each in self._conditions() if each["type"] != "CRIPressure"]}})
        wait_for("an empty runtime", self._empty_runtime)
        for mark in self.cluster.marks.iterdir():
            mark.unlink()

    def _conditions(self):
        return self.cluster.api("GET", f"/api/v1/nodes/{NODE_NAME}")["status"]["conditions"]

    def _empty_runtime(self):
        # A pod's worker may start it again, until the kubelet has removed the pod's folder.
        settled = not any(self.cluster.path("/var/lib/kubelet/pods").iterdir())
        with suppress(grpc.RpcError):  # The kubelet is removing the same items.
            flood.remove_everything(self.cluster.cri)
            return settled and not self.cluster.cri.states()
