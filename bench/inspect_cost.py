"""`inspect containers` on real containerd with 18,000 containers, beside a bare client.

Usage: inspect_cost.py [SERIES...]   (default: 1.6 1.7 2). CRICTL may name a crictl to compare with.
"""

import os
import subprocess
import sys
import time
from random import Random
from statistics import median

from compare import bare, guard, show
from floods import FITTING, flooded

RUNS = 201


def whole_process(command: list[str]) -> tuple[float, float]:
    """Seconds and peak MiB. A child of Python's would start with Python's peak."""
    start = time.perf_counter()
    done = subprocess.run(["/usr/bin/time", "-f", "%M", *command], stdout=subprocess.DEVNULL,
                          stderr=subprocess.PIPE, text=True)
    if done.returncode > 1:
        raise RuntimeError(done.stderr)
    return time.perf_counter() - start, int(done.stderr.split()[-1]) / 1024


def in_turns(commands: list[list[str]], count: int) -> list[list[tuple[float, float]]]:
    """In a fixed order, containerd's garbage collector would keep falling on the same command."""
    dice = Random(1)
    runs: list[list[tuple[float, float]]] = [[] for _ in commands]
    for _ in range(count):
        for each in dice.sample(range(len(commands)), len(commands)):
            runs[each].append(whole_process(commands[each]))
    return runs


def measure(series: str) -> None:
    with flooded(FITTING, series) as node:
        print(f"containerd {series}: {len(node.cri.containers()):,} containers are "
              f"{node.cri.reply_bytes('containers'):,} bytes", flush=True)
        others = {"receiving the replies": (bare(node, "list"), (1.25, 1.3))}
        if crictl := os.environ.get("CRICTL"):
            endpoint = f"unix://{node.path(node.socket)}"
            command = [crictl, "-c", "/dev/null", "-r", endpoint, "-i", endpoint, "ps", "-a"]
            subprocess.run(command, check=True, capture_output=True)
            others["crictl ps -a"] = command, (0.5, 0.5)
        # Each pair by itself, so that the first figures are the same with and without CRICTL.
        pairs = [in_turns([guard(node, "inspect", "containers"), each], RUNS if at == 0 else 21)
                 for at, (each, _) in enumerate(others.values())]
    for (name, (_, targets)), (ours, runs) in zip(others.items(), pairs):
        for index, (what, unit) in enumerate([("time", "s"), ("memory", "MiB")]):
            show(f"inspect containers / {name}, {what}", median(run[index] for run in ours),
                 median(run[index] for run in runs), unit, f"target: at most {targets[index]}")


if __name__ == "__main__":
    for each_series in sys.argv[1:] or ["1.6", "1.7", "2"]:
        measure(each_series)
