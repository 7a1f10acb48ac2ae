# flags: --feature-gates=MaxUnavailableStatefulSet=true,DeploymentReplicaSetTerminatingReplicas=true,HPAScaleToZero=true,HPAConfigurableTolerance=true,CoordinatedLeaderElection=true,StrictIPCIDRValidation=true
# reference-flags: --runtime-config=coordination.k8s.io/v1beta1=true
# only: spec.updateStrategy
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: unavailable}
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: c, image: i}]}}
  updateStrategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 2}}
---
# as-is
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: defaults}
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: c, image: i}]}}
---
# only: status.terminatingReplicas
apiVersion: apps/v1
kind: Deployment
metadata: {name: terminating}
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: c, image: i}]}}
status: {terminatingReplicas: 1}
---
# only: status.terminatingReplicas
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: terminating}
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: c, image: i}]}}
status: {terminatingReplicas: 1}
---
# only: spec.minReplicas spec.maxReplicas spec.behavior.scaleUp.tolerance
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: zero}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}
  maxReplicas: 5
  minReplicas: 0
  behavior: {scaleUp: {tolerance: 50m}}
  metrics:
  - {type: External, external: {metric: {name: m}, target: {type: AverageValue, averageValue: 10}}}
---
# as-is
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: zero-by-cpu}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}
  maxReplicas: 5
  minReplicas: 0
---
# as-is
# send: PUT /apis/autoscaling/v1/namespaces/$NS/horizontalpodautoscalers/zero/status
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata: {name: zero}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}
  maxReplicas: 5
---
# only: spec
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: coordinated}
spec: {strategy: OldestEmulationVersion, preferredHolder: two}
---
# as-is
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: own-strategy}
spec: {strategy: example.com/newest}
---
# only: spec.podCIDR
apiVersion: v1
kind: Node
metadata: {name: parity-workload-gates}
spec: {podCIDR: 10.2.0.0/24}
