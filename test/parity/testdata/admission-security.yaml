# Each mistake in the security settings of a Pod, in a namespace that enforces one level and warns of the next.
# setup
# send: PUT /api/v1/namespaces/$NS
apiVersion: v1
kind: Namespace
metadata:
  name: $NS
  labels: {pod-security.kubernetes.io/enforce: baseline, pod-security.kubernetes.io/warn: restricted}
---
# create-only
# only: metadata.labels
apiVersion: v1
kind: Namespace
metadata:
  name: $NS-labelled
  labels: {pod-security.kubernetes.io/enforce: baseline, pod-security.kubernetes.io/enforce-version: v1.30}
---
# create-only
# only: spec.securityContext spec.containers[0].securityContext spec.hostNetwork spec.hostPID spec.hostIPC spec.hostUsers
apiVersion: v1
kind: Pod
metadata: {name: confined}
spec:
  securityContext:
    runAsNonRoot: true
    runAsUser: 1000
    seccompProfile: {type: RuntimeDefault}
    sysctls: [{name: net.ipv4.tcp_syncookies, value: "1"}]
  containers:
  - name: app
    image: i
    securityContext:
      allowPrivilegeEscalation: false
      privileged: false
      procMount: Default
      capabilities: {drop: [ALL], add: [NET_BIND_SERVICE]}
      seLinuxOptions: {type: container_t}
      appArmorProfile: {type: RuntimeDefault}
