apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: site-operator
webhooks:
  - name: sites.example.coracle.dev
    sideEffects: None
    admissionReviewVersions: [v1]
    clientConfig:
      service: {namespace: default, name: site-operator, path: /validate-example-coracle-dev-v1-site}
    rules: [{operations: [CREATE], apiGroups: [example.coracle.dev], apiVersions: [v1], resources: [sites]}]
