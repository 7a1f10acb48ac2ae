apiVersion: example.coracle.dev/v1
kind: Boat
metadata: {name: crowded, namespace: not-in-these-files}
spec:
  hull: willow
  seats: 1
  crew: [{role: pilot}, {role: cook}]
---
apiVersion: v1
kind: Service
metadata: {name: typo}
spec:
  prots: []
---
apiVersion: example.com/v1
kind: Oar
metadata: {name: left}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: secretive}
data: {password: x}
---
# The rest is valid.
apiVersion: v1
kind: ConfigMap
metadata: {generateName: plain-}
---
apiVersion: v1
kind: Service
metadata: {name: fixed}
spec: {type: NodePort, ports: [{port: 80, nodePort: 30080}]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: never-called}
webhooks:
  - name: never.example.com
    sideEffects: None
    admissionReviewVersions: [v1]
    clientConfig: {service: {namespace: default, name: none}}
    rules: [{operations: ["*"], apiGroups: ["*"], apiVersions: ["*"], resources: ["*"]}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: no-passwords}
spec:
  matchConstraints:
    resourceRules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]
  validations: [{expression: "!has(object.data) || !('password' in object.data)", message: "no passwords, please"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: no-passwords}
spec: {policyName: no-passwords, validationActions: [Deny]}
