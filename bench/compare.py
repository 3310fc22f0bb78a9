"""What the benchmarks on real containerd share: the two clients, and how a ratio is shown."""

import subprocess

from lab import tools
from lab.node import Node

BARE = str(tools.GUARD.with_name("bare-client"))


def show(what: str, ours: float, theirs: float, unit: str, target: str = "") -> None:
    print(f"  {what:<62} {ours:8.3f} / {theirs:8.3f} {unit:<3} = {ours / theirs:5.2f}   {target}",
          flush=True)


def guard(node: Node, *arguments: str) -> list[str]:
    return [str(tools.GUARD), "-r", str(node.path(node.socket)), "--kubeconfig=none",
            "--config=/dev/null", "--maximum-dead-containers=-1", *arguments]


def bare(node: Node, *arguments: str) -> list[str]:
    return [BARE, str(node.path(node.socket)), *arguments]


def seconds(command: list[str], ids: str = "") -> float:
    """What the bare client says that it took."""
    return float(subprocess.check_output(command, input=ids, text=True))
