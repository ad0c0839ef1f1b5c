{{- if include "trunkcompat.hasPodWebhook" . }}
{{- include "trunkcompat.webhookConfiguration" (list . "files/pod-webhook.yaml") }}
{{- end }}
