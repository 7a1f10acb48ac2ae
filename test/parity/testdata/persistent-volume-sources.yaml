# create-only
# only: spec.hostPath
apiVersion: v1
kind: PersistentVolume
metadata: {name: hostpath}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  hostPath: {path: /a, type: Directory}
---
# create-only
# only: spec.gcePersistentDisk
apiVersion: v1
kind: PersistentVolume
metadata: {name: gcepersistentdisk}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  gcePersistentDisk: {pdName: d, partition: 255, fsType: ext4, readOnly: true}
---
# create-only
# only: spec.awsElasticBlockStore
apiVersion: v1
kind: PersistentVolume
metadata: {name: awselasticblockstore}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  awsElasticBlockStore: {volumeID: v, partition: 255, fsType: ext4, readOnly: true}
---
# create-only
# only: spec.glusterfs
apiVersion: v1
kind: PersistentVolume
metadata: {name: glusterfs}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  glusterfs: {endpoints: e, endpointsNamespace: a, path: p, readOnly: true}
---
# create-only
# only: spec.flocker
apiVersion: v1
kind: PersistentVolume
metadata: {name: flocker}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  flocker: {datasetName: d}
---
# create-only
# only: spec.nfs
apiVersion: v1
kind: PersistentVolume
metadata: {name: nfs}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  nfs: {server: s, path: /a, readOnly: true}
---
# create-only
# only: spec.rbd
apiVersion: v1
kind: PersistentVolume
metadata: {name: rbd}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  rbd: {monitors: [m], image: i, pool: p, user: u, keyring: k, secretRef: {name: s, namespace: a}, fsType: ext4, readOnly: true}
---
# create-only
# only: spec.quobyte
apiVersion: v1
kind: PersistentVolume
metadata: {name: quobyte}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  quobyte: {registry: "r:1", volume: v, user: u, group: g, tenant: t, readOnly: true}
---
# create-only
# only: spec.cephfs
apiVersion: v1
kind: PersistentVolume
metadata: {name: cephfs}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  cephfs: {monitors: [m], path: /a, user: u, secretFile: f, secretRef: {name: s, namespace: a}, readOnly: true}
---
# create-only
# only: spec.iscsi
apiVersion: v1
kind: PersistentVolume
metadata: {name: iscsi}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  iscsi: {targetPortal: t, iqn: "iqn.2001-04.com.example:a", lun: 255, iscsiInterface: i, portals: [p], chapAuthDiscovery: true,
    chapAuthSession: true, secretRef: {name: s, namespace: a}, initiatorName: "iqn.2001-04.com.example:b", fsType: ext4, readOnly: true}
---
# create-only
# only: spec.cinder
apiVersion: v1
kind: PersistentVolume
metadata: {name: cinder}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  cinder: {volumeID: v, secretRef: {name: s, namespace: a}, fsType: ext4, readOnly: true}
---
# create-only
# only: spec.fc
apiVersion: v1
kind: PersistentVolume
metadata: {name: fc}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  fc: {targetWWNs: [w], lun: 255, fsType: ext4, readOnly: true}
---
# create-only
# only: spec.flexVolume
apiVersion: v1
kind: PersistentVolume
metadata: {name: flexvolume}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  flexVolume: {driver: example.com/d, options: {a: b}, secretRef: {name: s, namespace: a}, fsType: ext4, readOnly: true}
---
# create-only
# only: spec.azureFile
apiVersion: v1
kind: PersistentVolume
metadata: {name: azurefile}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  azureFile: {secretName: s, secretNamespace: a, shareName: s, readOnly: true}
---
# create-only
# only: spec.vsphereVolume
apiVersion: v1
kind: PersistentVolume
metadata: {name: vspherevolume}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  vsphereVolume: {volumePath: p, storagePolicyName: p, storagePolicyID: i, fsType: ext4}
---
# create-only
# only: spec.photonPersistentDisk
apiVersion: v1
kind: PersistentVolume
metadata: {name: photonpersistentdisk}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  photonPersistentDisk: {pdID: d, fsType: ext4}
---
# create-only
# only: spec.portworxVolume
apiVersion: v1
kind: PersistentVolume
metadata: {name: portworxvolume}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  portworxVolume: {volumeID: v, fsType: ext4, readOnly: true}
---
# create-only
# only: spec.azureDisk
apiVersion: v1
kind: PersistentVolume
metadata: {name: azuredisk}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  azureDisk: {diskName: d, diskURI: /subscriptions/d, cachingMode: None, kind: Managed, fsType: ext4, readOnly: true}
---
# create-only
# only: spec.scaleIO
apiVersion: v1
kind: PersistentVolume
metadata: {name: scaleio}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  scaleIO: {gateway: g, system: s, volumeName: v, sslEnabled: true, protectionDomain: d, storagePool: p,
    storageMode: ThickProvisioned, secretRef: {name: s, namespace: a}, fsType: ext4, readOnly: true}
---
# create-only
# only: spec.local
apiVersion: v1
kind: PersistentVolume
metadata: {name: local}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  local: {path: /a, fsType: ext4}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [a]}]}]}}
---
# create-only
# only: spec.storageos
apiVersion: v1
kind: PersistentVolume
metadata: {name: storageos}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  storageos: {volumeName: v, volumeNamespace: a, secretRef: {name: s, namespace: a}, fsType: ext4, readOnly: true}
---
# create-only
# only: spec.fc
apiVersion: v1
kind: PersistentVolume
metadata: {name: by-wwid}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  fc: {wwids: [w]}
---
# create-only
# only: spec.flocker
apiVersion: v1
kind: PersistentVolume
metadata: {name: by-uuid}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  flocker: {datasetUUID: u}
---
# as-is
apiVersion: v1
kind: PersistentVolume
metadata: {name: flexible}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  hostPath: {path: /a}
  flexVolume: {driver: d}
---
# as-is
apiVersion: v1
kind: PersistentVolume
metadata: {name: every-source}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  hostPath: {}
  gcePersistentDisk: {}
  awsElasticBlockStore: {}
  glusterfs: {}
  flocker: {}
  nfs: {}
  rbd: {}
  quobyte: {}
  cephfs: {}
  iscsi: {}
  cinder: {}
  fc: {}
  flexVolume: {}
  azureFile: {}
  vsphereVolume: {}
  photonPersistentDisk: {}
  portworxVolume: {}
  azureDisk: {}
  scaleIO: {}
  local: {}
  storageos: {}
  csi: {}
---
# as-is
apiVersion: v1
kind: PersistentVolume
metadata: {name: two-sources}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  glusterfs: {}
  flocker: {}
---
# as-is
apiVersion: v1
kind: PersistentVolume
metadata: {name: two-sources}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  flocker: {}
  nfs: {}
---
# as-is
apiVersion: v1
kind: PersistentVolume
metadata: {name: two-sources}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  rbd: {}
  quobyte: {}
---
# as-is
apiVersion: v1
kind: PersistentVolume
metadata: {name: two-sources}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  quobyte: {}
  cephfs: {}
---
# as-is
apiVersion: v1
kind: PersistentVolume
metadata: {name: two-sources}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  azureFile: {}
  vsphereVolume: {}
---
# as-is
apiVersion: v1
kind: PersistentVolume
metadata: {name: two-sources}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  vsphereVolume: {}
  photonPersistentDisk: {}
---
# as-is
apiVersion: v1
kind: PersistentVolume
metadata: {name: two-sources}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  photonPersistentDisk: {}
  portworxVolume: {}
---
# as-is
apiVersion: v1
kind: PersistentVolume
metadata: {name: two-sources}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  portworxVolume: {}
  azureDisk: {}
---
# as-is
apiVersion: v1
kind: PersistentVolume
metadata: {name: two-sources}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  azureDisk: {}
  scaleIO: {}
---
# as-is
apiVersion: v1
kind: PersistentVolume
metadata: {name: two-sources}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  scaleIO: {}
  local: {}
---
# as-is
apiVersion: v1
kind: PersistentVolume
metadata: {name: two-sources}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  local: {}
  storageos: {}
---
# as-is
apiVersion: v1
kind: PersistentVolume
metadata: {name: long-aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  iscsi: {targetPortal: "192.0.2.100:3260", iqn: "iqn.2001-04.com.example:a", initiatorName: "iqn.2001-04.com.example:b"}
