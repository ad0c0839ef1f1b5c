{{- if .Values.defaultPolicy.enabled }}
{{- $onlyPods := eq (toString .Values.defaultPolicy.spec.protect) "Pods" }}
{{- if and $onlyPods (not .Values.readOnly) (not (include "trunkcompat.hasPodWebhook" .)) }}
{{- fail "defaultPolicy.spec.protect=Pods needs podWebhook.enabled and webhook.enabled: without them no pod is protected" }}
{{- end -}}
apiVersion: trunkcompat.io/v1alpha1
kind: TrunkCompatibilityPolicy
metadata:
  name: {{ quote .Values.defaultPolicy.name }}
  labels: {{- include "trunkcompat.labels" . | nindent 4 }}
  {{- /*
  Helm refuses a release that holds a kind which the cluster lacks. So the install that brings the CRD
  creates the policy in a hook, marked as the release's own, and the next upgrade adopts it. It must
  not stay a hook: Helm would delete and recreate it at each upgrade, and unprotect the pools.
  Users of "helm template" apply CRDs first by themselves.
  */}}
  {{- $served := .Capabilities.APIVersions.Has "trunkcompat.io/v1alpha1/TrunkCompatibilityPolicy" }}
  {{- if and .Values.crds.install (not $served) (include "trunkcompat.helmRunsHooks" .) }}
  annotations:
    helm.sh/hook: post-install,post-upgrade,post-rollback
    meta.helm.sh/release-name: {{ quote .Release.Name }}
    meta.helm.sh/release-namespace: {{ quote .Release.Namespace }}
  {{- end }}
spec: {{- toYaml .Values.defaultPolicy.spec | nindent 2 }}
{{- end }}
