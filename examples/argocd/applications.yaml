# Two Applications: the operator, and your policy with its NodePools.
# Change repoURL, the paths and the image to your own.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: trunkcompat
  namespace: argocd
  finalizers: [resources-finalizer.argocd.argoproj.io]
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform.git
    path: charts/trunkcompat
    helm:
      valuesObject:
        image: {repository: registry.example.com/trunkcompat, tag: v0.1.0}
  destination:
    server: https://kubernetes.default.svc
    namespace: trunkcompat-system
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions: [CreateNamespace=true]
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: nodepools
  namespace: argocd
  annotations:
    # Without this, Argo CD takes the operator's entry for drift, and the pools stay OutOfSync.
    argocd.argoproj.io/compare-options: ServerSideDiff=true,IncludeMutationWebhook=true
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform.git
    path: examples/gitops
  destination:
    server: https://kubernetes.default.svc
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    # The first sync can come before the operator's CRD.
    retry: {limit: 10}
