{{- if .Values.podWebhook.enabled }}
{{- if not .Values.webhook.enabled }}
{{- fail "podWebhook.enabled needs webhook.enabled: the two webhooks share one server, Service and certificate" }}
{{- end }}
{{- include "trunkcompat.webhookConfiguration" (list . "files/pod-webhook.yaml") }}
{{- end }}
