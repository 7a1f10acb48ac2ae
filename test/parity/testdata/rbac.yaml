apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: full}
rules: [{apiGroups: [none.example.com], resources: [things], resourceNames: [a], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: parity-full}
rules: [{apiGroups: [none.example.com], resources: [things], resourceNames: [a], verbs: [get]}, {nonResourceURLs: [/none], verbs: [get]}]
---
# only: aggregationRule
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: parity-aggregated}
aggregationRule:
  clusterRoleSelectors: [{matchLabels: {parity: a}, matchExpressions: [{key: a, operator: In, values: [b]}]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: full}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: full}
subjects:
- {kind: User, apiGroup: rbac.authorization.k8s.io, name: parity-user}
- {kind: ServiceAccount, name: robot, namespace: $NS}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: parity-full}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: parity-full}
subjects:
- {kind: User, apiGroup: rbac.authorization.k8s.io, name: parity-user}
- {kind: ServiceAccount, name: robot, namespace: $NS}
- {kind: Group, name: parity-group}
