# create-only
# only: spec.containers
apiVersion: v1
kind: Pod
metadata: {name: full}
spec:
  resourceClaims: [{name: gpu, resourceClaimName: g}]
  volumes: [{name: v}, {name: w}, {name: block, persistentVolumeClaim: {claimName: c}}]
  containers:
  - name: c
    image: example.com/app:1
    command: [run]
    args: [fast]
    workingDir: /w
    imagePullPolicy: Never
    terminationMessagePath: /m
    terminationMessagePolicy: FallbackToLogsOnError
    stdin: true
    stdinOnce: true
    tty: true
    ports: [{name: web, containerPort: 65535, hostPort: 65535, hostIP: 10.0.0.1, protocol: UDP}]
    envFrom: [{prefix: A_, configMapRef: {name: m, optional: true}}, {secretRef: {name: s, optional: true}}]
    env:
    - {name: A, value: a}
    - {name: B, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: status.podIP}}}
    - {name: C, valueFrom: {resourceFieldRef: {containerName: c, resource: limits.cpu, divisor: 1m}}}
    - {name: D, valueFrom: {configMapKeyRef: {name: m, key: k, optional: true}}}
    - {name: E, valueFrom: {secretKeyRef: {name: s, key: k, optional: true}}}
    resources:
      limits: {cpu: 2, memory: 2Gi, ephemeral-storage: 2Gi, hugepages-2Mi: 4Mi, example.com/gpu: 1}
      requests: {cpu: 1, memory: 1Gi, ephemeral-storage: 1Gi, hugepages-2Mi: 4Mi, example.com/gpu: 1}
      claims: [{name: gpu, request: r}]
    resizePolicy: [{resourceName: cpu, restartPolicy: RestartContainer}]
    volumeMounts:
    - {name: v, mountPath: /root, readOnly: true, recursiveReadOnly: Enabled, mountPropagation: None, subPath: s}
    - {name: w, mountPath: /w, subPathExpr: $(A)}
    volumeDevices: [{name: block, devicePath: /dev/b}]
    livenessProbe:
      httpGet: {path: /p, port: web, host: h, scheme: HTTPS, httpHeaders: [{name: A, value: a}]}
      initialDelaySeconds: 1
      timeoutSeconds: 2
      periodSeconds: 3
      successThreshold: 1
      failureThreshold: 4
      terminationGracePeriodSeconds: 1
    readinessProbe: {grpc: {port: 80, service: s}}
    startupProbe: {tcpSocket: {port: 80, host: h}}
    lifecycle: {postStart: {exec: {command: [run]}}, preStop: {sleep: {seconds: 30}}}
---
# create-only
# only: spec.containers[0].lifecycle spec.containers[0].livenessProbe.exec
apiVersion: v1
kind: Pod
metadata: {name: handlers}
spec:
  containers: [{name: c, image: i, livenessProbe: {exec: {command: [run]}},
    lifecycle: {postStart: {httpGet: {port: 80}}, preStop: {tcpSocket: {port: 80}}}}]
---
# create-only
# only: spec.initContainers
apiVersion: v1
kind: Pod
metadata: {name: init}
spec:
  containers: [{name: c, image: i}]
  initContainers:
  - {name: other, image: i, ports: [{containerPort: 80, hostPort: 80}]}
  - {name: sidecar, image: i, restartPolicy: Always, readinessProbe: {tcpSocket: {port: 80}},
    resizePolicy: [{resourceName: cpu, restartPolicy: RestartContainer}]}
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: policies-without-their-gate}
spec:
  containers: [{name: c, image: i, restartPolicy: Always}]
  initContainers: [{name: i, image: i, restartPolicy: Never}]
---
# as-is
apiVersion: v1
kind: PodTemplate
metadata: {name: policies-without-their-gate}
template:
  spec:
    containers: [{name: c, image: i, restartPolicy: Always}]
    initContainers: [{name: i, image: i, restartPolicy: Never}]
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: init-resize}
spec:
  containers: [{name: c, image: i}]
  initContainers: [{name: i, image: i, resizePolicy: [{resourceName: cpu, restartPolicy: RestartContainer}]}]
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: init-ports}
spec:
  containers: [{name: c, image: i}]
  hostNetwork: true
  initContainers: [{name: a, image: i, ports: [{containerPort: 1, hostPort: 2}]},
    {name: b, image: i, ports: [{containerPort: 1, hostPort: 2}, {containerPort: 3, hostPort: 2}]}]
---
# create-only
# only: spec.containers[0].ports template.spec.containers[0].ports
apiVersion: v1
kind: Pod
metadata: {name: host-network}
spec:
  containers: [{name: c, image: i, ports: [{containerPort: 80}]}]
  hostNetwork: true
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: blank-image}
spec:
  containers: [{name: c, image: " "}]
  initContainers: [{name: i, image: "i "}]
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: negative-grace}
spec:
  containers: [{name: c, image: i}]
  terminationGracePeriodSeconds: -1
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: negative-grace-and-sleep}
spec:
  containers: [{name: c, image: i, lifecycle: {preStop: {sleep: {seconds: 1}}}}]
  terminationGracePeriodSeconds: -1
---
# create-only
# only: spec.containers[0].ports template.spec.containers[0].ports
apiVersion: v1
kind: PodTemplate
metadata: {name: host-network}
template:
  spec:
    containers: [{name: c, image: i, ports: [{containerPort: 80}]}]
    hostNetwork: true
---
# as-is
apiVersion: v1
kind: PodTemplate
metadata: {name: blank-image}
template:
  spec:
    containers: [{name: c, image: " "}]
    initContainers: [{name: i, image: "i "}]
---
# as-is
apiVersion: v1
kind: PodTemplate
metadata: {name: negative-grace}
template:
  spec:
    containers: [{name: c, image: i}]
    terminationGracePeriodSeconds: -1
---
# as-is
apiVersion: v1
kind: PodTemplate
metadata: {name: negative-grace-and-sleep}
template:
  spec:
    containers: [{name: c, image: i, lifecycle: {preStop: {sleep: {seconds: 1}}}}]
    terminationGracePeriodSeconds: -1
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: never-restarts}
spec:
  containers: [{name: c, image: i, resizePolicy: [{resourceName: cpu, restartPolicy: RestartContainer}, {resourceName: memory}]}]
  restartPolicy: Never
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: propagation}
spec:
  containers: [{name: c, image: i, securityContext: {privileged: true},
    volumeMounts: [{name: v, mountPath: /v, mountPropagation: Bidirectional}]}]
  volumes: [{name: v}]
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: mount-and-device}
spec:
  containers: [{name: c, image: i, volumeMounts: [{name: v, mountPath: /v}], volumeDevices: [{name: v, devicePath: /d}, {name: w, devicePath: /w}]}]
  volumes: [{name: v, persistentVolumeClaim: {claimName: c}}, {name: w}]
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: pull-policies}
spec:
  containers:
  - {name: c0, image: "a"}
  - {name: c1, image: "a:latest"}
  - {name: c2, image: "a:1"}
  - {name: c3, image: "A"}
  - {name: c4, image: "a/B"}
  - {name: c5, image: "A/b"}
  - {name: c6, image: "a.b:5000/c"}
  - {name: c7, image: "a.b:5000/c:latest"}
  - {name: c8, image: "a.b:x/c"}
  - {name: c9, image: "localhost/a"}
  - {name: c10, image: "a@sha256:aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"}
  - {name: c11, image: "a:latest@sha256:aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"}
  - {name: c12, image: "a:latest@sha256:abc"}
  - {name: c13, image: "a:latest@md5:aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"}
  - {name: c14, image: "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"}
  - {name: c15, image: "a__b"}
  - {name: c16, image: "a___b"}
  - {name: c17, image: "a--b"}
  - {name: c18, image: "a._b"}
  - {name: c19, image: "a-"}
  - {name: c20, image: "a//b"}
  - {name: c21, image: "a_b.c/d"}
  - {name: c22, image: "[::1]:5000/a"}
  - {name: c23, image: "a:"}
  - {name: c24, image: "${IMAGE}"}
  - {name: c25, image: "a b"}
  - {name: c26, image: "a/bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb"}
  - {name: c27, image: "a/bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb"}
  - {name: c28, image: "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb"}
  - {name: c29, image: "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb"}
  - {name: c30, image: "docker.io/bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb"}
  - {name: c31, image: "a.b/bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb"}
  - {name: c32, image: "-a.b/c"}
  - {name: c33, image: "http://a/b"}
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: field-paths}
spec:
  containers:
  - name: c
    image: i
    env:
    - {name: V0, valueFrom: {fieldRef: {fieldPath: "metadata.name"}}}
    - {name: V1, valueFrom: {fieldRef: {fieldPath: "metadata.labels"}}}
    - {name: V2, valueFrom: {fieldRef: {fieldPath: "metadata.labels['a']"}}}
    - {name: V3, valueFrom: {fieldRef: {fieldPath: "metadata.labels['A B']"}}}
    - {name: V4, valueFrom: {fieldRef: {fieldPath: "metadata.labels['']"}}}
    - {name: V5, valueFrom: {fieldRef: {fieldPath: "metadata.labels[a]"}}}
    - {name: V6, valueFrom: {fieldRef: {fieldPath: "metadata.annotations['Example.com/A']"}}}
    - {name: V7, valueFrom: {fieldRef: {fieldPath: "metadata.labels['Example.com/A']"}}}
    - {name: V8, valueFrom: {fieldRef: {fieldPath: "metadata.name['a']"}}}
    - {name: V9, valueFrom: {fieldRef: {fieldPath: "spec.host"}}}
    - {name: V10, valueFrom: {fieldRef: {fieldPath: "spec.restartPolicy"}}}
    - {name: V11, valueFrom: {fieldRef: {fieldPath: "spec.schedulerName"}}}
    - {name: V12, valueFrom: {fieldRef: {fieldPath: "status.phase"}}}
    - {name: V13, valueFrom: {fieldRef: {fieldPath: "status.hostIPs"}}}
    - {name: V14, valueFrom: {fieldRef: {fieldPath: "status.podIPs"}}}
    - {name: V15, valueFrom: {fieldRef: {fieldPath: "spec.serviceAccountName"}}}
    - {name: V16, valueFrom: {fieldRef: {fieldPath: "['a']"}}}
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: divisors}
spec:
  containers:
  - name: c
    image: i
    env:
    - {name: V0, valueFrom: {resourceFieldRef: {resource: limits.hugepages-2Mi, divisor: "1Ki"}}}
    - {name: V1, valueFrom: {resourceFieldRef: {resource: requests.hugepages-x, divisor: "3"}}}
    - {name: V2, valueFrom: {resourceFieldRef: {resource: limits.ephemeral-storage, divisor: "1000"}}}
    - {name: V3, valueFrom: {resourceFieldRef: {resource: requests.memory, divisor: "1024"}}}
    - {name: V4, valueFrom: {resourceFieldRef: {resource: requests.cpu, divisor: "1000m"}}}
    - {name: V5, valueFrom: {resourceFieldRef: {resource: limits.storage, divisor: "3"}}}
    - {name: V6, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: "1e3"}}}
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: variable-names}
spec:
  containers: [{name: c, image: i, env: [{name: "a=b"}, {name: "1 a"}, {name: "é"}], envFrom: [{prefix: "=", secretRef: {name: a-}}]}]
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: hidden-variables}
spec:
  containers: [{name: c, image: i, env: [{name: A, value: a}, {name: A, value: "$(A):b"}, {name: A, value: $(A)}, {name: A}]}]
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: resource-names}
spec:
  containers: [{name: c, image: i, resources: {limits: {pods: 1, storage: 1, requests.cpu: 1, requests.example.com/a: 1, a.kubernetes.io/b: 500m,
    hugepages-x: 1, hugepages-0: 0, hugepages-1500m: 3, hugepages-1e3: 2k, cpu: 1}}}]
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: only-huge-pages}
spec:
  containers: [{name: c, image: i, resources: {limits: {hugepages-2Mi: 2Mi}}}]
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: rounding}
spec:
  containers: [{name: c, image: i, resources: {limits: {cpu: 0.0001, memory: 1.1Mi}}}]
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: claim-uses}
spec:
  containers: [{name: c, image: i, resources: {claims: [{name: a, request: x}, {name: a, request: z}, {name: a}, {name: b}, {name: b, request: X}]}}]
  resourceClaims: [{name: a, resourceClaimName: a}, {name: b, resourceClaimName: b}]
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: clashing-ports}
spec:
  initContainers: [{name: i, image: i, ports: [{name: web, containerPort: 80}]}]
  containers:
  - {name: a, image: i, ports: [{name: web, containerPort: 80}, {containerPort: 80, hostPort: 80}, {containerPort: 80, protocol: UDP}]}
  - name: b
    image: i
    ports:
    - {containerPort: 81, hostPort: 81, hostIP: 10.0.0.1}
    - {containerPort: 81, hostPort: 81, hostIP: 10.0.0.2}
    - {containerPort: 81, hostPort: 81}
    - {containerPort: 81, hostPort: 82}
    - {name: web, containerPort: 83, hostIP: 10.0.0.1}
    - {containerPort: 83}
---
# create-only
# only: spec.resources spec.containers[0].resources spec.os
apiVersion: v1
kind: Pod
metadata: {name: pod-resources}
spec:
  resources: {limits: {cpu: 2, memory: 2Gi, hugepages-2Mi: 4Mi}, requests: {cpu: 2, memory: 2Gi}}
  containers: [{name: c, image: i, resources: {limits: {cpu: 2, hugepages-2Mi: 4Mi}, requests: {cpu: 1, memory: 1Gi}}}]
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: pod-resources-of-sidecars}
spec:
  resources: {limits: {cpu: 20, memory: 1Gi}}
  initContainers:
  - {name: a, image: i, resources: {requests: {cpu: 5}}}
  - {name: b, image: i, restartPolicy: Always, resources: {requests: {cpu: 2, memory: 1M}, limits: {hugepages-2Mi: 2Mi}}}
  - {name: d, image: i, resources: {requests: {cpu: 4}, limits: {cpu: 30}}}
  containers: [{name: c, image: i, resources: {requests: {cpu: 1, memory: 1Mi}, limits: {hugepages-2Mi: 2Mi}}}]
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: pod-requests}
spec:
  containers: [{name: c, image: i, resources: {limits: {cpu: 1, memory: 1Gi, hugepages-2Mi: 2Mi}}}]
  resources: {requests: {cpu: 1}}
---
# as-is
apiVersion: v1
kind: PodTemplate
metadata: {name: pod-resources}
template:
  spec:
    containers: [{name: c, image: i, resources: {requests: {cpu: 2}}}]
    resources: {limits: {cpu: 1.0001, storage: 1, ephemeral-storage: 1}}
---
# as-is
apiVersion: v1
kind: PodTemplate
metadata: {name: pod-limit}
template:
  spec:
    containers: [{name: c, image: i, resources: {requests: {cpu: 2}}}]
    resources: {limits: {cpu: 1.0001, memory: 1500m}}
---
# create-only
# only: spec.initContainers[0].resources
apiVersion: v1
kind: Pod
metadata: {name: guaranteed}
spec:
  containers: [{name: c, image: i, resources: {limits: {cpu: 1, memory: 1}}}]
  initContainers: [{name: i, image: i, resources: {limits: {cpu: 2, memory: 2}}}]
