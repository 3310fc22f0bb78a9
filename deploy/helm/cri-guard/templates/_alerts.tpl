{{/*
files/alerts.yaml, with prometheusRule's values applied. That file marks what may be replaced in an
expression with a comment at the end of the line.
*/}}
{{- define "cri-guard.alerts" -}}
{{- $file := .Files.Get "files/alerts.yaml" | required "files/alerts.yaml is missing" | fromYaml }}
{{- $values := .Values.prometheusRule }}
{{- $unused := $values.alerts | default dict | deepCopy }}
{{- range $group := $file.groups }}
  {{- $rules := list }}
  {{- range $rule := $group.rules }}
    {{- $own := get $unused $rule.alert | default dict }}
    {{- $_ := unset $unused $rule.alert }}
    {{- $_ := mergeOverwrite $rule (pick $own "for") }}
    {{- $_ := mergeOverwrite $rule.labels ($values.alertLabels | default dict) ($own.labels | default dict) (pick $own "severity") }}
    {{- if hasKey $own "threshold" }}
      {{- if not (contains " # threshold" $rule.expr) }}
        {{- fail (printf "prometheusRule.alerts.%s has no threshold" $rule.alert) }}
      {{- end }}
      {{- $_ := set $rule "expr" (regexReplaceAllLiteral "[0-9.]+ # threshold" $rule.expr (print (float64 $own.threshold | toJson) " # threshold")) }}
    {{- end }}
    {{- with $values.guardedNodes }}
      {{- $_ := set $rule "expr" (regexReplaceAllLiteral `\S.* # guarded nodes` $rule.expr .) }}
    {{- end }}
    {{- with $values.runbookUrl }}
      {{- $_ := set $rule.annotations "runbook_url" (print . "#" (lower $rule.alert)) }}
    {{- end }}
    {{- if dig "enabled" true $own }}
      {{- $rules = append $rules $rule }}
    {{- end }}
  {{- end }}
  {{- $_ := set $group "rules" $rules }}
{{- end }}
{{- range $name, $_ := $unused }}
  {{- fail (printf "prometheusRule.alerts: there is no alert %s" $name) }}
{{- end }}
{{- toYaml $file }}
{{- end }}
