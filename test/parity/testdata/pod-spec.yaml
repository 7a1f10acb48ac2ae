# That plugin would answer for any runtimeClassName before the rules of Pods do.
# flags: --disable-admission-plugins=ServiceAccount,RuntimeClass
---
apiVersion: v1
kind: Pod
metadata: {name: plain, labels: {a: b}}
spec:
  containers: [{name: c, image: i}]
  initContainers: [{name: i, image: i}]
  restartPolicy: OnFailure
  terminationGracePeriodSeconds: 5
  activeDeadlineSeconds: 10
  serviceAccountName: a
  serviceAccount: a
  automountServiceAccountToken: false
  nodeName: node
  hostNetwork: true
  hostPID: true
  hostIPC: true
  shareProcessNamespace: false
  imagePullSecrets: [{name: s}]
  hostname: h
  subdomain: s
  setHostnameAsFQDN: true
  schedulerName: s
  enableServiceLinks: false
  readinessGates: [{conditionType: example.com/a}]
  resourceClaims: [{name: a, resourceClaimName: a}, {name: other, resourceClaimTemplateName: t}]
  hostAliases: [{ip: 10.0.0.1, hostnames: [a.b]}]
  dnsPolicy: None
  dnsConfig: {nameservers: [10.0.0.1], searches: [a.b], options: [{name: ndots, value: "2"}]}
---
apiVersion: v1
kind: PodTemplate
metadata: {name: plain}
template:
  metadata: {labels: {a: b}, annotations: {a: b}}
  spec:
    containers: [{name: c, image: i}]
    priorityClassName: p
    priority: 1
    preemptionPolicy: Never
    runtimeClassName: r
    overhead: {cpu: 1, memory: 1Mi}
---
# only: metadata template.spec.hostname
apiVersion: v1
kind: PodTemplate
metadata: {name: warned}
template:
  spec:
    containers: [{name: c, image: i}]
    imagePullSecrets: [{name: ""}]
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: searches}
spec:
  containers: [{name: c, image: i}]
  dnsConfig: {searches: [".", a., _a._b.c, a_, a.., ""]}
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: searches-32}
spec:
  containers: [{name: c, image: i}]
  dnsConfig: {searches: [a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a]}
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: searches-33}
spec:
  containers: [{name: c, image: i}]
  dnsConfig: {searches: [a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a]}
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: search-line-2048}
spec:
  containers: [{name: c, image: i}]
  dnsConfig:
    searches:
    - aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa
    - aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa
    - aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa
    - aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa
    - aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa
    - aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa
    - aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa
    - aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa
    - bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb.ccc
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: search-line-2049}
spec:
  containers: [{name: c, image: i}]
  dnsConfig:
    searches:
    - aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa
    - aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa
    - aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa
    - aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa
    - aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa
    - aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa
    - aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa
    - aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa
    - bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb.cccc
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: nameservers}
spec:
  containers: [{name: c, image: i}]
  dnsConfig: {nameservers: [10.0.0.1, 10.0.0.2, 10.0.0.3, 10.0.0.4]}
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: old-account}
spec:
  containers: [{name: c, image: i}]
  serviceAccount: old
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: with-status}
spec: {containers: [{name: c, image: i}]}
status: {phase: Running, podIP: bad}
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: mirror, annotations: {kubernetes.io/config.mirror: m}}
spec:
  containers: [{name: c, image: i}]
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: mirror-with-claims, annotations: {kubernetes.io/config.mirror: m}}
spec:
  containers: [{name: c, image: i}]
  nodeName: node
  resourceClaims: [{name: a, resourceClaimName: a}]
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: dead-annotations, annotations: {scheduler.alpha.kubernetes.io/critical-pod: "", security.alpha.kubernetes.io/sysctls: a,
    security.alpha.kubernetes.io/unsafe-sysctls: a, scheduler.alpha.kubernetes.io/affinity: a, pod.beta.kubernetes.io/init-containers: a}}
spec:
  containers: [{name: c, image: i}]
---
# as-is
apiVersion: v1
kind: PodTemplate
metadata: {name: mirror}
template:
  metadata: {annotations: {kubernetes.io/config.mirror: m}}
  spec:
    containers: [{name: c, image: i}]
---
# as-is
apiVersion: v1
kind: PodTemplate
metadata: {name: mirror-with-claims}
template:
  metadata: {annotations: {kubernetes.io/config.mirror: m}}
  spec:
    containers: [{name: c, image: i}]
    nodeName: node
    resourceClaims: [{name: a, resourceClaimName: a}]
---
# as-is
apiVersion: v1
kind: PodTemplate
metadata: {name: dead-annotations}
template:
  metadata: {annotations: {scheduler.alpha.kubernetes.io/critical-pod: "", security.alpha.kubernetes.io/sysctls: a,
    security.alpha.kubernetes.io/unsafe-sysctls: a, scheduler.alpha.kubernetes.io/affinity: a, pod.beta.kubernetes.io/init-containers: a}}
  spec:
    containers: [{name: c, image: i}]
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: mirror-with-references, annotations: {kubernetes.io/config.mirror: m}}
spec:
  containers: [{name: c, image: i}]
  nodeName: node
  serviceAccountName: a
  volumes: [{name: v, secret: {secretName: s}}]
---
# only: metadata.annotations
apiVersion: v1
kind: Pod
metadata: {name: mirror, annotations: {kubernetes.io/config.mirror: m}}
spec:
  containers: [{name: c, image: i}]
  nodeName: node
status: {phase: Running}
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: cost-0, annotations: {controller.kubernetes.io/pod-deletion-cost: "0"}}
spec:
  containers: [{name: c, image: i}]
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: cost-1, annotations: {controller.kubernetes.io/pod-deletion-cost: "-5"}}
spec:
  containers: [{name: c, image: i}]
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: cost-2, annotations: {controller.kubernetes.io/pod-deletion-cost: "+5"}}
spec:
  containers: [{name: c, image: i}]
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: cost-3, annotations: {controller.kubernetes.io/pod-deletion-cost: "05"}}
spec:
  containers: [{name: c, image: i}]
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: cost-4, annotations: {controller.kubernetes.io/pod-deletion-cost: "-05"}}
spec:
  containers: [{name: c, image: i}]
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: cost-5, annotations: {controller.kubernetes.io/pod-deletion-cost: "2147483648"}}
spec:
  containers: [{name: c, image: i}]
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: cost-6, annotations: {controller.kubernetes.io/pod-deletion-cost: ""}}
spec:
  containers: [{name: c, image: i}]
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: cost-7, annotations: {controller.kubernetes.io/pod-deletion-cost: "x"}}
spec:
  containers: [{name: c, image: i}]
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: tolerations-0, annotations: {scheduler.alpha.kubernetes.io/tolerations: ''}}
spec:
  containers: [{name: c, image: i}]
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: tolerations-1, annotations: {scheduler.alpha.kubernetes.io/tolerations: '{'}}
spec:
  containers: [{name: c, image: i}]
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: tolerations-2, annotations: {scheduler.alpha.kubernetes.io/tolerations: '[{"key":"a"}]'}}
spec:
  containers: [{name: c, image: i}]
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: tolerations-3, annotations: {scheduler.alpha.kubernetes.io/tolerations: '[{"operator":"Equal"}]'}}
spec:
  containers: [{name: c, image: i}]
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: tolerations-4, annotations: {scheduler.alpha.kubernetes.io/tolerations: 'null'}}
spec:
  containers: [{name: c, image: i}]
