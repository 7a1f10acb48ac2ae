# Its own controller would write to the status.
# reference-flags: --enable-priority-and-fairness=false
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: parity-full}
spec:
  priorityLevelConfiguration: {name: global-default}
  matchingPrecedence: 10000
  distinguisherMethod: {type: ByUser}
  rules:
  - subjects:
    - {kind: User, user: {name: u}}
    - {kind: Group, group: {name: g}}
    - {kind: ServiceAccount, serviceAccount: {namespace: a, name: s}}
    resourceRules: [{verbs: [get, list], apiGroups: [apps, ""], resources: [pods, nodes], namespaces: [a, b], clusterScope: false}]
    nonResourceRules: [{verbs: [get, list], nonResourceURLs: [/healthz, /metrics/*]}]
status:
  conditions: [{type: Dangling, status: "False", reason: Found, message: m, lastTransitionTime: "2020-01-01T00:00:00Z"}]
---
# setup
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: parity-plain}
spec: {priorityLevelConfiguration: {name: a}}
---
# as-is
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: urls}
spec:
  priorityLevelConfiguration: {name: a}
  rules: [{subjects: [{kind: User, user: {name: u}}], nonResourceRules: [{verbs: ["*"], nonResourceURLs: [/, /a b, /a//b, /a*, /*/a, /*, /a/]}]}]
---
# as-is
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: verbs}
spec:
  priorityLevelConfiguration: {name: a}
  rules: [{subjects: [{kind: User, user: {name: u}}], nonResourceRules: [{verbs: [post], nonResourceURLs: ["*"]}]}]
---
# as-is
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: all-verbs}
spec:
  priorityLevelConfiguration: {name: a}
  rules:
  - subjects: [{kind: User, user: {name: u}}]
    resourceRules:
    - verbs: [get, list, create, update, delete, deletecollection, patch, watch, proxy]
      apiGroups: ["*"]
      resources: ["*"]
      clusterScope: true
---
# as-is
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: first}
spec: {priorityLevelConfiguration: {name: exempt}, matchingPrecedence: 1}
---
# as-is
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: exempt}
spec: {priorityLevelConfiguration: {name: exempt}}
---
# as-is
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: catch-all}
spec: {priorityLevelConfiguration: {name: catch-all}}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {name: parity-queued}
spec:
  type: Limited
  limited:
    nominalConcurrencyShares: 10
    lendablePercent: 100
    borrowingLimitPercent: 200
    limitResponse: {type: Queue, queuing: {queues: 8, handSize: 8, queueLengthLimit: 10}}
status:
  conditions: [{type: Dangling, status: "False", reason: Found, message: m, lastTransitionTime: "2020-01-01T00:00:00Z"}]
---
# only: spec.type spec.limited.limitResponse
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {name: parity-rejecting}
spec: {type: Limited, limited: {limitResponse: {type: Reject}}}
---
# as-is
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {name: parity-exempt}
spec: {type: Exempt}
---
# as-is
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {name: entropy}
spec: {type: Limited, limited: {limitResponse: {type: Queue, queuing: {queues: 1024, handSize: 7}}}}
---
# as-is
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {name: catch-all}
spec: {type: Limited, limited: {limitResponse: {type: Reject}}}
---
# as-is
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {name: exempt}
spec: {type: Limited, limited: {limitResponse: {type: Reject}}}
---
# as-is
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {name: exempt}
spec: {type: Exempt, exempt: {nominalConcurrencyShares: -1, lendablePercent: 101}}
---
# as-is
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {name: exempt}
spec: {type: Exempt, limited: {limitResponse: {type: Reject}}}
---
# as-is
# send: PUT /apis/flowcontrol.apiserver.k8s.io/v1/flowschemas/parity-absent
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: parity-absent}
spec: {priorityLevelConfiguration: {name: a}}
---
# as-is
# send: PUT /apis/flowcontrol.apiserver.k8s.io/v1/prioritylevelconfigurations/parity-absent
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {name: parity-absent}
spec: {type: Limited, limited: {limitResponse: {type: Reject}}}
---
# as-is
# send: PUT /apis/flowcontrol.apiserver.k8s.io/v1/prioritylevelconfigurations/parity-rejecting
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {name: parity-rejecting}
spec: {type: Limited, limited: {nominalConcurrencyShares: 0, limitResponse: {type: Reject}}}
---
# Only the level named exempt may have this type, so kube-apiserver's own has to go first.
# setup
# send: DELETE /apis/flowcontrol.apiserver.k8s.io/v1/prioritylevelconfigurations?fieldSelector=metadata.name=exempt
apiVersion: v1
kind: DeleteOptions
---
# only: spec
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {name: exempt}
spec: {type: Exempt, exempt: {nominalConcurrencyShares: 1, lendablePercent: 100}}
