# Keeps the labelled NodePools to the types that have a trunk under one pinned controller version.
# "kubectl trunkcompat probe" finds the version that your cluster runs.
apiVersion: trunkcompat.io/v1alpha1
kind: TrunkCompatibilityPolicy
metadata:
  name: trunking-only
spec:
  nodePoolSelector:
    matchLabels:
      example.com/security-groups-for-pods: "true"
  controllerVersion: v1.7.15
  instanceTypes:
    base: Trunking
    exclude: ["*.metal*"]
