# Coracle establishes a CRD in its create, and kube-apiserver a moment later.
# ignoring: status
# create-only
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: boats.parity.example.com}
spec:
  group: parity.example.com
  scope: Namespaced
  preserveUnknownFields: false
  names: {plural: boats, singular: boat, kind: Boat, listKind: BoatList, shortNames: [bt], categories: [craft]}
  conversion:
    strategy: Webhook
    webhook: {conversionReviewVersions: [v1], clientConfig: {url: $WEBHOOK/convert}}
  versions:
  - name: v1
    served: true
    storage: true
    deprecated: true
    deprecationWarning: use v2
    schema:
      openAPIV3Schema: {type: object, properties: {colour: {type: string}}}
    subresources:
      status: {}
      scale: {specReplicasPath: .spec.n, statusReplicasPath: .status.n, labelSelectorPath: .status.selector}
    additionalPrinterColumns: [{name: Colour, type: string, format: byte, description: d, priority: 1, jsonPath: .colour}]
    selectableFields: [{jsonPath: .colour}]
status:
  acceptedNames: {plural: boats, kind: Boat}
  storedVersions: [v1]
  conditions: [{type: Established, status: "True", reason: R, message: m, lastTransitionTime: "2020-01-01T00:00:00Z"}]
---
# create-only
# only: spec.conversion.webhook.clientConfig
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: oars.parity.example.com}
spec:
  group: parity.example.com
  scope: Cluster
  names: {plural: oars, kind: Oar}
  conversion:
    strategy: Webhook
    webhook:
      conversionReviewVersions: [v1]
      clientConfig: {service: {namespace: ns, name: s, path: /a, port: 8443}, caBundle: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJPakNCNGFBREFnRUNBZ0VCTUFvR0NDcUdTTTQ5QkFNQ01Bd3hDakFJQmdOVkJBTU1BV0V3SUJjTk1qWXgKTWpJMU1UWTFNVE0zV2hnUE1qRXlOakV5TURFeE5qVXhNemRhTUF3eENqQUlCZ05WQkFNTUFXRXdXVEFUQmdjcQpoa2pPUFFJQkJnZ3Foa2pPUFFNQkJ3TkNBQVI2TGxHY1NidlprUkN3bDBaV1hZR0h3em9UMkdrV1l6R2tSMTgwCk4wemd2Qnk1dmFmV3BFeU9Fd01CTFJOZzM0K1BFdC9GcE5NTEFZbU1idEZxbDI5VW96SXdNREFQQmdOVkhSTUIKQWY4RUJUQURBUUgvTUIwR0ExVWREZ1FXQkJSejZoTjUwNWhoTU5SbWsxdG43eWxwd3dUWVZ6QUtCZ2dxaGtqTwpQUVFEQWdOSUFEQkZBaUVBbGd0TUkrYjhYM05MM3B0WE90TDlETUFWeW0yZ0FPQ3liZG5CSWREUVBqb0NJRXZFCkNXUFQ0VktGY2xWYVMyVXdDY2xQbERxSk1oY1NQUXhmcEh1TlJ5VGwKLS0tLS1FTkQgQ0VSVElGSUNBVEUtLS0tLQo=}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
