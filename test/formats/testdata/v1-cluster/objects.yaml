apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  annotations:
    trunkcompat.io/policies: shop
    trunkcompat.io/revision: cc82c8fb1f94c4ff
  creationTimestamp: "2026-12-26T09:42:56Z"
  generation: 2
  labels:
    team: shop
  managedFields:
  - apiVersion: karpenter.sh/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:trunkcompat.io/policies: {}
        f:labels:
          f:team: {}
      f:spec:
        f:template:
          f:spec:
            f:nodeClassRef:
              f:group: {}
              f:kind: {}
              f:name: {}
            f:requirements: {}
    manager: kustomize-controller
    operation: Apply
    time: "2026-12-26T09:42:56Z"
  name: applied
spec:
  disruption:
    budgets:
    - nodes: 10%
    consolidateAfter: 0s
    consolidationPolicy: WhenEmptyOrUnderutilized
  template:
    spec:
      expireAfter: 720h
      nodeClassRef:
        group: karpenter.k8s.aws
        kind: EC2NodeClass
        name: default
      requirements:
      - key: karpenter.k8s.aws/instance-family
        operator: In
        values:
        - c5
        - m5
        - r8a
        - r8id
      - key: karpenter.k8s.aws/instance-size
        operator: In
        values:
        - large
        - xlarge
      - key: node.kubernetes.io/instance-type
        operator: In
        values:
        - managed-by.trunkcompat
        - c5.large
        - c5.xlarge
        - m5.large
        - m5.xlarge
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  creationTimestamp: "2026-12-26T09:42:56Z"
  generation: 1
  labels:
    team: shop
  managedFields:
  - apiVersion: karpenter.sh/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          f:team: {}
      f:spec:
        f:template:
          f:spec:
            f:nodeClassRef:
              f:group: {}
              f:kind: {}
              f:name: {}
            f:requirements: {}
    manager: kustomize-controller
    operation: Apply
    time: "2026-12-26T09:42:56Z"
  name: blocked
spec:
  disruption:
    budgets:
    - nodes: 10%
    consolidateAfter: 0s
    consolidationPolicy: WhenEmptyOrUnderutilized
  template:
    spec:
      expireAfter: 720h
      nodeClassRef:
        group: karpenter.k8s.aws
        kind: EC2NodeClass
        name: default
      requirements:
      - key: karpenter.k8s.aws/instance-family
        operator: In
        values:
        - c8a
      - key: karpenter.k8s.aws/instance-size
        operator: In
        values:
        - large
        - xlarge
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  annotations:
    trunkcompat.io/policies: shop
    trunkcompat.io/revision: 7049dc7b7a675293
  creationTimestamp: "2026-12-26T09:42:58Z"
  generation: 2
  labels:
    team: shop
  managedFields:
  - apiVersion: karpenter.sh/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          .: {}
          f:team: {}
      f:spec:
        .: {}
        f:disruption:
          .: {}
          f:budgets: {}
          f:consolidateAfter: {}
          f:consolidationPolicy: {}
        f:template:
          .: {}
          f:spec:
            .: {}
            f:expireAfter: {}
            f:nodeClassRef:
              .: {}
              f:group: {}
              f:kind: {}
              f:name: {}
            f:requirements: {}
    manager: formats.test
    operation: Update
    time: "2026-12-26T09:42:58Z"
  name: created
spec:
  disruption:
    budgets:
    - nodes: 10%
    consolidateAfter: 0s
    consolidationPolicy: WhenEmptyOrUnderutilized
  template:
    spec:
      expireAfter: 720h
      nodeClassRef:
        group: karpenter.k8s.aws
        kind: EC2NodeClass
        name: default
      requirements:
      - key: karpenter.k8s.aws/instance-family
        operator: In
        values:
        - m5
        - c8a
      - key: karpenter.k8s.aws/instance-size
        operator: In
        values:
        - large
        - xlarge
      - key: node.kubernetes.io/instance-type
        operator: In
        values:
        - managed-by.trunkcompat
        - m5.large
        - m5.xlarge
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  annotations:
    trunkcompat.io/policies: data
    trunkcompat.io/revision: e74ff7c6dfc725f9
  creationTimestamp: "2026-12-26T09:42:56Z"
  generation: 2
  labels:
    team: data
  managedFields:
  - apiVersion: karpenter.sh/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:trunkcompat.io/policies: {}
        f:labels:
          f:team: {}
      f:spec:
        f:template:
          f:spec:
            f:nodeClassRef:
              f:group: {}
              f:kind: {}
              f:name: {}
            f:requirements: {}
    manager: kustomize-controller
    operation: Apply
    time: "2026-12-26T09:42:56Z"
  name: denied
spec:
  disruption:
    budgets:
    - nodes: 10%
    consolidateAfter: 0s
    consolidationPolicy: WhenEmptyOrUnderutilized
  template:
    spec:
      expireAfter: 720h
      nodeClassRef:
        group: karpenter.k8s.aws
        kind: EC2NodeClass
        name: default
      requirements:
      - key: karpenter.k8s.aws/instance-family
        operator: In
        values:
        - m5
        - c8a
        - r8a
      - key: karpenter.k8s.aws/instance-size
        operator: In
        values:
        - large
        - xlarge
      - key: node.kubernetes.io/instance-type
        operator: NotIn
        values:
        - managed-by.trunkcompat
        - c8a.large
        - c8a.xlarge
        - r8a.large
        - r8a.xlarge
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  annotations:
    trunkcompat.io/policies: shop
    trunkcompat.io/revision: 8bca766d615942ff
  creationTimestamp: "2026-12-26T09:42:56Z"
  generation: 2
  labels:
    team: shop
  managedFields:
  - apiVersion: karpenter.sh/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:trunkcompat.io/policies: {}
        f:labels:
          f:team: {}
      f:spec:
        f:template:
          f:spec:
            f:nodeClassRef:
              f:group: {}
              f:kind: {}
              f:name: {}
            f:requirements: {}
    manager: kustomize-controller
    operation: Apply
    time: "2026-12-26T09:42:56Z"
  name: held
spec:
  disruption:
    budgets:
    - nodes: 10%
    consolidateAfter: 0s
    consolidationPolicy: WhenEmptyOrUnderutilized
  template:
    spec:
      expireAfter: 720h
      nodeClassRef:
        group: karpenter.k8s.aws
        kind: EC2NodeClass
        name: default
      requirements:
      - key: karpenter.k8s.aws/instance-family
        operator: In
        values:
        - m5
        - r8a
      - key: karpenter.k8s.aws/instance-size
        operator: In
        values:
        - large
        - xlarge
      - key: node.kubernetes.io/instance-type
        operator: In
        values:
        - managed-by.trunkcompat
        - m5.large
        - m5.xlarge
        - r8a.xlarge
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  creationTimestamp: "2026-12-26T09:42:56Z"
  generation: 1
  labels:
    team: shop
  managedFields:
  - apiVersion: karpenter.sh/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          f:team: {}
      f:spec:
        f:template:
          f:spec:
            f:nodeClassRef:
              f:group: {}
              f:kind: {}
              f:name: {}
            f:requirements: {}
    manager: kustomize-controller
    operation: Apply
    time: "2026-12-26T09:42:56Z"
  name: rendered
spec:
  disruption:
    budgets:
    - nodes: 10%
    consolidateAfter: 0s
    consolidationPolicy: WhenEmptyOrUnderutilized
  template:
    spec:
      expireAfter: 720h
      nodeClassRef:
        group: karpenter.k8s.aws
        kind: EC2NodeClass
        name: default
      requirements:
      - key: karpenter.k8s.aws/instance-family
        operator: In
        values:
        - m5
        - r8a
      - key: karpenter.k8s.aws/instance-size
        operator: In
        values:
        - large
        - xlarge
      - key: node.kubernetes.io/instance-type
        operator: In
        values:
        - managed-by.trunkcompat
        - m5.large
---
apiVersion: karpenter.sh/v1
kind: NodeClaim
metadata:
  creationTimestamp: "2026-12-26T09:42:58Z"
  generation: 1
  labels:
    karpenter.sh/nodepool: applied
    kubernetes.io/os: linux
    node.kubernetes.io/instance-type: m5.large
    topology.kubernetes.io/region: us-west-2
    topology.kubernetes.io/zone: us-west-2a
  name: applied-1
spec:
  expireAfter: 720h
  nodeClassRef:
    group: karpenter.k8s.aws
    kind: EC2NodeClass
    name: default
  requirements:
  - key: node.kubernetes.io/instance-type
    operator: In
    values:
    - m5.large
  resources:
    requests:
      cpu: "1"
      pods: "1"
status:
  conditions:
  - lastTransitionTime: "2026-12-26T09:42:58Z"
    message: ""
    reason: Launched
    status: "True"
    type: Launched
  - lastTransitionTime: "2026-12-26T09:42:58Z"
    message: ""
    reason: Registered
    status: "True"
    type: Registered
  - lastTransitionTime: "2026-12-26T09:42:58Z"
    message: ""
    reason: Initialized
    status: "True"
    type: Initialized
  - lastTransitionTime: "2026-12-26T09:42:58Z"
    message: ""
    reason: Ready
    status: "True"
    type: Ready
  nodeName: applied-1
  providerID: aws:///us-west-2a/i-applied-1
---
apiVersion: karpenter.sh/v1
kind: NodeClaim
metadata:
  creationTimestamp: "2026-12-26T09:42:58Z"
  generation: 1
  labels:
    karpenter.sh/nodepool: denied
    kubernetes.io/os: linux
    node.kubernetes.io/instance-type: c8a.large
    topology.kubernetes.io/region: us-west-2
    topology.kubernetes.io/zone: us-west-2a
  name: denied-1
spec:
  expireAfter: 720h
  nodeClassRef:
    group: karpenter.k8s.aws
    kind: EC2NodeClass
    name: default
  requirements:
  - key: node.kubernetes.io/instance-type
    operator: In
    values:
    - c8a.large
  resources:
    requests:
      cpu: "1"
      pods: "1"
status:
  conditions:
  - lastTransitionTime: "2026-12-26T09:42:58Z"
    message: ""
    reason: Launched
    status: "True"
    type: Launched
  - lastTransitionTime: "2026-12-26T09:42:58Z"
    message: ""
    reason: Registered
    status: "True"
    type: Registered
  - lastTransitionTime: "2026-12-26T09:42:58Z"
    message: ""
    reason: Initialized
    status: "True"
    type: Initialized
  - lastTransitionTime: "2026-12-26T09:42:58Z"
    message: ""
    reason: Ready
    status: "True"
    type: Ready
  nodeName: denied-1
  providerID: aws:///us-west-2a/i-denied-1
---
apiVersion: karpenter.sh/v1
kind: NodeClaim
metadata:
  creationTimestamp: "2026-12-26T09:42:58Z"
  generation: 1
  labels:
    karpenter.sh/nodepool: held
    kubernetes.io/os: linux
    node.kubernetes.io/instance-type: r8a.xlarge
    topology.kubernetes.io/region: us-west-2
    topology.kubernetes.io/zone: us-west-2a
  name: held-1
spec:
  expireAfter: 720h
  nodeClassRef:
    group: karpenter.k8s.aws
    kind: EC2NodeClass
    name: default
  requirements:
  - key: node.kubernetes.io/instance-type
    operator: In
    values:
    - r8a.xlarge
  resources:
    requests:
      cpu: "1"
      pods: "1"
status:
  conditions:
  - lastTransitionTime: "2026-12-26T09:42:58Z"
    message: ""
    reason: Launched
    status: "True"
    type: Launched
  - lastTransitionTime: "2026-12-26T09:42:58Z"
    message: ""
    reason: Registered
    status: "True"
    type: Registered
  - lastTransitionTime: "2026-12-26T09:42:58Z"
    message: ""
    reason: Initialized
    status: "True"
    type: Initialized
  - lastTransitionTime: "2026-12-26T09:42:58Z"
    message: ""
    reason: Ready
    status: "True"
    type: Ready
  nodeName: held-1
  providerID: aws:///us-west-2a/i-held-1
---
apiVersion: v1
kind: Node
metadata:
  creationTimestamp: "2026-12-26T09:42:58Z"
  labels:
    karpenter.sh/nodepool: applied
    kubernetes.io/os: linux
    node.kubernetes.io/instance-type: m5.large
    topology.kubernetes.io/region: us-west-2
    topology.kubernetes.io/zone: us-west-2a
  name: applied-1
spec:
  providerID: aws:///us-west-2a/i-applied-1
  taints:
  - effect: NoSchedule
    key: node.kubernetes.io/not-ready
status:
  allocatable:
    cpu: "4"
    memory: 16Gi
    pods: "58"
    vpc.amazonaws.com/pod-eni: "9"
  capacity:
    cpu: "4"
    memory: 16Gi
    pods: "58"
    vpc.amazonaws.com/pod-eni: "9"
  conditions:
  - lastHeartbeatTime: "2026-12-26T09:42:58Z"
    lastTransitionTime: "2026-12-26T09:42:58Z"
    reason: KubeletReady
    status: "True"
    type: Ready
  daemonEndpoints:
    kubeletEndpoint:
      Port: 0
  nodeInfo:
    architecture: ""
    bootID: ""
    containerRuntimeVersion: ""
    kernelVersion: ""
    kubeProxyVersion: ""
    kubeletVersion: ""
    machineID: ""
    operatingSystem: ""
    osImage: ""
    systemUUID: ""
---
apiVersion: v1
kind: Node
metadata:
  creationTimestamp: "2026-12-26T09:42:58Z"
  labels:
    karpenter.sh/nodepool: denied
    kubernetes.io/os: linux
    node.kubernetes.io/instance-type: c8a.large
    topology.kubernetes.io/region: us-west-2
    topology.kubernetes.io/zone: us-west-2a
  name: denied-1
spec:
  providerID: aws:///us-west-2a/i-denied-1
  taints:
  - effect: NoSchedule
    key: node.kubernetes.io/not-ready
status:
  allocatable:
    cpu: "4"
    memory: 16Gi
    pods: "58"
  capacity:
    cpu: "4"
    memory: 16Gi
    pods: "58"
  conditions:
  - lastHeartbeatTime: "2026-12-26T09:42:58Z"
    lastTransitionTime: "2026-12-26T09:42:58Z"
    reason: KubeletReady
    status: "True"
    type: Ready
  daemonEndpoints:
    kubeletEndpoint:
      Port: 0
  nodeInfo:
    architecture: ""
    bootID: ""
    containerRuntimeVersion: ""
    kernelVersion: ""
    kubeProxyVersion: ""
    kubeletVersion: ""
    machineID: ""
    operatingSystem: ""
    osImage: ""
    systemUUID: ""
---
apiVersion: v1
kind: Node
metadata:
  creationTimestamp: "2026-12-26T09:42:58Z"
  labels:
    karpenter.sh/nodepool: held
    kubernetes.io/os: linux
    node.kubernetes.io/instance-type: r8a.xlarge
    topology.kubernetes.io/region: us-west-2
    topology.kubernetes.io/zone: us-west-2a
  name: held-1
spec:
  providerID: aws:///us-west-2a/i-held-1
  taints:
  - effect: NoSchedule
    key: node.kubernetes.io/not-ready
status:
  allocatable:
    cpu: "4"
    memory: 16Gi
    pods: "58"
  capacity:
    cpu: "4"
    memory: 16Gi
    pods: "58"
  conditions:
  - lastHeartbeatTime: "2026-12-26T09:42:58Z"
    lastTransitionTime: "2026-12-26T09:42:58Z"
    reason: KubeletReady
    status: "True"
    type: Ready
  daemonEndpoints:
    kubeletEndpoint:
      Port: 0
  nodeInfo:
    architecture: ""
    bootID: ""
    containerRuntimeVersion: ""
    kernelVersion: ""
    kubeProxyVersion: ""
    kubeletVersion: ""
    machineID: ""
    operatingSystem: ""
    osImage: ""
    systemUUID: ""
---
apiVersion: trunkcompat.io/v1alpha1
kind: TrunkCompatibilityPolicy
metadata:
  creationTimestamp: "2026-12-26T09:43:06Z"
  generation: 1
  name: data
spec:
  instanceTypes:
    base: Compatible
  interval: 10m
  mode: Enforce
  nodePoolSelector:
    matchLabels:
      team: data
  replaceNodes: Always
  strategy: Denylist
  stuckNodeClaims:
    action: Report
    after: 5m
  suspend: false
status:
  allowedInstanceTypeCount: 1029
  conditions:
  - lastTransitionTime: "2026-12-26T09:43:06Z"
    message: The controller announced v1.7.15 in a node event. The controller has
      rejected r8a.xlarge.
    observedGeneration: 1
    reason: NodeEvent
    status: "True"
    type: VersionResolved
  - lastTransitionTime: "2026-12-26T09:43:06Z"
    message: 1 NodePool can launch only allowed instance types.
    observedGeneration: 1
    reason: Protected
    status: "True"
    type: NodePoolsInSync
  - lastTransitionTime: "2026-12-26T09:43:06Z"
    message: 'The controller does not support the instance type of 1 node: denied-1
      (c8a.large). Pods with their own security groups cannot count on a trunk there.
      Karpenter replaces such nodes once their pool blocks the type, as its disruption
      budgets allow.'
    observedGeneration: 1
    reason: OffendingNodes
    status: "False"
    type: NodesCompatible
  - lastTransitionTime: "2026-12-26T09:43:06Z"
    message: 'The controller does not support the instance type of 1 node: denied-1
      (c8a.large). Pods with their own security groups cannot count on a trunk there.
      Karpenter replaces such nodes once their pool blocks the type, as its disruption
      budgets allow.'
    observedGeneration: 1
    reason: OffendingNodes
    status: "False"
    type: Ready
  controller:
    exact: true
    observedAt: "2026-12-26T09:42:58Z"
    source: NodeEvent
    version: v1.7.15
  nodePools:
  - name: denied
    state: Protected
  observedGeneration: 1
  offendingNodeCount: 1
  offendingNodes:
  - instanceType: c8a.large
    name: denied-1
    nodePool: denied
    reason: Unsupported
  platform:
    kubernetesVersion: "1.34"
    platformVersion: eks.14
  protectedNodePoolCount: 1
  rejectedInstanceTypes:
  - r8a.xlarge
  selectedNodePoolCount: 1
---
apiVersion: trunkcompat.io/v1alpha1
kind: TrunkCompatibilityPolicy
metadata:
  creationTimestamp: "2026-12-26T09:43:06Z"
  generation: 1
  name: shop
spec:
  instanceTypes:
    base: Compatible
  interval: 10m
  mode: Enforce
  nodePoolSelector:
    matchLabels:
      team: shop
  replaceNodes: WhenStuck
  strategy: Allowlist
  stuckNodeClaims:
    action: Report
    after: 5m
  suspend: false
status:
  allowedInstanceTypeCount: 1029
  conditions:
  - lastTransitionTime: "2026-12-26T09:43:06Z"
    message: The controller announced v1.7.15 in a node event. The controller has
      rejected r8a.xlarge.
    observedGeneration: 1
    reason: NodeEvent
    status: "True"
    type: VersionResolved
  - lastTransitionTime: "2026-12-26T09:43:06Z"
    message: NodePool blocked is not protected, because an entry would leave it nothing
      to launch. Widen its requirements to types that controller v1.7.15 allows. If
      it runs no pods with their own security groups, leave it out of spec.nodePoolSelector
      instead.
    observedGeneration: 1
    reason: Blocked
    status: "False"
    type: NodePoolsInSync
  - lastTransitionTime: "2026-12-26T09:43:06Z"
    message: 'The controller does not support the instance type of 1 node: held-1
      (r8a.xlarge). Pods with their own security groups cannot count on a trunk there.
      Set spec.replaceNodes to Always to have Karpenter replace such nodes.'
    observedGeneration: 1
    reason: OffendingNodes
    status: "False"
    type: NodesCompatible
  - lastTransitionTime: "2026-12-26T09:43:06Z"
    message: NodePool blocked is not protected, because an entry would leave it nothing
      to launch. Widen its requirements to types that controller v1.7.15 allows. If
      it runs no pods with their own security groups, leave it out of spec.nodePoolSelector
      instead.
    observedGeneration: 1
    reason: Blocked
    status: "False"
    type: Ready
  controller:
    exact: true
    observedAt: "2026-12-26T09:42:58Z"
    source: NodeEvent
    version: v1.7.15
  nodePools:
  - message: NodePool blocked is not protected, because an entry would leave it nothing
      to launch. Widen its requirements to types that controller v1.7.15 allows. If
      it runs no pods with their own security groups, leave it out of spec.nodePoolSelector
      instead.
    name: blocked
    state: Blocked
  - heldInstanceTypes:
    - r8a.xlarge
    message: NodePool held can still launch r8a.xlarge, which controller v1.7.15 does
      not support, because 1 running node uses it. That can last for ever, as Karpenter
      goes on launching it. Set spec.replaceNodes to Always to block it; Karpenter
      will then replace those nodes.
    name: held
    state: Held
  - name: applied
    state: Protected
  - name: created
    state: Protected
  - name: rendered
    state: Protected
  observedGeneration: 1
  offendingNodeCount: 1
  offendingNodes:
  - instanceType: r8a.xlarge
    name: held-1
    nodePool: held
    reason: Unsupported
  platform:
    kubernetesVersion: "1.34"
    platformVersion: eks.14
  protectedNodePoolCount: 3
  rejectedInstanceTypes:
  - r8a.xlarge
  selectedNodePoolCount: 5
---
apiVersion: v1
data:
  state.json: |
    {
     "formatVersion": 1,
     "platform": {
      "kubernetesVersion": "1.34",
      "platformVersion": "eks.14"
     },
     "notice": {
      "version": "v1.7.15",
      "firstSeen": "2026-12-26T09:42:58Z",
      "at": {
       "time": "2026-12-26T09:42:58Z",
       "sequence": 234
      },
      "learnedAt": "2026-12-26T09:42:58.319062429Z",
      "platform": {
       "kubernetesVersion": "1.34",
       "platformVersion": "eks.14"
      }
     },
     "proven": {
      "m5.large": {}
     },
     "rejected": {
      "r8a.xlarge": {
       "node": "held-1",
       "at": {
        "time": "2026-12-26T09:42:58Z",
        "sequence": 235
       }
      }
     },
     "endedHolds": {
      "denied": [
       "c8a.large"
      ]
     }
    }
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-26T09:42:58Z"
  labels:
    app.kubernetes.io/name: trunkcompat
  name: trunkcompat-state
  namespace: trunkcompat-system
