steps:
- create:
    apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: db}
    spec:
      replicas: 3
      selector: {matchLabels: {app: db}}
      template: {metadata: {labels: {app: db}}, spec: {containers: [{name: main, image: app}]}}
      volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
  until: ["readyReplicas: 3"]
- {patch: pod/db-1, with: {metadata: {annotations: {coracle.dev/simulate: unready}}}}
- {patch: statefulset/db, with: {spec: {replicas: 2, persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Delete}}}}
- {delete: pod/db-1, untilNo: ["# persistentvolumeclaim/data-db-2"]}
- {delete: statefulset/db, untilNo: ["# persistentvolumeclaim/"]}
