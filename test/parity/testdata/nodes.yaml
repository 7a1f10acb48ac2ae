# only: metadata spec.podCIDR spec.podCIDRs spec.providerID spec.unschedulable spec.taints spec.externalID
# only: status.capacity status.allocatable status.phase status.conditions[0].status status.addresses
# only: status.daemonEndpoints status.nodeInfo.swap status.nodeInfo.kubeletVersion status.images
# only: status.volumesInUse status.volumesAttached status.runtimeHandlers status.features
apiVersion: v1
kind: Node
metadata: {name: parity-nodes, labels: {node-role.kubernetes.io/worker: "", kubernetes.io/role: edge}}
spec:
  podCIDR: 10.1.0.0/24
  podCIDRs: [10.1.0.0/24, "fd00:1::/64"]
  providerID: cloud://one
  unschedulable: true
  externalID: e
  taints: [{key: k, value: v, effect: NoSchedule, timeAdded: "2020-01-01T00:00:00Z"}]
  configSource: {configMap: {name: c, namespace: other, kubeletConfigKey: k, uid: u, resourceVersion: "1"}}
status:
  capacity: {cpu: 2, pods: 10}
  allocatable: {example.com/gpu: 1}
  phase: Running
  conditions: [{type: Ready, status: "True", reason: R, message: m, lastTransitionTime: "2020-01-01T00:00:00Z", lastHeartbeatTime: "2020-01-01T00:00:00Z"}]
  addresses: [{type: InternalIP, address: 127.0.0.1}]
  daemonEndpoints: {kubeletEndpoint: {Port: 1}}
  nodeInfo:
    machineID: x
    systemUUID: x
    bootID: x
    kernelVersion: x
    osImage: x
    containerRuntimeVersion: x
    kubeletVersion: x
    kubeProxyVersion: x
    operatingSystem: x
    architecture: x
    swap: {capacity: 1}
  images: [{names: [i], sizeBytes: 1}]
  volumesInUse: [v]
  volumesAttached: [{name: v, devicePath: /dev/v}]
  config: {assigned: {}, active: {}, lastKnownGood: {}, error: e}
  runtimeHandlers: [{name: runc, features: {recursiveReadOnlyMounts: true, userNamespaces: true}}]
  features: {supplementalGroupsPolicy: true}
---
# send: PUT /api/v1/nodes/parity-nodes/status
# only: metadata
apiVersion: v1
kind: Node
metadata: {name: parity-nodes, resourceVersion: $RV}
---
# only: spec
apiVersion: v1
kind: Node
metadata: {name: parity-nodes-bare}
spec: {}
---
# send: PUT /api/v1/nodes/parity-nodes-bare
# only: spec.podCIDR
apiVersion: v1
kind: Node
metadata: {name: parity-nodes-bare}
spec: {podCIDR: 10.2.0.0/24}
---
# as-is
apiVersion: v1
kind: Node
metadata: {name: no-swap}
status: {nodeInfo: {swap: {capacity: 0}}}
---
# as-is
apiVersion: v1
kind: Node
metadata: {name: bad-status}
status: {capacity: {cpu: -1}, addresses: [{type: Hostname, address: h}, {type: Hostname, address: h}]}
---
# as-is
apiVersion: v1
kind: Node
metadata: {name: annotated, annotations: {scheduler.alpha.kubernetes.io/taints: 'x'}}
---
# as-is
apiVersion: v1
kind: Node
metadata: {name: annotated, annotations: {scheduler.alpha.kubernetes.io/taints: '[{"key":"Bad Key!"}]'}}
---
# as-is
apiVersion: v1
kind: Node
metadata: {name: annotated, annotations: {scheduler.alpha.kubernetes.io/preferAvoidPods: 'x'}}
---
# as-is
apiVersion: v1
kind: Node
metadata: {name: annotated, annotations: {scheduler.alpha.kubernetes.io/preferAvoidPods: '{"preferAvoidPods":[{}]}'}}
---
# as-is
apiVersion: v1
kind: Node
metadata: {name: annotated, annotations: {scheduler.alpha.kubernetes.io/preferAvoidPods: '{"preferAvoidPods":[{"podSignature":{"podController":{"controller":false}}}]}'}}
---
# as-is
apiVersion: v1
kind: Node
metadata: {name: old-labels, labels: {beta.kubernetes.io/os: linux}}
---
# setup
apiVersion: v1
kind: Node
metadata: {name: parity-nodes-swap}
---
# setup
# send: PUT /api/v1/nodes/parity-nodes-swap/status
apiVersion: v1
kind: Node
metadata: {name: parity-nodes-swap}
status: {nodeInfo: {swap: {capacity: 0}}}
---
# as-is
# send: PUT /api/v1/nodes/parity-nodes-swap
apiVersion: v1
kind: Node
metadata: {name: parity-nodes-swap, labels: {a: b}}
---
# setup
# send: POST /api/v1/nodes
apiVersion: v1
kind: Node
metadata: {name: parity-nodes-repeated}
status: {addresses: [{type: Hostname, address: h}, {type: Hostname, address: h}]}
---
# as-is
# send: PUT /api/v1/nodes/parity-nodes-repeated
apiVersion: v1
kind: Node
metadata: {name: parity-nodes-repeated, labels: {a: b}}
