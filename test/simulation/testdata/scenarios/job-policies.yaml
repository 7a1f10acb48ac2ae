events: true
steps:
- create:
    apiVersion: batch/v1
    kind: Job
    metadata: {name: fatal}
    spec:
      podFailurePolicy: {rules: [{action: Ignore, onExitCodes: {operator: In, values: [2]}}, {action: FailJob, onExitCodes: {operator: NotIn, values: [3]}}]}
      template: {metadata: {annotations: {coracle.dev/simulate: fail}}, spec: &pod {restartPolicy: Never, containers: [{name: main, image: app}]}}
  until: ["matching FailJob rule at index 1"]
- create:
    apiVersion: batch/v1
    kind: Job
    metadata: {name: leader}
    spec:
      completionMode: Indexed
      completions: 3
      parallelism: 3
      successPolicy: {rules: [{succeededCount: 3}, {succeededIndexes: "0-1", succeededCount: 1}]}
      template: &running {metadata: {annotations: {coracle.dev/simulate: ready}}, spec: *pod}
- {patch: pod/leader-2-*, with: &succeed {metadata: {annotations: {coracle.dev/simulate: succeed}}}}
- {patch: pod/leader-0-*, with: *succeed, until: ["Matched rules at index 1"]}
- create:
    apiVersion: batch/v1
    kind: Job
    metadata: {name: shards}
    spec: {completionMode: Indexed, completions: 2, parallelism: 2, backoffLimitPerIndex: 1, template: *running}
- {patch: pod/shards-0-*, with: &fail {metadata: {annotations: {coracle.dev/simulate: fail}}}, until: ['failure-count: "1"']}
- {patch: pod/shards-0-*, having: "phase: Running", with: *fail, until: ['failedIndexes: "0"']}
- {patch: pod/shards-1-*, with: *succeed, until: ["reason: FailedIndexes"]}
- create:
    apiVersion: batch/v1
    kind: Job
    metadata: {name: elastic}
    spec: {completionMode: Indexed, completions: 3, parallelism: 3, template: *running}
- {patch: pod/elastic-2-*, with: *succeed}
- {patch: job/elastic, with: {spec: {completions: 1, parallelism: 1}}, untilNo: ["# pod/elastic-1"]}
- {delete: job/elastic, cascade: Orphan, untilNo: [job-tracking]}
- create: {apiVersion: batch/v1, kind: Job, metadata: {name: elsewhere}, spec: {managedBy: example.com/queue, suspend: true, template: *running}}
- create: {apiVersion: batch/v1, kind: Job, metadata: {name: nothing}, spec: {completions: 0, template: *running}}
