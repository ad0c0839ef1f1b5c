# Keeps only the pods with their own security groups off unsupported types, so that other pods get
# the newest ones.
apiVersion: trunkcompat.io/v1alpha1
kind: TrunkCompatibilityPolicy
metadata:
  name: protect-pods
spec:
  nodePoolSelector: {}
  protect: Pods
