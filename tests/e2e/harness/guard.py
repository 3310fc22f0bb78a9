"""Runs the cri-guard binary as an operator would."""

import json
import os
import pty
import re
import socket
import subprocess
import tempfile
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

from lab import tools
from lab.wait import wait_for


@dataclass
class Result:
    status: int
    stdout: str
    stderr: str

    @property
    def text(self):
        """Its stdout with the wrapped lines joined."""
        return " ".join(self.stdout.split())

    def json(self, status=0):
        assert self.status == status, self
        return json.loads(self.stdout)

    def assert_fatal(self, *causes):
        """Exit status 2 and a single line, on stderr, that names every cause."""
        assert (self.status, self.stdout) == (2, ""), self
        assert re.fullmatch(r"cri-guard: [^\n]+\n", self.stderr), self
        for cause in causes:
            assert cause in self.stderr, self


def removed(report):
    """A prune's removals, as {id: reason}."""
    reasons = {item["id"]: item["reason"] for item in report["removed"]}
    assert len(reasons) == len(report["removed"]), "an item is reported twice"
    return reasons


def commands(result):
    """The prune commands that a result advises, without the flags that name the node."""
    return [re.sub(r" --\S+=\S+", "", each["command"]).removeprefix("cri-guard ")
            for each in result["next"] if "cri-guard prune" in (each["command"] or "")]


class Guard:
    """The binary, with flags that go after every command.

    Off a lab node it would discover the machine's own runtime and cluster, so there it refuses
    to run unless both are named.
    """

    def __init__(self, flags=None, node=None, prefix=()):
        self.flags = flags or {}
        self.node = node
        self.prefix = prefix
        assert node or self.flags.get("runtime_endpoint") and self.flags.get("kubeconfig")

    def using(self, **flags):
        """A copy with other flags: using(node_name="a") is --node-name=a, and None drops one."""
        return Guard(self.flags | flags, self.node, self.prefix)

    def under(self, *prefix):
        """A copy that runs through another command, such as env or setpriv."""
        return Guard(self.flags, self.node, (*self.prefix, *prefix))

    def start(self, arguments, **streams):
        flags = [f"--{name.replace('_', '-')}={value}"
                 for name, value in self.flags.items() if value is not None]
        # Nor may it use the machine's own state directory.
        if (not self.node and {"prune", "run", "status"} & set(map(str, arguments[:1]))
                and not any("--state-dir" in str(each) for each in (*arguments, *flags))):
            flags.append("--state-dir=none")
        enter = self.node.enter() if self.node else []
        return subprocess.Popen(
            [*enter, *self.prefix, tools.GUARD, *map(str, arguments), *flags],
            env={"PATH": tools.SYSTEM_PATH, "TERM": "xterm", "LANG": "C.UTF-8",
                 "TSAN_OPTIONS": os.environ.get("TSAN_OPTIONS", "")},
            stdin=subprocess.DEVNULL, **streams)

    def __call__(self, *arguments):
        with self.start(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            try:
                stdout, stderr = process.communicate(timeout=180)
            finally:
                process.kill()
        # Strict decoding: whatever the runtime sent, the output must be UTF-8.
        return Result(process.returncode, stdout.decode(), stderr.decode())

    def inspect(self, *arguments, status=0):
        return self("inspect", *arguments, "-o", "json").json(status)

    def prune(self, *arguments, status=0):
        return self("prune", *arguments, "-o", "json").json(status)

    def reasons(self, status=0):
        """The verdict on every container and sandbox, as {id: reason}."""
        items = (self.inspect("containers", status=status)["containers"]
                 + self.inspect("pods", status=status)["sandboxes"])
        return {item["id"]: item["reason"] for item in items}

    def on_terminal(self, *arguments, stream="stdout"):
        """Runs with that stream on a pseudo-terminal, and the other one in a file."""
        screen, terminal = pty.openpty()
        shown = b""
        with tempfile.TemporaryFile() as other:
            streams = {"stdout": other, "stderr": other, stream: terminal}
            with self.start(arguments, **streams) as process:
                os.close(terminal)
                with suppress(OSError):  # A terminal's end of file is EIO.
                    while chunk := os.read(screen, 65536):
                        shown += chunk
            os.close(screen)
            other.seek(0)
            rest = other.read().decode()
        texts = {"stdout": rest, "stderr": rest, stream: shown.decode().replace("\r\n", "\n")}
        return Result(process.returncode, **texts)

    @contextmanager
    def daemon(self, *arguments):
        """`run`, from its first answered scrape until the end of the block."""
        network = self.node.network if self.node else nullcontext
        with network(), socket.create_server(("127.0.0.1", 0)) as placeholder:
            port = placeholder.getsockname()[1]
        with tempfile.NamedTemporaryFile() as log:
            process = self.start(("run", f"--metrics-address=127.0.0.1:{port}", *arguments),
                                 stdout=log, stderr=log)
            daemon = Daemon(process, port, network, log.name)
            try:
                wait_for("the metrics endpoint", daemon.is_serving)
                yield daemon
            finally:
                daemon.signal(9)
                process.wait()
                print(daemon.log()[-4000:])


class Asker(Guard):
    """For `status`, which takes neither a socket nor a kubeconfig, and uses none."""

    def __init__(self, port, **flags):
        self.flags = {"metrics_address": f"127.0.0.1:{port}"} | flags
        self.node, self.prefix = None, ()


class Daemon:
    def __init__(self, process, port, network, log_path):
        self.process = process
        self.port = port
        self._network = network
        self._log_path = log_path

    def log(self):
        with open(self._log_path) as log:
            return log.read()

    def signal(self, number):
        """Signals the guard itself: nsenter and unshare, which wait for it, pass nothing on."""
        if self.process.poll() is not None:
            return
        pid = self.process.pid
        with suppress(ProcessLookupError, FileNotFoundError):
            while (Path(f"/proc/{pid}/comm").read_text().strip() in ("nsenter", "unshare")
                   and (children := Path(f"/proc/{pid}/task/{pid}/children").read_text())):
                pid = int(children.split()[0])
            os.kill(pid, number)

    def get(self, path):
        """The status code and the body."""
        connection = HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            with self._network():
                connection.connect()
            connection.request("GET", path)
            reply = connection.getresponse()
            return reply.status, reply.read().decode()
        finally:
            connection.close()

    def is_serving(self):
        assert self.process.poll() is None, self.log()
        with suppress(ConnectionError):
            return self.get("/metrics")[0] == 200

    def metric(self, name, **labels):
        """The sum of the cri_guard_NAME series that have those labels; None if there are none."""
        series = re.findall(rf"^cri_guard_{name}(\{{.*\}})? (\S+)", self.get("/metrics")[1], re.M)
        values = [float(value) for found, value in series
                  if labels.items() <= dict(re.findall(r'(\w+)="(.*?)"', found)).items()]
        return sum(values) if values else None

    def wait_for_metric(self, name, value, **labels):
        wait_for(f"{name}{labels} to be {value}", lambda: self.metric(name, **labels) == value, 60)
