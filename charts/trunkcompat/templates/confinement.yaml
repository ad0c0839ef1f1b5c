{{- if .Values.confinement.enabled }}
{{- $account := printf "system:serviceaccount:%s:trunkcompat" .Release.Namespace }}
{{- range .Files.Get "files/confinement.yaml" | splitList "---\n" }}
{{- $object := fromYaml . }}
{{- $_ := set $object.metadata "labels" (include "trunkcompat.labels" $ | fromYaml) }}
{{- range $object.spec.matchConditions }}
{{- /* The uninstall hook writes nothing that the operator may not, so it is held to the same rules. */}}
{{- if eq .name "operator" }}{{ $_ := set . "expression" (printf "request.userInfo.username in ['%s', '%s-release']" $account $account) }}{{ end }}
{{- end }}
---
{{ toYaml $object }}
{{- end }}
{{- end }}
