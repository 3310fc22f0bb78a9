{{- if and (include "cri-guard.enabled" .) .Values.podSizePolicy.enabled }}
{{- include "cri-guard.needsPolicies" (list . "podSizePolicy") }}
{{- $name := print (include "cri-guard.name" .) "-pod-size" }}
{{- $limits := dict }}
{{- range $key, $value := .Values.podSizePolicy.limits }}
  {{- $_ := set $limits $key (int $value) }}
{{- end -}}
# The kubelet copies a pod's labels and annotations into its sandbox, and each container's image
# name, ports, preStop hook and termination message path into that container.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "cri-guard.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    # Neither deletion, eviction nor status is matched.
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods, pods/ephemeralcontainers]
        operations: [CREATE, UPDATE]
  matchConditions:
    # A static pod runs whether or not its mirror is admitted.
    - name: not-from-a-kubelet
      expression: "!('system:nodes' in request.userInfo.groups)"
    - name: not-being-deleted
      expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
  # A variable is evaluated only when it is needed, so an update pays only for what it changes.
  variables:
    - {name: creating, expression: oldObject == null}
    - {name: sameSpec, expression: oldObject != null && object.spec == oldObject.spec}
    - {name: labels, expression: "object.metadata.?labels.orValue({})"}
    - {name: oldLabels, expression: "variables.creating ? {} : oldObject.metadata.?labels.orValue({})"}
    - {name: annotations, expression: "object.metadata.?annotations.orValue({})"}
    - name: oldAnnotations
      expression: "variables.creating ? {} : oldObject.metadata.?annotations.orValue({})"
    - name: containers
      expression: >-
        dyn(object).spec.containers + dyn(object).spec.?initContainers.orValue([]) +
        dyn(object).spec.?ephemeralContainers.orValue([])
    - name: oldContainers
      expression: >-
        variables.creating ? [] :
        dyn(oldObject).spec.containers + dyn(oldObject).spec.?initContainers.orValue([]) +
        dyn(oldObject).spec.?ephemeralContainers.orValue([])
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
    {{- end }}
    - expression: "!variables.tooMany"
      message: >-
        containers, initContainers and ephemeralContainers may number at most
        {{ $limits.containers }} in all
    {{- range $field, $limit := dict "image" $limits.imageNameBytes "terminationMessagePath" $limits.terminationMessagePathBytes }}
    - expression: >-
        variables.sameSpec || variables.tooMany || variables.containers.all(each,
        size(bytes(each.?{{ $field }}.orValue(''))) <= {{ $limit }} ||
        variables.oldContainers.exists(old, old.name == each.name && old.{{ $field }} == each.{{ $field }}))
      message: a container's {{ $field }} may be at most {{ $limit }} bytes long
    {{- end }}
    # No update can change ports or hooks, and an ephemeral container can have neither.
    - expression: >-
        !variables.creating || variables.tooMany ||
        {{- include "cri-guard.jsonFits" (list "portFrame" "portText" $limits.portBytes) | nindent 8 }}
      message: >-
        the containers' ports may weigh at most {{ $limits.portBytes }} bytes in all, at 100 bytes
        a port plus its hostIP
    - expression: >-
        !variables.creating || variables.tooMany ||
        {{- include "cri-guard.jsonFits" (list "hookFrame" "hookText" $limits.hookBytes) | nindent 8 }}
      message: >-
        the containers' lifecycle hooks may weigh at most {{ $limits.hookBytes }} bytes in all, as JSON
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels: {{- include "cri-guard.labels" . | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [{{ .Values.podSizePolicy.action }}]
  {{- with .Values.podSizePolicy.exemptNamespaces }}
  matchResources:
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: {{ toJson . }}}
  {{- end }}
{{- end }}
