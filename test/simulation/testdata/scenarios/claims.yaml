steps:
- create: {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
- create: {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: no-class}, spec: {storageClassName: missing, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
- create: {apiVersion: v1, kind: Pod, metadata: {name: user}, spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: data}}], containers: [{name: main, image: app}]}}
  until: ["phase: Bound", "phase: Running"]
- create: {apiVersion: v1, kind: Pod, metadata: {name: waiting}, spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: no-class}}], containers: [{name: main, image: app}]}}
  until: [Unschedulable]
- {delete: persistentvolumeclaim/data, until: [deletionTimestamp]}
- {delete: pod/user, untilNo: ["# persistentvolumeclaim/data"]}
- create:
    apiVersion: v1
    kind: Pod
    metadata: {name: scratch}
    spec:
      containers: [{name: main, image: app}]
      volumes:
      - name: space
        ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}
  until: ["# persistentvolumeclaim/scratch-space", "phase: Running"]
- {delete: pod/scratch, untilNo: ["# persistentvolumeclaim/scratch-space"]}
