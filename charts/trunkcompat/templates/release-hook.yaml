{{- define "trunkcompat.hookMetadata" -}}
name: trunkcompat-release
labels: {{- include "trunkcompat.labels" .root | nindent 2 }}
annotations:
  helm.sh/hook: pre-delete
  helm.sh/hook-weight: {{ quote .weight }}
  helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}

{{- /* "helm template" gets no hook. A dry run on the server does, so the Job also checks who created it. */}}
{{- if and .Values.releaseHook.enabled (not .Values.readOnly) (include "trunkcompat.helmRunsHooks" .) }}
{{- /* The Job's rights are hooks too, so they exist only during an uninstall. */}}
{{- $access := include "trunkcompat.hookMetadata" (dict "root" . "weight" -1) }}
{{- $namespace := quote .Release.Namespace }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- $access | nindent 2 }}
  namespace: {{ $namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- $access | nindent 2 }}
rules:
  - apiGroups: [karpenter.sh]
    resources: [nodepools]
    verbs: [get, list, patch]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, patch]
  # This and the Role's last two rules tell whether an operator runs, if its Deployment is gone.
  - apiGroups: [trunkcompat.io]
    resources: [trunkcompatibilitypolicies]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- $access | nindent 2 }}
  namespace: {{ $namespace }}
rules:
  - apiGroups: [apps]
    resources: [deployments/scale]
    resourceNames: [trunkcompat]
    verbs: [patch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  # These two tell whether Helm created the Job.
  - apiGroups: [batch]
    resources: [jobs]
    resourceNames: [trunkcompat-release]
    verbs: [get]
  - apiGroups: [apps]
    resources: [deployments]
    resourceNames: [trunkcompat]
    verbs: [get]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [trunkcompat-leader]
    verbs: [list]
{{- range list "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ . }}Binding
metadata:
  {{- $access | nindent 2 }}
  {{- if eq . "Role" }}
  namespace: {{ $namespace }}
  {{- end }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ . }}
  name: trunkcompat-release
subjects:
  - kind: ServiceAccount
    name: trunkcompat-release
    namespace: {{ $namespace }}
{{- end }}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "trunkcompat.hookMetadata" (dict "root" . "weight" 0) | nindent 2 }}
  namespace: {{ $namespace }}
spec:
  backoffLimit: 2
  activeDeadlineSeconds: {{ int .Values.releaseHook.timeoutSeconds }}
  template:
    metadata:
      # Another name keeps this pod out of the operator's Services and disruption budget.
      labels: {{- merge (dict "app.kubernetes.io/name" "trunkcompat-release") (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: trunkcompat-release
      restartPolicy: Never
      {{- include "trunkcompat.podSettings" . | trim | nindent 6 }}
      containers:
        - name: release
          {{- include "trunkcompat.containerSettings" . | nindent 10 }}
          command: [/kubectl-trunkcompat]
          args:
            - release
            - --helm-hook=trunkcompat-release
            - --stop-operator=trunkcompat
            - --namespace={{ .Release.Namespace }}
            - --timeout={{ int .Values.releaseHook.timeoutSeconds }}s
{{- end }}
