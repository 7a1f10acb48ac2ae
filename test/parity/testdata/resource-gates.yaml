# reference-flags: --runtime-config=admissionregistration.k8s.io/v1beta1=true,certificates.k8s.io/v1beta1=true,resource.k8s.io/v1alpha3=true
# reference-flags: --feature-gates=MutatingAdmissionPolicy=true,ClusterTrustBundle=true,DRADeviceTaints=true,DRAPartitionableDevices=true,DRADeviceBindingConditions=true,DRAConsumableCapacity=true,DRAExtendedResource=true
# coracle-flags: --feature-gates=DRADeviceTaints=true,DRAPartitionableDevices=true,DRADeviceBindingConditions=true,DRAConsumableCapacity=true,DRAExtendedResource=true
# only: spec.extendedResourceName
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: extended}
spec: {extendedResourceName: example.com/gpu}
---
# as-is
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: shared}
spec:
  selectors: [{cel: {expression: device.allowMultipleAllocations}}]
---
# only: spec.devices.requests[0].exactly.tolerations spec.devices.requests[0].exactly.capacity spec.devices.requests[1].firstAvailable[0].tolerations spec.devices.constraints status.allocation.devices.results[0].tolerations status.allocation.devices.results[0].bindingConditions status.allocation.devices.results[0].bindingFailureConditions status.allocation.devices.results[0].shareID status.allocation.devices.results[0].consumedCapacity status.allocation.allocationTimestamp status.devices[0].shareID
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: full}
spec:
  devices:
    requests:
    - {name: a, exactly: {deviceClassName: gpu, capacity: {requests: {memory: 1Gi}}, tolerations: [{key: example.com/broken, operator: Equal, value: fan, effect: NoExecute, tolerationSeconds: 5}]}}
    - {name: b, firstAvailable: [{name: c, deviceClassName: gpu, capacity: {requests: {memory: 1Gi}}, tolerations: [{operator: Exists}]}]}
    constraints: [{distinctAttribute: example.com/numa}]
status:
  allocation:
    allocationTimestamp: "2020-01-01T00:00:00Z"
    devices:
      results:
      - request: a
        driver: gpu.example.com
        pool: p
        device: d
        shareID: 0a1b2c3d-0000-4000-8000-000000000001
        consumedCapacity: {memory: 1Gi}
        tolerations: [{operator: Exists}]
        bindingConditions: [Attached]
        bindingFailureConditions: [Lost]
  devices: [{driver: gpu.example.com, pool: p, device: d, shareID: 0a1b2c3d-0000-4000-8000-000000000001}]
---
# as-is
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: tolerations}
spec:
  devices: {requests: [{name: a, exactly: {deviceClassName: gpu, tolerations: [&same {operator: Exists}, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same]}}]}
---
# create-only
# only: spec.perDeviceNodeSelection spec.sharedCounters spec.devices
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: full}
spec:
  driver: gpu.example.com
  pool: {name: p, resourceSliceCount: 1}
  perDeviceNodeSelection: true
  sharedCounters: [{name: s, counters: {c: {value: 1}}}]
  devices:
  - name: a
    nodeName: n1
    consumesCounters: [{counterSet: s, counters: {c: {value: 1}}}]
    taints: [{key: example.com/broken, value: fan, effect: NoSchedule, timeAdded: "2020-01-01T00:00:00Z"}]
    bindsToNode: true
    bindingConditions: [Attached]
    bindingFailureConditions: [Lost]
    allowMultipleAllocations: true
    capacity:
      listed: {value: 8, requestPolicy: {default: 2, validValues: [2, 4]}}
      ranged: {value: 8, requestPolicy: {default: 4, validRange: {min: 2, max: 6, step: 2}}}
---
# only: spec.devices[0].allNodes spec.devices[1].nodeSelector
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: nodes}
spec:
  driver: gpu.example.com
  pool: {name: p, resourceSliceCount: 1}
  perDeviceNodeSelection: true
  devices: [{name: a, allNodes: true}, {name: b, nodeSelector: {nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [n1]}]}]}}]
---
# as-is
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: limits}
spec:
  driver: gpu.example.com
  pool: {name: p, resourceSliceCount: 1}
  allNodes: true
  devices:
  - {name: a, taints: [&same {key: a, effect: NoSchedule}, *same, *same, *same, *same]}
  - {name: b, bindingConditions: [A, B, C, D, E], bindingFailureConditions: [F, G, H, I, J]}
  - {name: c, bindingConditions: [A], bindingFailureConditions: [A]}
---
# as-is
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: counters}
spec:
  driver: gpu.example.com
  pool: {name: p, resourceSliceCount: 1}
  allNodes: true
  sharedCounters: [{name: s, counters: &all {c0: {value: 1}, c1: {value: 1}, c2: {value: 1}, c3: {value: 1}, c4: {value: 1}, c5: {value: 1}, c6: {value: 1}, c7: {value: 1}, c8: {value: 1}, c9: {value: 1}, c10: {value: 1}, c11: {value: 1}, c12: {value: 1}, c13: {value: 1}, c14: {value: 1}, c15: {value: 1}, c16: {value: 1}, c17: {value: 1}, c18: {value: 1}, c19: {value: 1}, c20: {value: 1}, c21: {value: 1}, c22: {value: 1}, c23: {value: 1}, c24: {value: 1}, c25: {value: 1}, c26: {value: 1}, c27: {value: 1}, c28: {value: 1}, c29: {value: 1}, c30: {value: 1}, c31: {value: 1}, c32: {value: 1}}}]
  devices: [{name: a, consumesCounters: [{counterSet: s, counters: *all}]}]
---
# as-is
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: counter-sets}
spec:
  driver: gpu.example.com
  pool: {name: p, resourceSliceCount: 1}
  allNodes: true
  sharedCounters: [{name: s0, counters: {c: {value: 1}}}, {name: s1, counters: {c: {value: 1}}}, {name: s2, counters: {c: {value: 1}}}, {name: s3, counters: {c: {value: 1}}}, {name: s4, counters: {c: {value: 1}}}, {name: s5, counters: {c: {value: 1}}}, {name: s6, counters: {c: {value: 1}}}, {name: s7, counters: {c: {value: 1}}}, {name: s8, counters: {c: {value: 1}}}]
  devices: [{name: a, consumesCounters: [{counterSet: s0, counters: {c: {value: 1}}}, {counterSet: s1, counters: {c: {value: 1}}}, {counterSet: s2, counters: {c: {value: 1}}}]}]
---
# as-is
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: policies}
spec:
  driver: gpu.example.com
  pool: {name: p, resourceSliceCount: 1}
  allNodes: true
  devices:
  - name: a
    allowMultipleAllocations: true
    capacity:
      c0: {value: 20, requestPolicy: {default: 1, validValues: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]}}
      c1: {value: 20, requestPolicy: {default: 1, validValues: [1, 1000m]}}
      c2: {value: 20, requestPolicy: {default: 3, validRange: {min: 1, step: 2}}}
      c3: {value: 20, requestPolicy: {default: 4, validRange: {min: 1, step: 2}}}
      c4: {value: 20, requestPolicy: {default: 30}}
