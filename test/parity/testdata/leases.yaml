apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: full}
spec:
  holderIdentity: one
  leaseDurationSeconds: 15
  acquireTime: "2020-01-01T00:00:00.000000Z"
  renewTime: "2020-01-01T00:00:10.000000Z"
  leaseTransitions: 2
  strategy: OldestEmulationVersion
  preferredHolder: two
