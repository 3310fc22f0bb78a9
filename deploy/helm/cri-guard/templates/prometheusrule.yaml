{{- if and (include "cri-guard.enabled" .) .Values.prometheusRule.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "cri-guard.name" . | quote }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- merge (dict) .Values.prometheusRule.labels (include "cri-guard.labels" . | fromYaml) | toYaml | nindent 4 }}
spec: {{- include "cri-guard.alerts" . | nindent 2 }}
{{- end }}
