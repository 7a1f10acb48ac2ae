# setup
apiVersion: v1
kind: Pod
metadata: {name: debugged}
spec:
  containers: [{name: c, image: i}]
  initContainers: [{name: other, image: i}]
  volumes: [{name: v}, {name: block, persistentVolumeClaim: {claimName: c}}]
---
# send: PUT /api/v1/namespaces/$NS/pods/debugged/ephemeralcontainers
# only: metadata spec.ephemeralContainers spec.hostname status
apiVersion: v1
kind: Pod
metadata: {name: debugged}
spec:
  containers: [{name: c, image: i}]
  ephemeralContainers:
  - name: e
    image: i
    targetContainerName: c
    command: [run]
    args: [fast]
    workingDir: /w
    env: [{name: A}]
    envFrom: [{secretRef: {name: s}}]
    volumeMounts: [{name: v, mountPath: /v}]
    volumeDevices: [{name: block, devicePath: /d}]
    terminationMessagePath: /m
    terminationMessagePolicy: File
    imagePullPolicy: Never
    securityContext: {runAsUser: 1}
    stdin: true
    stdinOnce: true
    tty: true
    resources: {}
    ports: null
    resizePolicy: null
    restartPolicy: null
    restartPolicyRules: null
    lifecycle: null
    livenessProbe: null
    readinessProbe: null
    startupProbe: null
---
# as-is
# send: PUT /api/v1/namespaces/$NS/pods/debugged/ephemeralcontainers
apiVersion: v1
kind: Pod
metadata: {name: debugged}
spec:
  containers: [{name: c, image: i}]
  ephemeralContainers:
  - {name: e, image: " i", ports: [{containerPort: 80}], resources: {limits: {cpu: 1}}, restartPolicy: Always,
    resizePolicy: [{resourceName: cpu, restartPolicy: NotRequired}], lifecycle: {}, livenessProbe: {}, readinessProbe: {}, startupProbe: {}}
  - {name: f, image: i, targetContainerName: e, ports: [], resources: {limits: {}}}
---
# setup
# send: PUT /api/v1/namespaces/$NS/pods/debugged/ephemeralcontainers
apiVersion: v1
kind: Pod
metadata: {name: debugged}
spec:
  containers: [{name: c, image: i}]
  ephemeralContainers: [{name: e, image: i}]
---
# send: PUT /api/v1/namespaces/$NS/pods/debugged/ephemeralcontainers
# only: spec.ephemeralContainers[1].image spec.ephemeralContainers[1].name
apiVersion: v1
kind: Pod
metadata: {name: debugged}
spec:
  containers: [{name: c, image: i}]
  ephemeralContainers: [{name: f, image: i}, {name: e, image: i}]
---
# setup
apiVersion: v1
kind: Pod
metadata: {name: resized}
spec:
  initContainers:
  - {name: i, image: i, resources: {requests: {cpu: 1}}}
  - {name: s, image: i, restartPolicy: Always, resources: {requests: {cpu: 1}}}
  containers:
  - name: c
    image: i
    resources: {requests: {cpu: 1, memory: 1Gi}, limits: {cpu: 4, memory: 2Gi, ephemeral-storage: 1Gi}}
    resizePolicy: [{resourceName: cpu, restartPolicy: NotRequired}]
---
# send: PUT /api/v1/namespaces/$NS/pods/resized/resize
# only: metadata spec.containers spec.initContainers spec.resources spec.hostname status
apiVersion: v1
kind: Pod
metadata: {name: resized}
spec:
  initContainers:
  - {name: i, image: i, resources: {requests: {cpu: 1}}}
  - {name: s, image: i, restartPolicy: Always, resources: {requests: {cpu: 1}}}
  containers:
  - name: c
    image: i
    resources: {requests: {cpu: 1, memory: 1Gi}, limits: {cpu: 4, memory: 2Gi, ephemeral-storage: 1Gi}}
    resizePolicy: [{resourceName: cpu, restartPolicy: NotRequired}]
---
# setup
apiVersion: v1
kind: Pod
metadata: {name: static, annotations: {kubernetes.io/config.mirror: m}}
spec:
  containers: [{name: c, image: i, resources: {requests: {cpu: 1}}}]
  nodeName: node
---
# as-is
# send: PUT /api/v1/namespaces/$NS/pods/static/resize
apiVersion: v1
kind: Pod
metadata: {name: static}
spec:
  containers: [{name: c, image: i, resources: {requests: {cpu: 1}}}]
  nodeName: node
---
# as-is
# send: PUT /api/v1/namespaces/$NS/pods/static/resize
apiVersion: v1
kind: Pod
metadata: {name: static}
spec:
  containers: [{name: c, image: i, resources: {requests: {cpu: 2}}}]
  nodeName: node
---
# setup
apiVersion: v1
kind: Pod
metadata: {name: windows}
spec:
  containers: [{name: c, image: i, resources: {requests: {cpu: 1}}}]
  os: {name: windows}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/pods/windows/resize
apiVersion: v1
kind: Pod
metadata: {name: windows}
spec:
  containers: [{name: c, image: i, resources: {requests: {cpu: 1}}}]
  os: {name: windows}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/pods/windows/resize
apiVersion: v1
kind: Pod
metadata: {name: windows}
spec:
  containers: [{name: c, image: i, resources: {requests: {cpu: 2}}}]
  os: {name: windows}
---
# setup
apiVersion: v1
kind: Pod
metadata: {name: pod-level}
spec:
  containers: [{name: c, image: i, resources: {requests: {cpu: 1}}}]
  resources: {requests: {cpu: 4}}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/pods/pod-level/resize
apiVersion: v1
kind: Pod
metadata: {name: pod-level}
spec:
  containers: [{name: c, image: i, resources: {requests: {cpu: 1}}}]
  resources: {requests: {cpu: 4}}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/pods/pod-level/resize
apiVersion: v1
kind: Pod
metadata: {name: pod-level}
spec:
  containers: [{name: c, image: i, resources: {requests: {cpu: 2}}}]
  resources: {requests: {cpu: 4}}
---
# setup
apiVersion: v1
kind: Pod
metadata: {name: old-node}
spec:
  containers: [{name: c, image: i, resources: {requests: {cpu: 1}}}]
status: {containerStatuses: [{name: c, state: {running: {}}}]}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/pods/old-node/resize
apiVersion: v1
kind: Pod
metadata: {name: old-node}
spec:
  containers: [{name: c, image: i, resources: {requests: {cpu: 1}}}]
---
# as-is
# send: PUT /api/v1/namespaces/$NS/pods/old-node/resize
apiVersion: v1
kind: Pod
metadata: {name: old-node}
spec:
  containers: [{name: c, image: i, resources: {requests: {cpu: 2}}}]
---
# setup
apiVersion: v1
kind: Pod
metadata: {name: new-node}
spec:
  containers: [{name: c, image: i, resources: {requests: {cpu: 1}}}]
status: {containerStatuses: [{name: c, state: {running: {}}, resources: {}}]}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/pods/new-node/resize
apiVersion: v1
kind: Pod
metadata: {name: new-node}
spec:
  containers: [{name: c, image: i, resources: {requests: {cpu: 1}}}]
---
# as-is
# send: PUT /api/v1/namespaces/$NS/pods/new-node/resize
apiVersion: v1
kind: Pod
metadata: {name: new-node}
spec:
  containers: [{name: c, image: i, resources: {requests: {cpu: 2}}}]
---
# as-is
# send: PUT /api/v1/namespaces/$NS/pods/static/ephemeralcontainers
apiVersion: v1
kind: Pod
metadata: {name: static}
spec:
  containers: [{name: c, image: i}]
  ephemeralContainers: [{name: e, image: i}]
---
# setup
apiVersion: v1
kind: Pod
metadata: {name: claims}
spec:
  containers: [{name: c, image: i, resources: {requests: {cpu: 1}, claims: [{name: a}]}}]
  resourceClaims: [{name: a, resourceClaimName: a}]
---
# as-is
# send: PUT /api/v1/namespaces/$NS/pods/claims/resize
apiVersion: v1
kind: Pod
metadata: {name: claims}
spec:
  containers: [{name: c, image: i, resources: {requests: {cpu: 2}, claims: [{name: a}]}}]
  resourceClaims: [{name: a, resourceClaimName: a}]
---
# setup
apiVersion: v1
kind: Pod
metadata: {name: no-claims}
spec:
  containers: [{name: c, image: i, resources: {requests: {cpu: 1}}}]
  resourceClaims: [{name: a, resourceClaimName: a}]
---
# as-is
# send: PUT /api/v1/namespaces/$NS/pods/no-claims/resize
apiVersion: v1
kind: Pod
metadata: {name: no-claims}
spec:
  containers: [{name: c, image: i, resources: {requests: {cpu: 2}, claims: [{name: a}]}}]
  resourceClaims: [{name: a, resourceClaimName: a}]
---
# as-is
# send: PUT /api/v1/namespaces/$NS/pods/no-claims/resize
apiVersion: v1
kind: Pod
metadata: {name: no-claims, uid: other}
spec:
  containers: [{name: c, image: i, resources: {requests: {cpu: 1}}}]
  resourceClaims: [{name: a, resourceClaimName: a}]
---
# as-is
# send: PUT /api/v1/namespaces/$NS/pods/no-claims/resize
apiVersion: v1
kind: Pod
metadata: {name: no-claims, generateName: other}
spec:
  containers: [{name: c, image: i, resources: {requests: {cpu: 1}}}]
  resourceClaims: [{name: a, resourceClaimName: a}]
---
# as-is
# send: PUT /api/v1/namespaces/$NS/pods/no-claims/ephemeralcontainers
apiVersion: v1
kind: Pod
metadata: {name: no-claims, uid: other}
spec:
  containers: [{name: c, image: i, resources: {requests: {cpu: 1}}}]
  resourceClaims: [{name: a, resourceClaimName: a}]
---
# as-is
# send: PUT /api/v1/namespaces/$NS/pods/no-claims/ephemeralcontainers
apiVersion: v1
kind: Pod
metadata: {name: no-claims, generateName: other}
spec:
  containers: [{name: c, image: i, resources: {requests: {cpu: 1}}}]
  resourceClaims: [{name: a, resourceClaimName: a}]
---
# as-is
# send: PUT /api/v1/namespaces/$NS/pods/no-claims/status
apiVersion: v1
kind: Pod
metadata: {name: no-claims, uid: other}
spec:
  containers: [{name: c, image: i, resources: {requests: {cpu: 1}}}]
  resourceClaims: [{name: a, resourceClaimName: a}]
---
# as-is
# send: PUT /api/v1/namespaces/$NS/pods/no-claims/status
apiVersion: v1
kind: Pod
metadata: {name: no-claims, generateName: other}
spec:
  containers: [{name: c, image: i, resources: {requests: {cpu: 1}}}]
  resourceClaims: [{name: a, resourceClaimName: a}]
---
# setup
apiVersion: v1
kind: Pod
metadata: {name: best-effort}
spec:
  containers: [{name: c, image: i}]
---
# as-is
# send: PUT /api/v1/namespaces/$NS/pods/best-effort/resize
apiVersion: v1
kind: Pod
metadata: {name: best-effort}
spec:
  containers: [{name: c, image: i, resources: {requests: {cpu: 1}}}]
---
# setup
apiVersion: v1
kind: Pod
metadata: {name: bound, labels: {a: pod}, annotations: {a: pod, b: pod}}
spec:
  containers: [{name: c, image: i}]
status:
  nominatedNodeName: other
  conditions: [{type: PodScheduled, status: "False", reason: Unschedulable}, {type: Ready, status: "False"}]
---
# only: target metadata.name metadata.labels metadata.finalizers metadata.deletionTimestamp
# send: POST /api/v1/namespaces/$NS/pods/bound/binding
apiVersion: v1
kind: Binding
metadata: {name: bound}
target: {apiVersion: v1, kind: Node, name: node}
---
# only: metadata.name target.name
# send: POST /api/v1/namespaces/$NS/bindings
apiVersion: v1
kind: Binding
metadata: {name: bound}
target: {apiVersion: v1, kind: Node, name: node}
---
# as-is
# send: POST /api/v1/namespaces/$NS/pods/bound/binding
apiVersion: v1
kind: Binding
metadata: {name: bound, uid: other}
target: {apiVersion: v1, kind: Node, name: node}
---
# as-is
# send: POST /api/v1/namespaces/$NS/pods/bound/binding
apiVersion: v1
kind: Binding
metadata: {name: bound, resourceVersion: "1"}
target: {apiVersion: v1, kind: Node, name: node}
---
# as-is
# send: POST /api/v1/namespaces/$NS/pods/bound/binding
apiVersion: v1
kind: Binding
metadata: {name: bound, namespace: other}
target: {apiVersion: v1, kind: Node, name: node}
---
# setup
# send: POST /api/v1/namespaces/$NS/pods/bound/binding
apiVersion: v1
kind: Binding
metadata: {name: bound, labels: {a: binding, b: binding}, annotations: {a: binding}}
target: {apiVersion: v1, kind: Node, name: node}
---
# as-is
# send: GET /api/v1/namespaces/$NS/pods/bound
{}
---
# as-is
# send: POST /api/v1/namespaces/$NS/pods/bound/binding
apiVersion: v1
kind: Binding
metadata: {name: bound}
target: {apiVersion: v1, kind: Node, name: node}
---
# as-is
# send: POST /api/v1/namespaces/$NS/pods/missing/binding
apiVersion: v1
kind: Binding
metadata: {name: missing}
target: {apiVersion: v1, kind: Node, name: node}
---
# setup
apiVersion: v1
kind: Pod
metadata: {name: gated}
spec:
  containers: [{name: c, image: i}]
  schedulingGates: [{name: a}]
---
# as-is
# send: POST /api/v1/namespaces/$NS/pods/gated/binding
apiVersion: v1
kind: Binding
metadata: {name: gated}
target: {apiVersion: v1, kind: Node, name: node}
---
# setup
apiVersion: v1
kind: Pod
metadata: {name: free, labels: {app: free}}
spec:
  containers: [{name: c, image: i}]
  nodeName: node
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
# send: POST /api/v1/namespaces/$NS/pods/free/eviction
apiVersion: policy/v1
kind: Eviction
metadata: {name: free}
deleteOptions: {gracePeriodSeconds: 5, propagationPolicy: Background, dryRun: [All]}
---
# as-is
# send: POST /api/v1/namespaces/$NS/pods/free/eviction
apiVersion: policy/v1beta1
kind: Eviction
metadata: {name: free}
---
# as-is
# send: POST /api/v1/namespaces/$NS/pods/missing/eviction
apiVersion: policy/v1
kind: Eviction
metadata: {name: missing}
---
# as-is
# send: POST /api/v1/namespaces/$NS/pods/free/eviction
apiVersion: policy/v1
kind: Eviction
metadata: {name: free}
deleteOptions: {preconditions: {uid: other}}
---
# as-is
# send: POST /api/v1/namespaces/$NS/pods/free/eviction
apiVersion: policy/v1
kind: Eviction
metadata: {name: free}
deleteOptions: {preconditions: {resourceVersion: "1"}}
---
# setup
# send: POST /api/v1/namespaces/$NS/pods/free/eviction
apiVersion: policy/v1
kind: Eviction
metadata: {name: free}
deleteOptions: {gracePeriodSeconds: 5}
---
# as-is
# send: GET /api/v1/namespaces/$NS/pods/free
{}
---
# setup
# send: POST /api/v1/namespaces/$NS/pods/free/eviction
apiVersion: policy/v1
kind: Eviction
metadata: {name: free}
---
# as-is
# send: GET /api/v1/namespaces/$NS/pods/free
{}
---
# as-is
# send: POST /api/v1/namespaces/$NS/pods/free/binding
apiVersion: v1
kind: Binding
metadata: {name: free}
target: {apiVersion: v1, kind: Node, name: node}
---
# setup
apiVersion: v1
kind: Pod
metadata: {name: first, labels: {app: last}}
spec:
  containers: [{name: c, image: i}]
  nodeName: node
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
# setup
apiVersion: v1
kind: Pod
metadata: {name: second, labels: {app: last}}
spec:
  containers: [{name: c, image: i}]
  nodeName: node
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
# setup
apiVersion: v1
kind: Pod
metadata: {name: unready, labels: {app: last}}
spec:
  containers: [{name: c, image: i}]
  nodeName: node
status: {phase: Running, conditions: [{type: Ready, status: "False"}]}
---
# setup
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: last}
spec: {selector: {matchLabels: {app: last}}}
status: {observedGeneration: 1, disruptionsAllowed: 1, currentHealthy: 2, desiredHealthy: 1, expectedPods: 2}
---
# setup
# send: POST /api/v1/namespaces/$NS/pods/first/eviction
apiVersion: policy/v1
kind: Eviction
metadata: {name: first}
---
# as-is
# send: GET /apis/policy/v1/namespaces/$NS/poddisruptionbudgets/last
{}
---
# as-is
# send: POST /api/v1/namespaces/$NS/pods/second/eviction
apiVersion: policy/v1
kind: Eviction
metadata: {name: second}
---
# as-is
# send: POST /api/v1/namespaces/$NS/pods/second/eviction
apiVersion: policy/v1
kind: Eviction
metadata: {name: second}
deleteOptions: {preconditions: {uid: other}}
---
# as-is
# send: POST /api/v1/namespaces/$NS/pods/unready/eviction
apiVersion: policy/v1
kind: Eviction
metadata: {name: unready}
---
# setup
apiVersion: v1
kind: Pod
metadata: {name: short, labels: {app: short}}
spec:
  containers: [{name: c, image: i}]
  nodeName: node
status: {phase: Running, conditions: [{type: Ready, status: "False"}]}
---
# setup
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: short}
spec: {selector: {matchLabels: {app: short}}}
status: {observedGeneration: 1, disruptionsAllowed: 0, currentHealthy: 0, desiredHealthy: 1, expectedPods: 1}
---
# as-is
# send: POST /api/v1/namespaces/$NS/pods/short/eviction
apiVersion: policy/v1
kind: Eviction
metadata: {name: short}
---
# setup
apiVersion: v1
kind: Pod
metadata: {name: lenient, labels: {app: lenient}}
spec:
  containers: [{name: c, image: i}]
  nodeName: node
status: {phase: Running, conditions: [{type: Ready, status: "False"}]}
---
# setup
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: lenient}
spec: {selector: {matchLabels: {app: lenient}}, unhealthyPodEvictionPolicy: AlwaysAllow}
status: {disruptionsAllowed: 0}
---
# as-is
# send: POST /api/v1/namespaces/$NS/pods/lenient/eviction
apiVersion: policy/v1
kind: Eviction
metadata: {name: lenient}
---
# setup
apiVersion: v1
kind: Pod
metadata: {name: unseen, labels: {app: unseen}}
spec:
  containers: [{name: c, image: i}]
  nodeName: node
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
# setup
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: unseen}
spec: {selector: {matchLabels: {app: unseen}}}
status: {disruptionsAllowed: 1}
---
# as-is
# send: POST /api/v1/namespaces/$NS/pods/unseen/eviction
apiVersion: policy/v1
kind: Eviction
metadata: {name: unseen}
---
# setup
apiVersion: v1
kind: Pod
metadata: {name: twice, labels: {app: twice}}
spec:
  containers: [{name: c, image: i}]
  nodeName: node
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
# setup
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: once}
spec: {selector: {matchLabels: {app: twice}}}
status: {disruptionsAllowed: 1}
---
# setup
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: twice}
spec: {selector: {matchLabels: {app: twice}}}
status: {disruptionsAllowed: 1}
---
# as-is
# send: POST /api/v1/namespaces/$NS/pods/twice/eviction
apiVersion: policy/v1
kind: Eviction
metadata: {name: twice}
