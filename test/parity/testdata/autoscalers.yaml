apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: full}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}
  minReplicas: 2
  maxReplicas: 2
  metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}}]
  behavior:
    scaleUp: {stabilizationWindowSeconds: 3600, selectPolicy: Min, tolerance: 50m, policies: [{type: Pods, value: 1, periodSeconds: 1800}]}
    scaleDown: {selectPolicy: Disabled}
status:
  observedGeneration: 1
  lastScaleTime: "2020-01-01T00:00:00Z"
  currentReplicas: 2
  desiredReplicas: 3
  currentMetrics: [{type: Resource, resource: {name: cpu, current: {averageUtilization: 40, averageValue: 100m}}}]
  conditions: [{type: Ready, status: "True", reason: R, message: m, lastTransitionTime: "2020-01-01T00:00:00Z"}]
---
# only: spec.metrics
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: object}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}
  maxReplicas: 5
  metrics:
  - {type: Object, object: {describedObject: {apiVersion: v1, kind: Service, name: s}, metric: {name: m}, target: {type: Value, value: 10}}}
status:
  currentMetrics:
  - {type: Object, object: {describedObject: {apiVersion: v1, kind: Service, name: s}, metric: {name: m}, current: {value: 7}}}
---
# only: spec.metrics
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: pods}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}
  maxReplicas: 5
  metrics:
  - {type: Pods, pods: {metric: {name: m, selector: {matchLabels: {app: a}}}, target: {type: AverageValue, averageValue: 10}}}
status:
  currentMetrics:
  - {type: Pods, pods: {metric: {name: m}, current: {averageValue: 7}}}
---
# only: spec.metrics
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: container}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}
  maxReplicas: 5
  metrics:
  - {type: ContainerResource, containerResource: {name: memory, container: c, target: {type: AverageValue, averageValue: 1Gi}}}
status:
  currentMetrics:
  - {type: ContainerResource, containerResource: {name: memory, container: c, current: {averageValue: 1Mi}}}
---
# only: spec.metrics
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: external}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}
  maxReplicas: 5
  metrics:
  - {type: External, external: {metric: {name: m}, target: {type: AverageValue, averageValue: 10}}}
status:
  currentMetrics:
  - {type: External, external: {metric: {name: m}, current: {averageValue: 7}}}
---
# setup
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: several}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}
  maxReplicas: 5
  metrics:
  - {type: Object, object: {describedObject: {apiVersion: v1, kind: Service, name: s}, metric: {name: m}, target: {type: Value, value: 10}}}
  - {type: Pods, pods: {metric: {name: m, selector: {matchLabels: {app: a}}}, target: {type: AverageValue, averageValue: 10}}}
  - {type: ContainerResource, containerResource: {name: memory, container: c, target: {type: AverageValue, averageValue: 1Gi}}}
  - {type: External, external: {metric: {name: m}, target: {type: AverageValue, averageValue: 10}}}
---
# as-is
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: target}
spec:
  scaleTargetRef: {apiVersion: v1, kind: ReplicationController, name: d}
  maxReplicas: 1
---
# as-is
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: target}
spec:
  scaleTargetRef: {kind: ReplicationController, name: d}
  maxReplicas: 1
---
# as-is
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: target}
spec:
  scaleTargetRef: {apiVersion: v1, kind: Pod, name: d}
  maxReplicas: 1
---
# as-is
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: target}
spec:
  scaleTargetRef: {apiVersion: a/b/c, kind: Boat, name: d}
  maxReplicas: 1
---
# as-is
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: zero}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}
  maxReplicas: 5
  minReplicas: 0
  metrics:
  - {type: External, external: {metric: {name: m}, target: {type: AverageValue, averageValue: 10}}}
---
# as-is
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: annotated, annotations: {autoscaling.alpha.kubernetes.io/conditions: "[]", a: b}}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}
  maxReplicas: 5
---
# as-is
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: no-spec}
