# create-only
# only: spec.volumes[0].emptyDir
apiVersion: v1
kind: Pod
metadata: {name: emptydir}
spec:
  containers: [{name: c, image: i}]
  volumes:
  - name: v
    emptyDir: {medium: Memory, sizeLimit: 1Gi}
---
# create-only
# only: spec.volumes[0].hostPath
apiVersion: v1
kind: Pod
metadata: {name: hostpath}
spec:
  containers: [{name: c, image: i}]
  volumes:
  - name: v
    hostPath: {path: /a, type: Directory}
---
# create-only
# only: spec.volumes[0].gitRepo
apiVersion: v1
kind: Pod
metadata: {name: gitrepo}
spec:
  containers: [{name: c, image: i}]
  volumes:
  - name: v
    gitRepo: {repository: r, revision: v, directory: d}
---
# create-only
# only: spec.volumes[0].gcePersistentDisk
apiVersion: v1
kind: Pod
metadata: {name: gcepersistentdisk}
spec:
  containers: [{name: c, image: i}]
  volumes:
  - name: v
    gcePersistentDisk: {pdName: d, fsType: ext4, partition: 255, readOnly: true}
---
# create-only
# only: spec.volumes[0].awsElasticBlockStore
apiVersion: v1
kind: Pod
metadata: {name: awselasticblockstore}
spec:
  containers: [{name: c, image: i}]
  volumes:
  - name: v
    awsElasticBlockStore: {volumeID: v, fsType: ext4, partition: 255, readOnly: true}
---
# create-only
# only: spec.volumes[0].secret
apiVersion: v1
kind: Pod
metadata: {name: secret}
spec:
  containers: [{name: c, image: i}]
  volumes:
  - name: v
    secret: {secretName: s, defaultMode: 511, optional: true, items: [{key: k, path: p, mode: 256}]}
---
# create-only
# only: spec.volumes[0].configMap
apiVersion: v1
kind: Pod
metadata: {name: configmap}
spec:
  containers: [{name: c, image: i}]
  volumes:
  - name: v
    configMap: {name: m, defaultMode: 511, optional: true, items: [{key: k, path: p, mode: 256}]}
---
# create-only
# only: spec.volumes[0].nfs
apiVersion: v1
kind: Pod
metadata: {name: nfs}
spec:
  containers: [{name: c, image: i}]
  volumes:
  - name: v
    nfs: {server: s, path: /a, readOnly: true}
---
# create-only
# only: spec.volumes[0].iscsi
apiVersion: v1
kind: Pod
metadata: {name: iscsi}
spec:
  containers: [{name: c, image: i}]
  volumes:
  - name: v
    iscsi: {targetPortal: "t:3260", iqn: "iqn.2001-04.com.example:a", lun: 255, iscsiInterface: i, fsType: ext4, readOnly: true,
      portals: [p], chapAuthDiscovery: true, chapAuthSession: true, initiatorName: eui.0123456789abcdef, secretRef: {name: s}}
---
# create-only
# only: spec.volumes[0].glusterfs
apiVersion: v1
kind: Pod
metadata: {name: glusterfs}
spec:
  containers: [{name: c, image: i}]
  volumes:
  - name: v
    glusterfs: {endpoints: e, path: p, readOnly: true}
---
# create-only
# only: spec.volumes[0].flocker
apiVersion: v1
kind: Pod
metadata: {name: flocker}
spec:
  containers: [{name: c, image: i}]
  volumes:
  - name: v
    flocker: {datasetName: d}
---
# create-only
# only: spec.volumes[0].persistentVolumeClaim
apiVersion: v1
kind: Pod
metadata: {name: persistentvolumeclaim}
spec:
  containers: [{name: c, image: i}]
  volumes:
  - name: v
    persistentVolumeClaim: {claimName: c, readOnly: true}
---
# create-only
# only: spec.volumes[0].rbd
apiVersion: v1
kind: Pod
metadata: {name: rbd}
spec:
  containers: [{name: c, image: i}]
  volumes:
  - name: v
    rbd: {monitors: [m], image: i, fsType: ext4, pool: p, user: u, keyring: /k, readOnly: true, secretRef: {name: s}}
---
# create-only
# only: spec.volumes[0].cinder
apiVersion: v1
kind: Pod
metadata: {name: cinder}
spec:
  containers: [{name: c, image: i}]
  volumes:
  - name: v
    cinder: {volumeID: v, fsType: ext4, readOnly: true, secretRef: {name: s}}
---
# create-only
# only: spec.volumes[0].cephfs
apiVersion: v1
kind: Pod
metadata: {name: cephfs}
spec:
  containers: [{name: c, image: i}]
  volumes:
  - name: v
    cephfs: {monitors: [m], path: /p, user: u, secretFile: /f, readOnly: true, secretRef: {name: s}}
---
# create-only
# only: spec.volumes[0].quobyte
apiVersion: v1
kind: Pod
metadata: {name: quobyte}
spec:
  containers: [{name: c, image: i}]
  volumes:
  - name: v
    quobyte: {registry: "r:1,s:2", volume: v, readOnly: true, user: u, group: g, tenant: t}
---
# create-only
# only: spec.volumes[0].downwardAPI
apiVersion: v1
kind: Pod
metadata: {name: downwardapi}
spec:
  containers: [{name: c, image: i}]
  volumes:
  - name: v
    downwardAPI: {defaultMode: 511, items: [{path: a, mode: 511, fieldRef: {apiVersion: v1, fieldPath: metadata.labels}},
      {path: b, resourceFieldRef: {containerName: c, resource: limits.memory, divisor: 1Mi}}]}
---
# create-only
# only: spec.volumes[0].fc
apiVersion: v1
kind: Pod
metadata: {name: fc}
spec:
  containers: [{name: c, image: i}]
  volumes:
  - name: v
    fc: {targetWWNs: [w], lun: 255, fsType: ext4, readOnly: true}
---
# create-only
# only: spec.volumes[0].flexVolume
apiVersion: v1
kind: Pod
metadata: {name: flexvolume}
spec:
  containers: [{name: c, image: i}]
  volumes:
  - name: v
    flexVolume: {driver: d, fsType: ext4, readOnly: true, options: {a: b}, secretRef: {name: s}}
---
# create-only
# only: spec.volumes[0].azureFile
apiVersion: v1
kind: Pod
metadata: {name: azurefile}
spec:
  containers: [{name: c, image: i}]
  volumes:
  - name: v
    azureFile: {secretName: s, shareName: h, readOnly: true}
---
# create-only
# only: spec.volumes[0].vsphereVolume
apiVersion: v1
kind: Pod
metadata: {name: vspherevolume}
spec:
  containers: [{name: c, image: i}]
  volumes:
  - name: v
    vsphereVolume: {volumePath: p, fsType: ext4, storagePolicyName: s, storagePolicyID: i}
---
# create-only
# only: spec.volumes[0].photonPersistentDisk
apiVersion: v1
kind: Pod
metadata: {name: photonpersistentdisk}
spec:
  containers: [{name: c, image: i}]
  volumes:
  - name: v
    photonPersistentDisk: {pdID: p, fsType: ext4}
---
# create-only
# only: spec.volumes[0].portworxVolume
apiVersion: v1
kind: Pod
metadata: {name: portworxvolume}
spec:
  containers: [{name: c, image: i}]
  volumes:
  - name: v
    portworxVolume: {volumeID: v, fsType: ext4, readOnly: true}
---
# create-only
# only: spec.volumes[0].azureDisk
apiVersion: v1
kind: Pod
metadata: {name: azuredisk}
spec:
  containers: [{name: c, image: i}]
  volumes:
  - name: v
    azureDisk: {diskName: d, diskURI: "https://d", cachingMode: None, fsType: xfs, readOnly: true, kind: Dedicated}
---
# create-only
# only: spec.volumes[0].storageos
apiVersion: v1
kind: Pod
metadata: {name: storageos}
spec:
  containers: [{name: c, image: i}]
  volumes:
  - name: v
    storageos: {volumeName: v, volumeNamespace: s, fsType: ext4, readOnly: true, secretRef: {name: s}}
---
# create-only
# only: spec.volumes[0].scaleIO
apiVersion: v1
kind: Pod
metadata: {name: scaleio}
spec:
  containers: [{name: c, image: i}]
  volumes:
  - name: v
    scaleIO: {gateway: g, system: s, sslEnabled: true, protectionDomain: p, storagePool: p, storageMode: ThickProvisioned,
      volumeName: v, fsType: ext4, readOnly: true, secretRef: {name: s}}
---
# create-only
# only: spec.volumes[0].csi
apiVersion: v1
kind: Pod
metadata: {name: csi}
spec:
  containers: [{name: c, image: i}]
  volumes:
  - name: v
    csi: {driver: csi.example.com, readOnly: true, fsType: ext4, volumeAttributes: {a: b}, nodePublishSecretRef: {name: s}}
---
# create-only
# only: spec.volumes[0].flocker
apiVersion: v1
kind: Pod
metadata: {name: flocker-uuid}
spec:
  containers: [{name: c, image: i}]
  volumes: [{name: v, flocker: {datasetUUID: u}}]
---
# create-only
# only: spec.volumes[0].fc
apiVersion: v1
kind: Pod
metadata: {name: fc-wwids}
spec:
  containers: [{name: c, image: i}]
  volumes: [{name: v, fc: {wwids: [w]}}]
---
# create-only
# only: spec.volumes[0].azureDisk.diskURI
apiVersion: v1
kind: Pod
metadata: {name: managed-disk}
spec:
  containers: [{name: c, image: i}]
  volumes: [{name: v, azureDisk: {diskName: d, diskURI: /subscriptions/s, kind: Managed}}]
---
# create-only
# only: spec.volumes
apiVersion: v1
kind: Pod
metadata: {name: second-source}
spec:
  containers: [{name: c, image: i, volumeMounts: [{name: v, mountPath: /v}]}]
  volumes: [{name: v, emptyDir: {}}, {name: w, csi: {driver: d}}]
---
# create-only
# only: spec.volumes[0].projected spec.serviceAccountName
apiVersion: v1
kind: Pod
metadata: {name: projected}
spec:
  containers: [{name: c, image: i}]
  serviceAccountName: a
  volumes:
  - name: v
    projected:
      defaultMode: 511
      sources:
      - secret: {name: s, optional: true, items: [{key: k, path: other, mode: 511}]}
      - configMap: {name: m, optional: true, items: [{key: k, path: b}]}
      - downwardAPI: {items: [{path: c, fieldRef: {fieldPath: "metadata.annotations['A']"}}]}
      - serviceAccountToken: {audience: a, expirationSeconds: 600, path: token}
---
# create-only
# only: spec.volumes[0].ephemeral metadata.name
apiVersion: v1
kind: Pod
metadata: {name: ephemeral}
spec:
  containers: [{name: c, image: i}]
  volumes:
  - name: v
    ephemeral:
      volumeClaimTemplate:
        metadata: {labels: {a: b}, annotations: {a: b}}
        spec:
          accessModes: [ReadWriteOnce]
          resources: {requests: {storage: 1Gi}, limits: {storage: 2Gi}}
          dataSource: {kind: PersistentVolumeClaim, name: c}
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}
spec:
  containers: [{name: c, image: i}]
  volumes:
  - name: v
    iscsi: {targetPortal: ttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttt, iqn: naa.00000000000000000000000000000000, initiatorName: "iqn.2001-04.a:b"}
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: own-claim}
spec:
  containers: [{name: c, image: i}]
  volumes:
  - {name: v, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1}}}}}}
  - {name: w, persistentVolumeClaim: {claimName: own-claim-v}}
---
# as-is
apiVersion: v1
kind: PodTemplate
metadata: {name: own-claim}
template:
  spec:
    containers: [{name: c, image: i}]
    volumes:
    - {name: v, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1}}}}}}
    - {name: w, persistentVolumeClaim: {claimName: own-claim-v}}
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb.ccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccc.dddddddddddddddddddddddddddddddddddddddddddddddddddddddddddd}
spec:
  containers: [{name: c, image: i}]
  volumes: [{name: v, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1}}}}}}]
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: iscsi-names}
spec:
  containers: [{name: c, image: i}]
  volumes:
  - {name: v0, iscsi: {targetPortal: t, iqn: "iqn.2001-04.a"}}
  - {name: v1, iscsi: {targetPortal: t, iqn: "iqn.2001-4.a:b"}}
  - {name: v2, iscsi: {targetPortal: t, iqn: "iqn.2001-04.a:b c"}}
  - {name: v3, iscsi: {targetPortal: t, iqn: "iqn.2001-04.a_b:c"}}
  - {name: v4, iscsi: {targetPortal: t, iqn: "eui.0123"}}
  - {name: v5, iscsi: {targetPortal: t, iqn: "naa.gggggggggggggggggggggggggggggggg"}}
  - {name: v6, iscsi: {targetPortal: t, iqn: "naa.0000000000000000"}}
  - {name: v7, iscsi: {targetPortal: t, iqn: "iqnx iqn.2001-04.a:b:c"}}
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: token-limits}
spec:
  containers: [{name: c, image: i}]
  serviceAccountName: a
  volumes:
  - name: v
    projected: {sources: [{serviceAccountToken: {path: a, expirationSeconds: 4294967296}},
      {serviceAccountToken: {path: ..b, expirationSeconds: 4294967297}}]}
---
# as-is
apiVersion: v1
kind: PodTemplate
metadata: {name: token}
template:
  spec:
    containers: [{name: c, image: i}]
    volumes: [{name: v, projected: {sources: [{serviceAccountToken: {path: a}}]}}]
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: dots}
spec:
  containers: [{name: c, image: i}]
  volumes: [{name: v, secret: {secretName: s, items: [{key: k, path: ..a}, {key: k, path: a/..b}, {key: k, path: a/../b}]}}]
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: overlaps}
spec:
  containers: [{name: c, image: i}]
  volumes:
  - {name: a, configMap: {name: m, items: [{key: k, path: a/b}, {key: k, path: a-b}, {key: k, path: a/}, {key: k, path: a/b/c}]}}
  - {name: b, secret: {secretName: s, items: [{key: k, path: a}, {key: k, path: a}, {key: k, path: ab}]}}
  - {name: c, downwardAPI: {items: [{path: a, fieldRef: {fieldPath: metadata.name}}, {path: a/b, fieldRef: {fieldPath: metadata.uid}}]}}
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: projected-overlaps}
spec:
  containers: [{name: c, image: i}]
  serviceAccountName: a
  volumes:
  - name: v
    projected:
      sources:
      - serviceAccountToken: {path: a}
      - {}
      - configMap: {name: m, items: [{key: k, path: a}, {key: k, path: b/}]}
      - secret: {name: s, items: [{key: k, path: b/c}]}
      - downwardAPI: {items: [{path: a/d, fieldRef: {fieldPath: metadata.name}}]}
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: whole-after-items}
spec:
  containers: [{name: c, image: i}]
  serviceAccountName: a
  volumes:
  - name: v
    projected:
      sources:
      - serviceAccountToken: {path: a}
      - configMap: {name: m}
      - secret: {name: s, items: [{key: k, path: b}]}
      - secret: {name: t}
      - downwardAPI: {}
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: image-without-its-gate}
spec:
  containers: [{name: c, image: i, volumeMounts: [{name: v, mountPath: /v}, {name: w, mountPath: /w}]}]
  volumes: [{name: v, image: {reference: r}}, {name: w}]
---
# as-is
apiVersion: v1
kind: PodTemplate
metadata: {name: image-without-its-gate}
template:
  spec:
    containers: [{name: c, image: i, volumeMounts: [{name: v, mountPath: /v}, {name: w, mountPath: /w}]}]
    volumes: [{name: v, image: {reference: r}}, {name: w}]
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: projections-without-gates}
spec:
  containers: [{name: c, image: i}]
  volumes: [{name: v, projected: {sources: [{clusterTrustBundle: {name: b, path: p}}, {podCertificate: {keyPath: k}}]}}]
