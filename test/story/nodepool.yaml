apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: apps
spec:
  disruption: {consolidateAfter: Never}
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:
      - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
      - {key: karpenter.k8s.aws/instance-category, operator: In, values: [r]}
      - {key: karpenter.k8s.aws/instance-generation, operator: Gt, values: ["6"]}
      - {key: karpenter.k8s.aws/instance-size, operator: In, values: [xlarge]}
