# Everything that "kubectl trunkcompat probe" needs. Bind it to a person with a ClusterRoleBinding, never to the
# operator: RBAC cannot limit these rights to the probe's own Nodes, so its holder can delete any Node.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trunkcompat-probe
rules:
- apiGroups: [""]
  resources: [nodes]
  verbs: [create, delete, list]
- apiGroups: [""]
  resources: [events]
  verbs: [list]
