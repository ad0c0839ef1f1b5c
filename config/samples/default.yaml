# Protects every NodePool and frees stuck pods. It evicts no running pod, and replaces no healthy node.
apiVersion: trunkcompat.io/v1alpha1
kind: TrunkCompatibilityPolicy
metadata:
  name: default
spec:
  nodePoolSelector: {}
