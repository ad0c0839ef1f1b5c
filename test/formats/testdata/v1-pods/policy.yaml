apiVersion: trunkcompat.io/v1alpha1
kind: TrunkCompatibilityPolicy
metadata:
  name: default
  generation: 1
spec:
  nodePoolSelector: {}
  mode: Enforce
  protect: NodePools
  whenInexact: Restrict
  strategy: Allowlist
  replaceNodes: WhenStuck
  instanceTypes: {base: Compatible}
  stuckNodeClaims: {action: Report, after: 5m0s, afterRefusal: 30s}
  interval: 10m0s
status:
  observedGeneration: 1
  controller: {version: v1.7.15, source: NodeEvent, exact: true, observedAt: "2026-02-18T09:00:00Z"}
  karpenter: {version: v1.14.1, exact: true, aheadInstanceTypeCount: 316, behindInstanceTypeCount: 0}
  allowedInstanceTypeCount: 1046
  selectedNodePoolCount: 1
  protectedNodePoolCount: 1
  nodePools:
  - {name: batch, state: Protected, podsOnly: true}
  offendingNodeCount: 1
  offendingNodes:
  - {name: ip-10-0-1-7.ec2.internal, instanceType: r8a.xlarge, nodePool: batch, reason: Stuck}
