"""What users feel: a fresh node, and the same node with a pile, unguarded and guarded.

Usage: guarded_node.py [1.6] [2]; both by default, in about an hour.
"""

# The guard starts on the pile with its default settings, and leaves 900 containers. After a
# minute's rest, CPU is measured over an idle minute, and resident memory at its end. The time is
# the median of three rounds in which 20 new pods run to their end. docs/performance.md has the
# results. In the order of its rows, the new pods took 0.9, 8.3, 5.4, 1.9, 1.5 and 4.2 s of CPU on
# containerd 1.6, and 1.4, 14.7, 6.2, 2.5, 1.8 and 4.7 s on 2.1.
#
# Why a guarded node still costs more than a fresh one:
# - The kubelet holds several copies of each terminated pod. Comparing their statuses is 29% of its
#   idle CPU, collecting its heap 22%, and reading the runtime's lists 16%.
# - About 130 MiB of what containerd keeps is its database file, which never shrinks, and which the
#   kernel can drop from memory.
# - containerd 2.1 lists the remaining containers every second, and checks their snapshots.

import os
import re
import statistics
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import piles
from daemon_cost import Daemon, daemon_on
from lab import tools
from lab.cluster import Cluster
from lab.node import NODE_NAME
from lab.wait import wait_for

# Each has the kubelet's collector, which runs once a minute, in it once.
SETTLE_SECONDS = IDLE_SECONDS = 60
NEW_PODS, ROUNDS = 20, 3
PATIENCE = 1800


@dataclass
class Cost:
    cpu: dict[str, float]  # By program, in percent of a core while idle.
    mib: dict[str, float]
    mib_of_files: float  # The part that is mapped files, which the kernel can take back.
    seconds: float  # For the new pods.
    cpu_seconds: float


class Programs:
    """The kubelet, containerd and the guard, seen through /proc."""

    def __init__(self, cluster: Cluster, daemon: Daemon | None) -> None:
        self._folders = {
            name: cluster.path(f"/proc/{(cluster.dir / f'{name}.pid').read_text().strip()}")
            for name in ("kubelet", "containerd")}
        if daemon:
            self._folders["guard"] = Path(f"/proc/{daemon.pid}")

    def cpu_seconds(self) -> dict[str, float]:
        fields = {name: (folder / "stat").read_text().rpartition(")")[2].split()
                  for name, folder in self._folders.items()}
        return {name: (int(each[11]) + int(each[12])) / os.sysconf("SC_CLK_TCK")
                for name, each in fields.items()}

    def mib(self, field: str) -> dict[str, float]:
        pattern = re.compile(rf"{field}:\s+(\d+)")
        return {name: int(pattern.findall((folder / "status").read_text())[0]) / 1024
                for name, folder in self._folders.items()}


def run_new_pods(cluster: Cluster, programs: Programs) -> tuple[float, float]:
    """How long they take to succeed, and the processor time that this costs."""
    pods = "/api/v1/namespaces/new/pods"
    start, used = time.monotonic(), sum(programs.cpu_seconds().values())
    for number in range(NEW_PODS):
        cluster.create_pod(f"new-{number}", namespace="new")
    wait_for("the new pods", lambda: NEW_PODS == len(
        cluster.api("GET", f"{pods}?fieldSelector=status.phase=Succeeded")["items"]), PATIENCE)
    cost = time.monotonic() - start, sum(programs.cpu_seconds().values()) - used
    cluster.api("DELETE", pods)
    wait_for("their deletion", lambda: not cluster.api("GET", pods)["items"], PATIENCE)
    time.sleep(5)
    return cost


def measure(cluster: Cluster, daemon: Daemon | None = None) -> Cost:
    programs = Programs(cluster, daemon)
    time.sleep(SETTLE_SECONDS)
    start, before = time.monotonic(), programs.cpu_seconds()
    time.sleep(IDLE_SECONDS)
    cpu = {name: 100 * (used - before[name]) / (time.monotonic() - start)
           for name, used in programs.cpu_seconds().items()}
    mib = programs.mib("VmRSS")
    files = sum(mib.values()) - sum(programs.mib("RssAnon").values())
    seconds, cpu_seconds = zip(*(run_new_pods(cluster, programs) for _ in range(ROUNDS)))
    return Cost(cpu, mib, files, statistics.median(seconds), statistics.median(cpu_seconds))


def show(what: str, cost: Cost, fresh: Cost) -> None:
    def parts(by_program: dict[str, float], fresh_parts: dict[str, float], unit: str) -> str:
        total = sum(by_program.values())
        each = ", ".join(f"{name} {value:.1f}" for name, value in by_program.items())
        return f"{total:.1f}{unit}, {total - sum(fresh_parts.values()):+.1f} ({each})"
    print(f"  {what}\n"
          f"    idle CPU (target +5)       {parts(cost.cpu, fresh.cpu, '% of a core')}\n"
          f"    memory (target +200)       {parts(cost.mib, fresh.mib, ' MiB')}\n"
          f"      of that, mapped files    {cost.mib_of_files:.0f} MiB\n"
          f"    {NEW_PODS} new pods (target 1.25)  {cost.seconds:.1f} s, "
          f"{cost.seconds / fresh.seconds:.2f} times; {cost.cpu_seconds:.1f} s of CPU", flush=True)


def wait_for_trimming(daemon: Daemon) -> None:
    start = time.monotonic()
    wait_for("the budget", lambda: (daemon.metric("dead_items") or 1e9) <= 1000, PATIENCE)
    daemon.wait_for_cycle_end()
    print(f"  the guard took {time.monotonic() - start:.0f} s to trim the pile", flush=True)


def compare(series: str) -> None:
    print(f"containerd {series}", flush=True)
    archive = piles.archive()
    with Cluster(containerd=series) as cluster:
        cluster.run_new_pod()
        fresh = measure(cluster)
        show("fresh", fresh, fresh)
        piles.restore(cluster, archive, ["etcd"])
        show("the pods in the API alone, with no dead container", measure(cluster), fresh)
        piles.restore(cluster, archive, ["etcd", "containerd"])
        show("unguarded", measure(cluster), fresh)
        with daemon_on(cluster) as daemon:
            wait_for_trimming(daemon)
            show("guarded", measure(cluster, daemon), fresh)
        with daemon_on(cluster, "--terminated-pods=delete") as daemon:
            capacity = int(
                cluster.api("GET", f"/api/v1/nodes/{NODE_NAME}")["status"]["capacity"]["pods"])
            daemon.wait_until("terminated_pods", lambda count: count <= capacity)
            show("guarded, with --terminated-pods=delete", measure(cluster, daemon), fresh)
            with cluster.stopped("kubelet"):
                cluster.restart("containerd")
            show("the same, with containerd and the kubelet restarted", measure(cluster, daemon),
                 fresh)


def main(all_series: list[str]) -> None:
    if set(all_series) - {"1.6", "2"}:
        sys.exit(__doc__)
    if not (tools.KUBERNETES / "kubelet").exists():
        sys.exit("this needs Kubernetes: set K8S_BIN, or install micromamba")
    for series in all_series or ["1.6", "2"]:
        compare(series)


if __name__ == "__main__":
    main(sys.argv[1:])
