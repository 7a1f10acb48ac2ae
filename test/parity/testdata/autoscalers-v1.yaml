apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata: {name: full}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}
  minReplicas: 2
  maxReplicas: 5
  targetCPUUtilizationPercentage: 50
status:
  observedGeneration: 1
  lastScaleTime: "2020-01-01T00:00:00Z"
  currentReplicas: 2
  desiredReplicas: 3
  currentCPUUtilizationPercentage: 40
---
# as-is
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata:
  name: metrics
  annotations:
    autoscaling.alpha.kubernetes.io/metrics: '[{"type":"Object","object":{"target":{"kind":"Service","name":"s"},"metricName":"m","targetValue":"1"}}]'
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}
  maxReplicas: 5
---
# as-is
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata:
  name: metrics
  annotations:
    autoscaling.alpha.kubernetes.io/metrics: '[{"type":"Object","object":{"target":{"kind":"Service","name":"s"},"metricName":"m","targetValue":"0","averageValue":"1"}}]'
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}
  maxReplicas: 5
---
# as-is
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata:
  name: metrics
  annotations:
    autoscaling.alpha.kubernetes.io/metrics: '[{"type":"Object","object":{"target":{"kind":"Service","name":"s"},"metricName":"m","targetValue":"2","averageValue":"1"}}]'
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}
  maxReplicas: 5
---
# as-is
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata:
  name: metrics
  annotations:
    autoscaling.alpha.kubernetes.io/metrics: '[{"type":"Pods","pods":{"metricName":"m","targetAverageValue":"1","selector":{"matchLabels":{"a":"b"}}}}]'
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}
  maxReplicas: 5
---
# as-is
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata:
  name: metrics
  annotations:
    autoscaling.alpha.kubernetes.io/metrics: '[{"type":"Pods","pods":{"metricName":"m"}}]'
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}
  maxReplicas: 5
---
# as-is
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata:
  name: metrics
  annotations:
    autoscaling.alpha.kubernetes.io/metrics: '[{"type":"Resource","resource":{"name":"cpu","targetAverageUtilization":10}}]'
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}
  maxReplicas: 5
---
# as-is
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata:
  name: metrics
  annotations:
    autoscaling.alpha.kubernetes.io/metrics: '[{"type":"Resource","resource":{"name":"memory","targetAverageValue":"1Gi"}}]'
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}
  maxReplicas: 5
---
# as-is
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata:
  name: metrics
  annotations:
    autoscaling.alpha.kubernetes.io/metrics: '[{"type":"ContainerResource","containerResource":{"name":"cpu","container":"c","targetAverageUtilization":10}}]'
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}
  maxReplicas: 5
---
# as-is
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata:
  name: metrics
  annotations:
    autoscaling.alpha.kubernetes.io/metrics: '[{"type":"External","external":{"metricName":"m","targetValue":"1"}},{"type":"External","external":{"metricName":"n","targetAverageValue":"1"}}]'
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}
  maxReplicas: 5
---
# as-is
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata:
  name: metrics
  annotations:
    autoscaling.alpha.kubernetes.io/metrics: '[not JSON]'
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}
  maxReplicas: 5
---
# as-is
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata:
  name: behavior
  annotations:
    autoscaling.alpha.kubernetes.io/behavior: '{"ScaleUp":{"Policies":[{"Type":"Pods","Value":1,"PeriodSeconds":5}],"Tolerance":"50m"}}'
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}
  maxReplicas: 5
---
# as-is
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata:
  name: behavior
  annotations:
    autoscaling.alpha.kubernetes.io/behavior: '{"scaleDown":{"stabilizationWindowSeconds":-1}}'
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}
  maxReplicas: 5
---
# as-is
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata:
  name: behavior
  annotations:
    autoscaling.alpha.kubernetes.io/behavior: '{}'
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}
  maxReplicas: 5
---
# as-is
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata:
  name: status
  annotations:
    autoscaling.alpha.kubernetes.io/conditions: '[{"type":"AbleToScale","status":"True"}]'
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}
  maxReplicas: 5
---
# setup
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: newer}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}
  maxReplicas: 5
  behavior: {scaleDown: {stabilizationWindowSeconds: 60}}
  metrics:
  - {type: Object, object: {describedObject: {apiVersion: v1, kind: Service, name: s}, metric: {name: m}, target: {type: Value, value: 10}}}
  - {type: Pods, pods: {metric: {name: m, selector: {matchLabels: {app: a}}}, target: {type: AverageValue, averageValue: 10}}}
  - {type: ContainerResource, containerResource: {name: memory, container: c, target: {type: AverageValue, averageValue: 1Gi}}}
  - {type: External, external: {metric: {name: m}, target: {type: AverageValue, averageValue: 10}}}
status:
  conditions: [{type: Ready, status: "True", reason: R, message: m, lastTransitionTime: "2020-01-01T00:00:00Z"}]
  currentMetrics:
  - {type: Object, object: {describedObject: {apiVersion: v1, kind: Service, name: s}, metric: {name: m}, current: {value: 7}}}
  - {type: Pods, pods: {metric: {name: m}, current: {averageValue: 7}}}
  - {type: ContainerResource, containerResource: {name: memory, container: c, current: {averageValue: 1Mi}}}
  - {type: External, external: {metric: {name: m}, current: {averageValue: 7}}}
---
# as-is
# send: PUT /apis/autoscaling/v1/namespaces/$NS/horizontalpodautoscalers/newer
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata:
  name: newer
  annotations:
    autoscaling.alpha.kubernetes.io/conditions: '[{"type":"AbleToScale","status":"True"}]'
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}
  maxReplicas: 5
---
# as-is
# send: PUT /apis/autoscaling/v1/namespaces/$NS/horizontalpodautoscalers/newer/status
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata:
  name: newer
  annotations:
    autoscaling.alpha.kubernetes.io/conditions: '[{"type":"AbleToScale","status":"True"}]'
    autoscaling.alpha.kubernetes.io/behavior: '{}'
    autoscaling.alpha.kubernetes.io/current-metrics: '[{"type":"Resource","resource":{"name":"cpu","currentAverageUtilization":10,"currentAverageValue":"1"}}]'
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}
  maxReplicas: 5
status: {currentReplicas: 1, desiredReplicas: 1}
---
# as-is
# send: PUT /apis/autoscaling/v2/namespaces/$NS/horizontalpodautoscalers/full/status
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: full}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}
  maxReplicas: 5
status: {desiredReplicas: 1}
---
# as-is
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata: {name: no-spec}
---
# setup
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: average}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}
  maxReplicas: 5
  metrics:
  - {type: Object, object: {describedObject: {apiVersion: v1, kind: Service, name: s}, metric: {name: m}, target: {type: AverageValue, averageValue: 10}}}
---
# as-is
# send: PUT /apis/autoscaling/v1/namespaces/$NS/horizontalpodautoscalers/average
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata:
  name: average
  annotations:
    autoscaling.alpha.kubernetes.io/metrics: '[{"type":"Object","object":{"target":{"kind":"Service","name":"s","apiVersion":"v1"},"metricName":"m","targetValue":"0","averageValue":"10"}}]'
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}
  maxReplicas: 5
