steps:
- create:
    apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: db, annotations: {kubernetes.io/change-cause: first}}
    spec:
      replicas: 3
      ordinals: {start: 5}
      serviceName: db
      revisionHistoryLimit: 1
      persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Delete}
      selector: {matchLabels: {app: db}}
      template:
        metadata: {labels: {app: db}}
        spec: {containers: [{name: main, image: "db:1"}], volumes: [{name: scratch, emptyDir: {}}]}
      volumeClaimTemplates:
      - {metadata: {name: data, labels: {tier: disk}}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
  until: ["availableReplicas: 3"]
- patch: statefulset/db
  with: {spec: {updateStrategy: {rollingUpdate: {partition: 2}}, template: {spec: {containers: [{name: main, image: "db:2"}]}}}}
  until: ["updatedReplicas: 1", "currentReplicas: 2"]
- {delete: pod/db-5, until: ["currentReplicas: 2"]}
- {patch: statefulset/db, with: {spec: {updateStrategy: {rollingUpdate: {partition: 0}}}}, until: ["updatedReplicas: 3"]}
- {rollout: undo statefulset/db, until: ["revision: 3"]}
- {patch: statefulset/db, with: {spec: {replicas: 2}}, untilNo: [data-db-7]}
- patch: statefulset/db
  with:
    spec:
      persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain, whenScaled: Retain}
      updateStrategy: {type: OnDelete, rollingUpdate: null}
      template: {spec: {containers: [{name: main, image: "db:3"}]}}
- {delete: pod/db-*, all: true, until: ["updatedReplicas: 2"]}
- {patch: statefulset/db, with: {spec: {ordinals: {start: 6}}}, untilNo: ["# pod/db-5"]}
- {delete: statefulset/db, until: [data-db-5], untilNo: ["# pod/"]}
