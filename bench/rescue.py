"""`prune` on real containerd with a list over the limit, beside a bare client.

Usage: rescue.py [SERIES...]   (default: 1.6 1.7 2)

A stand-in for the kubelet lists once a second. The budget is off, so that the guard and the bare
loop stop at the same size. The bare loop is told the fewest removals that would do, and runs at its
best parallelism. It makes the guard's checks only where a whole prune is compared. The times until
the list fits are medians of five runs. All floods but the one with no shared names are of
superseded containers; any other removal also asks for its pod's ready sandboxes, and for that call
the runtime visits every sandbox.

docs/performance.md has the main results. The others, on containerd 1.7 and 2.1:
- Even sizes take 221 removals (the loop 220), and mixed sizes of up to 14 KB take 145 to 149 (144).
  If the loop first makes the one compressed list that any client needs, the ratios are 1.06 and
  1.11, and 1.24 and 1.01.
- RemovePodSandbox on pods of 25 containers takes 1.09 and 1.12 times as long as removing them one
  by one. So the guard removes each container on its own evidence.
- Once the lists fit, the guard removes one item at a time on two cores, while the loop keeps both
  busy. So the prune takes longer, but the kubelet's median call takes 0.50 and 0.77 of its time
  during the loop. Its slowest takes 1.9 and 1.5 times its slowest otherwise (target 2).
- `prune` says that the lists fit within about a second. A removal that hangs delays that reading,
  for at most --timeout.

containerd 1.6 cannot compress, so most of its time goes to reading the list in pieces. The rescue
is 13 times as fast as a prefix walk (target 10), and 1.2 times with no shared names, at a quarter
of the size and limit (target 1). The kubelet's slowest call takes 0.8 of its slowest otherwise.
"""

import json
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import dataclass
from statistics import median
from typing import Any, Iterator

from compare import bare, guard, seconds, show
from floods import DISTINCT, FITTING, MIXED, OVER, Flood, flooded
from lab.node import Node

WIDTHS = (1, 2, 4, 8)
WARM_UP = 2.5
TURNS = 5
# From 1.7 a removal costs containerd a list of every container. Each way down to 50% would take
# minutes, so there the prune stops early.
SHORT = ("--high-threshold=100", "--low-threshold=99")
# This far, the kubelet sees for long enough to be timed.
LONGER = ("--high-threshold=100", "--low-threshold=93")


@dataclass
class Rescue:
    until_fit: float
    until_said: float
    in_all: float
    to_fit: int
    ids: list[str]
    kubelet_calls: list[float]


@contextmanager
def kubelet(node: Node) -> Iterator[list[float]]:
    """Lists once a second. The times of the calls that worked are there after the block."""
    calls: list[float] = []
    with subprocess.Popen(bare(node, "poll"), stdout=subprocess.PIPE, text=True) as process:
        try:
            # Its first calls grow containerd's heap, which on a real node has long happened.
            time.sleep(WARM_UP)
            yield calls
        finally:
            process.terminate()
        calls += map(float, process.communicate()[0].split())


def excess(node: Node, flood: Flood) -> int:
    return int(node.cri.refusal("containers").split("(")[1].split()[0]) - flood.limit


def containers(node: Node) -> Any:
    return json.loads(subprocess.run(guard(node, "inspect", "containers", "-o", "json"),
                                     capture_output=True).stdout)["containers"]


def prune(flood: Flood, series: str, *flags: str) -> Rescue:
    """The list fits once the log has removals of enough bytes."""
    with flooded(flood, series) as node:
        left = excess(node, flood)
        command = guard(node, "prune", "--state-dir=none", "--log-format=json", *flags)
        with kubelet(node) as calls:
            start = time.perf_counter()
            with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE,
                                  text=True) as process:
                lines = [(time.perf_counter() - start, line) for line in process.stderr or ()]
            in_all = time.perf_counter() - start
    if process.returncode != 0:
        raise RuntimeError(f"prune exited {process.returncode}")
    log = [(when, json.loads(line)) for when, line in lines]
    removals = [(when, line) for when, line in log if line["msg"] == "removed"]
    to_fit = 0
    while left > 0:
        left -= int(removals[to_fit][1]["bytes"])
        to_fit += 1
    said = next(when for when, line in log if "fit again" in line["msg"])
    return Rescue(removals[to_fit - 1][0], said, in_all, to_fit,
                  [line["id"] for _, line in removals], calls)


def median_rescue(rescues: list[Rescue]) -> Rescue:
    return sorted(rescues, key=lambda each: each.until_fit)[len(rescues) // 2]


def fewest(flood: Flood, series: str) -> tuple[list[str], float]:
    """The fewest removals that would do, and the seconds that a bare client needs to learn them."""
    with flooded(flood, series) as node:
        reading = median(seconds(bare(node, "gzip")) for _ in range(5))
        left, ids = excess(node, flood), []
        for each in sorted(containers(node), key=lambda each: -int(each["bytes"])):
            if left > 0 and each["removable"]:
                left -= each["bytes"]
                ids.append(each["id"])
    return ids, reading


def bare_loop(flood: Flood, series: str, mode: str, width: int,
              ids: list[str]) -> tuple[float, list[float]]:
    """Its seconds, and those of the kubelet's calls meanwhile."""
    with flooded(flood, series) as node, kubelet(node) as calls:
        return seconds(bare(node, mode, str(width)), " ".join(ids)), calls


def best_width(series: str) -> int:
    with flooded(OVER, series) as node, kubelet(node):
        ids = [each["id"] for each in containers(node) if each["removable"]]
        return min(WIDTHS, key=lambda width: seconds(
            bare(node, "remove", str(width)), " ".join(ids.pop() for _ in range(128))))


def until_it_fits(flood: Flood, series: str, width: int) -> None:
    """The two take turns, because one run differs from the next by a tenth."""
    ids, reading = fewest(flood, series)
    rescues, loops = [], []
    for _ in range(TURNS):
        rescues.append(prune(flood, series, *SHORT))
        loops.append(bare_loop(flood, series, "remove", width, ids)[0])
    rescue = median_rescue(rescues)
    show(f"{flood.name}: until it fits, {rescue.to_fit} removals / a bare loop, {len(ids)}",
         rescue.until_fit, median(loops), "s", "target: at most 1.25")
    show("  the same / that loop, after one compressed list", rescue.until_fit,
         median(loops) + reading, "s")
    show("  until prune says so / until it fits", rescue.until_said, rescue.until_fit, "s")


def whole_sandboxes(series: str, width: int) -> None:
    with flooded(MIXED, series) as node:
        held = defaultdict(list)
        for each in containers(node):
            held[each["sandboxId"]].append(each["id"])
        small = [key for key, ids in held.items() if len(ids) == MIXED.pod_size]
        whole, single = small[0::2], [each for key in small[1::2] for each in held[key]]
        show("RemovePodSandbox / its containers one by one",
             seconds(bare(node, "sandboxes", str(width)), " ".join(whole)),
             seconds(bare(node, "remove", str(width)), " ".join(single)), "s")


def without_gzip(rescue: Rescue, list_call: float) -> None:
    show("until it fits / one list call", rescue.until_fit, list_call, "s", "target: at most 14")
    with flooded(OVER, "1.6") as node:
        show("a prefix walk / until it fits", seconds(bare(node, "walk")), rescue.until_fit, "s",
             "target: at least 10")
    with flooded(DISTINCT, "1.6") as node:
        walk = seconds(bare(node, "walk"))
    show("the same, where no names are shared", walk,
         prune(DISTINCT, "1.6", "--assume-finished", "--include-previous-boot").until_fit, "s",
         "target: at least 1")


def measure(series: str) -> None:
    print(f"containerd {series}", flush=True)
    with flooded(FITTING, series) as node:
        list_calls = [seconds(bare(node, "list")) for _ in range(31)]
    if series == "1.6":
        rescue = median_rescue([prune(OVER, series) for _ in range(TURNS)])
        without_gzip(rescue, median(list_calls))
        widths: tuple[int, ...] = WIDTHS
    else:
        widths = (best_width(series),)
        until_it_fits(OVER, series, widths[0])
        until_it_fits(MIXED, series, widths[0])
        whole_sandboxes(series, widths[0])
        rescue = prune(OVER, series, *LONGER)
    for what, meanwhile, otherwise in (("median", median(rescue.kubelet_calls), median(list_calls)),
                                       ("slowest", max(rescue.kubelet_calls), max(list_calls))):
        show(f"the kubelet's {what} list call meanwhile / otherwise", meanwhile, otherwise, "s",
             "target: at most 2")
    loop, calls = min(bare_loop(OVER, series, "check", width, rescue.ids) for width in widths)
    show("the kubelet's median list call meanwhile / during a bare loop",
         median(rescue.kubelet_calls), median(calls), "s")
    show(f"the whole prune / a bare loop with checks, {len(rescue.ids):,} removals", rescue.in_all,
         loop, "s", "target: at most 1.5")


if __name__ == "__main__":
    for each_series in sys.argv[1:] or ["1.6", "1.7", "2"]:
        measure(each_series)
