# The hand-written half of the bundle's ClusterServiceVersion. "make generate" adds the version,
# the Deployment, the permissions and the webhook from the chart.
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  annotations:
    capabilities: Basic Install
    categories: Networking
    description: Keeps Karpenter from launching instance types that the cluster cannot give a trunk ENI.
    operatorframework.io/suggested-namespace: trunkcompat-system
spec:
  displayName: trunkcompat
  description: |
    Security Groups for Pods needs a trunk ENI, which EKS attaches only to the instance types that its
    VPC Resource Controller knows. Karpenter can know newer ones, and a pod that lands on one stays Pending.

    trunkcompat works out which controller the cluster runs and keeps the NodePools that a
    TrunkCompatibilityPolicy selects from launching what it cannot serve. A policy needs only a selector.
    With the defaults it frees the pods that are stuck, evicts no running pod and replaces no healthy node.

    OLM cannot install two parts, so add them as the project's docs/install.md says. The pod webhook keeps pods off an
    unsupported type that stays open for its running nodes. A ValidatingAdmissionPolicy confines the operator's writes.

    Delete the policies before you uninstall, so that the operator takes its entries off the NodePools and its taint off the nodes.
  keywords: [karpenter, eks, security-groups-for-pods]
  maturity: alpha
  minKubeVersion: 1.30.0
  provider:
    name: trunkcompat
  # The operator acts on the whole cluster either way. Under AllNamespaces, OLM would also turn its
  # Role into a ClusterRole, and let it create Secrets and ConfigMaps everywhere.
  installModes:
    - {type: OwnNamespace, supported: true}
    - {type: SingleNamespace, supported: false}
    - {type: MultiNamespace, supported: false}
    - {type: AllNamespaces, supported: false}
  customresourcedefinitions:
    owned:
      - name: trunkcompatibilitypolicies.trunkcompat.io
        kind: TrunkCompatibilityPolicy
        version: v1alpha1
        displayName: Trunk Compatibility Policy
        description: Says which NodePools to protect, and how.
