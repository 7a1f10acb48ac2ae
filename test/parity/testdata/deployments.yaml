# only: metadata status spec.replicas spec.selector spec.strategy spec.minReadySeconds spec.revisionHistoryLimit
# only: spec.paused spec.progressDeadlineSeconds spec.template.metadata.labels spec.template.spec.restartPolicy
# only: spec.template.spec.activeDeadlineSeconds
apiVersion: apps/v1
kind: Deployment
metadata: {name: full}
spec:
  replicas: 3
  selector: {matchLabels: {app: a}, matchExpressions: [{key: app, operator: In, values: [a]}]}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: c, image: i}]}}
  strategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 1, maxSurge: 0}}
  minReadySeconds: 5
  revisionHistoryLimit: 2
  paused: true
  progressDeadlineSeconds: 6
status:
  observedGeneration: 1
  replicas: 3
  updatedReplicas: 3
  readyReplicas: 2
  availableReplicas: 2
  unavailableReplicas: 1
  terminatingReplicas: 1
  collisionCount: 1
  conditions: [{type: Ready, status: "True", reason: R, message: m, lastTransitionTime: "2020-01-01T00:00:00Z", lastUpdateTime: "2020-01-01T00:00:00Z"}]
---
# send: PUT /apis/apps/v1/namespaces/$NS/deployments/full/status
# only: metadata
apiVersion: apps/v1
kind: Deployment
metadata: {name: full, resourceVersion: $RV}
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: c, image: i}]}}
status: {collisionCount: 1}
---
# setup
apiVersion: apps/v1
kind: Deployment
metadata: {name: warned}
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {nodeSelector: {beta.kubernetes.io/os: linux}, containers: [{name: c, image: i}]}}
---
# send: PUT /apis/apps/v1/namespaces/$NS/deployments/warned
# only: metadata.labels metadata.annotations spec.minReadySeconds
apiVersion: apps/v1
kind: Deployment
metadata: {name: warned}
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {nodeSelector: {beta.kubernetes.io/os: linux}, containers: [{name: c, image: i}]}}
---
# send: PUT /apis/apps/v1/namespaces/$NS/deployments/warned/scale
apiVersion: autoscaling/v1
kind: Scale
metadata: {name: warned, resourceVersion: $RV}
spec: {replicas: 4}
---
# only: spec.strategy
apiVersion: apps/v1
kind: Deployment
metadata: {name: recreate}
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: c, image: i}]}}
  strategy: {type: Recreate}
---
# as-is
apiVersion: apps/v1
kind: Deployment
metadata: {name: no-spec}
---
# as-is
apiVersion: apps/v1
kind: Deployment
metadata: {name: no-template}
spec:
  selector: {matchLabels: {app: a}}
---
# as-is
apiVersion: apps/v1
kind: Deployment
metadata: {name: rollback, annotations: {deprecated.deployment.rollback.to: "2"}}
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: c, image: i}]}}
---
# as-is
apiVersion: apps/v1
kind: Deployment
metadata: {name: rollback, annotations: {deprecated.deployment.rollback.to: "-1"}}
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: c, image: i}]}}
---
# as-is
apiVersion: apps/v1
kind: Deployment
metadata: {name: rollback, annotations: {deprecated.deployment.rollback.to: x}}
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: c, image: i}]}}
---
# as-is
apiVersion: apps/v1
kind: Deployment
metadata: {name: rollback, annotations: {deprecated.deployment.rollback.to: ""}}
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: c, image: i}]}}
---
# as-is
apiVersion: apps/v1
kind: Deployment
metadata: {name: odd-amounts}
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: c, image: i}]}}
  strategy: {rollingUpdate: {maxUnavailable: "-5%", maxSurge: "0"}}
---
# only: metadata status spec.replicas spec.selector spec.minReadySeconds spec.template.metadata.labels
# only: spec.template.spec.restartPolicy spec.template.spec.activeDeadlineSeconds
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: full}
spec:
  replicas: 3
  minReadySeconds: 5
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: c, image: i}]}}
status:
  observedGeneration: 1
  replicas: 3
  fullyLabeledReplicas: 3
  readyReplicas: 2
  availableReplicas: 2
  terminatingReplicas: 1
  conditions: [{type: Ready, status: "True", reason: R, message: m, lastTransitionTime: "2020-01-01T00:00:00Z"}]
---
# send: PUT /apis/apps/v1/namespaces/$NS/replicasets/full/status
# only: metadata
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: full, resourceVersion: $RV}
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: c, image: i}]}}
---
# setup
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: warned}
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {nodeSelector: {beta.kubernetes.io/os: linux}, containers: [{name: c, image: i}]}}
---
# send: PUT /apis/apps/v1/namespaces/$NS/replicasets/warned
# only: metadata.labels metadata.annotations spec.minReadySeconds
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: warned}
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {nodeSelector: {beta.kubernetes.io/os: linux}, containers: [{name: c, image: i}]}}
---
# send: PUT /apis/apps/v1/namespaces/$NS/replicasets/warned/scale
# only: spec
apiVersion: autoscaling/v1
kind: Scale
metadata: {name: warned, resourceVersion: $RV}
spec: {replicas: 4}
---
# as-is
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: no-spec}
---
# only: metadata status spec.replicas spec.selector spec.minReadySeconds spec.template.metadata.labels
# only: spec.template.spec.restartPolicy spec.template.spec.activeDeadlineSeconds
apiVersion: v1
kind: ReplicationController
metadata: {name: full}
spec:
  replicas: 3
  minReadySeconds: 5
  selector: {app: a}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: c, image: i}]}}
status:
  observedGeneration: 1
  replicas: 3
  fullyLabeledReplicas: 3
  readyReplicas: 2
  availableReplicas: 2
  conditions: [{type: Ready, status: "True", reason: R, message: m, lastTransitionTime: "2020-01-01T00:00:00Z"}]
---
# send: PUT /api/v1/namespaces/$NS/replicationcontrollers/full/status
# only: metadata
apiVersion: v1
kind: ReplicationController
metadata: {name: full, resourceVersion: $RV}
spec:
  selector: {app: a}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: c, image: i}]}}
---
# setup
apiVersion: v1
kind: ReplicationController
metadata: {name: warned}
spec:
  selector: {app: a}
  template: {metadata: {labels: {app: a}}, spec: {nodeSelector: {beta.kubernetes.io/os: linux}, containers: [{name: c, image: i}]}}
---
# send: PUT /api/v1/namespaces/$NS/replicationcontrollers/warned
# only: metadata.labels metadata.annotations spec.minReadySeconds
apiVersion: v1
kind: ReplicationController
metadata: {name: warned}
spec:
  selector: {app: a}
  template: {metadata: {labels: {app: a}}, spec: {nodeSelector: {beta.kubernetes.io/os: linux}, containers: [{name: c, image: i}]}}
---
# send: PUT /api/v1/namespaces/$NS/replicationcontrollers/warned/scale
# only: spec
apiVersion: autoscaling/v1
kind: Scale
metadata: {name: warned, resourceVersion: $RV}
spec: {replicas: 4}
---
# as-is
apiVersion: v1
kind: ReplicationController
metadata: {name: no-spec}
---
# as-is
apiVersion: v1
kind: ReplicationController
metadata: {name: no-labels}
spec:
  template: {metadata: {labels: {}}, spec: {containers: [{name: c, image: i}]}}
---
# setup
apiVersion: v1
kind: ReplicationController
metadata: {name: replaced-volume}
spec:
  template:
    metadata: {labels: {app: a}}
    spec: {containers: [{name: c, image: i}], volumes: [{name: v, glusterfs: {endpoints: e, path: p}}]}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/replicationcontrollers/replaced-volume
apiVersion: v1
kind: ReplicationController
metadata: {name: replaced-volume}
spec:
  template:
    metadata: {labels: {app: a}}
    spec: {containers: [{name: c, image: i}], volumes: [{name: v, gitRepo: {repository: r}}]}
