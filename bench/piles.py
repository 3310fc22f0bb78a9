"""A node's pile of finished pods: their records in containerd, and the pods in the API.

A kubelet would take an hour to run them, so they are made over CRI and written to the API as the
kubelet writes them. Both stores are kept in build/floods/.
"""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from datetime import datetime, timedelta, timezone
from typing import Iterator

from lab import tools
from lab.cluster import Cluster, container
from lab.flood import stopped_pod
from lab.node import NODE_NAME
from lab.pods import IMAGE, Pod
from lab.wait import wait_for

PODS = 800
NAMES = [f"step-{number}" for number in range(15)]
# With this a container weighs about 800 bytes, as one that a kubelet made does.
_PAD = 330
# containerd keeps four descriptors for each container until it restarts.
_BETWEEN_RESTARTS = 200


def _add(cluster: Cluster, number: int) -> None:
    pods = "/api/v1/namespaces/default/pods"
    name = f"job-{number}"
    manifest = cluster.manifest(name, containers=[container(each, "true") for each in NAMES])
    uid = cluster.api("POST", pods, manifest)["metadata"]["uid"]
    ids = stopped_pod(cluster.cri, Pod(name, uid=uid), NAMES, _PAD).containers
    ended = f"{datetime.now(timezone.utc) - timedelta(hours=1):%Y-%m-%dT%H:%M:%SZ}"
    cluster.api("PATCH", f"{pods}/{name}/status?fieldManager=kubelet", {"status": {
        "phase": "Failed", "startTime": ended,
        # Or the kubelet would add them with today's date, and the pod would be too young to trim.
        "conditions": [{"type": kind, "status": str(kind in ("Initialized", "PodScheduled")),
                        "lastTransitionTime": ended}
                       for kind in ("PodReadyToStartContainers", "Initialized", "Ready",
                                    "ContainersReady", "PodScheduled")],
        "containerStatuses": [
            {"name": each, "image": IMAGE, "containerID": f"containerd://{item}",
             "state": {"terminated": {"exitCode": 128, "finishedAt": ended}}}
            for each, item in zip(NAMES, ids)]}})


@contextmanager
def _at_rest(cluster: Cluster) -> Iterator[dict[str, str]]:
    """Stops what uses the two stores, and gives their paths on the node."""
    with ExitStack() as stack:
        for program in ("kube-controller-manager", "kube-apiserver", "etcd", "containerd"):
            stack.enter_context(cluster.stopped(program))
        yield {"containerd": "/var/lib/containerd", "etcd": f"{cluster.dir}/state/etcd"}
    wait_for("the API", lambda: cluster.run("kubectl", "get", "node", NODE_NAME).returncode == 0)


def archive() -> str:
    """The start of the two archives' paths."""
    start = tools.ROOT / "build/floods/pile"
    if not start.with_suffix(".done").exists():
        print(f"making {PODS * len(NAMES):,} containers for {start}", flush=True)
        start.parent.mkdir(parents=True, exist_ok=True)
        # Every later series reads the store of the oldest.
        with Cluster(containerd="1.6") as cluster, cluster.stopped("kubelet"):
            cluster.signal("kube-controller-manager", "STOP")
            for first in range(0, PODS, _BETWEEN_RESTARTS):
                with ThreadPoolExecutor(4) as pool:
                    list(pool.map(lambda number: _add(cluster, number),
                                  range(first, first + _BETWEEN_RESTARTS)))
                cluster.restart("containerd")
            with _at_rest(cluster) as stores:
                for name, store in stores.items():
                    subprocess.run(["tar", "-cf", f"{start}-{name}.tar", "-C", cluster.path(store),
                                    "."], check=True)
        start.with_suffix(".done").touch()
    return str(start)


def restore(cluster: Cluster, start: str, names: list[str]) -> None:
    """Replaces the stores of those programs. Returns once the kubelet has taken all the pods in."""
    with cluster.stopped("kubelet"), _at_rest(cluster) as stores:
        for name in names:
            store = stores[name]
            cluster.run("find", store, "-mindepth", "1", "-delete").check_returncode()
            subprocess.run(["tar", "-xf", f"{start}-{name}.tar", "-C", cluster.path(store)],
                           check=True)
    cluster.create_pod("first")
    wait_for("the kubelet", lambda: cluster.phase("first") == "Succeeded", 1800)
