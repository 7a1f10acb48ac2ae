# Kinds that kube-apiserver has as alpha or beta, and that are generally available in 1.37.
# reference-flags: --runtime-config=admissionregistration.k8s.io/v1beta1=true,certificates.k8s.io/v1beta1=true,resource.k8s.io/v1alpha3=true
# reference-flags: --feature-gates=MutatingAdmissionPolicy=true,ClusterTrustBundle=true,DRADeviceTaints=true,DRAPartitionableDevices=true,DRADeviceBindingConditions=true,DRAConsumableCapacity=true,DRAExtendedResource=true
# coracle-flags: --emulated-version=1.37
# rename: admissionregistration.k8s.io/v1beta1 admissionregistration.k8s.io/v1
# rename: certificates.k8s.io/v1beta1 certificates.k8s.io/v1
# rename: resource.k8s.io/v1alpha3 resource.k8s.io/v1
# kube-apiserver's DeviceTaintRule has no status yet.
# ignoring: status
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata: {name: full}
spec:
  failurePolicy: Ignore
  reinvocationPolicy: IfNeeded
  paramKind: {apiVersion: none.example.com/v1, kind: Limit}
  matchConstraints:
    matchPolicy: Exact
    namespaceSelector: {matchLabels: {a: b}}
    objectSelector: {matchLabels: {a: b}}
    resourceRules: [{operations: [CREATE], apiGroups: [none.example.com], apiVersions: [v1], resources: [things], resourceNames: [a], scope: Cluster}]
    excludeResourceRules: [{operations: [UPDATE], apiGroups: [none.example.com], apiVersions: [v1], resources: [things]}]
  matchConditions: [{name: a, expression: "params.on == true"}]
  variables: [{name: size, expression: object.spec.size}]
  mutations:
  - {patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{spec: Object.spec{size: variables.size}}"}}
  - {patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'add', path: '/' + jsonpatch.escapeKey('a/b'), value: 1}]"}}
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata: {name: full}
spec:
  policyName: none
  paramRef: {name: a, namespace: b, parameterNotFoundAction: Allow}
  matchResources:
    resourceRules: [{operations: [CREATE], apiGroups: [none.example.com], apiVersions: [v1], resources: [things]}]
    excludeResourceRules: [{operations: [CREATE], apiGroups: [none.example.com], apiVersions: [v1], resources: [things]}]
---
# as-is
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata: {name: types}
spec:
  reinvocationPolicy: Never
  matchConstraints: {resourceRules: [{operations: [CREATE], apiGroups: [none.example.com], apiVersions: [v1], resources: [things]}]}
  variables: [{name: a, expression: "Object{}"}]
  mutations:
  - {patchType: ApplyConfiguration, applyConfiguration: {expression: "[JSONPatch{op: 'add'}]"}}
  - {patchType: ApplyConfiguration, applyConfiguration: {expression: "Object.spec{}"}}
  - {patchType: ApplyConfiguration, applyConfiguration: {expression: object}}
  - {patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{a: params.a}"}}
  - {patchType: JSONPatch, jsonPatch: {expression: "Object{}"}}
  - {patchType: JSONPatch, jsonPatch: {expression: "[]"}}
  - {patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{other: 1}]"}}
---
apiVersion: certificates.k8s.io/v1beta1
kind: ClusterTrustBundle
metadata: {name: "example.com:signer:a"}
spec:
  signerName: example.com/signer
  trustBundle: "-----BEGIN CERTIFICATE-----\nMIIBOjCB4aADAgECAgEBMAoGCCqGSM49BAMCMAwxCjAIBgNVBAMMAWEwIBcNMjYx\nMjI1MTY1MTM3WhgPMjEyNjEyMDExNjUxMzdaMAwxCjAIBgNVBAMMAWEwWTATBgcq\nhkjOPQIBBggqhkjOPQMBBwNCAAR6LlGcSbvZkRCwl0ZWXYGHwzoT2GkWYzGkR180\nN0zgvBy5vafWpEyOEwMBLRNg34+PEt/FpNMLAYmMbtFql29UozIwMDAPBgNVHRMB\nAf8EBTADAQH/MB0GA1UdDgQWBBRz6hN505hhMNRmk1tn7ylpwwTYVzAKBggqhkjO\nPQQDAgNIADBFAiEAlgtMI+b8X3NL3ptXOtL9DMAVym2gAOCybdnBIdDQPjoCIEvE\nCWPT4VKFclVaS2UwCclPlDqJMhcSPQxfpHuNRyTl\n-----END CERTIFICATE-----\ntext\n-----BEGIN CERTIFICATE-----\nMIIBOzCB4aADAgECAgEBMAoGCCqGSM49BAMCMAwxCjAIBgNVBAMMAWIwIBcNMjYx\nMjI1MTY1MTM3WhgPMjEyNjEyMDExNjUxMzdaMAwxCjAIBgNVBAMMAWIwWTATBgcq\nhkjOPQIBBggqhkjOPQMBBwNCAAR6LlGcSbvZkRCwl0ZWXYGHwzoT2GkWYzGkR180\nN0zgvBy5vafWpEyOEwMBLRNg34+PEt/FpNMLAYmMbtFql29UozIwMDAPBgNVHRMB\nAf8EBTADAQH/MB0GA1UdDgQWBBRz6hN505hhMNRmk1tn7ylpwwTYVzAKBggqhkjO\nPQQDAgNJADBGAiEAmY5nhQ/UELHHBP95Y4LVr0LCxTI078JVudDmhB48QIQCIQD7\nhwSKxYd9yEhRMjE30Ugrs2e+iP+MrQjKHmM9/OkAYg==\n-----END CERTIFICATE-----\n"
---
apiVersion: certificates.k8s.io/v1beta1
kind: ClusterTrustBundle
metadata: {name: unsigned}
spec:
  trustBundle: "-----BEGIN CERTIFICATE-----\nMIIBOjCB4aADAgECAgEBMAoGCCqGSM49BAMCMAwxCjAIBgNVBAMMAWEwIBcNMjYx\nMjI1MTY1MTM3WhgPMjEyNjEyMDExNjUxMzdaMAwxCjAIBgNVBAMMAWEwWTATBgcq\nhkjOPQIBBggqhkjOPQMBBwNCAAR6LlGcSbvZkRCwl0ZWXYGHwzoT2GkWYzGkR180\nN0zgvBy5vafWpEyOEwMBLRNg34+PEt/FpNMLAYmMbtFql29UozIwMDAPBgNVHRMB\nAf8EBTADAQH/MB0GA1UdDgQWBBRz6hN505hhMNRmk1tn7ylpwwTYVzAKBggqhkjO\nPQQDAgNIADBFAiEAlgtMI+b8X3NL3ptXOtL9DMAVym2gAOCybdnBIdDQPjoCIEvE\nCWPT4VKFclVaS2UwCclPlDqJMhcSPQxfpHuNRyTl\n-----END CERTIFICATE-----\n"
---
# as-is
apiVersion: certificates.k8s.io/v1beta1
kind: ClusterTrustBundle
metadata: {name: twice}
spec:
  trustBundle: "-----BEGIN CERTIFICATE-----\nMIIBOjCB4aADAgECAgEBMAoGCCqGSM49BAMCMAwxCjAIBgNVBAMMAWEwIBcNMjYx\nMjI1MTY1MTM3WhgPMjEyNjEyMDExNjUxMzdaMAwxCjAIBgNVBAMMAWEwWTATBgcq\nhkjOPQIBBggqhkjOPQMBBwNCAAR6LlGcSbvZkRCwl0ZWXYGHwzoT2GkWYzGkR180\nN0zgvBy5vafWpEyOEwMBLRNg34+PEt/FpNMLAYmMbtFql29UozIwMDAPBgNVHRMB\nAf8EBTADAQH/MB0GA1UdDgQWBBRz6hN505hhMNRmk1tn7ylpwwTYVzAKBggqhkjO\nPQQDAgNIADBFAiEAlgtMI+b8X3NL3ptXOtL9DMAVym2gAOCybdnBIdDQPjoCIEvE\nCWPT4VKFclVaS2UwCclPlDqJMhcSPQxfpHuNRyTl\n-----END CERTIFICATE-----\n-----BEGIN CERTIFICATE-----\nMIIBOjCB4aADAgECAgEBMAoGCCqGSM49BAMCMAwxCjAIBgNVBAMMAWEwIBcNMjYx\nMjI1MTY1MTM3WhgPMjEyNjEyMDExNjUxMzdaMAwxCjAIBgNVBAMMAWEwWTATBgcq\nhkjOPQIBBggqhkjOPQMBBwNCAAR6LlGcSbvZkRCwl0ZWXYGHwzoT2GkWYzGkR180\nN0zgvBy5vafWpEyOEwMBLRNg34+PEt/FpNMLAYmMbtFql29UozIwMDAPBgNVHRMB\nAf8EBTADAQH/MB0GA1UdDgQWBBRz6hN505hhMNRmk1tn7ylpwwTYVzAKBggqhkjO\nPQQDAgNIADBFAiEAlgtMI+b8X3NL3ptXOtL9DMAVym2gAOCybdnBIdDQPjoCIEvE\nCWPT4VKFclVaS2UwCclPlDqJMhcSPQxfpHuNRyTl\n-----END CERTIFICATE-----\n"
---
# as-is
apiVersion: certificates.k8s.io/v1beta1
kind: ClusterTrustBundle
metadata: {name: leaf}
spec:
  trustBundle: "-----BEGIN CERTIFICATE-----\nMIIBNDCB26ADAgECAgEBMAoGCCqGSM49BAMCMAwxCjAIBgNVBAMMAWwwIBcNMjYx\nMjI1MTY1MTM3WhgPMjEyNjEyMDExNjUxMzdaMAwxCjAIBgNVBAMMAWwwWTATBgcq\nhkjOPQIBBggqhkjOPQMBBwNCAAR6LlGcSbvZkRCwl0ZWXYGHwzoT2GkWYzGkR180\nN0zgvBy5vafWpEyOEwMBLRNg34+PEt/FpNMLAYmMbtFql29UoywwKjAJBgNVHRME\nAjAAMB0GA1UdDgQWBBRz6hN505hhMNRmk1tn7ylpwwTYVzAKBggqhkjOPQQDAgNI\nADBFAiBfTFP6lfyTgOL/jrtBI91x++qCtguRHeY2iEpC7/nmDwIhALU1WeCS8iwW\nlenchWLCwrRp+8l9hhAG0VjC2+G2uZN2\n-----END CERTIFICATE-----\n"
---
# as-is
apiVersion: certificates.k8s.io/v1beta1
kind: ClusterTrustBundle
metadata: {name: request}
spec:
  trustBundle: "-----BEGIN CERTIFICATE-----\nMIIBOjCB4aADAgECAgEBMAoGCCqGSM49BAMCMAwxCjAIBgNVBAMMAWEwIBcNMjYx\nMjI1MTY1MTM3WhgPMjEyNjEyMDExNjUxMzdaMAwxCjAIBgNVBAMMAWEwWTATBgcq\nhkjOPQIBBggqhkjOPQMBBwNCAAR6LlGcSbvZkRCwl0ZWXYGHwzoT2GkWYzGkR180\nN0zgvBy5vafWpEyOEwMBLRNg34+PEt/FpNMLAYmMbtFql29UozIwMDAPBgNVHRMB\nAf8EBTADAQH/MB0GA1UdDgQWBBRz6hN505hhMNRmk1tn7ylpwwTYVzAKBggqhkjO\nPQQDAgNIADBFAiEAlgtMI+b8X3NL3ptXOtL9DMAVym2gAOCybdnBIdDQPjoCIEvE\nCWPT4VKFclVaS2UwCclPlDqJMhcSPQxfpHuNRyTl\n-----END CERTIFICATE-----\n-----BEGIN CERTIFICATE REQUEST-----\nMIHFMG4CAQAwDDEKMAgGA1UEAwwBYTBZMBMGByqGSM49AgEGCCqGSM49AwEHA0IA\nBHouUZxJu9mRELCXRlZdgYfDOhPYaRZjMaRHXzQ3TOC8HLm9p9akTI4TAwEtE2Df\nj48S38Wk0wsBiYxu0WqXb1SgADAKBggqhkjOPQQDAgNHADBEAiBsJrvHo7BYC5Sb\nOUSHVJYQD3yiC2LltxDsrVrf2ldt2wIgVvVIbD57DGILe26KCek6msfmVIFTOqHp\nPMS50zNoVtU=\n-----END CERTIFICATE REQUEST-----\n"
---
# as-is
apiVersion: certificates.k8s.io/v1beta1
kind: ClusterTrustBundle
metadata: {name: headers}
spec:
  trustBundle: "-----BEGIN CERTIFICATE-----\nA: b\n\nMIIBOjCB4aADAgECAgEBMAoGCCqGSM49BAMCMAwxCjAIBgNVBAMMAWEwIBcNMjYx\nMjI1MTY1MTM3WhgPMjEyNjEyMDExNjUxMzdaMAwxCjAIBgNVBAMMAWEwWTATBgcq\nhkjOPQIBBggqhkjOPQMBBwNCAAR6LlGcSbvZkRCwl0ZWXYGHwzoT2GkWYzGkR180\nN0zgvBy5vafWpEyOEwMBLRNg34+PEt/FpNMLAYmMbtFql29UozIwMDAPBgNVHRMB\nAf8EBTADAQH/MB0GA1UdDgQWBBRz6hN505hhMNRmk1tn7ylpwwTYVzAKBggqhkjO\nPQQDAgNIADBFAiEAlgtMI+b8X3NL3ptXOtL9DMAVym2gAOCybdnBIdDQPjoCIEvE\nCWPT4VKFclVaS2UwCclPlDqJMhcSPQxfpHuNRyTl\n-----END CERTIFICATE-----\n"
---
# as-is
apiVersion: certificates.k8s.io/v1beta1
kind: ClusterTrustBundle
metadata: {name: garbled}
spec:
  trustBundle: "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"
---
# as-is
apiVersion: certificates.k8s.io/v1beta1
kind: ClusterTrustBundle
metadata: {name: "example.com:signer:"}
spec:
  signerName: example.com/signer
  trustBundle: "-----BEGIN CERTIFICATE-----\nMIIBOjCB4aADAgECAgEBMAoGCCqGSM49BAMCMAwxCjAIBgNVBAMMAWEwIBcNMjYx\nMjI1MTY1MTM3WhgPMjEyNjEyMDExNjUxMzdaMAwxCjAIBgNVBAMMAWEwWTATBgcq\nhkjOPQIBBggqhkjOPQMBBwNCAAR6LlGcSbvZkRCwl0ZWXYGHwzoT2GkWYzGkR180\nN0zgvBy5vafWpEyOEwMBLRNg34+PEt/FpNMLAYmMbtFql29UozIwMDAPBgNVHRMB\nAf8EBTADAQH/MB0GA1UdDgQWBBRz6hN505hhMNRmk1tn7ylpwwTYVzAKBggqhkjO\nPQQDAgNIADBFAiEAlgtMI+b8X3NL3ptXOtL9DMAVym2gAOCybdnBIdDQPjoCIEvE\nCWPT4VKFclVaS2UwCclPlDqJMhcSPQxfpHuNRyTl\n-----END CERTIFICATE-----\n"
---
# as-is
apiVersion: certificates.k8s.io/v1beta1
kind: ClusterTrustBundle
metadata: {name: "example.com:signer:a:b"}
spec:
  signerName: example.com/signer
  trustBundle: "-----BEGIN CERTIFICATE-----\nMIIBOjCB4aADAgECAgEBMAoGCCqGSM49BAMCMAwxCjAIBgNVBAMMAWEwIBcNMjYx\nMjI1MTY1MTM3WhgPMjEyNjEyMDExNjUxMzdaMAwxCjAIBgNVBAMMAWEwWTATBgcq\nhkjOPQIBBggqhkjOPQMBBwNCAAR6LlGcSbvZkRCwl0ZWXYGHwzoT2GkWYzGkR180\nN0zgvBy5vafWpEyOEwMBLRNg34+PEt/FpNMLAYmMbtFql29UozIwMDAPBgNVHRMB\nAf8EBTADAQH/MB0GA1UdDgQWBBRz6hN505hhMNRmk1tn7ylpwwTYVzAKBggqhkjO\nPQQDAgNIADBFAiEAlgtMI+b8X3NL3ptXOtL9DMAVym2gAOCybdnBIdDQPjoCIEvE\nCWPT4VKFclVaS2UwCclPlDqJMhcSPQxfpHuNRyTl\n-----END CERTIFICATE-----\n"
---
# only: metadata spec.taint spec.deviceSelector.driver spec.deviceSelector.pool spec.deviceSelector.device
apiVersion: resource.k8s.io/v1alpha3
kind: DeviceTaintRule
metadata: {name: full}
spec:
  deviceSelector: {driver: gpu.example.com, pool: a/b, device: gpu-0}
  taint: {key: example.com/broken, value: fan, effect: NoSchedule, timeAdded: "2020-01-01T00:00:00Z"}
