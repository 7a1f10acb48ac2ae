steps:
- create:
    apiVersion: apps/v1
    kind: DaemonSet
    metadata: {name: agent}
    spec: {selector: &selector {matchLabels: {app: agent}}, template: {metadata: &labels {labels: {app: agent}}, spec: &first {containers: [{name: main, image: "app:1"}]}}}
- {delete: daemonset/agent, cascade: Orphan}
- create:
    apiVersion: apps/v1
    kind: DaemonSet
    metadata: {name: agent}
    spec: {selector: *selector, template: {metadata: *labels, spec: &second {containers: [{name: main, image: "app:2"}]}}}
  until: ["revision: 2"]
- create:
    apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: db}
    spec: {replicas: 2, selector: {matchLabels: {app: db}}, template: {metadata: {labels: {app: db}}, spec: *first}}
- {delete: statefulset/db, cascade: Orphan}
- create:
    apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: db}
    spec:
      replicas: 2
      updateStrategy: {type: RollingUpdate}
      selector: {matchLabels: {app: db}}
      template: {metadata: {labels: {app: db}}, spec: *second}
  until: ["updatedReplicas: 2"]
