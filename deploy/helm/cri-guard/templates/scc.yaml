{{- if .Values.openshift -}}
apiVersion: security.openshift.io/v1
kind: SecurityContextConstraints
metadata:
  name: {{ include "cri-guard.name" . }}
  labels: {{- include "cri-guard.labels" . | nindent 4 }}
users: [{{ include "cri-guard.user" . | quote }}]
allowHostDirVolumePlugin: true
allowHostIPC: false
allowHostNetwork: {{ .Values.hostNetwork | default false }}
allowHostPID: false
allowHostPorts: {{ .Values.hostNetwork | default false }}
allowPrivilegeEscalation: false
allowPrivilegedContainer: false
readOnlyRootFilesystem: true
requiredDropCapabilities: [ALL]
runAsUser: {type: RunAsAny}
seLinuxContext: {type: RunAsAny}
fsGroup: {type: RunAsAny}
supplementalGroups: {type: RunAsAny}
seccompProfiles: [runtime/default]
volumes: [configMap, hostPath, projected, secret]
{{- end }}
