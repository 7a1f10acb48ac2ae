# only: metadata spec.parallelism spec.completions spec.activeDeadlineSeconds spec.backoffLimit
# only: spec.ttlSecondsAfterFinished spec.completionMode spec.suspend spec.podReplacementPolicy spec.managedBy
# only: spec.selector spec.manualSelector spec.backoffLimitPerIndex spec.maxFailedIndexes spec.podFailurePolicy
# only: spec.successPolicy spec.template.metadata.labels spec.template.spec.restartPolicy
# only: spec.template.spec.activeDeadlineSeconds
apiVersion: batch/v1
kind: Job
metadata: {name: full}
spec:
  parallelism: 2
  completions: 4
  activeDeadlineSeconds: 60
  backoffLimit: 3
  ttlSecondsAfterFinished: 60
  completionMode: NonIndexed
  suspend: false
  podReplacementPolicy: Failed
  managedBy: example.com/queue
  template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}
---
# send: PUT /apis/batch/v1/namespaces/$NS/jobs/full/status
# only: metadata
apiVersion: batch/v1
kind: Job
metadata: {name: full, resourceVersion: $RV}
spec:
  template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}
---
# only: metadata.name spec.parallelism spec.completions spec.completionMode spec.backoffLimitPerIndex
# only: spec.maxFailedIndexes spec.template.spec.restartPolicy
apiVersion: batch/v1
kind: Job
metadata: {name: indexed}
spec:
  parallelism: 4
  completions: 3
  completionMode: Indexed
  backoffLimitPerIndex: 1
  maxFailedIndexes: 3
  template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}
---
# only: spec.podFailurePolicy spec.podReplacementPolicy spec.template.spec.restartPolicy
apiVersion: batch/v1
kind: Job
metadata: {name: failure-policy}
spec:
  template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}
  podFailurePolicy:
    rules:
    - {action: FailJob, onExitCodes: {containerName: c, operator: In, values: [1, 2]}}
    - {action: Ignore, onPodConditions: [{type: DisruptionTarget, status: "True"}]}
---
# only: spec.successPolicy spec.completionMode
apiVersion: batch/v1
kind: Job
metadata: {name: success-policy}
spec:
  template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}
  completions: 6
  completionMode: Indexed
  successPolicy: {rules: [{succeededIndexes: "0,2-3", succeededCount: 3}, {succeededCount: 6}]}
---
# only: spec.selector spec.manualSelector spec.template.metadata.labels
apiVersion: batch/v1
kind: Job
metadata: {name: manual}
spec:
  manualSelector: true
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {restartPolicy: OnFailure, containers: [{name: c, image: i}]}}
---
# only: metadata.labels spec.suspend spec.template.metadata.labels spec.template.metadata.annotations
# only: spec.template.spec.nodeSelector spec.template.spec.schedulerName spec.template.spec.containers[0].image
apiVersion: batch/v1
kind: Job
metadata: {name: suspended, labels: {app: a}}
spec:
  suspend: true
  template: {metadata: {labels: {app: a}}, spec: {restartPolicy: Never, nodeSelector: {beta.kubernetes.io/os: linux}, containers: [{name: c, image: i}]}}
---
# setup
apiVersion: batch/v1
kind: Job
metadata: {name: queued}
spec:
  suspend: true
  manualSelector: true
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}
---
# as-is
# send: PUT /apis/batch/v1/namespaces/$NS/jobs/queued
apiVersion: batch/v1
kind: Job
metadata: {name: queued}
spec:
  suspend: true
  manualSelector: true
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {restartPolicy: Never, affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: k, operator: Exists}]}]}}}, containers: [{name: c, image: i}]}}
---
# as-is
# send: PUT /apis/batch/v1/namespaces/$NS/jobs/queued
apiVersion: batch/v1
kind: Job
metadata: {name: queued}
spec:
  suspend: true
  manualSelector: true
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {restartPolicy: Never, affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: k}]}}, containers: [{name: c, image: i}]}}
---
# as-is
# send: PUT /apis/batch/v1/namespaces/$NS/jobs/queued
apiVersion: batch/v1
kind: Job
metadata: {name: queued}
spec:
  suspend: true
  manualSelector: true
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {restartPolicy: Never, tolerations: [{operator: Exists}], schedulingGates: [{name: g}], containers: [{name: c, image: i}]}}
---
# as-is
# send: PUT /apis/batch/v1/namespaces/$NS/jobs/queued
apiVersion: batch/v1
kind: Job
metadata: {name: queued}
spec:
  suspend: true
  manualSelector: true
  selector: {matchLabels: {app: a}}
  template:
    metadata: {labels: {app: a}}
    spec: {restartPolicy: Never, containers: [{name: c, image: i, resources: {requests: {cpu: 1}}}]}
---
# setup
# send: PUT /apis/batch/v1/namespaces/$NS/jobs/queued/status
apiVersion: batch/v1
kind: Job
metadata: {name: queued}
status: {startTime: "2020-01-01T00:00:00Z", conditions: [{type: Suspended, status: "True"}]}
---
# as-is
# send: PUT /apis/batch/v1/namespaces/$NS/jobs/queued
apiVersion: batch/v1
kind: Job
metadata: {name: queued}
spec:
  suspend: true
  manualSelector: true
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {restartPolicy: Never, nodeSelector: {disk: fast}, containers: [{name: c, image: i}]}}
---
# setup
apiVersion: batch/v1
kind: Job
metadata: {name: elastic}
spec:
  manualSelector: true
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}
  completionMode: Indexed
  parallelism: 2
  completions: 2
---
# as-is
# send: PUT /apis/batch/v1/namespaces/$NS/jobs/elastic
apiVersion: batch/v1
kind: Job
metadata: {name: elastic}
spec:
  manualSelector: true
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}
  completionMode: Indexed
  parallelism: 5
  completions: 5
---
# as-is
apiVersion: batch/v1
kind: Job
metadata: {name: many}
spec:
  template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}
  completionMode: Indexed
  completions: 100001
  parallelism: 10001
---
# as-is
apiVersion: batch/v1
kind: Job
metadata: {name: many}
spec:
  template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}
  completionMode: Indexed
  completions: 100001
  parallelism: 10001
  backoffLimitPerIndex: 1
  maxFailedIndexes: 10001
---
# as-is
apiVersion: batch/v1
kind: Job
metadata: {name: many}
spec:
  template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}
  completionMode: Indexed
  completions: 100001
  parallelism: 10000
  backoffLimitPerIndex: 1
  maxFailedIndexes: 10000
---
# as-is
apiVersion: batch/v1
kind: Job
metadata: {name: many}
spec:
  template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}
  completionMode: Indexed
  completions: 100000
  parallelism: 100000
  backoffLimitPerIndex: 1
  maxFailedIndexes: 100000
---
# as-is
apiVersion: batch/v1
kind: Job
metadata: {name: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}
spec:
  template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}
  completionMode: Indexed
  completions: 10
---
# as-is
apiVersion: batch/v1
kind: Job
metadata: {name: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}
spec:
  template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}
  completionMode: Indexed
  completions: 11
---
# as-is
apiVersion: batch/v1
kind: Job
metadata: {name: long-manager}
spec:
  template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}
  managedBy: example.com/aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa
---
# as-is
apiVersion: batch/v1
kind: Job
metadata: {name: indexes}
spec:
  template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}
  completionMode: Indexed
  completions: 6
  successPolicy: {rules: [{succeededIndexes: ""}]}
---
# as-is
apiVersion: batch/v1
kind: Job
metadata: {name: indexes}
spec:
  template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}
  completionMode: Indexed
  completions: 6
  successPolicy: {rules: [{succeededIndexes: "1,1"}]}
---
# as-is
apiVersion: batch/v1
kind: Job
metadata: {name: indexes}
spec:
  template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}
  completionMode: Indexed
  completions: 6
  successPolicy: {rules: [{succeededIndexes: "2,1"}]}
---
# as-is
apiVersion: batch/v1
kind: Job
metadata: {name: indexes}
spec:
  template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}
  completionMode: Indexed
  completions: 6
  successPolicy: {rules: [{succeededIndexes: "1-1"}]}
---
# as-is
apiVersion: batch/v1
kind: Job
metadata: {name: indexes}
spec:
  template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}
  completionMode: Indexed
  completions: 6
  successPolicy: {rules: [{succeededIndexes: "1-2-3"}]}
---
# as-is
apiVersion: batch/v1
kind: Job
metadata: {name: indexes}
spec:
  template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}
  completionMode: Indexed
  completions: 6
  successPolicy: {rules: [{succeededIndexes: "0-6"}]}
---
# as-is
apiVersion: batch/v1
kind: Job
metadata: {name: indexes}
spec:
  template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}
  completionMode: Indexed
  completions: 6
  successPolicy: {rules: [{succeededIndexes: "0-2,2"}]}
---
# as-is
apiVersion: batch/v1
kind: Job
metadata: {name: indexes}
spec:
  template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}
  completionMode: Indexed
  completions: 6
  successPolicy: {rules: [{succeededIndexes: "0,"}]}
---
# as-is
apiVersion: batch/v1
kind: Job
metadata: {name: indexes}
spec:
  template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}
  completionMode: Indexed
  completions: 6
  successPolicy: {rules: [{succeededIndexes: "+1,02"}]}
---
# as-is
apiVersion: batch/v1
kind: Job
metadata: {name: indexes}
spec:
  template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}
  completionMode: Indexed
  completions: 6
  successPolicy: {rules: [{succeededIndexes: "-1"}]}
---
# as-is
apiVersion: batch/v1
kind: Job
metadata: {name: indexes}
spec:
  template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}
  completionMode: Indexed
  completions: 6
  successPolicy: {rules: [{succeededIndexes: "0-5"}]}
---
# as-is
apiVersion: batch/v1
kind: Job
metadata: {name: many-rules}
spec:
  template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}
  completionMode: Indexed
  completions: 6
  successPolicy: {rules: [&r {succeededCount: 1}, *r, *r, *r, *r, *r, *r, *r, *r, *r, *r, *r, *r, *r, *r, *r, *r, *r, *r, *r, *r]}
---
# as-is
apiVersion: batch/v1
kind: Job
metadata: {name: many-rules}
spec:
  template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}
  podFailurePolicy:
    rules:
    - &r {action: Count, onPodConditions: [{type: T}]}
    - {action: Count, onPodConditions: [&c {type: T}, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c]}
    - *r
    - *r
    - *r
    - *r
    - *r
    - *r
    - *r
    - *r
    - *r
    - *r
    - *r
    - *r
    - *r
    - *r
    - *r
    - *r
    - *r
    - *r
    - *r
---
# as-is
apiVersion: batch/v1
kind: Job
metadata: {name: many-codes}
spec:
  template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}
  podFailurePolicy:
    rules:
    - action: Count
      onExitCodes:
        operator: NotIn
        values: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24,
          25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47, 48,
          49, 50, 51, 52, 53, 54, 55, 56, 57, 58, 59, 60, 61, 62, 63, 64, 65, 66, 67, 68, 69, 70, 71, 72,
          73, 74, 75, 76, 77, 78, 79, 80, 81, 82, 83, 84, 85, 86, 87, 88, 89, 90, 91, 92, 93, 94, 95, 96,
          97, 98, 99, 100, 101, 102, 103, 104, 105, 106, 107, 108, 109, 110, 111, 112, 113, 114, 115, 116, 117, 118, 119, 120,
          121, 122, 123, 124, 125, 126, 127, 128, 129, 130, 131, 132, 133, 134, 135, 136, 137, 138, 139, 140, 141, 142, 143, 144,
          145, 146, 147, 148, 149, 150, 151, 152, 153, 154, 155, 156, 157, 158, 159, 160, 161, 162, 163, 164, 165, 166, 167, 168,
          169, 170, 171, 172, 173, 174, 175, 176, 177, 178, 179, 180, 181, 182, 183, 184, 185, 186, 187, 188, 189, 190, 191, 192,
          193, 194, 195, 196, 197, 198, 199, 200, 201, 202, 203, 204, 205, 206, 207, 208, 209, 210, 211, 212, 213, 214, 215, 216,
          217, 218, 219, 220, 221, 222, 223, 224, 225, 226, 227, 228, 229, 230, 231, 232, 233, 234, 235, 236, 237, 238, 239, 240,
          241, 242, 243, 244, 245, 246, 247, 248, 249, 250, 251, 252, 253, 254, 255, 256]
---
# as-is
apiVersion: batch/v1
kind: Job
metadata: {name: fail-index}
spec:
  template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}
  completionMode: Indexed
  completions: 2
  backoffLimitPerIndex: 1
  podFailurePolicy: {rules: [{action: FailIndex, onExitCodes: {operator: NotIn, values: [0]}}]}
---
# as-is
apiVersion: batch/v1
kind: Job
metadata: {name: own-selector}
spec:
  template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}
  selector: {matchLabels: {job-name: own-selector}}
---
# as-is
apiVersion: batch/v1
kind: Job
metadata: {name: own-labels}
spec:
  template: {metadata: {labels: {job-name: x, batch.kubernetes.io/job-name: own-labels}}, spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}
---
# as-is
apiVersion: batch/v1
kind: Job
metadata: {name: no-spec}
---
# only: metadata status spec.schedule spec.timeZone spec.startingDeadlineSeconds spec.concurrencyPolicy
# only: spec.suspend spec.successfulJobsHistoryLimit spec.failedJobsHistoryLimit spec.jobTemplate.metadata.labels
# only: spec.jobTemplate.metadata.name spec.jobTemplate.spec.parallelism spec.jobTemplate.spec.completions
# only: spec.jobTemplate.spec.completionMode spec.jobTemplate.spec.backoffLimitPerIndex
# only: spec.jobTemplate.spec.maxFailedIndexes spec.jobTemplate.spec.selector
# only: spec.jobTemplate.spec.manualSelector spec.jobTemplate.spec.podReplacementPolicy
# only: spec.jobTemplate.spec.managedBy spec.jobTemplate.spec.successPolicy
# only: spec.jobTemplate.spec.podFailurePolicy spec.jobTemplate.spec.template.spec.restartPolicy
apiVersion: batch/v1
kind: CronJob
metadata: {name: full}
spec:
  schedule: "*/5 * * * *"
  timeZone: Europe/London
  startingDeadlineSeconds: 30
  concurrencyPolicy: Forbid
  suspend: true
  successfulJobsHistoryLimit: 2
  failedJobsHistoryLimit: 2
  jobTemplate: {metadata: {labels: {app: a}}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}}
status:
  active: [{kind: Job, name: j}]
  lastScheduleTime: "2020-01-01T00:00:00Z"
  lastSuccessfulTime: "2020-01-01T00:00:00Z"
---
# send: PUT /apis/batch/v1/namespaces/$NS/cronjobs/full/status
# only: metadata
apiVersion: batch/v1
kind: CronJob
metadata: {name: full, resourceVersion: $RV}
spec:
  schedule: "@daily"
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}}
---
# as-is
apiVersion: batch/v1
kind: CronJob
metadata: {name: schedule}
spec:
  schedule: "@every 1h"
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}}
---
# as-is
apiVersion: batch/v1
kind: CronJob
metadata: {name: schedule}
spec:
  schedule: "TZ=UTC 0 * * * *"
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}}
---
# as-is
apiVersion: batch/v1
kind: CronJob
metadata: {name: schedule}
spec:
  schedule: "CRON_TZ=UTC 0 * * * *"
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}}
---
# as-is
apiVersion: batch/v1
kind: CronJob
metadata: {name: schedule}
spec:
  schedule: "60 * * * *"
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}}
---
# as-is
apiVersion: batch/v1
kind: CronJob
metadata: {name: schedule}
spec:
  schedule: "0 0 0 * * *"
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}}
---
# as-is
apiVersion: batch/v1
kind: CronJob
metadata: {name: zone}
spec:
  schedule: "@daily"
  timeZone: Local
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}}
---
# as-is
apiVersion: batch/v1
kind: CronJob
metadata: {name: zone}
spec:
  schedule: "@daily"
  timeZone: UTC
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}}
---
# as-is
apiVersion: batch/v1
kind: CronJob
metadata: {name: zone}
spec:
  schedule: "@daily"
  timeZone: Europe//London
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}}
---
# as-is
apiVersion: batch/v1
kind: CronJob
metadata: {name: zone}
spec:
  schedule: "@daily"
  timeZone: ./UTC
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}}
---
# as-is
apiVersion: batch/v1
kind: CronJob
metadata: {name: zone}
spec:
  schedule: "@daily"
  timeZone: Etc/GMT+1
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}}
---
# as-is
apiVersion: batch/v1
kind: CronJob
metadata: {name: zone}
spec:
  schedule: "@daily"
  timeZone: europe/london
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}}
---
# only: metadata.labels spec.suspend
apiVersion: batch/v1
kind: CronJob
metadata: {name: warned}
spec:
  schedule: "@daily"
  jobTemplate:
    spec:
      completionMode: Indexed
      completions: 100001
      parallelism: 10001
      podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: T, status: "True"}]}]}
      template: {metadata: {labels: {app: a}}, spec: {restartPolicy: Never, nodeSelector: {beta.kubernetes.io/os: linux}, containers: [{name: c, image: i}]}}
---
# as-is
apiVersion: batch/v1
kind: CronJob
metadata: {name: pattern-default}
spec:
  schedule: "@daily"
  jobTemplate:
    spec:
      podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: T}]}]}
      template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}
---
# as-is
apiVersion: batch/v1
kind: CronJob
metadata: {name: no-spec}
