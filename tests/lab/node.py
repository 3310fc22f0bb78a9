"""A throwaway node: a real runtime, and optionally a real control plane and kubelet.

It lives in its own namespaces and cgroups, has no route out, and ends with the process that
started it. Inside, the socket and the kubelet's kubeconfig are where kubeadm puts them.
"""

import ctypes
import os
import re
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator, Self

from . import tools
from .cri import KUBELET_LIMIT, Cri
from .pods import IMAGE
from .wait import wait_for

NODE_NAME = "lab-node"
SOCKETS = {"containerd": "/run/containerd/containerd.sock", "crio": "/run/crio/crio.sock",
           "cri-dockerd": "/run/cri-dockerd.sock"}


def _join_network(namespace: int) -> None:
    if ctypes.CDLL(None, use_errno=True).setns(namespace, 0) != 0:
        raise OSError(ctypes.get_errno(), "setns")


class Node:
    def __init__(self, containerd: str = "", send_limit: int = KUBELET_LIMIT,
                 mode: str = "runtime", feature_gates: str = "", runtime: str = "",
                 kubeadm_paths: bool = True) -> None:
        """The runtime is containerd of that series, or else CRI-O if CRIO_BIN names it, or else
        containerd 1.6. Without kubeadm's paths, only the kubelet knows where its parts are."""
        self.runtime = runtime or ("crio" if tools.CRIO and not containerd else "containerd")
        self.socket = SOCKETS[self.runtime] if kubeadm_paths else "/run/elsewhere/cri.sock"
        path = tools.search_path(containerd or "1.6")
        self.dir = Path(tempfile.mkdtemp(prefix="cri-guard-lab-"))
        # Built from nothing, so that no variable of the caller's can name a real socket or cluster.
        self.env = {"PATH": path, "HOME": str(self.dir), "KUBECONFIG": str(self.dir / "admin.conf")}
        with open(self.dir / "init.log", "wb") as log:
            # In a session of its own, Ctrl-C cannot interrupt its clean-up.
            self._boot = subprocess.Popen(
                [Path(__file__).with_name("boot.sh"), self.dir, mode],
                env=self.env | {"LAB_SEND_LIMIT": str(send_limit),
                                "LAB_FEATURE_GATES": feature_gates,
                                "LAB_RUNTIME": self.runtime, "LAB_SOCKET": self.socket,
                                "LAB_KUBEADM_PATHS": "yes" if kubeadm_paths else "",
                                "LAB_CNI_BIN": str(tools.CNI_PLUGINS)},
                stdin=subprocess.PIPE, stdout=log, stderr=log, start_new_session=True)
        try:
            self._pid = self._wait_until_booted()
            self.cri = Cri(str(self.path(self.socket)))
            wait_for("the runtime", self.cri.is_up)
        except BaseException:
            self._boot.communicate()
            raise

    def _wait_until_booted(self) -> int:
        pid, failed = self.dir / "pid", self.dir / "failed"
        # Held open, because a boot that fails before init.sh deletes the folder.
        with open(self.dir / "init.log") as log:
            wait_for("the lab node", timeout=300, probe=lambda: (
                pid.exists() or failed.exists() or self._boot.poll() is not None))
            if not pid.exists():
                raise RuntimeError(f"the lab node did not start:\n{log.read()}{self.log_tails()}")
        return int(pid.read_text())

    def close(self) -> None:
        self.cri.close()
        self._boot.communicate()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def path(self, inside: str) -> Path:
        """How this process reaches a file of the node's."""
        return Path(f"/proc/{self._pid}/root{inside}")

    def enter(self) -> list[str]:
        """The prefix that runs a command on the node."""
        return ["nsenter", f"--target={self._pid}", "--net", "--mount", "--uts", "--pid", "--"]

    def run(self, *command: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run([*self.enter(), *command], env=self.env, text=True,
                              stdin=subprocess.DEVNULL, capture_output=True, timeout=120)

    @contextmanager
    def network(self) -> Iterator[None]:
        """Sockets that this thread opens meanwhile belong to the node's network, for good."""
        with open("/proc/thread-self/ns/net") as home, open(f"/proc/{self._pid}/ns/net") as lab:
            _join_network(lab.fileno())
            try:
                yield
            finally:
                _join_network(home.fileno())

    def signal(self, program: str, name: str) -> None:
        """Signals the runtime, kubelet, etcd, kube-apiserver or kube-controller-manager."""
        self.run("kill", f"-{name}", self._pid_of(program)).check_returncode()

    def _pid_of(self, program: str) -> str:
        file = self.dir / f"{program}.pid"
        return wait_for(program, lambda: file.exists() and file.read_text().strip() or None)

    @contextmanager
    def stopped(self, program: str) -> Iterator[None]:
        """Kills a program, and starts it again afterwards."""
        hold = self.dir / f"{program}.hold"
        self._pid_of(program)
        hold.touch()
        try:
            self.signal(program, "KILL")
            wait_for(f"{program} to end", lambda: not (self.dir / f"{program}.pid").exists())
            yield
        finally:
            os.unlink(hold)
        self._pid_of(program)
        if program == self.runtime:
            wait_for("the runtime", self.cri.is_up)

    @contextmanager
    def frozen(self, program: str) -> Iterator[None]:
        self.signal(program, "STOP")
        try:
            yield
        finally:
            self.signal(program, "CONT")

    def restart(self, program: str) -> None:
        with self.stopped(program):
            pass

    def set_send_limit(self, limit: int) -> None:
        """Restarts the runtime with another limit on its replies. Containers keep running."""
        config = self.dir / f"{self.runtime}.toml"
        with self.stopped(self.runtime):
            config.write_text(re.sub(r"(max_send_\w+_size = )\d+", rf"\g<1>{limit}",
                                     config.read_text()))

    def tag_image(self, name: str) -> None:
        """Gives the lab's image another name."""
        store = "containers-storage:[vfs@/var/lib/containers/storage+/run/containers/storage]"
        command = (["skopeo", "--insecure-policy", "copy", store + IMAGE, store + name]
                   if self.runtime == "crio" else
                   ["ctr", "-n", "k8s.io", "images", "tag", IMAGE, name])
        self.run(*command).check_returncode()

    def log(self, program: str) -> str:
        return (self.dir / f"{program}.log").read_text(errors="replace")

    def log_tails(self, lines: int = 15) -> str:
        return "".join(
            f"--- {file.name}\n"
            + "".join(f"{line[:300]}\n" for line in self.log(file.stem).splitlines()[-lines:])
            for file in sorted(self.dir.glob("*.log")))
