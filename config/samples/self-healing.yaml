# Also frees a waiting pod, by deleting the NodeClaim that will never get its trunk.
apiVersion: trunkcompat.io/v1alpha1
kind: TrunkCompatibilityPolicy
metadata:
  name: self-healing
spec:
  nodePoolSelector: {}
  stuckNodeClaims:
    action: Delete
    after: 5m
    # A node that the controller has rejected never gets a trunk, so there is no reason to wait for it.
    afterRefusal: 0s
