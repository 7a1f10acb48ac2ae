apiVersion: v1
kind: LimitRange
metadata: {name: full}
spec:
  limits:
  - {type: Container, min: {cpu: 100m}, defaultRequest: {cpu: 200m}, default: {cpu: 300m}, max: {cpu: 400m}, maxLimitRequestRatio: {cpu: 4}}
---
# create-only
# only: spec
apiVersion: v1
kind: LimitRange
metadata: {name: others}
spec:
  limits:
  - {type: Pod, min: {memory: 1Mi}, max: {memory: 1Gi}}
  - {type: PersistentVolumeClaim, max: {storage: 1Gi}}
---
# as-is
apiVersion: v1
kind: LimitRange
metadata: {name: single}
spec: {limits: [{type: example.com/thing, max: {pods: 1, requests.cpu: 1}}]}
---
# as-is
apiVersion: v1
kind: LimitRange
metadata: {name: single}
spec: {limits: [{type: Container, default: {example.com/gpu: 2}, defaultRequest: {example.com/gpu: 1}}]}
---
# as-is
apiVersion: v1
kind: LimitRange
metadata: {name: single}
spec: {limits: [{type: Container, default: {hugepages-2Mi: 4Mi}, defaultRequest: {hugepages-2Mi: 2Mi}}]}
---
# as-is
apiVersion: v1
kind: LimitRange
metadata: {name: single}
spec: {limits: [{type: Container, max: {storage: 1Gi}}]}
---
# as-is
apiVersion: v1
kind: LimitRange
metadata: {name: single}
spec: {limits: [{type: Container, min: {cpu: 100m}, max: {cpu: 300m}, maxLimitRequestRatio: {cpu: 3}}]}
---
# as-is
apiVersion: v1
kind: LimitRange
metadata: {name: single}
spec: {limits: [{type: Container, min: {cpu: 100u}}]}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: full}
spec:
  hard: {pods: 2, limits.cpu: 2}
  scopes: [NotTerminating]
  scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [high]}]}
status:
  hard: {pods: 2, limits.cpu: 2}
  used: {pods: 1}
---
# as-is
apiVersion: v1
kind: ResourceQuota
metadata: {name: single}
spec: {hard: {count/jobs.batch: 1500m}}
---
# as-is
apiVersion: v1
kind: ResourceQuota
metadata: {name: single}
spec: {hard: {requests.example.com/gpu: 1500m, hugepages-2Mi: 1, requests.hugepages-2Mi: 1}}
---
# as-is
apiVersion: v1
kind: ResourceQuota
metadata: {name: single}
spec: {hard: {storage: 1}}
---
# as-is
apiVersion: v1
kind: ResourceQuota
metadata: {name: single}
spec: {hard: {limits.hugepages-2Mi: 1}}
---
# as-is
apiVersion: v1
kind: ResourceQuota
metadata: {name: single}
spec: {hard: {cpu: 2, limits.cpu: 1, requests.memory: 2, memory: 0, limits.memory: 1}}
---
# as-is
apiVersion: v1
kind: ResourceQuota
metadata: {name: single}
spec: {hard: {requests.ephemeral-storage: 2, limits.ephemeral-storage: 1}}
---
# as-is
apiVersion: v1
kind: ResourceQuota
metadata: {name: single}
spec: {hard: {ephemeral-storage: 2, limits.ephemeral-storage: 1}}
---
# as-is
apiVersion: v1
kind: ResourceQuota
metadata: {name: single}
spec: {hard: {ephemeral-storage: 1}, scopes: [PriorityClass]}
---
# as-is
apiVersion: v1
kind: ResourceQuota
metadata: {name: single}
spec: {hard: {requests.storage: 1, persistentvolumeclaims: 1}, scopes: [VolumeAttributesClass]}
---
# as-is
apiVersion: v1
kind: ResourceQuota
metadata: {name: single}
spec: {hard: {count/pods: 1}, scopes: [BestEffort]}
---
# as-is
apiVersion: v1
kind: ResourceQuota
metadata: {name: single}
spec: {scopes: [BestEffort, NotBestEffort]}
---
# as-is
apiVersion: v1
kind: ResourceQuota
metadata: {name: single}
spec: {scopes: [BestEffort], scopeSelector: {matchExpressions: [{scopeName: NotBestEffort, operator: Exists}]}}
---
# as-is
apiVersion: v1
kind: ResourceQuota
metadata: {name: single}
spec: {scopeSelector: {matchExpressions: [{scopeName: Terminating, operator: Exists}, {scopeName: NotTerminating, operator: Exists}]}}
