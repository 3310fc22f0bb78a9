{{/* CEL for the pod size policy. size() of a string counts code points, hence bytes(). */}}

{{/*
What a map of labels or annotations weighs in a sandbox. Takes the map's expression and the limit.
One with too many entries to fit is not walked, which could exhaust the policy's budget: it ranks
above every other, and by its count.
*/}}
{{- define "cri-guard.mapWeight" -}}
{{- $map := index . 0 -}}
(10 * size({{ $map }}) > {{ index . 1 }} ? 1000000000 + size({{ $map }}) :
{{ $map }}.map(key, 10 + size(key) + size(bytes({{ $map }}[key]))).sum())
{{- end }}

{{/*
What something weighs that the kubelet writes as JSON. Takes the variable that holds the bytes of
its structure, the variable that holds its strings, and the limit. Go escapes some characters to two
bytes and some to six. Those are not counted where it is too heavy without them.
*/}}
{{- define "cri-guard.jsonWeight" -}}
{{- $frame := print "variables." (index . 0) }}
{{- $text := print "variables." (index . 1) }}
{{- $limit := index . 2 -}}
({{ $frame }} + size({{ $text }}) > {{ $limit }} ? {{ $frame }} + size({{ $text }}) :
{{ $frame }} + size(bytes({{ $text }})) + size({{ $text }}.findAll(r'["\\\t\n\r]')) +
5 * size({{ $text }}.findAll(r'[<>&\x00-\x08\x0b\x0c\x0e-\x1f\x{2028}\x{2029}]')))
{{- end }}
