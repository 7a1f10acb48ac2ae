# flags: --feature-gates=StrictIPCIDRValidation=true,RelaxedServiceNameValidation=true,CrossNamespaceVolumeDataSource=true,MutableCSINodeAllocatableCount=true
# create-only
# only: metadata.name spec.clusterIP spec.externalIPs[0] spec.loadBalancerIP spec.loadBalancerSourceRanges[0]
apiVersion: v1
kind: Service
metadata: {name: strict}
spec:
  type: LoadBalancer
  clusterIP: 10.0.1.10
  externalIPs: [192.0.2.1]
  loadBalancerSourceRanges: [192.0.2.0/24]
  ports: [{port: 80}]
---
# create-only
# only: subsets[0].addresses[0].ip
apiVersion: v1
kind: Endpoints
metadata: {name: strict}
subsets: [{addresses: [{ip: 10.1.0.1}]}]
---
# create-only
# only: endpoints[0].addresses[0]
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: strict}
addressType: IPv4
endpoints: [{addresses: [10.1.0.1]}]
---
# create-only
# only: spec.egress[0].to[0].ipBlock
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: strict}
spec: {egress: [{to: [{ipBlock: {cidr: 10.0.0.0/8, except: [10.1.0.0/16]}}]}]}
---
# as-is
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: relaxed}
spec: {defaultBackend: {service: {name: 1-a, port: {number: 80}}}}
---
# only: spec.dataSource spec.dataSourceRef
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: foreign}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
  dataSourceRef: {kind: PersistentVolumeClaim, name: c, namespace: other}
---
# only: spec.nodeAllocatableUpdatePeriodSeconds
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: parity-periodic}
spec: {nodeAllocatableUpdatePeriodSeconds: 10}
---
# only: spec.drivers[0].allocatable spec.drivers[0].nodeID
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: {name: parity-counted}
spec: {drivers: [{name: example.com, nodeID: id, allocatable: {count: 1}}]}
---
# only: status.attachError.errorCode
apiVersion: storage.k8s.io/v1
kind: VolumeAttachment
metadata: {name: parity-failed}
spec: {attacher: example.com, nodeName: node, source: {persistentVolumeName: v}}
status: {attached: false, attachError: {errorCode: 1}}
