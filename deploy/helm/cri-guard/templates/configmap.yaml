apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "cri-guard.name" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "cri-guard.labels" . | nindent 4 }}
data:
  config.yaml: |
    {{- include "cri-guard.config" . | nindent 4 }}
