events: true
steps:
- create: {apiVersion: batch/v1, kind: Job, metadata: {name: indexed}, spec: {completionMode: Indexed, completions: 3, parallelism: 2, suspend: true, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app}]}}}}
  until: [JobSuspended]
- {patch: job/indexed, with: {spec: {suspend: false}}, until: ["completedIndexes: 0-2", "type: Complete"]}
- {patch: job/indexed, with: {spec: {ttlSecondsAfterFinished: 0}}, untilNo: ["# job/indexed", "# pod/"]}
- create: {apiVersion: batch/v1, kind: Job, metadata: {name: failing}, spec: {backoffLimit: 1, template: {metadata: {annotations: {coracle.dev/simulate: fail}}, spec: {restartPolicy: Never, containers: [{name: main, image: app}]}}}}
  until: [BackoffLimitExceeded, "failed: 2"]
- create: {apiVersion: batch/v1, kind: Job, metadata: {name: slow}, spec: {activeDeadlineSeconds: 3, template: {metadata: {annotations: {coracle.dev/simulate: ready}}, spec: {restartPolicy: Never, containers: [{name: main, image: app}]}}}}
  until: [DeadlineExceeded]
