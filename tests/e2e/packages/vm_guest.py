"""Runs inside the machine of test_cgroup_v2.py: floods containerd and starts the guard.

It judges nothing. What it saw goes to the second serial port, as JSON.
"""

import json
import subprocess
import time
from pathlib import Path

from lab import flood
from lab.cri import Cri
from lab.messages import RUNNING
from lab.pods import IMAGE, Pod
from lab.wait import wait_for

UNIT = "cri-guard.service"


def shell(script):
    return subprocess.run(["bash", "-ec", script], check=True, text=True, cwd="/root",
                          stdout=subprocess.PIPE).stdout.strip()


def table(text, separator):
    return dict(line.split(separator, 1) for line in text.splitlines())


def running(cri, containers):
    """The process of each of those containers, if both CRI and the kernel know that it runs."""
    listed = {item.id for item in cri.containers(state={"state": RUNNING})}
    tasks = [line.split() for line in shell("ctr -n k8s.io tasks list").splitlines()[1:]]
    return {task: pid for task, pid, _ in tasks
            if task in containers and task in listed and Path("/proc", pid).exists()}


def rescue():
    print(shell('sudo() { "$@"; }; source install.sh'), flush=True)
    shell(f"dir=/run image={IMAGE} LAB_RUNTIME=containerd; source /opt/lab/runtime.sh\n"
          "build_image; ctr -n k8s.io images import /run/state/image/image.tar")
    cri = Cri("/run/containerd/containerd.sock")
    wait_for("the runtime", cri.is_up)
    live = [flood.running_pod(cri, Pod(f"web-{number}")).containers[0] for number in range(2)]
    # With no API, only what a later attempt has superseded may go.
    crashed = [flood.stopped_pod(cri, Pod(f"crash-{number}"), names=["main"] * 10, pad=500_000)
               for number in range(4)]
    seen = {"refusal_before": cri.refusal("containers"), "running_before": running(cri, live),
            "latest_exits": [pod.containers[-1] for pod in crashed]}

    started = time.monotonic()
    shell(f"systemctl start {UNIT}")
    wait_for("the rescue", timeout=300,
             probe=lambda: "level is ok" in shell(f"journalctl --output=cat --unit={UNIT}"))
    seen["seconds"] = round(time.monotonic() - started)

    seen |= {"bytes_after": {name: cri.reply_bytes(name) for name in ("containers", "sandboxes")},
             "running_after": running(cri, live), "left": list(cri.states())}
    unit = table(shell(f"systemctl show {UNIT}"), "=")
    cgroup = Path("/sys/fs/cgroup" + unit["ControlGroup"])
    return seen | {
        "versions": shell("uname -r; systemctl --version | head -1; containerd --version"),
        "hierarchies": shell("findmnt --noheadings --raw --types cgroup,cgroup2 -o FSTYPE,TARGET"),
        "unit": unit,
        "processes": (cgroup / "cgroup.procs").read_text().split(),
        "memory.max": int((cgroup / "memory.max").read_text()),
        "memory.peak": int((cgroup / "memory.peak").read_text()),
        "memory.events": table((cgroup / "memory.events").read_text(), " "),
        "process": table(Path("/proc", unit["MainPID"], "status").read_text(), ":\t"),
        "oom_kills": table(Path("/proc/vmstat").read_text(), " ")["oom_kill"]}


if __name__ == "__main__":
    try:
        Path("/dev/ttyS1").write_text(json.dumps(rescue()))
    finally:
        subprocess.run(["journalctl", "--no-pager", "--lines=60", f"--unit={UNIT}"])
