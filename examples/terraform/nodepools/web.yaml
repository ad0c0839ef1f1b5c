apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: web
  labels:
    example.com/security-groups: "true"
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:
        - {key: karpenter.k8s.aws/instance-family, operator: In, values: [m7i, r7a, r8a]}
