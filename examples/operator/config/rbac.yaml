apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: site-operator
rules:
  - {apiGroups: [example.coracle.dev], resources: [sites, sites/status], verbs: [get, list, watch, update]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, update]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: site-operator
roleRef: {kind: ClusterRole, name: site-operator}
subjects: [{kind: ServiceAccount, namespace: default, name: site-operator}]
