# only: spec.nodeSelector spec.affinity spec.schedulingGates spec.tolerations spec.nodeName
apiVersion: v1
kind: Pod
metadata: {name: nodes}
spec:
  containers: [{name: c, image: i}]
  nodeSelector: {a: b}
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
        - matchExpressions: [{key: k, operator: In, values: [v]}]
          matchFields: [{key: metadata.name, operator: In, values: [node]}]
      preferredDuringSchedulingIgnoredDuringExecution:
      - {weight: 100, preference: {matchExpressions: [{key: k, operator: Gt, values: ["1"]}]}}
  schedulingGates: [{name: example.com/a}, {name: b}]
  tolerations:
  - {key: k, operator: Equal, value: v, effect: NoExecute, tolerationSeconds: 5}
  - {operator: Exists}
---
# only: spec.nodeSelector spec.affinity
apiVersion: v1
kind: Pod
metadata: {name: gated}
spec:
  containers: [{name: c, image: i}]
  schedulingGates: [{name: a}]
---
# create-only
# only: spec.affinity spec.topologySpreadConstraints metadata.labels
apiVersion: v1
kind: Pod
metadata: {name: pods, labels: {app: a, other: b}}
spec:
  containers: [{name: c, image: i}]
  affinity:
    podAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
      - labelSelector: {matchLabels: {a: b}, matchExpressions: [{key: k, operator: In, values: [v]}]}
        namespaceSelector: {matchLabels: {a: b}}
        namespaces: [a]
        topologyKey: t
        matchLabelKeys: [app]
        mismatchLabelKeys: [other]
      preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, podAffinityTerm: {topologyKey: t}}]
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: t}]
      preferredDuringSchedulingIgnoredDuringExecution:
      - {weight: 100, podAffinityTerm: {topologyKey: t, labelSelector: {}, matchLabelKeys: [app]}}
  topologySpreadConstraints:
  - maxSkew: 1
    topologyKey: t
    whenUnsatisfiable: DoNotSchedule
    labelSelector: {matchLabels: {a: b}, matchExpressions: [{key: k, operator: In, values: [v]}]}
    minDomains: 1
    nodeAffinityPolicy: Honor
    nodeTaintsPolicy: Ignore
    matchLabelKeys: [app]
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: keys-0, labels: {app: a}}
spec:
  containers: [{name: c, image: i}]
  affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [
    {topologyKey: t, labelSelector: {matchLabels: {app: a}}, matchLabelKeys: [app]}]}}
  topologySpreadConstraints:
  - {maxSkew: 1, topologyKey: t, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {app: a}}, matchLabelKeys: [app]}
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: keys-1}
spec:
  containers: [{name: c, image: i}]
  affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [
    {topologyKey: t, labelSelector: {matchLabels: {app: a}}, matchLabelKeys: [app]}]}}
  topologySpreadConstraints:
  - {maxSkew: 1, topologyKey: t, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {app: a}}, matchLabelKeys: [app]}
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: keys-2, labels: {app: a}}
spec:
  containers: [{name: c, image: i}]
  affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [
    {topologyKey: t, labelSelector: {matchExpressions: [{key: app, operator: Exists}]}, matchLabelKeys: [app]}]}}
  topologySpreadConstraints:
  - {maxSkew: 1, topologyKey: t, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchExpressions: [{key: app, operator: Exists}]}, matchLabelKeys: [app]}
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: deprecated-labels}
spec:
  containers: [{name: c, image: i}]
  nodeSelector: {beta.kubernetes.io/arch: a, beta.kubernetes.io/os: a, beta.kubernetes.io/instance-type: a, node-role.kubernetes.io/master: a,
    failure-domain.beta.kubernetes.io/region: a, failure-domain.beta.kubernetes.io/zone: a, kubernetes.io/role: a}
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms: [{matchExpressions: [{key: node-role.kubernetes.io/master, operator: Exists}]}]
      preferredDuringSchedulingIgnoredDuringExecution:
      - {weight: 1, preference: {matchExpressions: [{key: beta.kubernetes.io/os, operator: Exists}]}}
    podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: failure-domain.beta.kubernetes.io/zone}]}
  tolerations: [{key: node-role.kubernetes.io/master}]
  topologySpreadConstraints: [{maxSkew: 1, topologyKey: failure-domain.beta.kubernetes.io/zone, whenUnsatisfiable: ScheduleAnyway}]
---
# as-is
apiVersion: v1
kind: PodTemplate
metadata: {name: keys-0}
template:
  metadata: {labels: {app: a}}
  spec:
    containers: [{name: c, image: i}]
    affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [
      {topologyKey: t, labelSelector: {matchLabels: {app: a}}, matchLabelKeys: [app]}]}}
    topologySpreadConstraints:
    - {maxSkew: 1, topologyKey: t, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {app: a}}, matchLabelKeys: [app]}
---
# as-is
apiVersion: v1
kind: PodTemplate
metadata: {name: keys-1}
template:
  spec:
    containers: [{name: c, image: i}]
    affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [
      {topologyKey: t, labelSelector: {matchLabels: {app: a}}, matchLabelKeys: [app]}]}}
    topologySpreadConstraints:
    - {maxSkew: 1, topologyKey: t, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {app: a}}, matchLabelKeys: [app]}
---
# as-is
apiVersion: v1
kind: PodTemplate
metadata: {name: keys-2}
template:
  metadata: {labels: {app: a}}
  spec:
    containers: [{name: c, image: i}]
    affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [
      {topologyKey: t, labelSelector: {matchExpressions: [{key: app, operator: Exists}]}, matchLabelKeys: [app]}]}}
    topologySpreadConstraints:
    - {maxSkew: 1, topologyKey: t, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchExpressions: [{key: app, operator: Exists}]}, matchLabelKeys: [app]}
---
# as-is
apiVersion: v1
kind: PodTemplate
metadata: {name: deprecated-labels}
template:
  spec:
    containers: [{name: c, image: i}]
    nodeSelector: {beta.kubernetes.io/arch: a, beta.kubernetes.io/os: a, beta.kubernetes.io/instance-type: a, node-role.kubernetes.io/master: a,
      failure-domain.beta.kubernetes.io/region: a, failure-domain.beta.kubernetes.io/zone: a, kubernetes.io/role: a}
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms: [{matchExpressions: [{key: node-role.kubernetes.io/master, operator: Exists}]}]
        preferredDuringSchedulingIgnoredDuringExecution:
        - {weight: 1, preference: {matchExpressions: [{key: beta.kubernetes.io/os, operator: Exists}]}}
      podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: failure-domain.beta.kubernetes.io/zone}]}
    tolerations: [{key: node-role.kubernetes.io/master}]
    topologySpreadConstraints: [{maxSkew: 1, topologyKey: failure-domain.beta.kubernetes.io/zone, whenUnsatisfiable: ScheduleAnyway}]
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: comparison}
spec:
  containers: [{name: c, image: i}]
  tolerations: [{key: k, operator: Gt, value: "1"}]
---
# setup
apiVersion: v1
kind: Pod
metadata: {name: narrowed}
spec:
  containers: [{name: c, image: i}]
  schedulingGates: [{name: a}]
  affinity: {podAffinity: {}}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/pods/narrowed
apiVersion: v1
kind: Pod
metadata: {name: narrowed}
spec:
  containers: [{name: c, image: i}]
  tolerations:
  - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute}
  - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute}
  priority: 0
  preemptionPolicy: PreemptLowerPriority
  affinity: {podAffinity: {}, nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{}]}}}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/pods/narrowed
apiVersion: v1
kind: Pod
metadata: {name: narrowed}
spec:
  containers: [{name: c, image: i}]
  tolerations:
  - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute}
  - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute}
  priority: 0
  preemptionPolicy: PreemptLowerPriority
  affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{}]}}}
