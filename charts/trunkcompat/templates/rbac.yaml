{{- $issuesCertificate := and (not (empty (include "trunkcompat.hasWebhook" .))) (not .Values.webhook.certSecretName) }}
{{- range .Files.Get "files/role.yaml" | splitList "---\n" | compact }}
{{- $role := fromYaml . }}
{{- $rules := list }}
{{- range $role.rules }}
{{- /* An operator that issues no certificate does not get the rights to. */}}
{{- $resources := ternary .resources (without .resources "secrets" "mutatingwebhookconfigurations") $issuesCertificate }}
{{- /* Outside its namespace, a read-only operator writes only its reports, and asks who may scrape its metrics. */}}
{{- $others := without $resources "trunkcompatibilitypolicies/status" "events" "tokenreviews" "subjectaccessreviews" }}
{{- $verbs := list }}
{{- range .verbs }}
{{- $writesToOthers := and (eq $role.kind "ClusterRole") $others (not (has . (list "get" "list" "watch"))) }}
{{- if not (and $.Values.readOnly $writesToOthers) }}{{ $verbs = append $verbs . }}{{ end }}
{{- end }}
{{- if and $resources $verbs }}{{ $rules = append $rules (set (set . "resources" $resources) "verbs" $verbs) }}{{ end }}
{{- end }}
{{- $metadata := include "trunkcompat.metadata" (list $ "trunkcompat") | fromYaml }}
{{- if eq $role.kind "ClusterRole" }}{{ $metadata = omit $metadata "namespace" }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $role.kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules: {{- toYaml $rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $role.kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $role.kind }}
  name: trunkcompat
subjects:
  - kind: ServiceAccount
    name: trunkcompat
    namespace: {{ $.Release.Namespace | quote }}
{{- end }}
