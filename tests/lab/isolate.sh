# shellcheck shell=bash disable=SC2154 # The variables are init.sh's.
# Makes a lab node's view of the machine private: nothing that the machine's own runtime or
# kubelet uses can be seen, and nothing that the lab's write is kept.

# Writes to FOLDER stay in memory, and the named entries of it are hidden.
shadow() { # folder, entries
  local folder=$1 layer=$dir/state/shadow$1 entry
  shift
  mkdir -p "$layer"/{upper,work}
  for entry in "$@"; do mknod "$layer/upper/$entry" c 0 0; done
  mount -t overlay overlay -o "lowerdir=$folder,upperdir=$layer/upper,workdir=$layer/work" "$folder"
}

# Mounted again from inside the cgroup namespace, each hierarchy has the lab's cgroup as its root.
remount_cgroups() {
  local hierarchies type mount options controller
  hierarchies=$(findmnt --raw --noheadings --types cgroup,cgroup2 --output FSTYPE,TARGET,FS-OPTIONS |
    grep ' /sys/fs/cgroup')
  umount --recursive --lazy /sys/fs/cgroup
  mount -t tmpfs tmpfs /sys/fs/cgroup
  while read -r type mount options; do
    mkdir -p "$mount"
    # The kernel lets only the first mount of a hierarchy name a release agent.
    mount -t "$type" -o "$(tr , '\n' <<<"$options" | grep -v ^release_agent= | paste -sd,)" "$type" "$mount"
  done <<<"$hierarchies"

  # Version 2 hands controllers down only from a cgroup that holds no process.
  [[ -e /sys/fs/cgroup/cgroup.controllers ]] || return 0
  mkdir /sys/fs/cgroup/init
  echo 1 >/sys/fs/cgroup/init/cgroup.procs
  for controller in $(</sys/fs/cgroup/cgroup.controllers); do
    echo "+$controller" >/sys/fs/cgroup/cgroup.subtree_control
  done
}

isolate() {
  local path setting copy
  mount -t proc proc /proc
  ip link set lo up
  ip address add "$node_ip/32" dev lo
  hostname "$node"
  mount -t tmpfs tmpfs /run
  mkdir "$dir/state"
  mount -t tmpfs tmpfs "$dir/state"
  remount_cgroups
  shadow /etc cni containerd cri-guard crictl.yaml crio docker kubernetes nri
  shadow /var/lib cni containerd containers cri-dockerd cri-guard crio docker k0s kubelet rancher
  for path in /var/log /var/lib/{containerd,containers,docker,kubelet}; do
    mkdir -p "$path"
    mount -t tmpfs tmpfs "$path"
  done
  # The kubelet rewrites these machine-wide settings; give it private copies.
  for setting in vm/overcommit_memory vm/panic_on_oom kernel/panic kernel/panic_on_oops \
    kernel/keys/root_maxkeys kernel/keys/root_maxbytes; do
    [[ -e /proc/sys/$setting ]] || continue
    copy=$dir/state/${setting//\//.}
    cat "/proc/sys/$setting" >"$copy"
    mount --bind "$copy" "/proc/sys/$setting"
  done
  mount --make-rshared /
}
