apiVersion: v1
kind: PersistentVolume
metadata: {name: parity-full}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce, ReadOnlyMany]
  claimRef: {namespace: a, name: c}
  persistentVolumeReclaimPolicy: Delete
  storageClassName: fast
  volumeAttributesClassName: fast
  mountOptions: [ro]
  volumeMode: Block
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [a]}]}]}}
  csi:
    driver: example.com
    volumeHandle: h
    readOnly: true
    fsType: ext4
    volumeAttributes: {a: b}
    controllerPublishSecretRef: {name: s, namespace: a}
    nodeStageSecretRef: {name: s, namespace: a}
    nodePublishSecretRef: {name: s, namespace: a}
    controllerExpandSecretRef: {name: s, namespace: a}
    nodeExpandSecretRef: {name: s, namespace: a}
status: {phase: Bound, reason: r, message: m, lastPhaseTransitionTime: "2020-01-01T00:00:00Z"}
---
# only: spec.csi spec.nodeAffinity spec.volumeAttributesClassName status.phase
apiVersion: v1
kind: PersistentVolume
metadata: {name: parity-plain}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  csi: {driver: example.com, volumeHandle: h}
status: {phase: Pending, lastPhaseTransitionTime: "2020-01-01T00:00:00Z"}
---
# as-is
# send: PUT /api/v1/persistentvolumes/parity-plain/status
apiVersion: v1
kind: PersistentVolume
metadata: {name: parity-plain}
status: {phase: Pending}
---
# as-is
# send: PUT /api/v1/persistentvolumes/parity-plain/status
apiVersion: v1
kind: PersistentVolume
metadata: {name: parity-plain}
status: {phase: Bound}
---
# as-is
# send: PUT /api/v1/persistentvolumes/parity-plain
apiVersion: v1
kind: PersistentVolume
metadata: {name: parity-plain}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  csi: {driver: example.com, volumeHandle: h, controllerExpandSecretRef: {name: s, namespace: a}}
---
# setup
apiVersion: v1
kind: PersistentVolume
metadata: {name: parity-annotated, annotations: {volume.beta.kubernetes.io/storage-class: a, volume.beta.kubernetes.io/mount-options: ro}}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  nfs: {server: s, path: /}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: failure-domain.beta.kubernetes.io/zone, operator: In, values: [a]}]}]}}
---
# as-is
# send: PUT /api/v1/persistentvolumes/parity-annotated
apiVersion: v1
kind: PersistentVolume
metadata: {name: parity-annotated}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  nfs: {server: s, path: /}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [a]}]}]}}
---
# as-is
# send: PUT /api/v1/persistentvolumes/parity-annotated
apiVersion: v1
kind: PersistentVolume
metadata: {name: parity-annotated}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  nfs: {server: s, path: /}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/region, operator: In, values: [a]}]}]}}
---
# as-is
apiVersion: v1
kind: PersistentVolume
metadata: {name: recycled-root}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  hostPath: {path: //}
  persistentVolumeReclaimPolicy: Recycle
---
# as-is
apiVersion: v1
kind: PersistentVolume
metadata: {name: class-without-driver}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  hostPath: {path: /a}
  volumeAttributesClassName: fast
---
# as-is
apiVersion: v1
kind: PersistentVolume
metadata: {name: local-anywhere}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  local: {path: /a}
---
# as-is
# send: PUT /api/v1/persistentvolumes/parity-absent
apiVersion: v1
kind: PersistentVolume
metadata: {name: parity-absent}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  hostPath: {path: /a}
