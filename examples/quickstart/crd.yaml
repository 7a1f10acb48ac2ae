apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: boats.example.coracle.dev
spec:
  group: example.coracle.dev
  names: {kind: Boat, plural: boats, shortNames: [bt]}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      selectableFields:
        - jsonPath: .spec.hull
      additionalPrinterColumns:
        - {name: Hull, type: string, jsonPath: .spec.hull}
        - {name: Seats, type: integer, jsonPath: .spec.seats}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: A small boat and its crew.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              x-kubernetes-validations:
                - rule: "!has(self.crew) || size(self.crew) <= self.seats"
                  message: the crew needs more seats
              properties:
                hull:
                  description: What the hull is made of.
                  type: string
                  enum: [willow, canvas, hide]
                  default: willow
                seats:
                  description: How many people fit.
                  type: integer
                  minimum: 1
                  default: 1
                crew:
                  description: Who is aboard.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [role]
                  items:
                    type: object
                    required: [role]
                    properties:
                      role: {type: string}
                      paddles: {type: boolean}
            status:
              type: object
              properties:
                afloat: {type: boolean}
