"""`inspect containers` on real containerd with 18,000 containers and a real API server.

Usage: inspect_cost.py [SERIES...]   (default: 1.6 1.7 2). CRICTL may name a crictl to compare with.

The containers are of 72 deleted pods, and the API has 100 other pods. The bare client makes the
same calls to both. Each figure is the median of 51 runs that take turns in a shuffled order. The
guard needs about 0.07 s more, for the plan and 18,000 rows; most of that is cache misses in the
reply. docs/performance.md compares crictl 1.34 with a build with shared libraries, which needs
about 7 MiB more.
"""

import os
import subprocess
import sys
import time
from random import Random
from statistics import median

from compare import bare, show
from floods import FITTING, flooded_cluster
from lab import tools
from lab.cluster import Cluster
from lab.node import NODE_NAME

RUNS = 51
PODS_IN_API = 100


def whole_process(command: list[str], ids: str) -> tuple[float, float]:
    """Seconds and peak MiB. A child of Python's would start with Python's peak."""
    start = time.perf_counter()
    done = subprocess.run(["/usr/bin/time", "-f", "%M", *command], stdout=subprocess.DEVNULL,
                          stderr=subprocess.PIPE, text=True, input=ids, env={"PATH": ""})
    *complaints, peak = [line for line in done.stderr.splitlines() if "exited with" not in line]
    if done.returncode > 1 or complaints:
        raise RuntimeError(done.stderr)
    return time.perf_counter() - start, int(peak) / 1024


def in_turns(commands: list[list[str]], ids: str) -> list[list[tuple[float, float]]]:
    """In a fixed order, containerd's garbage collector would keep falling on the same command."""
    dice = Random(1)
    runs: list[list[tuple[float, float]]] = [[] for _ in commands]
    for _ in range(RUNS):
        for each in dice.sample(range(len(commands)), len(commands)):
            runs[each].append(whole_process(commands[each], ids))
    return runs


def same_calls(cluster: Cluster) -> list[str]:
    api = "https://127.0.0.1:6443/api/v1"
    return bare(cluster, "inspect", str(cluster.dir / "ca.crt"), str(cluster.dir / "kubelet.pem"),
                f"{api}/nodes/{NODE_NAME}",
                f"{api}/pods?fieldSelector=spec.nodeName%3D{NODE_NAME}&limit={PODS_IN_API}")


def measure(series: str) -> None:
    with flooded_cluster(FITTING, series) as cluster:
        for number in range(PODS_IN_API):
            cluster.create_pod(f"web-{number}")
        containers = cluster.cri.containers()
        print(f"containerd {series}: {len(containers):,} containers are "
              f"{cluster.cri.reply_bytes('containers'):,} bytes", flush=True)
        # The flood's pods are not in the API, so the guard asks for one status of each.
        ids = " ".join({each.pod_sandbox_id: each.id for each in containers
                        if each.metadata.attempt > 0}.values())
        endpoint = f"unix://{cluster.path(cluster.socket)}"
        ours = [str(tools.GUARD), "inspect", "containers", "-r", endpoint, "--config=/dev/null",
                f"--kubeconfig={cluster.dir / 'kubelet.conf'}"]
        others = {"the same calls": (same_calls(cluster), 1.5)}
        if crictl := os.environ.get("CRICTL"):
            others["crictl ps -a"] = [crictl, "-c", "/dev/null", "-r", endpoint, "-i", endpoint,
                                      "ps", "-a"], 0.5
        # Each pair by itself, so that the first figures are the same with and without CRICTL.
        with cluster.network():
            pairs = [in_turns([ours, command], ids) for command, _ in others.values()]
    for (name, (_, target)), (our_runs, runs) in zip(others.items(), pairs):
        for index, (what, unit) in enumerate([("time", "s"), ("memory", "MiB")]):
            show(f"inspect containers / {name}, {what}", median(run[index] for run in our_runs),
                 median(run[index] for run in runs), unit, f"target: at most {target}")


if __name__ == "__main__":
    for each_series in sys.argv[1:] or ["1.6", "1.7", "2"]:
        measure(each_series)
