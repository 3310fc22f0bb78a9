"""What the daemon costs on a real node: memory, processor time and descriptors.

Usage: daemon_cost.py [idle] [api] [flood] [oversize]; all four by default, in about ten minutes.
"""

# The idle daemon is scraped every 15 seconds, and its descriptors stay flat. Its memory is 12 MiB
# before the flood, and 14 after it. docs/performance.md has the other results.

import ctypes
import os
import re
import signal
import struct
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path
from typing import Callable, Iterator

from lab import flood, tools
from lab.cluster import Cluster
from lab.cri import KUBELET_LIMIT
from lab.node import Node
from lab.pods import Pod, padding
from lab.wait import wait_for

MIB = 1 << 20
PATIENCE = 900


class Daemon:
    """A running guard, seen through /proc and its metrics."""

    def __init__(self, node: Node, pid: int) -> None:
        self.pid = pid
        self._node = node

    def mib(self, field: str) -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(re.findall(rf"^{field}:\s+(\d+) kB", status, re.M)[0]) / 1024

    def resident(self) -> str:
        return (f"{self.mib('VmRSS'):.1f} MiB (RssAnon {self.mib('RssAnon'):.1f}, "
                f"RssFile {self.mib('RssFile'):.1f})")

    def peak(self) -> str:
        return f"{self.mib('VmHWM'):.1f} MiB"

    def descriptors(self) -> int:
        return len(os.listdir(f"/proc/{self.pid}/fd"))

    def processor_seconds(self) -> float:
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def metric(self, series: str) -> float | None:
        connection = HTTPConnection("127.0.0.1", 20259, timeout=60)
        with suppress(ConnectionError):
            with self._node.network():
                connection.connect()
            connection.request("GET", "/metrics")
            for line in connection.getresponse().read().decode().splitlines():
                if line.startswith(f"cri_guard_{series} "):
                    return float(line.split()[1])
        return None

    def wait_until(self, series: str, holds: Callable[[float], bool]) -> None:
        wait_for(series, lambda: (value := self.metric(series)) is not None and holds(value),
                 PATIENCE)

    def wait_for_cycle_end(self) -> None:
        """A later measurement shows that the cycle under way has freed what it held."""
        last = self.metric("last_success_timestamp_seconds") or 0
        self.wait_until("last_success_timestamp_seconds", lambda now: now > last + 1)
        time.sleep(0.5)


@contextmanager
def daemon_on(node: Node, *flags: str) -> Iterator[Daemon]:
    with open(node.dir / "guard.log", "ab") as log:
        nsenter = subprocess.Popen([*node.enter(), tools.GUARD, "run", *flags], stderr=log,
                                   env={"PATH": tools.SYSTEM_PATH}, stdin=subprocess.DEVNULL)
    children = Path(f"/proc/{nsenter.pid}/task/{nsenter.pid}/children")
    daemon = Daemon(node, int(wait_for("the guard", lambda: children.read_text().strip())))
    try:
        daemon.wait_until("runtime_up", bool)
        yield daemon
    except BaseException:
        print(node.log_tails(), file=sys.stderr)
        raise
    finally:
        with suppress(ProcessLookupError):
            os.kill(daemon.pid, signal.SIGKILL)
        # If the guard was stopped, nsenter has stopped with it.
        nsenter.send_signal(signal.SIGCONT)
        nsenter.wait()


def renames_in(folder: Path) -> Iterator[None]:
    """Yields once for each file renamed there. The daemon renames its textfile once a cycle."""
    in_moved_from, header = 0x40, struct.Struct("iIII")
    libc = ctypes.CDLL(None, use_errno=True)
    with open(libc.inotify_init(), "rb") as events:
        if libc.inotify_add_watch(events.fileno(), bytes(folder), in_moved_from) < 0:
            raise OSError(ctypes.get_errno(), "inotify_add_watch")
        while True:
            events.read(header.unpack(events.read(header.size))[3])
            yield


def show(what: str, figure: str) -> None:
    print(f"  {what:<42} {figure}", flush=True)


def idle() -> None:
    """A node of 110 running pods"""
    with Cluster() as cluster:
        names = [f"web-{number}" for number in range(110)]
        for name in names:
            cluster.create_pod(name, "exec sleep 999999")
        cluster.wait_for_phase("Running", names)

        with daemon_on(cluster) as daemon:
            daemon.wait_until("api_up", bool)
            start, used = time.monotonic(), daemon.processor_seconds()
            for _ in range(8):
                time.sleep(15)
                daemon.metric("runtime_up")
            share = (daemon.processor_seconds() - used) / (time.monotonic() - start)
            show("resident (target 30 MiB)", daemon.resident())
            show("share of a core (target 0.2%)", f"{share:.3%}, with a scrape every 15 s")

        cluster.path("/run/textfile").mkdir()
        with daemon_on(cluster, "--interval=1ms", "--textfile=/run/textfile/guard.prom") as daemon:
            for cycle, _ in zip(range(1, 10_001), renames_in(cluster.path("/run/textfile"))):
                if cycle in (100, 1000, 5000, 10_000):
                    show(f"after {cycle:,} cycles",
                         f"{daemon.resident()}, {daemon.descriptors()} descriptors")


def api() -> None:
    """2,000 pods of 250 KB in the API"""
    with Cluster() as cluster, ExitStack() as stopped:
        # They would each hold a copy of every pod, and the kubelet would try to run them.
        for program in ("kubelet", "kube-controller-manager"):
            stopped.enter_context(cluster.stopped(program))
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda number: cluster.create_pod(
                f"job-{number}", annotations=padding(250_000)), range(2000)))
        with daemon_on(cluster, "--interval=1s") as daemon:
            daemon.wait_until("api_up", bool)
            daemon.wait_for_cycle_end()
            show("peak, having listed 500 MB", daemon.peak())
            show("resident afterwards", daemon.resident())


def add_crash_loops(node: Node, pods: int, exits: int, pad: int) -> None:
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda number: flood.stopped_pod(
            node.cri, Pod(f"loop-{number}"), ["main"] * exits, pad), range(pods)))


CONTAINER_LIST = 'list_response_bytes{list="containers"}'


def flooded() -> None:
    """A flood of 2,000 containers, 20 MB, and its removal"""
    with Node(containerd="1.7") as node, daemon_on(node, "--interval=1s") as daemon:
        daemon.wait_for_cycle_end()
        show("before", daemon.resident())
        # Otherwise it would not let the list overflow.
        os.kill(daemon.pid, signal.SIGSTOP)
        add_crash_loops(node, pods=20, exits=100, pad=9500)
        os.kill(daemon.pid, signal.SIGCONT)
        daemon.wait_until(CONTAINER_LIST, lambda size: MIB < size <= KUBELET_LIMIT / 2)
        daemon.wait_for_cycle_end()
        show("peak", daemon.peak())
        show("pruned to the low watermark, 8 MiB", daemon.resident())
        flood.remove_everything(node.cri)
        daemon.wait_until(CONTAINER_LIST, lambda size: size == 0)
        daemon.wait_for_cycle_end()
        show("with the rest gone too", daemon.resident())


def oversize() -> None:
    """A runtime that is willing to send a reply of 250 MB"""
    with Node(send_limit=1024 * MIB) as node:
        add_crash_loops(node, pods=10, exits=25, pad=1_000_000)
        with daemon_on(node, "--dry-run") as daemon:
            show("peak to measure it, default 128Mi", daemon.peak())
        with daemon_on(node, "--max-reply-size=32Mi", "--interval=1s") as daemon:
            daemon.wait_until(CONTAINER_LIST, lambda size: size < KUBELET_LIMIT)
            show("peak to rescue it, --max-reply-size=32Mi", daemon.peak())
            show("container list afterwards", f"{node.cri.reply_bytes('containers'):,} bytes")


SCENES = {"idle": idle, "api": api, "flood": flooded, "oversize": oversize}


def main(names: list[str]) -> None:
    if set(names) - SCENES.keys():
        sys.exit(__doc__)
    for name in names or SCENES:
        print(SCENES[name].__doc__, flush=True)
        if name in ("idle", "api") and not (tools.KUBERNETES / "kubelet").exists():
            print("  skipped: set K8S_BIN, or install micromamba")
        else:
            SCENES[name]()


if __name__ == "__main__":
    main(sys.argv[1:])
