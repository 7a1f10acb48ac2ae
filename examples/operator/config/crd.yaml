apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sites.example.coracle.dev
spec:
  group: example.coracle.dev
  scope: Namespaced
  names: {plural: sites, kind: Site}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [host, page]
              properties:
                host:
                  type: string
                  pattern: ^[a-z0-9][a-z0-9.-]*$
                  maxLength: 253
                  x-kubernetes-validations: [{rule: self == oldSelf, message: cannot be changed}]
                page: {type: string}
            status:
              type: object
              properties:
                observedGeneration: {type: integer, format: int64}
