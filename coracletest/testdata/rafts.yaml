# The second version has a field that the first lacks.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: rafts.example.coracle.dev
spec:
  group: example.coracle.dev
  names: {kind: Raft, plural: rafts}
  scope: Cluster
  versions:
    - name: v1
      served: true
      storage: false
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: {type: object, properties: {logs: {type: integer}}}
    - name: v2
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: {type: object, properties: {logs: {type: integer}, sails: {type: integer}}}
