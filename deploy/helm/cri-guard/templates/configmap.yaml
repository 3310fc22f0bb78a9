{{- if include "cri-guard.enabled" . }}
{{- range (include "cri-guard.pools" . | fromJson).pools }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ quote .Pool.object }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "cri-guard.labels" . | nindent 4 }}
data:
  config.yaml: |
    {{- include "cri-guard.config" . | nindent 4 }}
{{- end }}
{{- end }}
