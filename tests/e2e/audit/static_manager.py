"""The real kube-controller-manager as a static pod on a lab node, as kubeadm would set it up."""

import hashlib
import io
import json
import platform
import tarfile
from pathlib import Path

from auditing import MANIFEST
from lab import tools

REPOSITORY = "lab.invalid"


def _add(archive, name, content):
    member = tarfile.TarInfo(name)
    member.size = len(content)
    archive.addfile(member, io.BytesIO(content))


def _import_image(cluster, version):
    layer = io.BytesIO()
    with tarfile.open(fileobj=layer, mode="w", dereference=True) as archive:
        archive.add(tools.KUBERNETES / "kube-controller-manager", "bin/kube-controller-manager")
        # The binary needs no library, but it does need the loader.
        for loader in Path("/").glob("lib*/ld-linux-*.so.*"):
            archive.add(loader)
    config = {"architecture": {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()],
              "os": "linux", "config": {"Env": ["PATH=/bin"]},
              "rootfs": {"type": "layers",
                         "diff_ids": [f"sha256:{hashlib.sha256(layer.getvalue()).hexdigest()}"]}}
    index = [{"Config": "config.json", "Layers": ["layer.tar"],
              "RepoTags": [f"{REPOSITORY}/kube-controller-manager:{version}"]}]
    image = cluster.dir / "manager.tar"
    with tarfile.open(image, "w") as archive:
        _add(archive, "layer.tar", layer.getvalue())
        _add(archive, "config.json", json.dumps(config).encode())
        _add(archive, "manifest.json", json.dumps(index).encode())
    _run(cluster, "ctr", "-n", "k8s.io", "images", "import", str(image))
    image.unlink()


def _run(cluster, *command):
    done = cluster.run(*command)
    assert done.returncode == 0, done
    return done.stdout.strip()


def install(cluster):
    """Writes kubeadm's manifest, and the image and credentials that it names."""
    version = _run(cluster, "kube-controller-manager", "--version").split()[1].split("-")[0]
    _import_image(cluster, version)
    pki = cluster.path("/etc/kubernetes/pki")
    pki.mkdir()
    for name, source in {"ca.crt": "ca.crt", "ca.key": "ca.key", "front-proxy-ca.crt": "ca.crt",
                         "front-proxy-ca.key": "ca.key", "sa.key": "admin.key",
                         "admin.pem": "admin.pem"}.items():
        (pki / name).write_bytes((cluster.dir / source).read_bytes())
    cluster.path("/etc/kubernetes/controller-manager.conf").write_text(
        (cluster.dir / "admin.conf").read_text().replace(str(cluster.dir), "/etc/kubernetes/pki"))
    configuration = cluster.dir / "kubeadm.yaml"
    configuration.write_text(f"""\
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint: {{advertiseAddress: 198.18.32.1}}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: {version}
imageRepository: {REPOSITORY}
controllerManager:
  extraArgs:
    # Each restart would wait for the old lease to run out.
    - {{name: leader-elect, value: "false"}}
  extraVolumes:
    # The kubelet would create the default host path, which is outside the lab's private folders.
    - name: flexvolume-dir
      hostPath: /var/lib/kubelet/volume-plugins
      mountPath: /usr/libexec/kubernetes/kubelet-plugins/volume/exec
      pathType: DirectoryOrCreate
""")
    _run(cluster, "kubeadm", "init", "phase", "control-plane", "controller-manager",
         "--config", str(configuration))
    return cluster.path(MANIFEST)
