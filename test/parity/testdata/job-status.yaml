# only: status
apiVersion: batch/v1
kind: Job
metadata: {name: running}
spec:
  template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}
  completionMode: Indexed
  completions: 9
  parallelism: 2
  backoffLimitPerIndex: 1
status:
  startTime: "2020-01-01T00:00:00Z"
  active: 2
  ready: 2
  terminating: 1
  succeeded: 3
  failed: 1
  completedIndexes: 0-2
  failedIndexes: "4"
  uncountedTerminatedPods: {succeeded: [a], failed: [other-pod]}
  conditions: [{type: Suspended, status: "False", reason: R, message: m, lastProbeTime: "2020-01-01T00:00:00Z", lastTransitionTime: "2020-01-01T00:00:00Z"}]
---
# as-is
# send: PUT /apis/batch/v1/namespaces/$NS/jobs/running/status
apiVersion: batch/v1
kind: Job
metadata: {name: running}
status:
  startTime: "2020-01-01T00:00:00Z"
  succeeded: 3
  failed: 1
  completedIndexes: "0-4"
  failedIndexes: "4"
---
# as-is
# send: PUT /apis/batch/v1/namespaces/$NS/jobs/running/status
apiVersion: batch/v1
kind: Job
metadata: {name: running}
status:
  startTime: "2020-01-01T00:00:00Z"
  succeeded: 3
  failed: 1
  completedIndexes: "0,5"
  failedIndexes: "4-6"
---
# as-is
# send: PUT /apis/batch/v1/namespaces/$NS/jobs/running/status
apiVersion: batch/v1
kind: Job
metadata: {name: running}
status:
  startTime: "2020-01-01T00:00:00Z"
  succeeded: 3
  failed: 1
  completedIndexes: "0-9"
  failedIndexes: ""
---
# as-is
# send: PUT /apis/batch/v1/namespaces/$NS/jobs/running/status
apiVersion: batch/v1
kind: Job
metadata: {name: running}
status:
  startTime: "2020-01-01T00:00:00Z"
  succeeded: 3
  failed: 1
  completedIndexes: "0,2,8"
  failedIndexes: "1,3-7"
---
# as-is
# send: PUT /apis/batch/v1/namespaces/$NS/jobs/running/status
apiVersion: batch/v1
kind: Job
metadata: {name: running}
status:
  startTime: "2020-01-01T00:00:00Z"
  succeeded: 3
  failed: 1
  completedIndexes: "3,1"
  failedIndexes: "4"
---
# only: status
apiVersion: batch/v1
kind: Job
metadata: {name: complete}
spec:
  template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}
status:
  startTime: "2020-01-01T00:00:00Z"
  completionTime: "2020-01-01T00:05:00Z"
  succeeded: 1
  conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}]
---
# only: status
apiVersion: batch/v1
kind: Job
metadata: {name: failed}
spec:
  template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}
  parallelism: 2
status:
  startTime: "2020-01-01T00:00:00Z"
  failed: 1
  conditions: [{type: FailureTarget, status: "True"}, {type: Failed, status: "True"}]
---
# only: status.succeeded status.completedIndexes
apiVersion: batch/v1
kind: Job
metadata: {name: elastic}
spec:
  template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}
  completionMode: Indexed
  completions: 3
  parallelism: 3
status: {succeeded: 2, completedIndexes: "0,1"}
---
# only: status.startTime
apiVersion: batch/v1
kind: Job
metadata: {name: suspended}
spec:
  template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}
  suspend: true
status:
  startTime: "2020-01-01T00:00:00Z"
  conditions: [{type: Suspended, status: "True"}]
---
# as-is
# send: PUT /apis/batch/v1/namespaces/$NS/jobs/suspended/status
apiVersion: batch/v1
kind: Job
metadata: {name: suspended}
status:
  conditions: [{type: FailureTarget, status: "True"}, {type: Failed, status: "True"}]
---
# setup
apiVersion: batch/v1
kind: Job
metadata: {name: empty}
spec:
  template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}
  suspend: true
  completions: 0
---
# as-is
# send: PUT /apis/batch/v1/namespaces/$NS/jobs/empty/status
apiVersion: batch/v1
kind: Job
metadata: {name: empty}
status:
  completionTime: "2020-01-01T00:00:00Z"
  conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}]
---
# setup
apiVersion: batch/v1
kind: Job
metadata: {name: resumed}
spec:
  template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}
status:
  startTime: "2020-01-01T00:00:00Z"
  conditions: [{type: Suspended, status: "True"}]
---
# as-is
# send: PUT /apis/batch/v1/namespaces/$NS/jobs/resumed/status
apiVersion: batch/v1
kind: Job
metadata: {name: resumed}
status:
  startTime: "2020-01-01T00:05:00Z"
  conditions: [{type: Suspended, status: "False"}]
---
# as-is
# send: PUT /apis/batch/v1/namespaces/$NS/jobs/resumed/status
apiVersion: batch/v1
kind: Job
metadata: {name: resumed}
status:
  conditions: [{type: Suspended, status: "False"}]
---
# as-is
# send: PUT /apis/batch/v1/namespaces/$NS/jobs/resumed/status
apiVersion: batch/v1
kind: Job
metadata: {name: resumed}
status:
  startTime: "2020-01-01T00:05:00Z"
---
# as-is
# send: PUT /apis/batch/v1/namespaces/$NS/jobs/resumed/status
apiVersion: batch/v1
kind: Job
metadata: {name: resumed}
status:
  startTime: "2020-01-01T00:05:00Z"
  conditions: [{type: Suspended, status: "True"}]
---
# only: status.conditions
apiVersion: batch/v1
kind: Job
metadata: {name: failing}
spec:
  template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}
status:
  startTime: "2020-01-01T00:00:00Z"
  conditions: [{type: FailureTarget, status: "True"}]
---
# as-is
# send: PUT /apis/batch/v1/namespaces/$NS/jobs/failing/status
apiVersion: batch/v1
kind: Job
metadata: {name: failing}
status:
  startTime: "2020-01-01T00:00:00Z"
  conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: FailureTarget, status: "True"}]
---
# only: status.conditions
apiVersion: batch/v1
kind: Job
metadata: {name: succeeding}
spec:
  template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}
status:
  startTime: "2020-01-01T00:00:00Z"
  conditions: [{type: SuccessCriteriaMet, status: "True"}]
---
# as-is
# send: PUT /apis/batch/v1/namespaces/$NS/jobs/succeeding/status
apiVersion: batch/v1
kind: Job
metadata: {name: succeeding}
status:
  startTime: "2020-01-01T00:00:00Z"
  conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: FailureTarget, status: "True"}]
---
# as-is
# send: PUT /apis/batch/v1/namespaces/$NS/jobs/succeeding/status
apiVersion: batch/v1
kind: Job
metadata: {name: succeeding}
status:
  startTime: "2020-01-01T00:00:00Z"
  conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Failed, status: "True"}]
---
# as-is
# send: PUT /apis/batch/v1/namespaces/$NS/jobs/succeeding/status
apiVersion: batch/v1
kind: Job
metadata: {name: succeeding}
status:
  startTime: "2020-01-01T00:00:00Z"
  completionTime: "2020-01-01T00:00:00Z"
  conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}, {type: FailureTarget, status: "True"}, {type: Failed, status: "True"}]
