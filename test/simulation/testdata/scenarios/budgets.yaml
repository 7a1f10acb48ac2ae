steps:
- create:
    apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: {name: all}
    spec: {maxUnavailable: 30%, selector: {matchLabels: {covered: "yes"}}}
- create:
    apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: db}
    spec:
      replicas: 2
      podManagementPolicy: Parallel
      selector: {matchLabels: {app: db}}
      template: {metadata: {labels: {app: db, covered: "yes"}}, spec: &pod {containers: [{name: main, image: app}]}}
- create:
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec: {replicas: 2, selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web, covered: "yes"}}, spec: *pod}}
  until: ["expectedPods: 4", "disruptionsAllowed: 2"]
- {evict: pod/db-0, untilNo: [disruptedPods]}
- create: {apiVersion: v1, kind: Pod, metadata: {name: bare, labels: {covered: "yes"}}, spec: *pod}
- {patch: poddisruptionbudget/all, with: {spec: {maxUnavailable: null, minAvailable: 5}}, until: [InsufficientPods]}
- {evict: pod/bare, mayFail: true, until: ["# pod/bare"]}
- {patch: poddisruptionbudget/all, with: {spec: {minAvailable: 50%}}}
- create:
    apiVersion: apps/v1
    kind: DaemonSet
    metadata: {name: agent}
    spec: {selector: {matchLabels: {app: agent}}, template: {metadata: {labels: {app: agent, covered: "yes"}}, spec: *pod}}
  until: [SyncFailed]
