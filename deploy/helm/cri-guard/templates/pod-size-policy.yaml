{{- if and (include "cri-guard.enabled" .) .Values.podSizePolicy.enabled }}
{{- include "cri-guard.needsPolicies" (list . "podSizePolicy") }}
{{- $limits := dict }}
{{- range $key, $value := .Values.podSizePolicy.limits }}
  {{- $_ := set $limits $key (int $value) }}
{{- end }}
{{- /* A pod's warning goes to its controller, where nobody reads it. So the author of a workload gets one too. */}}
{{- range $ofPods := list true false }}
{{- $name := print (include "cri-guard.name" $) (ternary "-pod-size" "-template-size" $ofPods) }}
---
# The kubelet copies a pod's labels and annotations into its sandbox, and each container's image
# name, ports, preStop hook and termination message path into that container.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "cri-guard.labels" $ | nindent 4 }}
spec:
  failurePolicy: {{ ternary "Fail" "Ignore" $ofPods }}
  matchConstraints:
    # Neither deletion, eviction nor status is matched.
    resourceRules:
      {{- if $ofPods }}
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods, pods/ephemeralcontainers]
        operations: [CREATE, UPDATE]
      {{- else }}
      - apiGroups: [batch]
        apiVersions: [v1]
        resources: [jobs, cronjobs]
        operations: [CREATE, UPDATE]
      - apiGroups: [apps]
        apiVersions: [v1]
        resources: [deployments, replicasets, statefulsets, daemonsets]
        operations: [CREATE, UPDATE]
      {{- end }}
  matchConditions:
    # A static pod runs whether or not its mirror is admitted.
    - name: not-from-a-kubelet
      expression: "!('system:nodes' in request.userInfo.groups)"
    - name: not-being-deleted
      expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
    {{- if not $ofPods }}
    - name: new-spec
      expression: oldObject == null || object.spec != oldObject.spec
    {{- end }}
  # A variable is evaluated only when it is needed, so an update pays only for what it changes.
  variables:
    {{- if $ofPods }}
    - {name: pod, expression: dyn(object)}
    - {name: creating, expression: oldObject == null}
    {{- else }}
    - {name: pod, expression: "dyn(object).spec.?jobTemplate.orValue(dyn(object)).spec.template"}
    - {name: creating, expression: "true"}
    {{- end }}
    - {name: old, expression: dyn(oldObject)}
    - {name: sameSpec, expression: "!variables.creating && variables.pod.spec == variables.old.spec"}
    {{- range $field := list "labels" "annotations" }}
    - {name: {{ $field }}, expression: "variables.pod.?metadata.?{{ $field }}.orValue({})"}
    - name: old{{ title $field }}
      expression: "variables.creating ? {} : variables.old.metadata.?{{ $field }}.orValue({})"
    {{- end }}
    - name: containers
      expression: >-
        variables.pod.spec.containers + variables.pod.spec.?initContainers.orValue([]) +
        variables.pod.spec.?ephemeralContainers.orValue([])
    - name: oldContainers
      expression: >-
        variables.creating ? [] :
        variables.old.spec.containers + variables.old.spec.?initContainers.orValue([]) +
        variables.old.spec.?ephemeralContainers.orValue([])
    - name: tooMany
      expression: >-
        size(variables.containers) > {{ $limits.containers }} &&
        size(variables.containers) > size(variables.oldContainers)
    - name: portFrame
      expression: variables.containers.map(each, 100 * size(each.?ports.orValue([]))).sum()
    - name: portText
      expression: >-
        variables.containers.map(each,
        each.?ports.orValue([]).map(port, port.?hostIP.orValue('')).join()).join()
    - name: hooks
      expression: >-
        variables.containers.map(each, each.?lifecycle.?preStop.hasValue(), each.lifecycle.preStop) +
        variables.containers.map(each, each.?lifecycle.?postStart.hasValue(), each.lifecycle.postStart)
    - name: hookFrame
      expression: >-
        variables.hooks.map(hook, 100 + 3 * size(hook.?exec.?command.orValue([])) +
        23 * size(hook.?httpGet.?httpHeaders.orValue([]))).sum()
    - name: hookText
      expression: >-
        variables.hooks.map(hook, hook.?exec.?command.orValue([]).join() +
        hook.?tcpSocket.?host.orValue('') +
        hook.?httpGet.?host.orValue('') + hook.?httpGet.?path.orValue('') +
        hook.?httpGet.?httpHeaders.orValue([]).map(header, header.name + header.value).join()).join()
  validations:
    {{- range $field, $limit := dict "labels" $limits.labelBytes "annotations" $limits.annotationBytes }}
    {{- $new := print "variables." $field }}
    {{- $old := print "variables.old" (title $field) }}
    - expression: >-
        {{ $new }} == {{ $old }} ||
        [{{ include "cri-guard.mapWeight" (list $new $limit) | indent 8 | trim }}].all(weight,
        weight <= {{ $limit }} || weight <=
        {{- include "cri-guard.mapWeight" (list $old $limit) | nindent 8 }})
      message: metadata.{{ $field }} may weigh at most {{ $limit }} bytes in all
      messageExpression: >-
        'metadata.{{ $field }} may weigh at most {{ $limit }} bytes in all, but ' +
        (10 * size({{ $new }}) > {{ $limit }} ? 'there are ' + string(size({{ $new }})) + ' of them' :
        [{{ $new }}.map(key, size(bytes({{ $new }}[key]))).max()].map(most, 'they weigh ' +
        string({{ include "cri-guard.mapWeight" (list $new $limit) | indent 8 | trim }}) +
        '; the largest is ' + {{ $new }}.filter(key, size(bytes({{ $new }}[key])) == most)[0] +
        ', with ' + string(most) + ' bytes')[0])
    {{- end }}
    - expression: "!variables.tooMany"
      messageExpression: >-
        'containers, initContainers and ephemeralContainers may number at most
        {{ $limits.containers }} in all, but there are ' + string(size(variables.containers))
    {{- range $field, $limit := dict "image" $limits.imageNameBytes "terminationMessagePath" $limits.terminationMessagePathBytes }}
    - expression: >-
        variables.sameSpec || variables.tooMany || variables.containers.all(each,
        size(bytes(each.?{{ $field }}.orValue(''))) <= {{ $limit }} ||
        variables.oldContainers.exists(old, old.name == each.name && old.{{ $field }} == each.{{ $field }}))
      message: a container's {{ $field }} may be at most {{ $limit }} bytes long
      messageExpression: >-
        "a container's {{ $field }} may be at most {{ $limit }} bytes long, but " +
        variables.containers.map(each, size(bytes(each.?{{ $field }}.orValue(''))) > {{ $limit }},
        'that of ' + each.name + ' has ' + string(size(bytes(each.{{ $field }}))))[0]
    {{- end }}
    # No update of a pod can change ports or hooks, and an ephemeral container can have neither.
    - expression: >-
        !variables.creating || variables.tooMany ||
        {{- include "cri-guard.jsonWeight" (list "portFrame" "portText" $limits.portBytes) | nindent 8 }} <= {{ $limits.portBytes }}
      message: the containers' ports may weigh at most {{ $limits.portBytes }} bytes in all
      messageExpression: >-
        "the containers' ports may weigh at most {{ $limits.portBytes }} bytes in all, at 100 bytes
        a port plus its hostIP, but they weigh at least " +
        string({{ include "cri-guard.jsonWeight" (list "portFrame" "portText" $limits.portBytes) | indent 8 | trim }})
    - expression: >-
        !variables.creating || variables.tooMany ||
        {{- include "cri-guard.jsonWeight" (list "hookFrame" "hookText" $limits.hookBytes) | nindent 8 }} <= {{ $limits.hookBytes }}
      message: the containers' lifecycle hooks may weigh at most {{ $limits.hookBytes }} bytes in all
      messageExpression: >-
        "the containers' lifecycle hooks may weigh at most {{ $limits.hookBytes }} bytes in all, as
        JSON, but they weigh at least " +
        string({{ include "cri-guard.jsonWeight" (list "hookFrame" "hookText" $limits.hookBytes) | indent 8 | trim }})
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels: {{- include "cri-guard.labels" $ | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [{{ ternary $.Values.podSizePolicy.action "Warn" $ofPods }}, Audit]
  {{- with $.Values.podSizePolicy.exemptNamespaces }}
  matchResources:
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: {{ toJson . }}}
  {{- end }}
{{- end }}
{{- end }}
