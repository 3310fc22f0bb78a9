# shellcheck shell=bash disable=SC2154 # The variables are init.sh's.
# Starts a lab node's containerd, with one image built on the spot: there is no route to a registry.

import_image() {
  local work=$dir/state/image applet digest
  mkdir -p "$work/root/bin"
  cp "$(command -v busybox)" "$work/root/bin/"
  for applet in sh sleep true false echo date cat wc; do ln -s busybox "$work/root/bin/$applet"; done
  tar -C "$work/root" -cf "$work/layer.tar" .
  read -r digest _ < <(sha256sum "$work/layer.tar")
  cat >"$work/config.json" <<JSON
{"architecture": "$(dpkg --print-architecture)", "os": "linux",
 "config": {"Env": ["PATH=/bin"], "Cmd": ["sleep", "999999"]},
 "rootfs": {"type": "layers", "diff_ids": ["sha256:$digest"]}}
JSON
  cat >"$work/manifest.json" <<JSON
[{"Config": "config.json", "RepoTags": ["$image"], "Layers": ["layer.tar"]}]
JSON
  tar -C "$work" -cf "$work/image.tar" manifest.json config.json layer.tar
  ctr -n k8s.io images import "$work/image.tar" >/dev/null
}

start_runtime() {
  local routes=
  [[ $mode != complete ]] || routes='{"dst": "0.0.0.0/0"}'
  mkdir -p /etc/cni/net.d
  cat >/etc/cni/net.d/10-lab.conflist <<JSON
{"cniVersion": "0.4.0", "name": "lab",
 "plugins": [{"type": "ptp",
              "ipam": {"type": "host-local", "subnet": "198.18.0.0/20", "routes": [$routes]}}]}
JSON
  cat >"$dir/containerd.toml" <<TOML
version = 2
# This plugin would create /opt/containerd on the machine.
disabled_plugins = ["io.containerd.internal.v1.opt"]
[grpc]
max_send_message_size = $LAB_SEND_LIMIT
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "$image"
restrict_oom_score_adj = true
disable_apparmor = true
[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "$LAB_CNI_BIN"
conf_dir = "/etc/cni/net.d"
TOML
  supervise containerd --config "$dir/containerd.toml"
  wait_for test -S /run/containerd/containerd.sock
  wait_for ctr --connect-timeout 1s version
  import_image
}
