# setup
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: parity-expandable}
provisioner: p
allowVolumeExpansion: true
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: bound}
spec:
  accessModes: [ReadWriteOnce, ReadOnlyMany]
  selector: {matchLabels: {a: b}}
  resources: {requests: {storage: 2Gi}, limits: {storage: 4Gi}}
  volumeName: v
  storageClassName: parity-expandable
  volumeMode: Block
  volumeAttributesClassName: fast
  dataSource: {apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot, name: s}
status:
  phase: Bound
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  allocatedResources: {storage: 2Gi}
  allocatedResourceStatuses: {storage: NodeResizePending}
  currentVolumeAttributesClassName: slow
  modifyVolumeStatus: {targetVolumeAttributesClassName: fast, status: InProgress}
  conditions:
  - {type: Resizing, status: "True", reason: r, message: m, lastProbeTime: "2020-01-01T00:00:00Z", lastTransitionTime: "2020-01-01T00:00:00Z"}
---
# only: spec
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: pending}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
# only: spec.dataSource spec.dataSourceRef
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: populated}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
  dataSourceRef: {apiGroup: example.com, kind: Image, name: i}
---
# create-only
# only: spec.dataSource spec.dataSourceRef
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: clone}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
  dataSource: {kind: PersistentVolumeClaim, name: c}
  dataSourceRef: {kind: PersistentVolumeClaim, name: c}
---
# only: metadata.annotations spec.storageClassName
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: annotated, annotations: {volume.beta.kubernetes.io/storage-class: other}}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/persistentvolumeclaims/annotated
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: annotated}
spec: {storageClassName: other, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
# only: spec.resources.requests spec.volumeAttributesClassName
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: shrinking}
spec: {storageClassName: parity-expandable, volumeAttributesClassName: fast, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
status: {phase: Bound, capacity: {storage: 1}}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/persistentvolumeclaims/parity-absent
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: parity-absent}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
