apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
# For policies that protect pods. List this folder beside ../default or ../monitoring in your overlay.
labels:
  - pairs:
      app.kubernetes.io/name: trunkcompat
resources:
  - manifests.yaml
