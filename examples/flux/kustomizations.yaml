# The operator, then the policy, then the NodePools, so that a new pool is protected from its first moment.
# Change the source, the paths and the image to your own.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: trunkcompat
  namespace: flux-system
spec:
  sourceRef: {kind: GitRepository, name: flux-system}
  path: config/default
  images: [{name: trunkcompat, newName: registry.example.com/trunkcompat, newTag: v0.1.0}]
  interval: 10m
  retryInterval: 30s
  prune: true
  wait: true
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: trunkcompat-policy
  namespace: flux-system
spec:
  dependsOn: [{name: trunkcompat}]
  sourceRef: {kind: GitRepository, name: flux-system}
  path: examples/gitops/policy
  interval: 10m
  retryInterval: 30s
  prune: true
  wait: true
  # A policy is not Ready until it selects a pool, and the pools wait for it.
  # So wait only until the operator has reported on it. This needs Flux 2.5 or later.
  healthCheckExprs:
    - apiVersion: trunkcompat.io/v1alpha1
      kind: TrunkCompatibilityPolicy
      current: has(status.observedGeneration) && status.observedGeneration == metadata.generation
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: nodepools
  namespace: flux-system
spec:
  dependsOn: [{name: trunkcompat-policy}]
  sourceRef: {kind: GitRepository, name: flux-system}
  path: examples/gitops/nodepools
  interval: 10m
  retryInterval: 30s
  prune: true
