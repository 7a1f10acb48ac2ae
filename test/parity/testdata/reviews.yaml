# kube-apiserver lists rules in no fixed order, only Coracle's client has a certificate, and the clock moves.
# ignoring: status.resourceRules status.nonResourceRules status.userInfo.extra status.expirationTimestamp
# create-only
apiVersion: authorization.k8s.io/v1
kind: SubjectAccessReview
metadata: {}
spec:
  user: someone
  uid: u
  groups: [g]
  extra: {a: [b]}
  resourceAttributes: {namespace: $NS, verb: get, group: none.example.com, version: v1, resource: things, subresource: status, name: a}
status: {allowed: true, denied: true, reason: r, evaluationError: e}
---
# create-only
# only: spec
apiVersion: authorization.k8s.io/v1
kind: SubjectAccessReview
metadata: {}
spec: {groups: [system:authenticated], nonResourceAttributes: {verb: get, path: /api}}
---
# create-only
# only: spec.resourceAttributes.fieldSelector spec.resourceAttributes.labelSelector
apiVersion: authorization.k8s.io/v1
kind: SubjectAccessReview
metadata: {}
spec:
  user: someone
  resourceAttributes:
    fieldSelector: {requirements: [{key: a, operator: In, values: [b]}]}
    labelSelector: {requirements: [{key: a, operator: In, values: [b]}]}
---
# create-only
apiVersion: authorization.k8s.io/v1
kind: SelfSubjectAccessReview
metadata: {}
spec:
  resourceAttributes: {verb: list, fieldSelector: {rawSelector: a=b}, labelSelector: {rawSelector: a=b}}
status: {allowed: false}
---
# as-is
apiVersion: authorization.k8s.io/v1
kind: SelfSubjectAccessReview
metadata: {}
spec: {resourceAttributes: {fieldSelector: {requirements: [{key: a, operator: Exists}]}}}
---
# as-is
apiVersion: authorization.k8s.io/v1
kind: SelfSubjectAccessReview
metadata: {}
spec: {resourceAttributes: {fieldSelector: {requirements: [{key: a, operator: NotIn, values: [b]}]}}}
---
# create-only
# only: spec
apiVersion: authorization.k8s.io/v1
kind: SelfSubjectAccessReview
metadata: {}
spec: {nonResourceAttributes: {verb: get, path: /api}}
---
# create-only
apiVersion: authorization.k8s.io/v1
kind: LocalSubjectAccessReview
metadata: {namespace: $NS}
spec: {user: someone, resourceAttributes: {namespace: $NS, verb: get}}
status: {allowed: true}
---
# create-only
# only: metadata spec
apiVersion: authorization.k8s.io/v1
kind: SelfSubjectRulesReview
metadata: {}
spec: {namespace: $NS}
status:
  incomplete: true
  evaluationError: e
  resourceRules: [{verbs: [get], apiGroups: [a], resources: [b], resourceNames: [c]}]
  nonResourceRules: [{verbs: [get], nonResourceURLs: [/a]}]
---
# create-only
apiVersion: authentication.k8s.io/v1
kind: TokenReview
metadata: {}
spec: {token: nothing, audiences: [a]}
status: {authenticated: true, audiences: [a], error: e, user: {username: a, uid: u, groups: [g], extra: {a: [b]}}}
---
# create-only
# only: metadata
apiVersion: authentication.k8s.io/v1
kind: SelfSubjectReview
metadata: {name: a}
status: {userInfo: {username: a}}
---
# setup
apiVersion: v1
kind: ServiceAccount
metadata: {name: robot}
---
# setup
apiVersion: v1
kind: Secret
metadata: {name: anchor}
---
# send: POST /api/v1/namespaces/$NS/serviceaccounts/robot/token
apiVersion: authentication.k8s.io/v1
kind: TokenRequest
metadata: {name: robot}
spec:
  audiences: [a]
  expirationSeconds: 600
  boundObjectRef: {apiVersion: v1, kind: Secret, name: anchor}
