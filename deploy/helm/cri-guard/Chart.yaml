apiVersion: v2
name: cri-guard
description: Keeps each node's container and sandbox lists under the kubelet's message limit
type: application
# For the pod's seccomp profile. The admission policies check for 1.30 themselves.
kubeVersion: ">=1.19.0-0"
# Both follow CMakeLists.txt.
version: 0.2.0
appVersion: 0.2.0
