"""The Debian package and its unit on Debian's kernel, with cgroup v2, in an emulated machine."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from lab import tools
from lab.cri import KUBELET_LIMIT
from lab.pods import IMAGE
from packaged import architecture, block, hand_over, run, write

pytestmark = pytest.mark.full

PACKAGES = ["linux-image-cloud-amd64", "systemd-sysv", "udev", "containerd", "busybox-static",
            "python3-grpcio", "python3-protobuf", "protobuf-compiler"]
CONTAINERD = f"""\
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{IMAGE}"
"""
# The machine ends with this unit, whether it succeeds or fails.
GUEST = """\
[Unit]
Wants=containerd.service
After=containerd.service
SuccessAction=poweroff-immediate
FailureAction=poweroff-immediate

[Service]
Type=oneshot
ExecStart=/usr/bin/python3 /opt/vm_guest.py
StandardOutput=tty
TTYPath=/dev/ttyS0
"""


def build_root(root):
    """Debian with containerd."""
    run("unshare", "--mount", "mmdebstrap", "--variant=apt",
        "--include=" + ",".join(PACKAGES), "bookworm", root)


def equip(root, deb):
    hand_over(deb, root / "root")
    write(root / "root/install.sh", block("From the Debian package"))
    write(root / "etc/hosts", "127.0.0.1 localhost\n")
    write(root / "etc/containerd/config.toml", CONTAINERD)
    write(root / "etc/systemd/system/guest.service", GUEST)
    shutil.copytree(tools.ROOT / "tests/lab", root / "opt/lab")
    shutil.copy(Path(__file__).with_name("vm_guest.py"), root / "opt")


def boot(root, folder):
    """Runs the machine until it powers off, and returns what vm_guest.py saw."""
    run("mke2fs", "-q", "-t", "ext4", "-d", root, "disk", "3G", cwd=folder,
        env={"PATH": tools.SYSTEM_PATH})
    [kernel], [initrd] = root.glob("boot/vmlinuz-*"), root.glob("boot/initrd.img-*")
    try:
        subprocess.run([
            "qemu-system-x86_64", "-accel", "tcg", "-m", "2G", "-smp", "2", "-no-reboot",
            "-nodefaults", "-nic", "none", "-display", "none", "-device", "virtio-rng-pci",
            "-drive", "file=disk,format=raw,if=virtio,cache=unsafe",
            "-serial", "file:console", "-serial", "file:seen", "-kernel", kernel, "-initrd", initrd,
            "-append", "root=/dev/vda rw console=ttyS0 quiet panic=-1 systemd.unit=guest.service",
        ], cwd=folder, stdin=subprocess.DEVNULL, timeout=1200, check=True)
    finally:
        (folder / "disk").unlink()
        print((folder / "console").read_text(errors="replace"))
    seen = (folder / "seen").read_text()
    assert seen, "the guest did not finish: see its console"
    return json.loads(seen)


def test_the_unit_rescues_containerd_within_its_memory_limit(deb, tmp_path):
    if architecture() != "amd64":
        pytest.skip("the emulated machine is amd64, and needs that package")
    root = tmp_path / "root"
    build_root(root)
    equip(root, deb)

    seen = boot(root, tmp_path)
    shutil.rmtree(root)

    unit = seen["unit"]
    print(f"{seen['versions']}\n{seen['refusal_before']}\n"
          f"after {seen['seconds']} s: {seen['bytes_after']}\n"
          f"memory.peak: {seen['memory.peak'] / 2**20:.1f} MiB, "
          f"most resident: {seen['process']['VmHWM'].strip()}")
    assert seen["hierarchies"] == "cgroup2 /sys/fs/cgroup"
    assert f"vs. {KUBELET_LIMIT})" in seen["refusal_before"]
    assert max(seen["bytes_after"].values()) <= KUBELET_LIMIT // 2
    assert len(seen["running_before"]) == 2 and seen["running_after"] == seen["running_before"]
    assert set(seen["latest_exits"]) <= set(seen["left"])

    shipped = re.search(r"^MemoryMax=(\d+)M$",
                        (tools.ROOT / "systemd/cri-guard.service").read_text(), re.M)
    assert seen["processes"] == [unit["MainPID"]]
    assert 0 < seen["memory.peak"] < seen["memory.max"] == int(shipped[1]) << 20
    # "max" counts the times that the limit was reached, even if reclaim then made room.
    assert [seen["memory.events"][name] for name in ("max", "oom", "oom_kill")] == ["0"] * 3
    assert seen["oom_kills"] == "0"
    assert (unit["SubState"], unit["NRestarts"]) == ("running", "0")
    assert seen["process"]["Seccomp"] == "2"
