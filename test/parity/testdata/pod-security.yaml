# That plugin would answer for any runtimeClassName before the rules of Pods do.
# flags: --disable-admission-plugins=ServiceAccount,RuntimeClass
---
# create-only
# only: spec.securityContext spec.containers[0].securityContext spec.os spec.hostUsers spec.hostNetwork spec.hostPID spec.hostIPC
apiVersion: v1
kind: Pod
metadata: {name: linux}
spec:
  os: {name: linux}
  hostUsers: false
  securityContext:
    seLinuxOptions: {user: u, role: r, type: t, level: l}
    seLinuxChangePolicy: Recursive
    runAsUser: 2147483647
    runAsGroup: 1
    runAsNonRoot: true
    supplementalGroups: [1]
    supplementalGroupsPolicy: Strict
    fsGroup: 1
    fsGroupChangePolicy: Always
    sysctls: [{name: net.core.somaxconn, value: "1"}, {name: kernel/shmmax, value: "1"}]
    seccompProfile: {type: Localhost, localhostProfile: p}
    appArmorProfile: {type: Localhost, localhostProfile: p}
  containers:
  - name: c
    image: i
    securityContext:
      capabilities: {add: [NET_ADMIN], drop: [ALL]}
      privileged: false
      seLinuxOptions: {user: u}
      runAsUser: 1
      runAsGroup: 1
      runAsNonRoot: true
      readOnlyRootFilesystem: true
      allowPrivilegeEscalation: false
      procMount: Unmasked
      seccompProfile: {type: RuntimeDefault}
      appArmorProfile: {type: Unconfined}
---
# create-only
# only: spec
apiVersion: v1
kind: Pod
metadata: {name: windows}
spec:
  os: {name: windows}
  hostNetwork: true
  securityContext:
    windowsOptions: {gmsaCredentialSpecName: g, gmsaCredentialSpec: s, runAsUserName: u, hostProcess: true}
  containers: [{name: c, image: i, securityContext: {windowsOptions: {hostProcess: true}}}]
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: some-host-processes}
spec:
  containers: [{name: c, image: i, securityContext: {windowsOptions: {hostProcess: true}}}]
  hostNetwork: true
  initContainers: [{name: i, image: i}]
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: windows-resources}
spec:
  containers: [{name: c, image: i}]
  os: {name: windows}
  resources: {limits: {cpu: 1}}
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: devices-in-a-user-namespace}
spec:
  containers: [{name: c, image: i, volumeDevices: [{name: v, devicePath: /d}]}]
  hostUsers: false
  volumes: [{name: v, persistentVolumeClaim: {claimName: c}}]
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: cap-sys-admin}
spec:
  containers: [{name: c, image: i, securityContext: {allowPrivilegeEscalation: false, capabilities: {add: [CAP_SYS_ADMIN]}}}]
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: sys-admin}
spec:
  containers: [{name: c, image: i, securityContext: {allowPrivilegeEscalation: false, capabilities: {add: [SYS_ADMIN]}}}]
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: accounts}
spec:
  containers:
  - {name: c0, image: i, securityContext: {windowsOptions: {runAsUserName: "NT AUTHORITY\\SYSTEM"}}}
  - {name: c1, image: i, securityContext: {windowsOptions: {runAsUserName: "a.very-long.example.com\\u"}}}
  - {name: c2, image: i, securityContext: {windowsOptions: {runAsUserName: "a_very_long_netbios\\u"}}}
  - {name: c3, image: i, securityContext: {windowsOptions: {runAsUserName: ".a\\u"}}}
  - {name: c4, image: i, securityContext: {windowsOptions: {runAsUserName: "\\u"}}}
  - {name: c5, image: i, securityContext: {windowsOptions: {runAsUserName: "a\\"}}}
  - {name: c6, image: i, securityContext: {windowsOptions: {runAsUserName: "a\\b\\c"}}}
  - {name: c7, image: i, securityContext: {windowsOptions: {runAsUserName: ". ."}}}
  - {name: c8, image: i, securityContext: {windowsOptions: {runAsUserName: "a@b"}}}
  - {name: c9, image: i, securityContext: {windowsOptions: {runAsUserName: "a\tb"}}}
  - {name: c10, image: i, securityContext: {windowsOptions: {runAsUserName: "uuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuu"}}}
  - {name: c11, image: i, securityContext: {windowsOptions: {runAsUserName: "uuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuu"}}}
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: sysctls}
spec:
  containers: [{name: c, image: i}]
  hostNetwork: true
  hostIPC: true
  securityContext:
    sysctls: [{name: "a_b-c/d.e"}, {name: "a..b"}, {name: "a_"}, {name: "net/a"}, {name: "fs.mqueue.a"}, {name: "kernel.sem"}, {name: "kernel.shm*"}, {name: "user.a"}, {name: "kernel.domainname"}]
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: padded-profile}
spec:
  containers: [{name: c, image: i}]
  securityContext: {appArmorProfile: {type: Localhost, localhostProfile: " p"}}
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: annotated-0, annotations: {seccomp.security.alpha.kubernetes.io/pod: "runtime/default", container.seccomp.security.alpha.kubernetes.io/c: "runtime/default",
    container.apparmor.security.beta.kubernetes.io/c: "runtime/default"}}
spec:
  containers: [{name: c, image: i}]
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: annotated-1, annotations: {seccomp.security.alpha.kubernetes.io/pod: "docker/default", container.seccomp.security.alpha.kubernetes.io/c: "docker/default",
    container.apparmor.security.beta.kubernetes.io/c: "docker/default"}}
spec:
  containers: [{name: c, image: i}]
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: annotated-2, annotations: {seccomp.security.alpha.kubernetes.io/pod: "unconfined", container.seccomp.security.alpha.kubernetes.io/c: "unconfined",
    container.apparmor.security.beta.kubernetes.io/c: "unconfined"}}
spec:
  containers: [{name: c, image: i}]
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: annotated-3, annotations: {seccomp.security.alpha.kubernetes.io/pod: "localhost/p", container.seccomp.security.alpha.kubernetes.io/c: "localhost/p",
    container.apparmor.security.beta.kubernetes.io/c: "localhost/p"}}
spec:
  containers: [{name: c, image: i}]
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: annotated-4, annotations: {seccomp.security.alpha.kubernetes.io/pod: "localhost/", container.seccomp.security.alpha.kubernetes.io/c: "localhost/",
    container.apparmor.security.beta.kubernetes.io/c: "localhost/"}}
spec:
  containers: [{name: c, image: i}]
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: annotated-5, annotations: {seccomp.security.alpha.kubernetes.io/pod: "localhost/../p", container.seccomp.security.alpha.kubernetes.io/c: "localhost/../p",
    container.apparmor.security.beta.kubernetes.io/c: "localhost/../p"}}
spec:
  containers: [{name: c, image: i}]
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: annotated-6, annotations: {seccomp.security.alpha.kubernetes.io/pod: "", container.seccomp.security.alpha.kubernetes.io/c: "",
    container.apparmor.security.beta.kubernetes.io/c: ""}}
spec:
  containers: [{name: c, image: i}]
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: no-such-container, annotations: {container.apparmor.security.beta.kubernetes.io/d: unconfined, container.seccomp.security.alpha.kubernetes.io/d: unconfined}}
spec:
  containers: [{name: c, image: i}]
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: pod-field-0, annotations: {container.apparmor.security.beta.kubernetes.io/c: runtime/default}}
spec:
  containers: [{name: c, image: i}]
  securityContext: {seccompProfile: {type: RuntimeDefault}, appArmorProfile: {type: RuntimeDefault}}
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: both-fields-0, annotations: {seccomp.security.alpha.kubernetes.io/pod: runtime/default, container.seccomp.security.alpha.kubernetes.io/c: runtime/default,
    container.apparmor.security.beta.kubernetes.io/c: runtime/default}}
spec:
  containers: [{name: c, image: i, securityContext: {seccompProfile: {type: RuntimeDefault}, appArmorProfile: {type: RuntimeDefault}}}]
  securityContext: {seccompProfile: {type: RuntimeDefault}, appArmorProfile: {type: RuntimeDefault}}
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: pod-field-1, annotations: {container.apparmor.security.beta.kubernetes.io/c: unconfined}}
spec:
  containers: [{name: c, image: i}]
  securityContext: {seccompProfile: {type: RuntimeDefault}, appArmorProfile: {type: RuntimeDefault}}
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: both-fields-1, annotations: {seccomp.security.alpha.kubernetes.io/pod: unconfined, container.seccomp.security.alpha.kubernetes.io/c: unconfined,
    container.apparmor.security.beta.kubernetes.io/c: unconfined}}
spec:
  containers: [{name: c, image: i, securityContext: {seccompProfile: {type: RuntimeDefault}, appArmorProfile: {type: RuntimeDefault}}}]
  securityContext: {seccompProfile: {type: RuntimeDefault}, appArmorProfile: {type: RuntimeDefault}}
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: pod-field-2, annotations: {container.apparmor.security.beta.kubernetes.io/c: localhost/q}}
spec:
  containers: [{name: c, image: i}]
  securityContext: {seccompProfile: {type: Localhost, localhostProfile: p}, appArmorProfile: {type: Localhost, localhostProfile: p}}
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: both-fields-2, annotations: {seccomp.security.alpha.kubernetes.io/pod: localhost/q, container.seccomp.security.alpha.kubernetes.io/c: localhost/q,
    container.apparmor.security.beta.kubernetes.io/c: localhost/q}}
spec:
  containers: [{name: c, image: i, securityContext: {seccompProfile: {type: Localhost, localhostProfile: p}, appArmorProfile: {type: Localhost, localhostProfile: p}}}]
  securityContext: {seccompProfile: {type: Localhost, localhostProfile: p}, appArmorProfile: {type: Localhost, localhostProfile: p}}
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: annotated-windows, annotations: {container.apparmor.security.beta.kubernetes.io/c: unconfined}}
spec:
  containers: [{name: c, image: i}]
  os: {name: windows}
---
# as-is
apiVersion: v1
kind: PodTemplate
metadata: {name: annotated-0}
template:
  metadata: {annotations: {seccomp.security.alpha.kubernetes.io/pod: "runtime/default", container.seccomp.security.alpha.kubernetes.io/c: "runtime/default",
    container.apparmor.security.beta.kubernetes.io/c: "runtime/default"}}
  spec:
    containers: [{name: c, image: i}]
---
# as-is
apiVersion: v1
kind: PodTemplate
metadata: {name: annotated-1}
template:
  metadata: {annotations: {seccomp.security.alpha.kubernetes.io/pod: "docker/default", container.seccomp.security.alpha.kubernetes.io/c: "docker/default",
    container.apparmor.security.beta.kubernetes.io/c: "docker/default"}}
  spec:
    containers: [{name: c, image: i}]
---
# as-is
apiVersion: v1
kind: PodTemplate
metadata: {name: annotated-2}
template:
  metadata: {annotations: {seccomp.security.alpha.kubernetes.io/pod: "unconfined", container.seccomp.security.alpha.kubernetes.io/c: "unconfined",
    container.apparmor.security.beta.kubernetes.io/c: "unconfined"}}
  spec:
    containers: [{name: c, image: i}]
---
# as-is
apiVersion: v1
kind: PodTemplate
metadata: {name: annotated-3}
template:
  metadata: {annotations: {seccomp.security.alpha.kubernetes.io/pod: "localhost/p", container.seccomp.security.alpha.kubernetes.io/c: "localhost/p",
    container.apparmor.security.beta.kubernetes.io/c: "localhost/p"}}
  spec:
    containers: [{name: c, image: i}]
---
# as-is
apiVersion: v1
kind: PodTemplate
metadata: {name: annotated-4}
template:
  metadata: {annotations: {seccomp.security.alpha.kubernetes.io/pod: "localhost/", container.seccomp.security.alpha.kubernetes.io/c: "localhost/",
    container.apparmor.security.beta.kubernetes.io/c: "localhost/"}}
  spec:
    containers: [{name: c, image: i}]
---
# as-is
apiVersion: v1
kind: PodTemplate
metadata: {name: annotated-5}
template:
  metadata: {annotations: {seccomp.security.alpha.kubernetes.io/pod: "localhost/../p", container.seccomp.security.alpha.kubernetes.io/c: "localhost/../p",
    container.apparmor.security.beta.kubernetes.io/c: "localhost/../p"}}
  spec:
    containers: [{name: c, image: i}]
---
# as-is
apiVersion: v1
kind: PodTemplate
metadata: {name: annotated-6}
template:
  metadata: {annotations: {seccomp.security.alpha.kubernetes.io/pod: "", container.seccomp.security.alpha.kubernetes.io/c: "",
    container.apparmor.security.beta.kubernetes.io/c: ""}}
  spec:
    containers: [{name: c, image: i}]
---
# as-is
apiVersion: v1
kind: PodTemplate
metadata: {name: no-such-container}
template:
  metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/d: unconfined, container.seccomp.security.alpha.kubernetes.io/d: unconfined}}
  spec:
    containers: [{name: c, image: i}]
---
# as-is
apiVersion: v1
kind: PodTemplate
metadata: {name: pod-field-0}
template:
  metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/c: runtime/default}}
  spec:
    containers: [{name: c, image: i}]
    securityContext: {seccompProfile: {type: RuntimeDefault}, appArmorProfile: {type: RuntimeDefault}}
---
# as-is
apiVersion: v1
kind: PodTemplate
metadata: {name: both-fields-0}
template:
  metadata: {annotations: {seccomp.security.alpha.kubernetes.io/pod: runtime/default, container.seccomp.security.alpha.kubernetes.io/c: runtime/default,
    container.apparmor.security.beta.kubernetes.io/c: runtime/default}}
  spec:
    containers: [{name: c, image: i, securityContext: {seccompProfile: {type: RuntimeDefault}, appArmorProfile: {type: RuntimeDefault}}}]
    securityContext: {seccompProfile: {type: RuntimeDefault}, appArmorProfile: {type: RuntimeDefault}}
---
# as-is
apiVersion: v1
kind: PodTemplate
metadata: {name: pod-field-1}
template:
  metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/c: unconfined}}
  spec:
    containers: [{name: c, image: i}]
    securityContext: {seccompProfile: {type: RuntimeDefault}, appArmorProfile: {type: RuntimeDefault}}
---
# as-is
apiVersion: v1
kind: PodTemplate
metadata: {name: both-fields-1}
template:
  metadata: {annotations: {seccomp.security.alpha.kubernetes.io/pod: unconfined, container.seccomp.security.alpha.kubernetes.io/c: unconfined,
    container.apparmor.security.beta.kubernetes.io/c: unconfined}}
  spec:
    containers: [{name: c, image: i, securityContext: {seccompProfile: {type: RuntimeDefault}, appArmorProfile: {type: RuntimeDefault}}}]
    securityContext: {seccompProfile: {type: RuntimeDefault}, appArmorProfile: {type: RuntimeDefault}}
---
# as-is
apiVersion: v1
kind: PodTemplate
metadata: {name: pod-field-2}
template:
  metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/c: localhost/q}}
  spec:
    containers: [{name: c, image: i}]
    securityContext: {seccompProfile: {type: Localhost, localhostProfile: p}, appArmorProfile: {type: Localhost, localhostProfile: p}}
---
# as-is
apiVersion: v1
kind: PodTemplate
metadata: {name: both-fields-2}
template:
  metadata: {annotations: {seccomp.security.alpha.kubernetes.io/pod: localhost/q, container.seccomp.security.alpha.kubernetes.io/c: localhost/q,
    container.apparmor.security.beta.kubernetes.io/c: localhost/q}}
  spec:
    containers: [{name: c, image: i, securityContext: {seccompProfile: {type: Localhost, localhostProfile: p}, appArmorProfile: {type: Localhost, localhostProfile: p}}}]
    securityContext: {seccompProfile: {type: Localhost, localhostProfile: p}, appArmorProfile: {type: Localhost, localhostProfile: p}}
---
# as-is
apiVersion: v1
kind: PodTemplate
metadata: {name: annotated-windows}
template:
  metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/c: unconfined}}
  spec:
    containers: [{name: c, image: i}]
    os: {name: windows}
---
# only: metadata.annotations
apiVersion: v1
kind: Pod
metadata: {name: annotated, annotations: {container.apparmor.security.beta.kubernetes.io/c: unconfined, seccomp.security.alpha.kubernetes.io/pod: unconfined}}
spec:
  containers: [{name: c, image: i}]
