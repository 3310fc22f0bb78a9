image:
  repository: localhost/cri-guard
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []
runtime: containerd
socket: ""
seLinuxType: ""
openshift: false
config:
  dry-run: false
  node-condition: true
  terminated-pods: flag
  evict: false
  protected-namespace: [kube-system]
  high-threshold: 70
  low-threshold: 50
  max-reply-size: 128Mi
  metrics-address: 0.0.0.0:20259
ownNodePolicy:
  enabled: true
cleanupHook: auto
podSizePolicy:
  enabled: false
  action: Deny
  exemptNamespaces: [kube-system]
  limits:
    labelBytes: 8192
    annotationBytes: 65536
    containers: 24
    portBytes: 8192
    hookBytes: 8192
    terminationMessagePathBytes: 256
    imageNameBytes: 256
podMonitor:
  enabled: false
  labels: {}
  interval: 15s
prometheusRule:
  enabled: false
  labels: {}
resources:
  requests:
    cpu: 10m
    memory: 64Mi
maxUnavailable: 10%
hostNetwork: false
nodeSelector:
  kubernetes.io/os: linux
affinity: {}
podLabels: {}
podAnnotations: {}
