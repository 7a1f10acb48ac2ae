# only: status metadata
apiVersion: v1
kind: Pod
metadata: {name: full}
spec:
  restartPolicy: Never
  nodeName: node
  readinessGates: [{conditionType: example.com/a}, {conditionType: example.com/b}]
  resourceClaims: [{name: gpu, resourceClaimTemplateName: t}]
  initContainers: [{name: i, image: i}]
  containers: [{name: c, image: i}]
status:
  observedGeneration: 1
  phase: Running
  message: m
  reason: r
  nominatedNodeName: node
  hostIP: 10.0.0.1
  hostIPs: [{ip: 10.0.0.1}, {ip: "fd00::1"}]
  podIP: 10.1.0.1
  podIPs: [{ip: 10.1.0.1}, {ip: "fd01::1"}]
  startTime: "2020-01-01T00:00:00Z"
  qosClass: BestEffort
  resize: InProgress
  conditions:
  - {type: example.com/a, status: "True", observedGeneration: 1, reason: r, message: m, lastProbeTime: "2020-01-01T00:00:00Z", lastTransitionTime: "2020-01-01T00:00:00Z"}
  resourceClaimStatuses: [{name: gpu, resourceClaimName: g}]
  initContainerStatuses: [{name: i, state: {terminated: {exitCode: 0}}}]
  ephemeralContainerStatuses: [{name: e, state: {terminated: {exitCode: 1}}}]
  containerStatuses:
  - name: c
    state: {terminated: {exitCode: 1, signal: 9, reason: Error, message: m, startedAt: "2020-01-01T00:00:00Z", finishedAt: "2020-01-01T00:00:00Z", containerID: c}}
    lastState: {waiting: {reason: r, message: m}, running: {startedAt: "2020-01-01T00:00:00Z"}}
    ready: true
    started: true
    restartCount: 1
    image: i
    imageID: i
    containerID: c
    allocatedResources: {cpu: 1}
    resources: {limits: {cpu: 1}}
    volumeMounts: [{name: v, mountPath: /v, readOnly: true, recursiveReadOnly: Enabled}]
    user: {linux: {uid: 1, gid: 1, supplementalGroups: [1]}}
---
# setup
apiVersion: v1
kind: Pod
metadata: {name: owned, ownerReferences: [{apiVersion: v1, kind: Node, name: a, uid: a}]}
spec:
  containers: [{name: c, image: i}]
status: {phase: Running}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/pods/owned/status
apiVersion: v1
kind: Pod
metadata: {name: owned, deletionTimestamp: "2020-01-01T00:00:00Z"}
spec: {containers: [{name: d, image: j}]}
status: {phase: Failed, podIP: 10.0.0.1, hostIP: 10.0.0.2}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/pods/owned/status
apiVersion: v1
kind: Pod
metadata: {name: owned, deletionGracePeriodSeconds: 5}
spec: {containers: [{name: d, image: j}]}
status: {phase: Failed, podIP: 10.0.0.1, hostIP: 10.0.0.2}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/pods/owned/status
apiVersion: v1
kind: Pod
metadata: {name: owned, labels: {a: b}, finalizers: [example.com/f]}
spec: {containers: [{name: d, image: j}]}
status: {phase: Failed, podIP: 10.0.0.1, hostIP: 10.0.0.2}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/pods/owned/status
apiVersion: v1
kind: Pod
metadata: {name: owned, annotations: {kubernetes.io/config.mirror: m}}
spec: {containers: [{name: d, image: j}]}
status: {phase: Failed, podIP: 10.0.0.1, hostIP: 10.0.0.2}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/pods/owned/status
apiVersion: v1
kind: Pod
metadata: {name: owned, annotations: {container.apparmor.security.beta.kubernetes.io/c: unconfined}}
spec: {containers: [{name: d, image: j}]}
status: {phase: Failed, podIP: 10.0.0.1, hostIP: 10.0.0.2}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/pods/owned/status
apiVersion: v1
kind: Pod
metadata: {name: owned, annotations: {controller.kubernetes.io/pod-deletion-cost: x}}
spec: {containers: [{name: d, image: j}]}
status: {phase: Failed, podIP: 10.0.0.1, hostIP: 10.0.0.2}
---
# setup
apiVersion: v1
kind: Pod
metadata: {name: restarts-always}
spec:
  restartPolicy: Always
  initContainers: [{name: a, image: i}, {name: b, image: i}, {name: s, image: i, restartPolicy: Always}]
  containers: [{name: c, image: i}, {name: d, image: i}]
status:
  initContainerStatuses: [{name: a, state: {terminated: {exitCode: 0}}}, {name: b, state: {terminated: {exitCode: 1}}},
    {name: s, state: {terminated: {exitCode: 0}}}]
  containerStatuses: [{name: c, state: {terminated: {exitCode: 0}}}, {name: d, state: {terminated: {exitCode: 1}}}]
---
# as-is
# send: PUT /api/v1/namespaces/$NS/pods/restarts-always/status
apiVersion: v1
kind: Pod
metadata: {name: restarts-always}
spec: {}
status:
  initContainerStatuses: [{name: s}, {name: b}, {name: a}]
  containerStatuses: [{name: d}, {name: c}]
---
# setup
apiVersion: v1
kind: Pod
metadata: {name: restarts-onfailure}
spec:
  restartPolicy: OnFailure
  initContainers: [{name: a, image: i}, {name: b, image: i}, {name: s, image: i, restartPolicy: Always}]
  containers: [{name: c, image: i}, {name: d, image: i}]
status:
  initContainerStatuses: [{name: a, state: {terminated: {exitCode: 0}}}, {name: b, state: {terminated: {exitCode: 1}}},
    {name: s, state: {terminated: {exitCode: 0}}}]
  containerStatuses: [{name: c, state: {terminated: {exitCode: 0}}}, {name: d, state: {terminated: {exitCode: 1}}}]
---
# as-is
# send: PUT /api/v1/namespaces/$NS/pods/restarts-onfailure/status
apiVersion: v1
kind: Pod
metadata: {name: restarts-onfailure}
spec: {}
status:
  initContainerStatuses: [{name: s}, {name: b}, {name: a}]
  containerStatuses: [{name: d}, {name: c}]
---
# setup
apiVersion: v1
kind: Pod
metadata: {name: restarts-never}
spec:
  restartPolicy: Never
  initContainers: [{name: a, image: i}, {name: b, image: i}, {name: s, image: i, restartPolicy: Always}]
  containers: [{name: c, image: i}, {name: d, image: i}]
status:
  initContainerStatuses: [{name: a, state: {terminated: {exitCode: 0}}}, {name: b, state: {terminated: {exitCode: 1}}},
    {name: s, state: {terminated: {exitCode: 0}}}]
  containerStatuses: [{name: c, state: {terminated: {exitCode: 0}}}, {name: d, state: {terminated: {exitCode: 1}}}]
---
# as-is
# send: PUT /api/v1/namespaces/$NS/pods/restarts-never/status
apiVersion: v1
kind: Pod
metadata: {name: restarts-never}
spec: {}
status:
  initContainerStatuses: [{name: s}, {name: b}, {name: a}]
  containerStatuses: [{name: d}, {name: c}]
---
# setup
apiVersion: v1
kind: Pod
metadata: {name: windows}
spec:
  containers: [{name: c, image: i}]
  os: {name: windows}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/pods/windows/status
apiVersion: v1
kind: Pod
metadata: {name: windows}
spec: {}
status: {containerStatuses: [{name: c, user: {linux: {uid: -1, gid: 1}}}]}
---
# only: metadata.generation
apiVersion: v1
kind: Pod
metadata: {name: starting}
spec:
  initContainers: [{name: s, image: i, restartPolicy: Always}, {name: i, image: i}]
  containers: [{name: c, image: i}, {name: d, image: i}]
status:
  initContainerStatuses: [{name: s, state: {waiting: {reason: PodInitializing}}}]
---
# only: metadata.generation
apiVersion: v1
kind: Pod
metadata: {name: initializing}
spec:
  initContainers: [{name: s, image: i, restartPolicy: Always}, {name: i, image: i}]
  containers: [{name: c, image: i}, {name: d, image: i}]
status:
  initContainerStatuses:
  - {name: s, ready: true, started: true, state: {running: {}}, restartCount: 1}
  - {name: i, ready: true, started: true, state: {running: {}}, restartCount: 2, lastState: {terminated: {exitCode: 1, finishedAt: "2020-01-01T00:00:00Z"}}}
---
# only: metadata.generation
apiVersion: v1
kind: Pod
metadata: {name: init-waiting}
spec:
  initContainers: [{name: s, image: i, restartPolicy: Always}, {name: i, image: i}]
  containers: [{name: c, image: i}, {name: d, image: i}]
status:
  initContainerStatuses:
  - {name: s, ready: true, started: true, state: {running: {}}, restartCount: 1}
  - {name: i, state: {waiting: {reason: ErrImagePull}}}
---
# only: metadata.generation
apiVersion: v1
kind: Pod
metadata: {name: init-killed}
spec:
  initContainers: [{name: s, image: i, restartPolicy: Always}, {name: i, image: i}]
  containers: [{name: c, image: i}, {name: d, image: i}]
status:
  initContainerStatuses: [{name: s, state: {terminated: {exitCode: 137, signal: 9}}}]
---
# only: metadata.generation
apiVersion: v1
kind: Pod
metadata: {name: sidecar-failed}
spec:
  initContainers: [{name: s, image: i, restartPolicy: Always}, {name: i, image: i}]
  containers: [{name: c, image: i}, {name: d, image: i}]
status:
  conditions: [{type: Initialized, status: "True"}]
  initContainerStatuses: [{name: s, restartCount: 3, state: {terminated: {exitCode: 1}}}]
  containerStatuses: [{name: c, ready: true, started: true, state: {running: {}}}]
---
# only: metadata.generation
apiVersion: v1
kind: Pod
metadata: {name: running}
spec:
  initContainers: [{name: s, image: i, restartPolicy: Always}, {name: i, image: i}]
  containers: [{name: c, image: i}, {name: d, image: i}]
status:
  phase: Running
  initContainerStatuses:
  - {name: s, ready: true, started: true, state: {running: {}}, restartCount: 1}
  - {name: i, state: {terminated: {exitCode: 0, reason: Completed}}, restartCount: 5}
  containerStatuses:
  - {name: c, ready: true, started: true, state: {running: {}}, restartCount: 2, lastState: {terminated: {exitCode: 1, finishedAt: "2020-01-01T00:00:00Z"}}}
  - {name: d, state: {running: {}}}
---
# only: metadata.generation
apiVersion: v1
kind: Pod
metadata: {name: crashing}
spec:
  initContainers: [{name: s, image: i, restartPolicy: Always}, {name: i, image: i}]
  containers: [{name: c, image: i}, {name: d, image: i}]
status:
  containerStatuses: [{name: c, state: {waiting: {reason: CrashLoopBackOff}}}, {name: d, state: {terminated: {exitCode: 2}}}]
---
# only: metadata.generation
apiVersion: v1
kind: Pod
metadata: {name: half-done}
spec:
  initContainers: [{name: s, image: i, restartPolicy: Always}, {name: i, image: i}]
  containers: [{name: c, image: i}, {name: d, image: i}]
status:
  containerStatuses: [{name: c, state: {terminated: {exitCode: 0, reason: Completed}}}, {name: d, ready: true, started: true, state: {running: {}}}]
---
# only: metadata.generation
apiVersion: v1
kind: Pod
metadata: {name: half-done-ready}
spec:
  initContainers: [{name: s, image: i, restartPolicy: Always}, {name: i, image: i}]
  containers: [{name: c, image: i}, {name: d, image: i}]
status:
  conditions: [{type: Ready, status: "True"}]
  containerStatuses: [{name: c, state: {terminated: {exitCode: 0, reason: Completed}}}, {name: d, ready: true, started: true, state: {running: {}}}]
---
# only: metadata.generation
apiVersion: v1
kind: Pod
metadata: {name: half-failed}
spec:
  initContainers: [{name: s, image: i, restartPolicy: Always}, {name: i, image: i}]
  containers: [{name: c, image: i}, {name: d, image: i}]
status:
  phase: Failed
  containerStatuses: [{name: c, state: {terminated: {exitCode: 0, reason: Completed}}}, {name: d, state: {terminated: {exitCode: 2}}}]
---
# only: metadata.generation
apiVersion: v1
kind: Pod
metadata: {name: evicted}
spec:
  initContainers: [{name: s, image: i, restartPolicy: Always}, {name: i, image: i}]
  containers: [{name: c, image: i}, {name: d, image: i}]
status:
  phase: Failed
  reason: Evicted
---
# only: metadata.generation
apiVersion: v1
kind: Pod
metadata: {name: succeeded}
spec:
  initContainers: [{name: s, image: i, restartPolicy: Always}, {name: i, image: i}]
  containers: [{name: c, image: i}, {name: d, image: i}]
status:
  phase: Succeeded
  containerStatuses: [{name: c, state: {terminated: {exitCode: 0, reason: Completed}}}]
