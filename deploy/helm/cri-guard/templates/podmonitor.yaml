{{- if and (include "cri-guard.enabled" .) .Values.podMonitor.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "cri-guard.name" . | quote }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- merge (dict) .Values.podMonitor.labels (include "cri-guard.labels" . | fromYaml) | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: cri-guard
    matchExpressions:
      - key: app.kubernetes.io/instance
        operator: In
        values:
          {{- range (include "cri-guard.pools" . | fromJson).pools }}
          - {{ quote .Pool.instance }}
          {{- end }}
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
