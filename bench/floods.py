"""Real containerd, full of exited containers.

A flood takes minutes, so containerd's store is kept in build/floods/ and copied into each node.
"""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from random import Random
from typing import Iterator

from lab import tools
from lab.cluster import Cluster
from lab.cri import KUBELET_LIMIT
from lab.flood import stopped_pod
from lab.node import Node
from lab.pods import Pod
from lab.wait import wait_for

_STORE = "/var/lib/containerd"
# With this a container weighs about 900 bytes, so that 18,000 fit and 19,000 do not.
_PAD = 430
# containerd keeps four descriptors for each container until it restarts.
_BETWEEN_RESTARTS = 3000


@dataclass(frozen=True)
class Flood:
    name: str
    containers: int
    pod_size: int
    shared_names: bool
    limit: int = KUBELET_LIMIT
    base: "Flood | None" = None  # A smaller flood that this one adds to.
    most_pad: int = _PAD  # Above _PAD, its containers' sizes are spread evenly up to this.


FITTING = Flood("fitting", 18_000, pod_size=250, shared_names=True)
OVER = Flood("over", 19_000, pod_size=250, shared_names=True, base=FITTING)
MIXED = Flood("mixed", 18_300, pod_size=25, shared_names=True, base=FITTING, most_pad=14_000)
# Sandboxes are slow to make, so this one is a quarter of the size, and so is its limit.
DISTINCT = Flood("distinct", 4_750, pod_size=10, shared_names=False, limit=KUBELET_LIMIT // 4)


def _fill(node: Node, flood: Flood) -> None:
    def add(first: int) -> None:
        names = [f"step-{each % 5 if flood.shared_names else each}"
                 for each in range(first, first + flood.pod_size)]
        stopped_pod(node.cri, Pod(f"job-{first}"), names,
                    Random(first).randint(_PAD, flood.most_pad))

    for batch in range(flood.base.containers if flood.base else 0, flood.containers,
                       _BETWEEN_RESTARTS):
        last = min(batch + _BETWEEN_RESTARTS, flood.containers)
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(add, range(batch, last, flood.pod_size)))
        node.restart("containerd")


def _archive(flood: Flood) -> str:
    path = tools.ROOT / f"build/floods/{flood.name}.tar"
    if not path.exists():
        print(f"making {flood.containers:,} containers for {path}", flush=True)
        # Every later series reads the store of the oldest.
        with flooded(flood.base, "1.6") as node:
            _fill(node, flood)
            path.parent.mkdir(parents=True, exist_ok=True)
            with node.stopped("containerd"):
                subprocess.run(["tar", "-cf", f"{path}.part", "-C", node.path(_STORE), "."],
                               check=True)
                path.with_suffix(".tar.part").rename(path)
    return str(path)


def _restore(node: Node, archive: str) -> None:
    with node.stopped("containerd"):
        node.run("find", _STORE, "-mindepth", "1", "-delete").check_returncode()
        subprocess.run(["tar", "-xf", archive, "-C", node.path(_STORE)], check=True)


@contextmanager
def flooded(flood: Flood | None, series: str) -> Iterator[Node]:
    """A node that holds the flood, or an empty one."""
    if flood is None:
        with Node(series) as node:
            yield node
        return
    archive = _archive(flood)
    with Node(series, flood.limit) as node:
        _restore(node, archive)
        yield node


@contextmanager
def flooded_cluster(flood: Flood, series: str) -> Iterator[Cluster]:
    """The same with an API server. Its kubelet is stopped, or it would clear the flood."""
    archive = _archive(flood)
    with Cluster(containerd=series, send_limit=flood.limit) as cluster:
        wait_for("the Node", cluster.is_ready)
        with cluster.stopped("kubelet"):
            _restore(cluster, archive)
            yield cluster
