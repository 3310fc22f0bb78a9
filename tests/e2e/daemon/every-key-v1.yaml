# Every key of the first release, none at its default. Operators have files like this one on their
# nodes, so every later release must read it the same way. Never edit it: new keys get a new file.
runtime-endpoint: unix:///run/example/runtime.sock
timeout: 45s
output: yaml
kubeconfig: none
node-name: worker-7
message-limit: 8Mi
log-format: json
max-reply-size: 64Mi
high-threshold: 80
low-threshold: 60
maximum-dead-containers: 500
maximum-dead-containers-per-container: 3
minimum-container-ttl-duration: 5m
terminated-pod-gc-threshold: 200
terminated-pod-min-age: 20m
terminated-pods: delete
terminated-pod-delete-rate: 5
evict: true
protected-namespace: kube-system,monitoring
node-condition: false
dry-run: true
interval: 30s
metrics-address: 127.0.0.1:9259
textfile: /var/lib/node_exporter/cri-guard.prom
