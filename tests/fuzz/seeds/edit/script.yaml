kind: Pod
spec:
  containers:
  - command: [sh, -c]
    args:
    - |
      exec hyperkube kube-controller-manager \
        --v="2"
