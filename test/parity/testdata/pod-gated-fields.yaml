# flags: --feature-gates=ClusterTrustBundleProjection=true,PodCertificateRequest=true,ImageVolume=true,EnvFiles=true
# flags: --feature-gates=ContainerRestartRules=true,ContainerStopSignals=true,HostnameOverride=true
# flags: --feature-gates=ResourceHealthStatus=true,DRAExtendedResource=true,ClearingNominatedNodeNameAfterBinding=true
# reference-flags: --feature-gates=ClusterTrustBundle=true
---
# create-only
# only: spec.volumes[0].projected.sources[0].clusterTrustBundle spec.volumes[0].projected.sources[1].clusterTrustBundle spec.volumes[0].projected.sources[2].podCertificate
apiVersion: v1
kind: Pod
metadata: {name: projected}
spec:
  containers: [{name: c, image: i}]
  volumes:
  - name: v
    projected:
      sources:
      - clusterTrustBundle: {name: "example.com:signer:a", optional: true, path: other}
      - clusterTrustBundle: {signerName: example.com/signer, labelSelector: {matchLabels: {a: b}}, path: b}
      - podCertificate: {signerName: example.com/signer, keyType: ED25519, maxExpirationSeconds: 3600,
          credentialBundlePath: c, keyPath: d, certificateChainPath: e}
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: signers}
spec:
  containers: [{name: c, image: i}]
  volumes:
  - name: v
    projected:
      sources:
      - podCertificate: {signerName: "a.b/c", keyType: RSA3072, maxExpirationSeconds: 7862400, keyPath: k0}
      - podCertificate: {signerName: "a.b/c", keyType: RSA3072, maxExpirationSeconds: 7862401, keyPath: k1}
      - podCertificate: {signerName: "kubernetes.io/a", keyType: RSA3072, maxExpirationSeconds: 86400, keyPath: k2}
      - podCertificate: {signerName: "kubernetes.io/a", keyType: RSA3072, maxExpirationSeconds: 86401, keyPath: k3}
      - podCertificate: {signerName: "a.kubernetes.io/a", keyType: RSA3072, maxExpirationSeconds: 86401, keyPath: k4}
      - podCertificate: {signerName: "a/b", keyType: RSA3072, maxExpirationSeconds: 3600, keyPath: k5}
      - podCertificate: {signerName: "a.b/", keyType: RSA3072, maxExpirationSeconds: 3600, keyPath: k6}
      - podCertificate: {signerName: "a.b/c/d", keyType: RSA3072, maxExpirationSeconds: 3600, keyPath: k7}
      - podCertificate: {signerName: "a.b/c.D", keyType: RSA3072, maxExpirationSeconds: 3600, keyPath: k8}
      - podCertificate: {signerName: a.b/c, keyType: RSA4096}
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: bundle-names}
spec:
  containers: [{name: c, image: i}]
  volumes:
  - name: v
    projected:
      sources:
      - clusterTrustBundle: {name: "a", path: p0}
      - clusterTrustBundle: {name: "a:b", path: p1}
      - clusterTrustBundle: {name: "a.b:c:", path: p2}
      - clusterTrustBundle: {name: "A.b:c:d", path: p3}
      - clusterTrustBundle: {name: "a/b:c", path: p4}
      - clusterTrustBundle: {name: ":a", path: p5}
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: overlaps}
spec:
  containers: [{name: c, image: i}]
  volumes:
  - name: v
    projected:
      sources:
      - clusterTrustBundle: {name: b, path: a}
      - clusterTrustBundle: {signerName: a.b/c, path: a/b}
      - podCertificate: {signerName: a.b/c, keyType: ED25519, credentialBundlePath: a/c, keyPath: a/d, certificateChainPath: a/e}
---
# create-only
# only: spec.volumes[0].image template.spec.volumes[0].image
apiVersion: v1
kind: Pod
metadata: {name: image}
spec:
  containers: [{name: c, image: i, volumeMounts: [{name: v, mountPath: /v, subPath: s}]}]
  volumes: [{name: v, image: {reference: r, pullPolicy: Never}}]
---
# create-only
# only: spec.volumes[0].image template.spec.volumes[0].image
apiVersion: v1
kind: PodTemplate
metadata: {name: image}
template:
  spec:
    containers: [{name: c, image: i, volumeMounts: [{name: v, mountPath: /v, subPath: s}]}]
    volumes: [{name: v, image: {reference: r, pullPolicy: Never}}]
---
# create-only
# only: spec.containers[0].env[0].valueFrom spec.volumes[0].name
apiVersion: v1
kind: Pod
metadata: {name: env-file}
spec:
  containers: [{name: c, image: i, env: [{name: A, valueFrom: {fileKeyRef: {volumeName: v, path: p, key: k, optional: true}}}]}]
  volumes: [{name: v}, {name: other, hostPath: {path: /a}}]
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: env-file-in-a-bad-volume}
spec:
  containers: [{name: c, image: i, env: [{name: A, valueFrom: {fileKeyRef: {volumeName: v, path: p, key: k}}}]}]
  volumes: [{name: v, emptyDir: {sizeLimit: -1}}]
---
# create-only
# only: spec.hostnameOverride spec.hostNetwork spec.setHostnameAsFQDN
apiVersion: v1
kind: Pod
metadata: {name: hostname}
spec:
  containers: [{name: c, image: i}]
  hostnameOverride: a.b
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: long-hostname}
spec:
  containers: [{name: c, image: i}]
  hostnameOverride: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb
---
# create-only
# only: spec.os spec.containers[0].lifecycle.stopSignal
apiVersion: v1
kind: Pod
metadata: {name: signal}
spec:
  containers: [{name: c, image: i, lifecycle: {stopSignal: SIGHUP}}]
  os: {name: linux}
---
# create-only
# only: spec.containers[0].restartPolicy spec.containers[0].restartPolicyRules spec.initContainers[0].restartPolicy spec.initContainers[0].restartPolicyRules
apiVersion: v1
kind: Pod
metadata: {name: rules}
spec:
  containers: [{name: c, image: i, restartPolicy: Never, restartPolicyRules: [{action: Restart, exitCodes: {operator: In, values: [42]}}]}]
  initContainers: [{name: i, image: i, restartPolicy: Never, restartPolicyRules: [{action: Restart, exitCodes: {operator: In, values: [42]}}]}]
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: sidecar-rules}
spec:
  containers: [{name: c, image: i}]
  initContainers: [{name: i, image: i, restartPolicy: Always, restartPolicyRules: [{action: Restart, exitCodes: {operator: In, values: [42]}}]}]
---
# as-is
apiVersion: v1
kind: Pod
metadata: {name: rule-counts}
spec:
  containers:
  - name: c
    image: i
    restartPolicy: Never
    restartPolicyRules:
    - {action: Restart, exitCodes: {operator: In, values: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29,
      30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50, 51, 52, 53, 54, 55,
      56, 57, 58, 59, 60, 61, 62, 63, 64, 65, 66, 67, 68, 69, 70, 71, 72, 73, 74, 75, 76, 77, 78, 79, 80, 81,
      82, 83, 84, 85, 86, 87, 88, 89, 90, 91, 92, 93, 94, 95, 96, 97, 98, 99, 100, 101, 102, 103, 104, 105, 106,
      107, 108, 109, 110, 111, 112, 113, 114, 115, 116, 117, 118, 119, 120, 121, 122, 123, 124, 125, 126, 127,
      128, 129, 130, 131, 132, 133, 134, 135, 136, 137, 138, 139, 140, 141, 142, 143, 144, 145, 146, 147, 148,
      149, 150, 151, 152, 153, 154, 155, 156, 157, 158, 159, 160, 161, 162, 163, 164, 165, 166, 167, 168, 169,
      170, 171, 172, 173, 174, 175, 176, 177, 178, 179, 180, 181, 182, 183, 184, 185, 186, 187, 188, 189, 190,
      191, 192, 193, 194, 195, 196, 197, 198, 199, 200, 201, 202, 203, 204, 205, 206, 207, 208, 209, 210, 211,
      212, 213, 214, 215, 216, 217, 218, 219, 220, 221, 222, 223, 224, 225, 226, 227, 228, 229, 230, 231, 232,
      233, 234, 235, 236, 237, 238, 239, 240, 241, 242, 243, 244, 245, 246, 247, 248, 249, 250, 251, 252, 253,
      254, 255]}}
    - &rule {action: Restart, exitCodes: {operator: NotIn}}
    - *rule
    - *rule
    - *rule
    - *rule
    - *rule
    - *rule
    - *rule
    - *rule
    - *rule
    - *rule
    - *rule
    - *rule
    - *rule
    - *rule
    - *rule
    - *rule
    - *rule
    - *rule
    - *rule
---
# setup
apiVersion: v1
kind: Pod
metadata: {name: restarts-always}
spec:
  restartPolicy: Always
  initContainers:
  - {name: ia, image: i, restartPolicy: Never, restartPolicyRules: [{action: Restart, exitCodes: {operator: In, values: [42]}}]}
  - {name: ib, image: i, restartPolicy: Never, restartPolicyRules: [{action: Restart, exitCodes: {operator: In, values: [42]}}]}
  - {name: ic, image: i, restartPolicy: OnFailure}
  - {name: id, image: i, restartPolicy: OnFailure}
  - {name: ie, image: i, restartPolicy: Always}
  - {name: if, image: i, tty: true}
  containers:
  - {name: a, image: i, restartPolicy: Never, restartPolicyRules: [{action: Restart, exitCodes: {operator: In, values: [42]}}]}
  - {name: b, image: i, restartPolicy: Never, restartPolicyRules: [{action: Restart, exitCodes: {operator: In, values: [42]}}]}
  - {name: c, image: i, restartPolicy: OnFailure}
  - {name: d, image: i, restartPolicy: OnFailure}
  - {name: e, image: i, restartPolicy: Always}
  - {name: f, image: i, tty: true}
status:
  initContainerStatuses:
  - {name: ia, state: {terminated: {exitCode: 42}}}
  - {name: ib, state: {terminated: {exitCode: 1}}}
  - {name: ic, state: {terminated: {exitCode: 1}}}
  - {name: id, state: {terminated: {exitCode: 0}}}
  - {name: ie, state: {terminated: {exitCode: 0}}}
  - {name: if, state: {terminated: {exitCode: 1}}}
  containerStatuses:
  - {name: a, state: {terminated: {exitCode: 42}}}
  - {name: b, state: {terminated: {exitCode: 1}}}
  - {name: c, state: {terminated: {exitCode: 1}}}
  - {name: d, state: {terminated: {exitCode: 0}}}
  - {name: e, state: {terminated: {exitCode: 0}}}
  - {name: f, state: {terminated: {exitCode: 1}}}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/pods/restarts-always/status
apiVersion: v1
kind: Pod
metadata: {name: restarts-always}
spec: {}
status:
  initContainerStatuses: [{name: ia}, {name: ib}, {name: ic}, {name: id}, {name: ie}, {name: if}]
  containerStatuses: [{name: a}, {name: b}, {name: c}, {name: d}, {name: e}, {name: f}]
---
# setup
apiVersion: v1
kind: Pod
metadata: {name: restarts-never}
spec:
  restartPolicy: Never
  initContainers:
  - {name: ia, image: i, restartPolicy: Never, restartPolicyRules: [{action: Restart, exitCodes: {operator: In, values: [42]}}]}
  - {name: ib, image: i, restartPolicy: Never, restartPolicyRules: [{action: Restart, exitCodes: {operator: In, values: [42]}}]}
  - {name: ic, image: i, restartPolicy: OnFailure}
  - {name: id, image: i, restartPolicy: OnFailure}
  - {name: ie, image: i, restartPolicy: Always}
  - {name: if, image: i, tty: true}
  containers:
  - {name: a, image: i, restartPolicy: Never, restartPolicyRules: [{action: Restart, exitCodes: {operator: In, values: [42]}}]}
  - {name: b, image: i, restartPolicy: Never, restartPolicyRules: [{action: Restart, exitCodes: {operator: In, values: [42]}}]}
  - {name: c, image: i, restartPolicy: OnFailure}
  - {name: d, image: i, restartPolicy: OnFailure}
  - {name: e, image: i, restartPolicy: Always}
  - {name: f, image: i, tty: true}
status:
  initContainerStatuses:
  - {name: ia, state: {terminated: {exitCode: 42}}}
  - {name: ib, state: {terminated: {exitCode: 1}}}
  - {name: ic, state: {terminated: {exitCode: 1}}}
  - {name: id, state: {terminated: {exitCode: 0}}}
  - {name: ie, state: {terminated: {exitCode: 0}}}
  - {name: if, state: {terminated: {exitCode: 1}}}
  containerStatuses:
  - {name: a, state: {terminated: {exitCode: 42}}}
  - {name: b, state: {terminated: {exitCode: 1}}}
  - {name: c, state: {terminated: {exitCode: 1}}}
  - {name: d, state: {terminated: {exitCode: 0}}}
  - {name: e, state: {terminated: {exitCode: 0}}}
  - {name: f, state: {terminated: {exitCode: 1}}}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/pods/restarts-never/status
apiVersion: v1
kind: Pod
metadata: {name: restarts-never}
spec: {}
status:
  initContainerStatuses: [{name: ia}, {name: ib}, {name: ic}, {name: id}, {name: ie}, {name: if}]
  containerStatuses: [{name: a}, {name: b}, {name: c}, {name: d}, {name: e}, {name: f}]
---
# only: status.containerStatuses[0].allocatedResourcesStatus status.containerStatuses[0].name status.ephemeralContainerStatuses[0].allocatedResourcesStatus
# only: status.extendedResourceClaimStatus status.nominatedNodeName
apiVersion: v1
kind: Pod
metadata: {name: health}
spec:
  nodeName: node
  resourceClaims: [{name: gpu, resourceClaimName: g}]
  containers: [{name: c, image: i, resources: {limits: {example.com/gpu: 1}, claims: [{name: gpu, request: r}]}}]
status:
  extendedResourceClaimStatus:
    resourceClaimName: e
    requestMappings: [{containerName: c, resourceName: example.com/gpu, requestName: r}]
  ephemeralContainerStatuses: [{name: e}]
  containerStatuses:
  - name: c
    stopSignal: SIGTERM
    allocatedResourcesStatus:
    - {name: example.com/gpu, resources: [{resourceID: a, health: Healthy}]}
    - {name: "claim:gpu/r"}
---
# setup
apiVersion: v1
kind: Pod
metadata: {name: nominated}
spec:
  containers: [{name: c, image: i}]
status: {nominatedNodeName: other}
---
# setup
# send: POST /api/v1/namespaces/$NS/pods/nominated/binding
apiVersion: v1
kind: Binding
metadata: {name: nominated}
target: {apiVersion: v1, kind: Node, name: node}
---
# as-is
# send: GET /api/v1/namespaces/$NS/pods/nominated
{}
