"""`inspect` and `prune` on real containerd with 19,000 containers, beside a bare client.

Usage: rescue.py [SERIES...]   (default: 1.7 1.6)
"""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from lab import tools
from lab.cri import KUBELET_LIMIT
from lab.flood import stopped_pod
from lab.node import SOCKET, Node
from lab.pods import Pod

BARE = str(tools.GUARD.with_name("bare-client"))
NAMES = [f"step-{number}" for number in range(5)]
ATTEMPTS = 50
POD_SIZE = len(NAMES) * ATTEMPTS
# With this a container weighs about 900 bytes, so that 18,000 fit and 19,000 do not.
PAD = 430


def show(what: str, ours: float, theirs: float, unit: str, target: str) -> None:
    print(f"  {what:<58} {ours:8.2f} / {theirs:8.2f} {unit:<3} = {ours / theirs:5.2f}   {target}",
          flush=True)


def flood(node: Node, first: int, last: int) -> list[str]:
    """Returns the new containers' ids."""
    def add(number: int) -> list[str]:
        return stopped_pod(node.cri, Pod(f"job-{number}"), NAMES * ATTEMPTS, PAD).containers

    ids: list[str] = []
    # containerd keeps four descriptors for each container until it restarts.
    for batch in range(first, last, 3000):
        with ThreadPoolExecutor(4) as pool:
            for added in pool.map(add, range(batch, min(batch + 3000, last), POD_SIZE)):
                ids += added
        node.restart("containerd")
    return ids


def bare(socket: str, *arguments: str, ids: str = "") -> float:
    return float(subprocess.check_output([BARE, socket, *arguments], input=ids, text=True))


def whole_process(command: list[str]) -> tuple[float, float]:
    """Seconds and peak MiB. A child of Python's would start with Python's peak."""
    start = time.perf_counter()
    done = subprocess.run(["/usr/bin/time", "-f", "%M", *command], stdout=subprocess.DEVNULL,
                          stderr=subprocess.PIPE, text=True)
    return time.perf_counter() - start, int(done.stderr.split()[-1]) / 1024


def compare_inspect(guard: list[str], socket: str) -> None:
    ours, theirs = [], []
    for _ in range(15):
        ours.append(whole_process([*guard, "inspect", "containers"]))
        theirs.append(whole_process([BARE, socket, "list"]))
    for index, (what, unit, target) in enumerate([("time", "s", 1.25), ("memory", "MiB", 1.3)]):
        show(f"inspect containers / receiving the replies, {what}",
             median(run[index] for run in ours), median(run[index] for run in theirs), unit,
             f"target: at most {target}")


def prune(guard: list[str], socket: str, needed: int) -> tuple[float, float, set[str], list[float]]:
    """Seconds until `needed` have gone, seconds in all, the ids, and a kubelet's list calls."""
    with subprocess.Popen([BARE, socket, "poll"], stdout=subprocess.PIPE, text=True) as kubelet:
        start = time.perf_counter()
        fits = 0.0
        removed: set[str] = set()
        with subprocess.Popen([*guard, "prune"], stdout=subprocess.DEVNULL,
                              stderr=subprocess.PIPE, text=True) as process:
            for line in process.stderr or ():
                removed.add(line.split(" id=")[1].split()[0])
                if len(removed) == needed:
                    fits = time.perf_counter() - start
        total = time.perf_counter() - start
        kubelet.terminate()
        return fits, total, removed, [float(call) for call in kubelet.communicate()[0].split()]


def measure(series: str) -> None:
    with Node(containerd=series) as node:
        socket = str(node.path(SOCKET))
        guard = [str(tools.GUARD), "-r", socket, "--kubeconfig=none", "--config=/dev/null"]
        ids = flood(node, 0, 18_000)
        print(f"containerd {series}: 18,000 containers are "
              f"{node.cri.reply_bytes('containers')} bytes", flush=True)
        compare_inspect(guard, socket)
        one_list = median(bare(socket, "list") for _ in range(9))

        ids += flood(node, 18_000, 19_000)
        size = int(node.cri.refusal("containers").split("(")[1].split()[0])
        walk = bare(socket, "walk") if series == "1.6" else 0
        needed = (size - KUBELET_LIMIT) * len(ids) // size + 1
        fits, total, removed, calls = prune(guard, socket, needed)
        if walk:
            show("a prefix walk / prune until the list fits", walk, fits, "s", "target: at least 10")
        else:
            show("prune until the list fits / one list call", fits, one_list, "s",
                 "target: at most 10")
        show("the kubelet's slowest list call meanwhile / otherwise", max(calls), one_list, "s",
             "target: at most 2")
        show("its median", median(calls), one_list, "s", "")

        left = [each for each in ids if each not in removed]
        seconds_each = min(
            bare(socket, "remove", str(width), ids=" ".join(left[turn::5])) / len(left[turn::5])
            for turn, width in enumerate([1, 2, 4, 8, 16]))
        show(f"the whole prune / a bare loop, {len(removed)} removals", total,
             seconds_each * len(removed), "s", "target: at most 1.5")


if __name__ == "__main__":
    for each_series in sys.argv[1:] or ["1.7", "1.6"]:
        measure(each_series)
