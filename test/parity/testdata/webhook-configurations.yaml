apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: full}
webhooks:
- name: a.example.com
  clientConfig: {url: $WEBHOOK/a, caBundle: b3duZXI=}
  rules: [{operations: [CREATE, UPDATE], apiGroups: [none.example.com], apiVersions: [v1], resources: [things, things/status], scope: Namespaced}]
  failurePolicy: Ignore
  matchPolicy: Exact
  namespaceSelector: {matchLabels: {a: b}}
  objectSelector: {matchLabels: {a: b}}
  sideEffects: None
  timeoutSeconds: 30
  admissionReviewVersions: [v1, v1beta1]
  matchConditions: [{name: example.com/a, expression: "object.spec.a == 1"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: full}
webhooks:
- name: a.example.com
  clientConfig: {url: $WEBHOOK/a, caBundle: b3duZXI=}
  rules: [{operations: [CREATE, UPDATE], apiGroups: [none.example.com], apiVersions: [v1], resources: [things, things/status], scope: Namespaced}]
  failurePolicy: Ignore
  matchPolicy: Exact
  namespaceSelector: {matchLabels: {a: b}}
  objectSelector: {matchLabels: {a: b}}
  sideEffects: None
  timeoutSeconds: 30
  admissionReviewVersions: [v1, v1beta1]
  matchConditions: [{name: example.com/a, expression: "object.spec.a == 1"}]
  reinvocationPolicy: IfNeeded
---
# create-only
# only: webhooks[0].clientConfig
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: service}
webhooks:
- {name: a.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: {namespace: ns, name: s, path: /a/b, port: 8443}}}
---
# as-is
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: resources}
webhooks:
- {name: a.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {url: $WEBHOOK/a}, rules: [
    {operations: [CREATE], apiGroups: [none.example.com], apiVersions: [v1], resources: ["*", a]},
    {operations: [CREATE], apiGroups: [none.example.com], apiVersions: [v1], resources: [a, "*"]},
    {operations: [CREATE], apiGroups: [none.example.com], apiVersions: [v1], resources: ["*", a/b]},
    {operations: [CREATE], apiGroups: [none.example.com], apiVersions: [v1], resources: ["a/*", a/b]},
    {operations: [CREATE], apiGroups: [none.example.com], apiVersions: [v1], resources: [a/b, "a/*"]},
    {operations: [CREATE], apiGroups: [none.example.com], apiVersions: [v1], resources: ["*/b", a/b]},
    {operations: [CREATE], apiGroups: [none.example.com], apiVersions: [v1], resources: [a/b, "*/b"]},
    {operations: [CREATE], apiGroups: [none.example.com], apiVersions: [v1], resources: ["*/*", a]},
    {operations: [CREATE], apiGroups: [none.example.com], apiVersions: [v1], resources: [a, a]},
    {operations: [CREATE], apiGroups: [none.example.com], apiVersions: [v1], resources: ["*", "*"]},
    {operations: [CREATE], apiGroups: [none.example.com], apiVersions: [v1], resources: ["a/*", "a/*"]},
    {operations: [CREATE], apiGroups: [none.example.com], apiVersions: [v1], resources: [a/b/c, /]},
    {operations: [CREATE], apiGroups: [none.example.com], apiVersions: [v1], resources: [a, "*", b]}]}
---
# as-is
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: wildcards}
webhooks:
- {name: a.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {url: $WEBHOOK/a}, rules: [{operations: ["*", CREATE], apiGroups: ["*", a], apiVersions: ["*", v1], resources: [things]}]}
---
# as-is
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: versions}
webhooks:
- {name: a.example.com, sideEffects: None, admissionReviewVersions: [v2, v2], clientConfig: {url: $WEBHOOK/a}}
---
# as-is
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: conditions-64}
webhooks:
- {name: a.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {url: $WEBHOOK/a}, matchConditions: [{name: c0, expression: "true"}, {name: c1, expression: "true"}, {name: c2, expression: "true"}, {name: c3, expression: "true"}, {name: c4, expression: "true"}, {name: c5, expression: "true"}, {name: c6, expression: "true"}, {name: c7, expression: "true"}, {name: c8, expression: "true"}, {name: c9, expression: "true"}, {name: c10, expression: "true"}, {name: c11, expression: "true"}, {name: c12, expression: "true"}, {name: c13, expression: "true"}, {name: c14, expression: "true"}, {name: c15, expression: "true"}, {name: c16, expression: "true"}, {name: c17, expression: "true"}, {name: c18, expression: "true"}, {name: c19, expression: "true"}, {name: c20, expression: "true"}, {name: c21, expression: "true"}, {name: c22, expression: "true"}, {name: c23, expression: "true"}, {name: c24, expression: "true"}, {name: c25, expression: "true"}, {name: c26, expression: "true"}, {name: c27, expression: "true"}, {name: c28, expression: "true"}, {name: c29, expression: "true"}, {name: c30, expression: "true"}, {name: c31, expression: "true"}, {name: c32, expression: "true"}, {name: c33, expression: "true"}, {name: c34, expression: "true"}, {name: c35, expression: "true"}, {name: c36, expression: "true"}, {name: c37, expression: "true"}, {name: c38, expression: "true"}, {name: c39, expression: "true"}, {name: c40, expression: "true"}, {name: c41, expression: "true"}, {name: c42, expression: "true"}, {name: c43, expression: "true"}, {name: c44, expression: "true"}, {name: c45, expression: "true"}, {name: c46, expression: "true"}, {name: c47, expression: "true"}, {name: c48, expression: "true"}, {name: c49, expression: "true"}, {name: c50, expression: "true"}, {name: c51, expression: "true"}, {name: c52, expression: "true"}, {name: c53, expression: "true"}, {name: c54, expression: "true"}, {name: c55, expression: "true"}, {name: c56, expression: "true"}, {name: c57, expression: "true"}, {name: c58, expression: "true"}, {name: c59, expression: "true"}, {name: c60, expression: "true"}, {name: c61, expression: "true"}, {name: c62, expression: "true"}, {name: c63, expression: "true"}]}
---
# as-is
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: conditions-65}
webhooks:
- {name: a.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {url: $WEBHOOK/a}, matchConditions: [{name: c0, expression: "true"}, {name: c1, expression: "true"}, {name: c2, expression: "true"}, {name: c3, expression: "true"}, {name: c4, expression: "true"}, {name: c5, expression: "true"}, {name: c6, expression: "true"}, {name: c7, expression: "true"}, {name: c8, expression: "true"}, {name: c9, expression: "true"}, {name: c10, expression: "true"}, {name: c11, expression: "true"}, {name: c12, expression: "true"}, {name: c13, expression: "true"}, {name: c14, expression: "true"}, {name: c15, expression: "true"}, {name: c16, expression: "true"}, {name: c17, expression: "true"}, {name: c18, expression: "true"}, {name: c19, expression: "true"}, {name: c20, expression: "true"}, {name: c21, expression: "true"}, {name: c22, expression: "true"}, {name: c23, expression: "true"}, {name: c24, expression: "true"}, {name: c25, expression: "true"}, {name: c26, expression: "true"}, {name: c27, expression: "true"}, {name: c28, expression: "true"}, {name: c29, expression: "true"}, {name: c30, expression: "true"}, {name: c31, expression: "true"}, {name: c32, expression: "true"}, {name: c33, expression: "true"}, {name: c34, expression: "true"}, {name: c35, expression: "true"}, {name: c36, expression: "true"}, {name: c37, expression: "true"}, {name: c38, expression: "true"}, {name: c39, expression: "true"}, {name: c40, expression: "true"}, {name: c41, expression: "true"}, {name: c42, expression: "true"}, {name: c43, expression: "true"}, {name: c44, expression: "true"}, {name: c45, expression: "true"}, {name: c46, expression: "true"}, {name: c47, expression: "true"}, {name: c48, expression: "true"}, {name: c49, expression: "true"}, {name: c50, expression: "true"}, {name: c51, expression: "true"}, {name: c52, expression: "true"}, {name: c53, expression: "true"}, {name: c54, expression: "true"}, {name: c55, expression: "true"}, {name: c56, expression: "true"}, {name: c57, expression: "true"}, {name: c58, expression: "true"}, {name: c59, expression: "true"}, {name: c60, expression: "true"}, {name: c61, expression: "true"}, {name: c62, expression: "true"}, {name: c63, expression: "true"}, {name: c64, expression: "true"}]}
---
# as-is
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: expressions}
webhooks:
- {name: a.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {url: $WEBHOOK/a}, matchConditions: [
    {name: c0, expression: " "},
    {name: c1, expression: "1"},
    {name: c2, expression: "params.a == 1"},
    {name: c3, expression: "variables.a == 1"},
    {name: c4, expression: "object.a"},
    {name: c5, expression: "namespaceObject.metadata.name == \"a\""},
    {name: c6, expression: "authorizer.group(\"\").resource(\"pods\").check(\"get\").allowed()"},
    {name: c7, expression: "[2, 1].sort() == [1, 2]"},
    {name: c8, expression: "semver(\"1.0.0\").major() == 1"},
    {name: c9, expression: "request.nothing == 1"}]}
---
# as-is
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: url-0}
webhooks:
- {name: a.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {url: "http://127.0.0.1/a"}}
---
# as-is
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: url-1}
webhooks:
- {name: a.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {url: "https://u:p@127.0.0.1/a?b=c#d"}}
