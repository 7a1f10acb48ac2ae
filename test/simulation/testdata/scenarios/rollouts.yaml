events: true
steps:
- create:
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 4
      progressDeadlineSeconds: 8
      selector: {matchLabels: {app: web}}
      template: {metadata: {labels: {app: web}}, spec: {containers: [{name: main, image: "app:1"}]}}
  until: [NewReplicaSetAvailable]
- patch: deployment/web
  with: {spec: {template: {metadata: {annotations: {coracle.dev/simulate: pull-error}}}}}
  until: [ProgressDeadlineExceeded]
- {patch: deployment/web, with: {spec: {progressDeadlineSeconds: 600}}}
- {patch: deployment/web, subresource: scale, with: {spec: {replicas: 8}}}
- {rollout: undo deployment/web, until: [NewReplicaSetAvailable, 'revision: "3"']}
- {patch: deployment/web, with: {spec: {replicas: 2, minReadySeconds: 1, template: {spec: {containers: [{name: main, image: "app:2"}]}}}}}
- {delete: deployment/web, cascade: Foreground, untilNo: ["# pod/"]}
