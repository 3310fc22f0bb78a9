{"kind": "Pod", "spec": {"containers": [{"command": ["/go-runner"], "args": &a [kube-controller-manager, --controllers=*]}]}}
