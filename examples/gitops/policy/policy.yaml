apiVersion: trunkcompat.io/v1alpha1
kind: TrunkCompatibilityPolicy
metadata:
  name: default
spec:
  mode: Enforce
  nodePoolSelector:
    matchLabels:
      example.com/security-groups: "true"
