apiVersion: v2
name: cri-guard
description: Keeps each node's container and sandbox lists under the kubelet's message limit
type: application
# Both follow CMakeLists.txt.
version: 0.1.0
appVersion: 0.1.0
