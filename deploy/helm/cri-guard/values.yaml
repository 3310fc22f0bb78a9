# false makes nothing. For a parent chart's `condition: cri-guard.enabled`.
enabled: true
# The name of every object. By default it is made from the release's name.
fullnameOverride: ""
# For every object and pod.
commonLabels: {}

image:
  # The name in the image archive. Change it if you push the image to a registry.
  repository: localhost/cri-guard
  # By default the chart's version.
  tag: ""
  # sha256:... It decides which image runs, whatever the tag.
  digest: ""
  pullPolicy: IfNotPresent
  # Names of Secrets in the release's namespace.
  pullSecrets: []

# containerd, crio, or k3s (which is also RKE2's).
runtime: containerd
# The socket's path on the node, if it is not that runtime's usual one. k0s has
# /run/k0s/containerd.sock, MicroK8s /var/snap/microk8s/common/run/containerd.sock, and cri-dockerd
# /var/run/cri-dockerd.sock.
socket: ""
# The kubelet's --root-dir. The guard looks in its pods folder to see that a deleted pod's token volume
# is gone. With "", nothing is mounted, and more deleted pods need a restart of the kubelet.
# k0s has /var/lib/k0s/kubelet, and MicroK8s /var/snap/microk8s/common/var/lib/kubelet.
kubeletRootDir: /var/lib/kubelet
# The kubelet's podLogsDir, which is mounted read-only for `cri-guard logs`. With "", it is not.
podLogsDir: /var/log/pods
# Where SELinux enforces, a type that may connect to the socket, such as spc_t. With
# config.restart-kubelet it must also be allowed to signal the kubelet.
seLinuxType: ""
# Adds a SecurityContextConstraints for the guard, and makes spc_t the default type.
# It needs runtime=crio.
openshift: false

# The guard's configuration file; docs/flags.md has the other keys. Sizes take Ki, Mi or Gi.
# The chart itself sets the socket, the credentials and the node's name.
config:
  # These six settings decide the guard's permissions in the API.
  dry-run: false
  node-condition: true
  # flag, delete or "off". Without its quotes, YAML reads off as false.
  terminated-pods: flag
  # Recovers a node that finished Jobs keep blind. The pod then shares the node's process ids, and kills
  # the kubelet, so the node must start that again by itself. Each of the two restarts takes the
  # supervisor's pause, which is 10 seconds under kubeadm. The pod has no AppArmor profile then, but still
  # no capability. kubeletRootDir and podLogsDir must be right: the pods' termination messages are there.
  restart-kubelet: false
  # Cordons a node while it is blind, or critical with nothing left to remove.
  cordon: false
  # The last resort. It can run work twice.
  evict: false

  # The release's namespace is always added.
  protected-namespace: [kube-system]
  high-threshold: 70
  low-threshold: 50
  max-reply-size: 128Mi
  # Also serves the probes. Where pods have only IPv6, "[::]:20259".
  metrics-address: 0.0.0.0:20259

# Holds the reports of rescues. hostPath is the node's /var/lib/cri-guard, or the folder that
# config.state-dir names. With emptyDir, the reports go with the pod. config.state-dir=none keeps
# none, and mounts nothing.
stateVolume: hostPath

# Other settings for some of the nodes. A node belongs to the first pool whose labels it has; the
# other nodes use the values of this file. A pool can set config, image, resources, runtime, socket,
# kubeletRootDir, podLogsDir, seLinuxType, stateVolume, hostNetwork, dnsPolicy, dnsConfig, extraEnv,
# priorityClassName, podLabels, podAnnotations, maxUnavailable, updateStrategy and minReadySeconds.
# It inherits the values of this file, not another pool's. Maps merge, and lists replace.
#
# Each pool is a DaemonSet, such as cri-guard-ci, whose pods have the label cri-guard/pool. To move a node,
# change its labels; its new guard starts once the old one has stopped. Adding or removing a pool also
# restarts the guards of later pools and of the remaining nodes, a few at a time.
#
# The pools share one service account, with the rights that at least one of them needs. The own-node
# policy lets a guard delete, report or cordon only what its own pool's settings ask for.
pools: []
#  - name: ci
#    nodeSelector: {example.com/pool: ci}
#    config: {terminated-pods: delete}

serviceAccount:
  create: true
  # By default the name of the other objects. Nothing else should use this account, because the
  # own-node policy applies to it.
  name: ""
  annotations: {}
rbac:
  # With false, grant the rights yourself: `helm template` with true shows them.
  create: true

# An admission policy that confines each guard's writes to its own node. Needs Kubernetes 1.30.
# Without it, the token of one node can use the guard's permissions on all nodes.
ownNodePolicy:
  enabled: true

# A Job that removes the CRIPressure condition from Nodes after `helm uninstall`. With auto it is
# left out of `helm template`, and with rbac.create=false. Set true if you bring your own rights but not
# your own account. The Job needs the image and a node that can start pods, and covers the Nodes that
# match nodeSelector.
cleanupHook: auto

# An admission policy against pods that are large enough to overflow a node. Needs Kubernetes 1.30.
podSizePolicy:
  enabled: false
  # What happens to a pod that is too large: Deny, or Warn for a trial. With either, whoever applies
  # its Job, CronJob, Deployment, StatefulSet or DaemonSet gets a warning, and the API server's audit
  # log gets the annotation validation.policy.admission.k8s.io/validation_failure.
  action: Deny
  exemptNamespaces: [kube-system]
  # Sized for 110 pods a node, which then make at most 7.8 MiB of sandboxes and 6.4 MiB of
  # containers, or 12.9 MiB after restarts. docs/threat-model.md has the limits for 250 pods.
  limits:
    # For the whole pod. A label or annotation counts 10 bytes more than its key and value.
    labelBytes: 8192
    annotationBytes: 65536
    # Init and ephemeral containers included.
    containers: 24
    # A port counts 100 bytes more than its hostIP.
    portBytes: 8192
    # As JSON, in which <, > and & take six bytes each.
    hookBytes: 8192
    # For each container.
    terminationMessagePathBytes: 256
    imageNameBytes: 256

# For the Prometheus operator. The labels are those by which your Prometheus selects each kind.
podMonitor:
  enabled: false
  labels: {}
  interval: 15s
prometheusRule:
  enabled: false
  labels: {}
  # Where you publish this chart's runbook.md. Each alert adds its own #anchor.
  runbookUrl: ""
  # For every alert.
  alertLabels: {}
  # By name: enabled, severity, for, threshold and labels. The runbook explains each threshold.
  alerts: {}
  #  CriGuardListNearLimit: {severity: critical, for: 2m, threshold: 0.9, labels: {team: ci}}
  #  CriGuardTerminatedPodsOverThreshold: {enabled: false}
  # PromQL for the nodes that should have a guard, with a `node` label. By default, all but
  # Windows, Fargate and virtual nodes.
  guardedNodes: ""

# The memory limit, unless given here, is 4 x max-reply-size + 128Mi.
resources:
  requests:
    cpu: 10m
    memory: 64Mi

# Pods on NotReady nodes count as unavailable, so 1 would let a single such node stall an update.
maxUnavailable: 10%
# RollingUpdate or OnDelete. A rollingUpdate.maxUnavailable here replaces the value above.
# maxSurge is refused, because a node can have only one guard.
updateStrategy:
  type: RollingUpdate
minReadySeconds: 0
# "" for none.
priorityClassName: system-node-critical
# Makes the guard independent of the network plugin, and opens its metrics port on the node.
hostNetwork: false
dnsPolicy: ""
dnsConfig: {}
# As a container's env.
extraEnv: []
# These three decide which nodes have a guard at all, in every pool. Fargate and virtual nodes
# never have one.
tolerations:
  - operator: Exists
nodeSelector:
  kubernetes.io/os: linux
affinity: {}
podLabels: {}
podAnnotations: {}
