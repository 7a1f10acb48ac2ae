apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: parity-classes}
value: 1000000000
globalDefault: false
description: d
preemptionPolicy: Never
---
# as-is
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: system-node-critical}
value: 1
---
# as-is
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: system-node-critical}
value: 2000001000
---
# as-is
# send: DELETE /apis/scheduling.k8s.io/v1/priorityclasses/system-node-critical
apiVersion: v1
kind: DeleteOptions
dryRun: [All]
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: parity-classes}
handler: runc
overhead: {podFixed: {cpu: 100m, memory: 1Mi}}
scheduling:
  nodeSelector: {disk: fast}
  tolerations: [{key: k, operator: Equal, value: v, effect: NoExecute, tolerationSeconds: 5}]
---
# only: handler metadata.labels
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: parity-classes-warned}
handler: runc
scheduling: {nodeSelector: {beta.kubernetes.io/arch: amd64, node-role.kubernetes.io/master: ""}}
---
# as-is
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: overhead}
handler: runc
overhead: {podFixed: {hugepages-2Mi: 2Mi}}
---
# as-is
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: overhead}
handler: runc
overhead: {podFixed: {hugepages-2Mi: 3Mi, cpu: 1}}
---
# as-is
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: overhead}
handler: runc
overhead: {podFixed: {example.com/gpu: 500m}}
---
# as-is
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: overhead}
handler: runc
overhead: {podFixed: {cpu: 100u, memory: 1500m}}
---
# as-is
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: repeated}
handler: runc
scheduling:
  tolerations:
  - {operator: Exists, effect: NoExecute, tolerationSeconds: 1}
  - {operator: Exists, effect: NoExecute, tolerationSeconds: 2}
