events: true
steps:
- create:
    apiVersion: v1
    kind: Pod
    metadata: {name: early, labels: {app: web}, annotations: {controller.kubernetes.io/pod-deletion-cost: "5"}}
    spec: &pod {containers: [{name: main, image: app}]}
- create:
    apiVersion: apps/v1
    kind: ReplicaSet
    metadata: {name: web}
    spec: {replicas: 3, selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web, tier: front}}, spec: *pod}}
  until: ["fullyLabeledReplicas: 2"]
- create:
    apiVersion: v1
    kind: ReplicationController
    metadata: {name: overlapping}
    spec: {replicas: 1, template: {metadata: {labels: {app: web}}, spec: *pod}}
- {patch: replicaset/web, with: {spec: {replicas: 1}}, until: ["# pod/early"], untilNo: ["# pod/web-"]}
- {delete: replicaset/web, cascade: Orphan, untilNo: ["# pod/overlapping-"]}
- {patch: pod/early, with: {metadata: {labels: {app: other}}}, until: ["# pod/overlapping-"]}
- create:
    apiVersion: apps/v1
    kind: ReplicaSet
    metadata: {name: refused}
    spec:
      selector: {matchLabels: {app: refused}}
      template: {metadata: {labels: {app: refused}}, spec: {priorityClassName: missing, containers: [{name: main, image: app}]}}
  until: [ReplicaFailure]
- {patch: replicaset/refused, with: {spec: {template: {spec: {priorityClassName: null}}}}, untilNo: [ReplicaFailure]}
