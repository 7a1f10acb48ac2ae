events: true
steps:
- create:
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web, annotations: {kubernetes.io/change-cause: first}}
    spec:
      paused: true
      replicas: 2
      revisionHistoryLimit: 1
      strategy: {type: Recreate}
      selector: {matchLabels: {app: web}}
      template: {metadata: {labels: {app: web}}, spec: {containers: [{name: main, image: "app:1"}]}}
  until: [DeploymentPaused]
- {patch: deployment/web, with: {spec: {paused: false}}, until: [NewReplicaSetAvailable]}
- {patch: deployment/web, with: {spec: {template: {spec: {containers: [{name: main, image: "app:2"}]}}}}}
- {patch: deployment/web, with: {spec: {strategy: {type: RollingUpdate}}}}
- {rollout: undo deployment/web, until: ['revision-history: "1"']}
- {patch: deployment/web, with: {spec: {template: {spec: {priorityClassName: missing}}}}, until: [ReplicaFailure]}
- {rollout: undo deployment/web, until: ["revision-history: 1,3"], untilNo: [ReplicaFailure, "app:2"]}
- {patch: deployment/web, with: {spec: {progressDeadlineSeconds: 2147483647, replicas: 0}}, untilNo: [Progressing]}
- patch: replicaset/web-*
  having: "revision-history: 1,3"
  with: {spec: {template: {spec: {containers: [{name: main, image: edited}]}}}}
  until: ["collisionCount: 1"]
