apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: full}
spec:
  failurePolicy: Ignore
  paramKind: {apiVersion: none.example.com/v1, kind: Limit}
  matchConstraints:
    matchPolicy: Exact
    namespaceSelector: {matchLabels: {a: b}}
    objectSelector: {matchLabels: {a: b}}
    resourceRules: [{operations: [CREATE], apiGroups: [none.example.com], apiVersions: [v1], resources: [things], resourceNames: [a], scope: Cluster}]
    excludeResourceRules: [{operations: [UPDATE], apiGroups: [none.example.com], apiVersions: [v1], resources: [things]}]
  matchConditions: [{name: a, expression: "params.on == true"}]
  variables: [{name: size, expression: object.spec.size}]
  validations: [{expression: "variables.size < 3", message: too large, messageExpression: "'size ' + string(variables.size)", reason: Forbidden}]
  auditAnnotations: [{key: size, valueExpression: string(variables.size)}]
status:
  observedGeneration: 1
  typeChecking: {expressionWarnings: [{fieldRef: "spec.validations[0].expression", warning: w}]}
  conditions: [{type: Ready, status: "True", reason: Done, message: m, observedGeneration: 1, lastTransitionTime: "2020-01-01T00:00:00Z"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: full}
spec:
  policyName: none
  validationActions: [Deny, Audit]
  paramRef: {name: a, namespace: b, parameterNotFoundAction: Allow}
  matchResources: {resourceRules: [{operations: [CREATE], apiGroups: [none.example.com], apiVersions: [v1], resources: [things]}]}
---
# only: spec.paramRef
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: selector}
spec: {policyName: none, validationActions: [Deny], paramRef: {selector: {matchLabels: {a: b}}, parameterNotFoundAction: Deny}}
---
# setup
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: any-namespace}
spec: {policyName: none, validationActions: [Deny], paramRef: {name: a, parameterNotFoundAction: Deny}}
---
# setup
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: plain}
spec: {policyName: none, validationActions: [Warn]}
---
# as-is
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: messages}
spec:
  matchConstraints: {resourceRules: [{operations: [CREATE], apiGroups: [none.example.com], apiVersions: [v1], resources: [things]}]}
  validations:
  - {expression: "true", message: " ", messageExpression: " "}
  - {expression: "true", message: "a\nb"}
  - {expression: "true", message: "a\n"}
  - {expression: "true", message: "a\rb"}
  - {expression: "true ||\nfalse"}
  - {expression: "true", reason: Unauthorized}
  - {expression: "true", reason: RequestEntityTooLarge}
  - {expression: "true", reason: Invalid}
  - {expression: "true", messageExpression: "1"}
  - {expression: "true", messageExpression: "authorizer.path('/').check('get').reason()"}
  - {expression: "Object{} == Object{}"}
---
# as-is
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: variables}
spec:
  matchConstraints: {resourceRules: [{operations: [CREATE], apiGroups: [none.example.com], apiVersions: [v1], resources: [things]}]}
  matchConditions: [{name: a, expression: variables.a == 1}]
  variables:
  - {name: a, expression: "1"}
  - {name: a, expression: "2"}
  - {name: b, expression: variables.c}
  - {name: c, expression: " "}
  - {name: " ", expression: "1"}
  - {name: namespace, expression: "1"}
  - {name: while, expression: "1"}
  - {name: _x1, expression: "1"}
  - {name: 1x, expression: "1"}
  validations: [{expression: variables.a == 'text'}, {expression: variables.b == 1}]
---
# as-is
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: audit-values}
spec:
  matchConstraints: {resourceRules: [{operations: [CREATE], apiGroups: [none.example.com], apiVersions: [v1], resources: [things]}]}
  auditAnnotations:
  - {key: a, valueExpression: "null"}
  - {key: b, valueExpression: "1"}
  - {key: c, valueExpression: "authorizer.path('/').check('get').reason()"}
  - {key: d/e, valueExpression: " "}
  - {key: f, valueExpression: "'aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa'"}
---
# as-is
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: audit-20}
spec:
  matchConstraints: {resourceRules: [{operations: [CREATE], apiGroups: [none.example.com], apiVersions: [v1], resources: [things]}]}
  auditAnnotations: [{key: k0, valueExpression: "null"}, {key: k1, valueExpression: "null"}, {key: k2, valueExpression: "null"}, {key: k3, valueExpression: "null"}, {key: k4, valueExpression: "null"}, {key: k5, valueExpression: "null"}, {key: k6, valueExpression: "null"}, {key: k7, valueExpression: "null"}, {key: k8, valueExpression: "null"}, {key: k9, valueExpression: "null"}, {key: k10, valueExpression: "null"}, {key: k11, valueExpression: "null"}, {key: k12, valueExpression: "null"}, {key: k13, valueExpression: "null"}, {key: k14, valueExpression: "null"}, {key: k15, valueExpression: "null"}, {key: k16, valueExpression: "null"}, {key: k17, valueExpression: "null"}, {key: k18, valueExpression: "null"}, {key: k19, valueExpression: "null"}]
---
# as-is
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: audit-21}
spec:
  matchConstraints: {resourceRules: [{operations: [CREATE], apiGroups: [none.example.com], apiVersions: [v1], resources: [things]}]}
  auditAnnotations: [{key: k0, valueExpression: "null"}, {key: k1, valueExpression: "null"}, {key: k2, valueExpression: "null"}, {key: k3, valueExpression: "null"}, {key: k4, valueExpression: "null"}, {key: k5, valueExpression: "null"}, {key: k6, valueExpression: "null"}, {key: k7, valueExpression: "null"}, {key: k8, valueExpression: "null"}, {key: k9, valueExpression: "null"}, {key: k10, valueExpression: "null"}, {key: k11, valueExpression: "null"}, {key: k12, valueExpression: "null"}, {key: k13, valueExpression: "null"}, {key: k14, valueExpression: "null"}, {key: k15, valueExpression: "null"}, {key: k16, valueExpression: "null"}, {key: k17, valueExpression: "null"}, {key: k18, valueExpression: "null"}, {key: k19, valueExpression: "null"}, {key: k20, valueExpression: "null"}]
---
# as-is
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: params-0}
spec:
  matchConstraints: {resourceRules: [{operations: [CREATE], apiGroups: [none.example.com], apiVersions: [v1], resources: [things]}]}
  paramKind: {apiVersion: v1, kind: Limit}
  validations: [{expression: "true"}]
---
# as-is
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: params-1}
spec:
  matchConstraints: {resourceRules: [{operations: [CREATE], apiGroups: [none.example.com], apiVersions: [v1], resources: [things]}]}
  paramKind: {apiVersion: a/b/c, kind: Limit}
  validations: [{expression: "true"}]
---
# as-is
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: params-2}
spec:
  matchConstraints: {resourceRules: [{operations: [CREATE], apiGroups: [none.example.com], apiVersions: [v1], resources: [things]}]}
  paramKind: {apiVersion: a/, kind: Limit}
  validations: [{expression: "true"}]
---
# as-is
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: params-3}
spec:
  matchConstraints: {resourceRules: [{operations: [CREATE], apiGroups: [none.example.com], apiVersions: [v1], resources: [things]}]}
  paramKind: {apiVersion: /v1, kind: Limit}
  validations: [{expression: "true"}]
---
# as-is
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: params-4}
spec:
  matchConstraints: {resourceRules: [{operations: [CREATE], apiGroups: [none.example.com], apiVersions: [v1], resources: [things]}]}
  paramKind: {apiVersion: A_/v1, kind: Limit}
  validations: [{expression: "true"}]
---
# as-is
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {generateName: a-}
spec:
  matchConstraints: {resourceRules: [{operations: [CREATE], apiGroups: [none.example.com], apiVersions: [v1], resources: [things]}]}
  auditAnnotations: [{key: a, valueExpression: "1"}]
