apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
# The operator knows its objects by name, so an overlay may change the namespace but must add no prefix.
namespace: trunkcompat-system
labels:
  - pairs:
      app.kubernetes.io/name: trunkcompat
resources:
  - namespace.yaml
  - ../crd
  - ../rbac
  - ../confinement
  - ../manager
  - ../webhook
