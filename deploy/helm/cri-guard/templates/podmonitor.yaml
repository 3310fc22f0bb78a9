{{- if .Values.podMonitor.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "cri-guard.name" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- merge (dict) .Values.podMonitor.labels (include "cri-guard.labels" . | fromYaml) | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "cri-guard.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
      interval: {{ .Values.podMonitor.interval }}
      # The labels that the alerts expect. Without `pod`, a node's series outlive an update.
      relabelings:
        - {action: replace, targetLabel: job, replacement: cri-guard}
        - {action: replace, targetLabel: node, sourceLabels: [__meta_kubernetes_pod_node_name]}
        - {action: replace, targetLabel: instance, sourceLabels: [__meta_kubernetes_pod_node_name]}
        - {action: labeldrop, regex: pod}
{{- end }}
