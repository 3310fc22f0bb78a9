---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: cri-guard
  namespace: "kube-system"
  labels:
    app.kubernetes.io/name: cri-guard
    app.kubernetes.io/instance: "cri-guard"
    app.kubernetes.io/version: "0.1.0"
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: cri-guard
  namespace: "kube-system"
  labels:
    app.kubernetes.io/name: cri-guard
    app.kubernetes.io/instance: "cri-guard"
    app.kubernetes.io/version: "0.1.0"
data:
  config.yaml: |
    dry-run: false
    evict: false
    high-threshold: 70
    low-threshold: 50
    max-reply-size: 128Mi
    metrics-address: 0.0.0.0:20259
    node-condition: true
    protected-namespace:
    - kube-system
    runtime-endpoint: unix:///host/run/containerd/containerd.sock
    terminated-pods: flag
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: cri-guard
  labels:
    app.kubernetes.io/name: cri-guard
    app.kubernetes.io/instance: "cri-guard"
    app.kubernetes.io/version: "0.1.0"
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get]}
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
  - {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: cri-guard
  labels:
    app.kubernetes.io/name: cri-guard
    app.kubernetes.io/instance: "cri-guard"
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cri-guard}
subjects:
  - {kind: ServiceAccount, name: cri-guard, namespace: "kube-system"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: cri-guard
  namespace: default
  labels:
    app.kubernetes.io/name: cri-guard
    app.kubernetes.io/instance: "cri-guard"
    app.kubernetes.io/version: "0.1.0"
rules:
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: cri-guard
  namespace: default
  labels:
    app.kubernetes.io/name: cri-guard
    app.kubernetes.io/instance: "cri-guard"
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: cri-guard}
subjects:
  - {kind: ServiceAccount, name: cri-guard, namespace: "kube-system"}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: cri-guard
  namespace: "kube-system"
  labels:
    app.kubernetes.io/name: cri-guard
    app.kubernetes.io/instance: "cri-guard"
    app.kubernetes.io/version: "0.1.0"
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: cri-guard
      app.kubernetes.io/instance: "cri-guard"
  updateStrategy:
    rollingUpdate:
      maxUnavailable: "10%"
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: cri-guard
        app.kubernetes.io/name: cri-guard
        app.kubernetes.io/version: 0.1.0
      annotations:
        checksum/config: 042c24b47764204c4f44f1a3ec109d8d763341766f5ed4da11f5b686008d5a38
    spec:
      serviceAccountName: cri-guard
      priorityClassName: system-node-critical
      tolerations:
        - operator: Exists
      enableServiceLinks: false
      affinity: {}
      hostNetwork: false
      nodeSelector:
        kubernetes.io/os: linux
      containers:
        - name: cri-guard
          image: "localhost/cri-guard:0.1.0"
          imagePullPolicy: IfNotPresent
          args: [run]
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
          ports:
            - name: metrics
              containerPort: 20259
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 5
            periodSeconds: 5
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            limits:
              memory: 640Mi
            requests:
              cpu: 10m
              memory: 64Mi
          securityContext:
            runAsUser: 0
            runAsGroup: 0
            privileged: false
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: config, mountPath: /etc/cri-guard, readOnly: true}
            - {name: runtime, mountPath: "/host/run/containerd", readOnly: true}
      volumes:
        - name: config
          configMap: {name: cri-guard}
        - name: runtime
          hostPath: {path: "/run/containerd", type: Directory}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: cri-guard-own-node
  labels:
    app.kubernetes.io/name: cri-guard
    app.kubernetes.io/instance: "cri-guard"
    app.kubernetes.io/version: "0.1.0"
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [DELETE]}
      - {apiGroups: [""], apiVersions: [v1], resources: [nodes/status], operations: [UPDATE]}
      - {apiGroups: [""], apiVersions: [v1], resources: [events], operations: [CREATE, UPDATE]}
  matchConditions:
    - name: is-the-guard
      expression: request.userInfo.username == 'system:serviceaccount:kube-system:cri-guard'
  variables:
    - name: node
      expression: >-
        request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([''])[0]
    - {name: resource, expression: request.resource.resource}
    - {name: new, expression: dyn(object)}
    - {name: old, expression: dyn(oldObject)}
  validations:
    - expression: variables.node != ''
      message: cri-guard may write only with the token of a pod on a node
      reason: Forbidden
    - expression: >-
        variables.resource != 'pods' || variables.old.spec.?nodeName.orValue('') == variables.node
      message: cri-guard may delete only the pods of its own node
      reason: Forbidden
    - expression: >-
        variables.resource != 'pods' || variables.old.status.phase in ['Succeeded', 'Failed']
      message: cri-guard may delete only terminated pods
      reason: Forbidden
    - expression: variables.resource != 'nodes' || request.name == variables.node
      message: cri-guard may write only the status of its own node
      reason: Forbidden
    - expression: >-
        variables.resource != 'nodes' ||
        ['metadata', 'status'].all(part, [variables.new, variables.old].all(node, node[part].all(key,
        key in ['conditions', 'managedFields'] ||
        key in variables.new[part] && key in variables.old[part] &&
        variables.new[part][key] == variables.old[part][key]))) &&
        variables.new.status.?conditions.orValue([]).filter(each, each.type != 'CRIPressure') ==
        variables.old.status.?conditions.orValue([]).filter(each, each.type != 'CRIPressure')
      message: cri-guard may change only the CRIPressure condition
      reason: Forbidden
    - expression: >-
        variables.resource != 'events' || [variables.new, variables.old].all(event, event == null ||
        event.involvedObject.?kind.orValue('') == 'Node' &&
        event.involvedObject.?name.orValue('') == variables.node &&
        event.involvedObject.?uid.orValue('') == variables.node &&
        event.source.?host.orValue('') == variables.node &&
        event.source.?component.orValue('') == 'cri-guard')
      message: cri-guard may write only its own Events, about its own node
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: cri-guard-own-node
  labels:
    app.kubernetes.io/name: cri-guard
    app.kubernetes.io/instance: "cri-guard"
    app.kubernetes.io/version: "0.1.0"
spec:
  policyName: cri-guard-own-node
  validationActions: [Deny]
