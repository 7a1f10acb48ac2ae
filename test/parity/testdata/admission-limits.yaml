# Each mistake in the resources of a Pod and of a claim, under a LimitRange and a quota whose status this file sets.
# setup
apiVersion: v1
kind: LimitRange
metadata: {name: limits}
spec:
  limits:
  - {type: Container, min: {cpu: 100m}, max: {cpu: "2", memory: 1Gi}, defaultRequest: {cpu: 500m}, maxLimitRequestRatio: {cpu: "4"}}
  - {type: Pod, max: {cpu: "3"}}
  - {type: PersistentVolumeClaim, min: {storage: 1Gi}, max: {storage: 5Gi}}
---
# setup
apiVersion: v1
kind: ResourceQuota
metadata: {name: quota}
spec:
  hard: {pods: "0"}
status:
  hard: {pods: "5", requests.cpu: "2", limits.memory: 4Gi, requests.storage: 4Gi, secrets: "1", configmaps: "1"}
  used: {pods: "1", requests.cpu: 500m, limits.memory: 1Gi, requests.storage: 1Gi, configmaps: "1"}
---
# setup
apiVersion: v1
kind: ServiceAccount
metadata: {name: uncounted}
---
# create-only
# only: spec.containers[0].resources spec.initContainers[0].resources
apiVersion: v1
kind: Pod
metadata: {name: sized}
spec:
  initContainers:
  - {name: init, image: i, resources: {requests: {cpu: "1"}, limits: {cpu: "2"}}}
  containers:
  - {name: app, image: i, resources: {requests: {cpu: "1", memory: 1Mi}, limits: {cpu: "2", memory: 2Mi}}}
---
# create-only
# only: spec.resources
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: sized}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 2Gi}}
---
# as-is
apiVersion: v1
kind: Secret
metadata: {name: usage-unknown}
---
# as-is
apiVersion: v1
kind: ConfigMap
metadata: {name: exceeds}
---
# setup
apiVersion: v1
kind: Pod
metadata: {name: charged}
spec:
  containers: [{name: app, image: i}]
---
# The answer shows the charge, and who owns it.
# as-is
# send: PUT /api/v1/namespaces/$NS/resourcequotas/quota
apiVersion: v1
kind: ResourceQuota
metadata: {name: quota}
spec:
  hard: {pods: "0"}
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: nameless-runtime}
spec: {runtimeClassName: "", containers: [{name: c, image: i}]}
