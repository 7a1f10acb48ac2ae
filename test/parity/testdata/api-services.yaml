# create-only
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.remote.example.com}
spec:
  group: remote.example.com
  version: v1
  groupPriorityMinimum: 20000
  versionPriority: 1000
  caBundle: b3duZXI=
  insecureSkipTLSVerify: false
  service: {namespace: ns, name: s, port: 8443}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.local.example.com}
spec: {group: local.example.com, version: v1, groupPriorityMinimum: 1, versionPriority: 1}
status:
  conditions:
  - {type: Available, status: "True", reason: Local, message: Local APIServices are always available, lastTransitionTime: "2020-01-01T00:00:00Z"}
