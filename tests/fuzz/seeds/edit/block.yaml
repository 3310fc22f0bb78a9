kind: Pod
spec:
  containers:
  - command:
    - kube-controller-manager
    - "--terminated-pod-gc-threshold=5" # note
    - --terminated_pod_gc_threshold
    - "6"
