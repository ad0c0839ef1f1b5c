{{- if include "trunkcompat.hasWebhook" . }}
{{- with .Values.webhook }}
{{- if and .caBundle (not .certSecretName) }}
{{- fail "webhook.caBundle needs webhook.certSecretName: without it the operator issues the certificate and sets the authority" }}
{{- end }}
{{- if and .certSecretName (not .caBundle) (not .annotations) }}
{{- fail "webhook.certSecretName needs webhook.caBundle, or webhook.annotations that have it injected: the API server would not trust the webhook" }}
{{- end }}
{{- end }}
{{- include "trunkcompat.webhookConfiguration" (list . "files/webhook.yaml") }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "trunkcompat.metadata" (list . "trunkcompat-webhook") | nindent 2 }}
spec:
  selector: {{- include "trunkcompat.selector" . | nindent 4 }}
  ports:
    - name: webhook
      port: 443
      targetPort: 9443
{{- end }}
