apiVersion: v1
kind: ConfigMap
metadata: {name: full}
data: {a: text}
binaryData: {b: AAE=}
immutable: false
---
# only: data binaryData immutable metadata.labels
apiVersion: v1
kind: ConfigMap
metadata: {name: fixed}
data: {a: text}
binaryData: {b: AAE=}
immutable: true
---
# as-is
apiVersion: v1
kind: ConfigMap
metadata: {name: keys}
data: {a: text, "..": x, ..a: x, ".": x}
binaryData: {a: AAE=}
---
apiVersion: v1
kind: Secret
metadata: {name: full}
type: Opaque
data: {a: AAE=}
stringData: {b: text}
immutable: false
---
# only: data stringData immutable type
apiVersion: v1
kind: Secret
metadata: {name: fixed}
data: {a: AAE=}
immutable: true
---
# only: data
apiVersion: v1
kind: Secret
metadata: {name: tls}
type: kubernetes.io/tls
data: {tls.crt: AAE=, tls.key: AAE=}
---
# only: data
apiVersion: v1
kind: Secret
metadata: {name: ssh}
type: kubernetes.io/ssh-auth
data: {ssh-privatekey: AAE=}
---
# only: data
apiVersion: v1
kind: Secret
metadata: {name: basic}
type: kubernetes.io/basic-auth
data: {username: AAE=}
---
# only: data
apiVersion: v1
kind: Secret
metadata: {name: docker}
type: kubernetes.io/dockercfg
data: {.dockercfg: e30=}
---
# only: data
apiVersion: v1
kind: Secret
metadata: {name: docker-json}
type: kubernetes.io/dockerconfigjson
data: {.dockerconfigjson: e30=}
---
# only: metadata.annotations
apiVersion: v1
kind: Secret
metadata: {name: token, annotations: {kubernetes.io/service-account.name: full}}
type: kubernetes.io/service-account-token
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: full}
secrets: [{name: s, namespace: other, kind: Secret}]
imagePullSecrets: [{name: p}]
automountServiceAccountToken: false
---
# only: metadata.annotations
apiVersion: v1
kind: ServiceAccount
metadata: {name: enforcing, annotations: {kubernetes.io/enforce-mountable-secrets: "true"}}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/serviceaccounts/full
apiVersion: v1
kind: ServiceAccount
metadata: {name: full, annotations: {kubernetes.io/enforce-mountable-secrets: "true"}}
---
apiVersion: v1
kind: Namespace
metadata: {name: parity-config-full}
spec: {finalizers: [example.com/f]}
status:
  phase: Active
  conditions: [{type: Ready, status: "True", reason: R, message: m, lastTransitionTime: "2020-01-01T00:00:00Z"}]
---
# send: PUT /api/v1/namespaces/parity-config-full/finalize
apiVersion: v1
kind: Namespace
metadata: {name: parity-config-full, resourceVersion: $RV}
spec: {finalizers: [example.com/f]}
status: {phase: Active}
---
# as-is
apiVersion: v1
kind: Namespace
metadata: {name: parity-config-label, labels: {kubernetes.io/metadata.name: other}}
