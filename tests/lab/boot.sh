#!/usr/bin/env bash
# Usage: boot.sh DIR MODE
# Gives a lab node its cgroups and namespaces, and removes them and DIR when the node ends.
# The node ends when standard input closes, so even a killed test run leaves nothing behind.
set -euo pipefail

dir=$1
here=$(dirname "$0")
name=$(basename "$dir")
cgroups=()

clean_up() {
  local cgroup
  for cgroup in "${cgroups[@]}"; do
    # A cgroup stays busy for a moment after its last process has died.
    for _ in {1..100}; do
      find "$cgroup" -depth -type d -delete 2>/dev/null && break
      sleep 0.1
    done
  done
  rm -rf --one-file-system "$dir"
}
trap clean_up EXIT

# Under version 1 the lab nests in the caller's cgroup, and so stays within the caller's limits.
# Version 2 gives no controllers to the children of a cgroup that holds processes.
parent_cgroup() { # type, mount point
  local own
  if [[ $1 == cgroup ]]; then
    own=$(grep -E "^[0-9]+:(name=)?$(basename "$2"):" /proc/self/cgroup | cut -d: -f3-)
    [[ -d $2$own ]] && echo "$2$own" && return
  fi
  echo "$2"
}

while read -r type mount; do
  parent=$(parent_cgroup "$type" "$mount")
  cgroup=$parent/$name
  mkdir "$cgroup"
  cgroups+=("$cgroup")
  # A new version 1 cpuset has no processors, and takes no process until it is given some.
  if [[ $type == cgroup && -e $parent/cpuset.cpus ]]; then
    cat "$parent/cpuset.cpus" >"$cgroup/cpuset.cpus"
    cat "$parent/cpuset.mems" >"$cgroup/cpuset.mems"
  fi
done < <(findmnt --raw --noheadings --types cgroup,cgroup2 --output FSTYPE,TARGET | grep ' /sys/fs/cgroup')

# Only process 1 joins the cgroups, not the unshare that waits for it: under version 2, a
# process left in the lab's root cgroup would keep the controllers from its containers.
# shellcheck disable=SC2016 # The inner shell expands these.
LAB_CGROUPS="${cgroups[*]}" unshare --ipc --mount --net --uts --pid --fork --kill-child bash -ec '
  for cgroup in $LAB_CGROUPS; do echo 0 >"$cgroup/cgroup.procs"; done
  exec unshare --cgroup "$@"' - "$here/init.sh" "$@"
