steps:
- create: {apiVersion: batch/v1, kind: Job, metadata: {name: queue}, spec: {parallelism: 2, template: {metadata: {annotations: {coracle.dev/simulate: ready}}, spec: {restartPolicy: Never, containers: [{name: main, image: app}]}}}}
  until: ["ready: 2"]
- {patch: pod/queue-*, with: {metadata: {annotations: {coracle.dev/simulate: succeed}}}, until: ["succeeded: 1"]}
- {patch: job/queue, with: {spec: {suspend: true}}, until: ["type: Complete"], untilNo: [JobSuspended]}
