{{- if .Values.serviceMonitor.enabled }}
{{- $spec := (.Files.Get "files/servicemonitor.yaml" | fromYaml).spec }}
{{- if not .Values.metrics.secure }}
{{- /* A token must not travel in the clear. */}}
{{- range $spec.endpoints }}{{ $_ := unset (unset (set . "scheme" "http") "tlsConfig") "bearerTokenFile" }}{{ end }}
{{- else if .Values.serviceMonitor.tokenSecret.name }}
{{- $secret := .Values.serviceMonitor.tokenSecret }}
{{- $authorization := dict "type" "Bearer" "credentials" (dict "name" $secret.name "key" $secret.key) }}
{{- range $spec.endpoints }}{{ $_ := unset (set . "authorization" $authorization) "bearerTokenFile" }}{{ end }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "trunkcompat.metadata" (list . "trunkcompat" .Values.serviceMonitor.labels) | nindent 2 }}
spec: {{- toYaml $spec | nindent 2 }}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "trunkcompat.metadata" (list . "trunkcompat" .Values.prometheusRule.labels) | nindent 2 }}
spec: {{- (.Files.Get "files/rules.yaml" | fromYaml).spec | toYaml | nindent 2 }}
{{- end }}
{{- if .Values.grafanaDashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "trunkcompat.metadata" (list . "trunkcompat-dashboard" .Values.grafanaDashboard.labels) | nindent 2 }}
data: {{- dict "trunkcompat.json" (.Files.Get "files/dashboard.json") | toYaml | nindent 2 }}
{{- end }}
