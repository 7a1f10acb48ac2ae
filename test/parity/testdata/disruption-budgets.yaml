apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: full}
spec:
  minAvailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app: a}
    matchExpressions: [{key: tier, operator: In, values: [web]}]
status:
  observedGeneration: 1
  disruptedPods: {p: "2020-01-01T00:00:00Z"}
  disruptionsAllowed: 1
  currentHealthy: 2
  desiredHealthy: 1
  expectedPods: 2
  conditions:
  - {type: DisruptionAllowed, status: "True", reason: SufficientPods, message: m, observedGeneration: 1, lastTransitionTime: "2020-01-01T00:00:00Z"}
---
# only: spec.maxUnavailable
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: at-most}
spec: {maxUnavailable: 25%}
