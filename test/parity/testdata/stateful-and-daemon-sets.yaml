# only: metadata status spec.replicas spec.selector spec.serviceName spec.podManagementPolicy spec.updateStrategy
# only: spec.revisionHistoryLimit spec.minReadySeconds spec.persistentVolumeClaimRetentionPolicy spec.ordinals
# only: spec.template.metadata.labels spec.template.spec.restartPolicy spec.template.spec.activeDeadlineSeconds
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: full}
spec:
  replicas: 3
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: c, image: i}]}}
  serviceName: s
  podManagementPolicy: Parallel
  updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 1, maxUnavailable: 2}}
  revisionHistoryLimit: 2
  minReadySeconds: 5
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Retain}
  ordinals: {start: 1}
status:
  observedGeneration: 1
  replicas: 3
  readyReplicas: 2
  availableReplicas: 2
  currentReplicas: 3
  updatedReplicas: 3
  currentRevision: r1
  updateRevision: r2
  collisionCount: 1
  conditions: [{type: Ready, status: "True", reason: R, message: m, lastTransitionTime: "2020-01-01T00:00:00Z"}]
---
# send: PUT /apis/apps/v1/namespaces/$NS/statefulsets/full/status
# only: metadata
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: full, resourceVersion: $RV}
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: c, image: i}]}}
status: {collisionCount: 1}
---
# setup
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: warned}
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {nodeSelector: {beta.kubernetes.io/os: linux}, containers: [{name: c, image: i}]}}
---
# send: PUT /apis/apps/v1/namespaces/$NS/statefulsets/warned
# only: metadata.labels metadata.annotations spec.minReadySeconds
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: warned}
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {nodeSelector: {beta.kubernetes.io/os: linux}, containers: [{name: c, image: i}]}}
---
# send: PUT /apis/apps/v1/namespaces/$NS/statefulsets/warned/scale
# only: spec
apiVersion: autoscaling/v1
kind: Scale
metadata: {name: warned, resourceVersion: $RV}
spec: {replicas: 4}
---
# only: spec.volumeClaimTemplates
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: claims}
spec:
  selector: {matchLabels: {app: a}}
  template:
    metadata: {labels: {app: a}}
    spec: {containers: [{name: c, image: i, volumeMounts: [{name: data, mountPath: /data}]}]}
  volumeClaimTemplates:
  - {metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
# as-is
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: bad-volume}
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {volumes: [{name: data, hostPath: {path: ""}}, {name: Bad}], containers: [{name: c, image: i}]}}
  volumeClaimTemplates:
  - {metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
# as-is
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: bad-container}
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: Bad}]}}
---
# only: spec.replicas metadata.labels
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: fraction}
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: c, image: i}]}}
  revisionHistoryLimit: -1
  volumeClaimTemplates:
  - {metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1500m}}}}
---
# as-is
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: no-spec}
---
# only: metadata status spec.selector spec.updateStrategy spec.minReadySeconds spec.revisionHistoryLimit
# only: spec.template.metadata.labels spec.template.spec.restartPolicy spec.template.spec.activeDeadlineSeconds
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: full}
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {nodeSelector: {disk: fast}, containers: [{name: c, image: i}]}}
  updateStrategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 0, maxSurge: 10%}}
  minReadySeconds: 5
  revisionHistoryLimit: 2
status:
  currentNumberScheduled: 1
  numberMisscheduled: 1
  desiredNumberScheduled: 1
  numberReady: 1
  observedGeneration: 1
  updatedNumberScheduled: 1
  numberAvailable: 1
  numberUnavailable: 1
  collisionCount: 1
  conditions: [{type: Ready, status: "True", reason: R, message: m, lastTransitionTime: "2020-01-01T00:00:00Z"}]
---
# send: PUT /apis/apps/v1/namespaces/$NS/daemonsets/full/status
# only: metadata
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: full, resourceVersion: $RV}
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: c, image: i}]}}
status: {collisionCount: 1}
---
# setup
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: warned}
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {nodeSelector: {beta.kubernetes.io/os: linux}, containers: [{name: c, image: i}]}}
---
# send: PUT /apis/apps/v1/namespaces/$NS/daemonsets/warned
# only: metadata.labels metadata.annotations spec.minReadySeconds
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: warned}
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {nodeSelector: {beta.kubernetes.io/os: linux}, containers: [{name: c, image: i}]}}
---
# as-is
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: counted, annotations: {deprecated.daemonset.template.generation: "5"}}
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: c, image: i}]}}
---
# as-is
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: counted, annotations: {deprecated.daemonset.template.generation: "-1"}}
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: c, image: i}]}}
---
# as-is
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: counted, annotations: {deprecated.daemonset.template.generation: x}}
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: c, image: i}]}}
---
# as-is
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: counted, annotations: {deprecated.daemonset.template.generation: ""}}
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: c, image: i}]}}
---
# as-is
# send: PUT /apis/apps/v1/namespaces/$NS/daemonsets/warned
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: warned}
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {nodeSelector: {beta.kubernetes.io/os: linux}, hostname: h, containers: [{name: c, image: i}]}}
---
# as-is
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: no-spec}
---
apiVersion: apps/v1
kind: ControllerRevision
metadata: {name: full, ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: full, uid: u, controller: true}]}
revision: 2
data: {spec: {text: "a<b"}}
---
# as-is
apiVersion: apps/v1
kind: ControllerRevision
metadata: {name: not-an-object}
data: text
---
# as-is
apiVersion: apps/v1
kind: ControllerRevision
metadata: {name: not-an-object}
data: [1]
---
# as-is
apiVersion: apps/v1
kind: ControllerRevision
metadata: {name: not-an-object}
data: null
