apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: full}
spec:
  devices:
    requests:
    - {name: a, exactly: {deviceClassName: gpu, allocationMode: ExactCount, count: 2, adminAccess: false, selectors: [{cel: {expression: "device.driver == 'gpu.example.com'"}}]}}
    - {name: b, firstAvailable: [{name: c, deviceClassName: gpu, allocationMode: All, selectors: [{cel: {expression: "device.driver == 'gpu.example.com'"}}]}, {name: d, deviceClassName: gpu, count: 2}]}
    constraints: [{requests: [a, b/c], matchAttribute: example.com/numa}]
    config: [{requests: [b], opaque: {driver: gpu.example.com, parameters: {a: 1}}}]
status:
  allocation:
    nodeSelector: {nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [n1]}]}]}
    devices:
      results: [{request: b/c, driver: gpu.example.com, pool: p/q, device: d, adminAccess: false}]
      config: [{source: FromClaim, requests: [a], opaque: {driver: gpu.example.com, parameters: {a: 1}}}]
  reservedFor: [{apiGroup: apps, resource: things, name: t, uid: u}]
  devices:
  - driver: gpu.example.com
    pool: p/q
    device: d
    data: {a: 1}
    conditions: [{type: Ready, status: "True", reason: Done, message: m, observedGeneration: 1, lastTransitionTime: "2020-01-01T00:00:00Z"}]
    networkData: {interfaceName: eth0, hardwareAddress: "00:01", ips: [10.1.0.5/24]}
---
# only: metadata spec.metadata.labels spec.metadata.annotations spec.metadata.name spec.metadata.namespace spec.metadata.finalizers spec.metadata.generateName spec.metadata.uid spec.metadata.generation spec.metadata.creationTimestamp spec.spec
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: full}
spec:
  metadata: {labels: {a: b}, annotations: {a: b}}
  spec: {devices: {requests: [{name: a, exactly: {deviceClassName: gpu}}]}}
---
# setup
apiVersion: v1
kind: Namespace
metadata: {name: $NS-admin, labels: {resource.kubernetes.io/admin-access: "true"}}
---
# as-is
# send: POST /apis/resource.k8s.io/v1/namespaces/$NS-admin/resourceclaims
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: admin}
spec: {devices: {requests: [{name: a, exactly: {deviceClassName: gpu, adminAccess: true}}]}}
---
# setup
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: plain}
spec:
  devices: {requests: [{name: a, exactly: {deviceClassName: gpu}}]}
---
# as-is
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: requests-32}
spec:
  devices: {requests: [{name: r0, exactly: {deviceClassName: a}}, {name: r1, exactly: {deviceClassName: a}}, {name: r2, exactly: {deviceClassName: a}}, {name: r3, exactly: {deviceClassName: a}}, {name: r4, exactly: {deviceClassName: a}}, {name: r5, exactly: {deviceClassName: a}}, {name: r6, exactly: {deviceClassName: a}}, {name: r7, exactly: {deviceClassName: a}}, {name: r8, exactly: {deviceClassName: a}}, {name: r9, exactly: {deviceClassName: a}}, {name: r10, exactly: {deviceClassName: a}}, {name: r11, exactly: {deviceClassName: a}}, {name: r12, exactly: {deviceClassName: a}}, {name: r13, exactly: {deviceClassName: a}}, {name: r14, exactly: {deviceClassName: a}}, {name: r15, exactly: {deviceClassName: a}}, {name: r16, exactly: {deviceClassName: a}}, {name: r17, exactly: {deviceClassName: a}}, {name: r18, exactly: {deviceClassName: a}}, {name: r19, exactly: {deviceClassName: a}}, {name: r20, exactly: {deviceClassName: a}}, {name: r21, exactly: {deviceClassName: a}}, {name: r22, exactly: {deviceClassName: a}}, {name: r23, exactly: {deviceClassName: a}}, {name: r24, exactly: {deviceClassName: a}}, {name: r25, exactly: {deviceClassName: a}}, {name: r26, exactly: {deviceClassName: a}}, {name: r27, exactly: {deviceClassName: a}}, {name: r28, exactly: {deviceClassName: a}}, {name: r29, exactly: {deviceClassName: a}}, {name: r30, exactly: {deviceClassName: a}}, {name: r31, exactly: {deviceClassName: a}}]}
---
# as-is
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: constraints-32}
spec:
  devices: {constraints: [&same {matchAttribute: a.com/b}, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same]}
---
# as-is
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: config-32}
spec:
  devices: {config: [&same {opaque: {driver: gpu.example.com, parameters: {a: 1}}}, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same]}
---
# as-is
# send: PUT /apis/resource.k8s.io/v1/namespaces/$NS/resourceclaims/plain/status
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: plain}
status: {allocation: {devices: {results: [&same {request: a, driver: gpu.example.com, pool: p, device: d}, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same]}}}
---
# as-is
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: requests-33}
spec:
  devices: {requests: [{name: r0, exactly: {deviceClassName: a}}, {name: r1, exactly: {deviceClassName: a}}, {name: r2, exactly: {deviceClassName: a}}, {name: r3, exactly: {deviceClassName: a}}, {name: r4, exactly: {deviceClassName: a}}, {name: r5, exactly: {deviceClassName: a}}, {name: r6, exactly: {deviceClassName: a}}, {name: r7, exactly: {deviceClassName: a}}, {name: r8, exactly: {deviceClassName: a}}, {name: r9, exactly: {deviceClassName: a}}, {name: r10, exactly: {deviceClassName: a}}, {name: r11, exactly: {deviceClassName: a}}, {name: r12, exactly: {deviceClassName: a}}, {name: r13, exactly: {deviceClassName: a}}, {name: r14, exactly: {deviceClassName: a}}, {name: r15, exactly: {deviceClassName: a}}, {name: r16, exactly: {deviceClassName: a}}, {name: r17, exactly: {deviceClassName: a}}, {name: r18, exactly: {deviceClassName: a}}, {name: r19, exactly: {deviceClassName: a}}, {name: r20, exactly: {deviceClassName: a}}, {name: r21, exactly: {deviceClassName: a}}, {name: r22, exactly: {deviceClassName: a}}, {name: r23, exactly: {deviceClassName: a}}, {name: r24, exactly: {deviceClassName: a}}, {name: r25, exactly: {deviceClassName: a}}, {name: r26, exactly: {deviceClassName: a}}, {name: r27, exactly: {deviceClassName: a}}, {name: r28, exactly: {deviceClassName: a}}, {name: r29, exactly: {deviceClassName: a}}, {name: r30, exactly: {deviceClassName: a}}, {name: r31, exactly: {deviceClassName: a}}, {name: r32, exactly: {deviceClassName: a}}]}
---
# as-is
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: constraints-33}
spec:
  devices: {constraints: [&same {matchAttribute: a.com/b}, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same]}
---
# as-is
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: config-33}
spec:
  devices: {config: [&same {opaque: {driver: gpu.example.com, parameters: {a: 1}}}, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same]}
---
# as-is
# send: PUT /apis/resource.k8s.io/v1/namespaces/$NS/resourceclaims/plain/status
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: plain}
status: {allocation: {devices: {results: [&same {request: a, driver: gpu.example.com, pool: p, device: d}, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same]}}}
---
# as-is
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: distinct}
spec:
  devices: {constraints: [{distinctAttribute: a.com/b}]}
---
# as-is
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: distinct-unqualified}
spec:
  devices: {constraints: [{distinctAttribute: b}]}
---
# as-is
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: alternatives}
spec:
  devices: {requests: [{name: a, firstAvailable: [{name: r0, deviceClassName: a}, {name: r1, deviceClassName: a}, {name: r2, deviceClassName: a}, {name: r3, deviceClassName: a}, {name: r4, deviceClassName: a}, {name: r5, deviceClassName: a}, {name: r6, deviceClassName: a}, {name: r7, deviceClassName: a}, {name: r8, deviceClassName: a}]}]}
---
# as-is
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: attributes}
spec:
  devices: {constraints: [{matchAttribute: 'a.com/'}, {matchAttribute: '/b'}, {matchAttribute: 'a.com/b/c'}, {matchAttribute: 'A.com/b'}, {matchAttribute: 'a.com/1'}, {matchAttribute: 'a.com/bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb'}, {matchAttribute: 'aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa/b'}]}
---
# as-is
# send: PUT /apis/resource.k8s.io/v1/namespaces/$NS/resourceclaims/plain/status
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: plain}
status: {allocation: {devices: {config: [&same {source: FromClass, opaque: {driver: gpu.example.com, parameters: {a: 1}}}, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same]}}}
---
# as-is
# send: PUT /apis/resource.k8s.io/v1/namespaces/$NS/resourceclaims/plain/status
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: plain}
status: {allocation: {devices: {config: [&same {source: FromClass, opaque: {driver: gpu.example.com, parameters: {a: 1}}}, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same, *same]}}}
---
# as-is
# send: PUT /apis/resource.k8s.io/v1/namespaces/$NS/resourceclaims/plain/status
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: plain}
status: {allocation: {}, reservedFor: [{resource: a, name: a, uid: u0}, {resource: a, name: a, uid: u1}, {resource: a, name: a, uid: u2}, {resource: a, name: a, uid: u3}, {resource: a, name: a, uid: u4}, {resource: a, name: a, uid: u5}, {resource: a, name: a, uid: u6}, {resource: a, name: a, uid: u7}, {resource: a, name: a, uid: u8}, {resource: a, name: a, uid: u9}, {resource: a, name: a, uid: u10}, {resource: a, name: a, uid: u11}, {resource: a, name: a, uid: u12}, {resource: a, name: a, uid: u13}, {resource: a, name: a, uid: u14}, {resource: a, name: a, uid: u15}, {resource: a, name: a, uid: u16}, {resource: a, name: a, uid: u17}, {resource: a, name: a, uid: u18}, {resource: a, name: a, uid: u19}, {resource: a, name: a, uid: u20}, {resource: a, name: a, uid: u21}, {resource: a, name: a, uid: u22}, {resource: a, name: a, uid: u23}, {resource: a, name: a, uid: u24}, {resource: a, name: a, uid: u25}, {resource: a, name: a, uid: u26}, {resource: a, name: a, uid: u27}, {resource: a, name: a, uid: u28}, {resource: a, name: a, uid: u29}, {resource: a, name: a, uid: u30}, {resource: a, name: a, uid: u31}, {resource: a, name: a, uid: u32}, {resource: a, name: a, uid: u33}, {resource: a, name: a, uid: u34}, {resource: a, name: a, uid: u35}, {resource: a, name: a, uid: u36}, {resource: a, name: a, uid: u37}, {resource: a, name: a, uid: u38}, {resource: a, name: a, uid: u39}, {resource: a, name: a, uid: u40}, {resource: a, name: a, uid: u41}, {resource: a, name: a, uid: u42}, {resource: a, name: a, uid: u43}, {resource: a, name: a, uid: u44}, {resource: a, name: a, uid: u45}, {resource: a, name: a, uid: u46}, {resource: a, name: a, uid: u47}, {resource: a, name: a, uid: u48}, {resource: a, name: a, uid: u49}, {resource: a, name: a, uid: u50}, {resource: a, name: a, uid: u51}, {resource: a, name: a, uid: u52}, {resource: a, name: a, uid: u53}, {resource: a, name: a, uid: u54}, {resource: a, name: a, uid: u55}, {resource: a, name: a, uid: u56}, {resource: a, name: a, uid: u57}, {resource: a, name: a, uid: u58}, {resource: a, name: a, uid: u59}, {resource: a, name: a, uid: u60}, {resource: a, name: a, uid: u61}, {resource: a, name: a, uid: u62}, {resource: a, name: a, uid: u63}, {resource: a, name: a, uid: u64}, {resource: a, name: a, uid: u65}, {resource: a, name: a, uid: u66}, {resource: a, name: a, uid: u67}, {resource: a, name: a, uid: u68}, {resource: a, name: a, uid: u69}, {resource: a, name: a, uid: u70}, {resource: a, name: a, uid: u71}, {resource: a, name: a, uid: u72}, {resource: a, name: a, uid: u73}, {resource: a, name: a, uid: u74}, {resource: a, name: a, uid: u75}, {resource: a, name: a, uid: u76}, {resource: a, name: a, uid: u77}, {resource: a, name: a, uid: u78}, {resource: a, name: a, uid: u79}, {resource: a, name: a, uid: u80}, {resource: a, name: a, uid: u81}, {resource: a, name: a, uid: u82}, {resource: a, name: a, uid: u83}, {resource: a, name: a, uid: u84}, {resource: a, name: a, uid: u85}, {resource: a, name: a, uid: u86}, {resource: a, name: a, uid: u87}, {resource: a, name: a, uid: u88}, {resource: a, name: a, uid: u89}, {resource: a, name: a, uid: u90}, {resource: a, name: a, uid: u91}, {resource: a, name: a, uid: u92}, {resource: a, name: a, uid: u93}, {resource: a, name: a, uid: u94}, {resource: a, name: a, uid: u95}, {resource: a, name: a, uid: u96}, {resource: a, name: a, uid: u97}, {resource: a, name: a, uid: u98}, {resource: a, name: a, uid: u99}, {resource: a, name: a, uid: u100}, {resource: a, name: a, uid: u101}, {resource: a, name: a, uid: u102}, {resource: a, name: a, uid: u103}, {resource: a, name: a, uid: u104}, {resource: a, name: a, uid: u105}, {resource: a, name: a, uid: u106}, {resource: a, name: a, uid: u107}, {resource: a, name: a, uid: u108}, {resource: a, name: a, uid: u109}, {resource: a, name: a, uid: u110}, {resource: a, name: a, uid: u111}, {resource: a, name: a, uid: u112}, {resource: a, name: a, uid: u113}, {resource: a, name: a, uid: u114}, {resource: a, name: a, uid: u115}, {resource: a, name: a, uid: u116}, {resource: a, name: a, uid: u117}, {resource: a, name: a, uid: u118}, {resource: a, name: a, uid: u119}, {resource: a, name: a, uid: u120}, {resource: a, name: a, uid: u121}, {resource: a, name: a, uid: u122}, {resource: a, name: a, uid: u123}, {resource: a, name: a, uid: u124}, {resource: a, name: a, uid: u125}, {resource: a, name: a, uid: u126}, {resource: a, name: a, uid: u127}, {resource: a, name: a, uid: u128}, {resource: a, name: a, uid: u129}, {resource: a, name: a, uid: u130}, {resource: a, name: a, uid: u131}, {resource: a, name: a, uid: u132}, {resource: a, name: a, uid: u133}, {resource: a, name: a, uid: u134}, {resource: a, name: a, uid: u135}, {resource: a, name: a, uid: u136}, {resource: a, name: a, uid: u137}, {resource: a, name: a, uid: u138}, {resource: a, name: a, uid: u139}, {resource: a, name: a, uid: u140}, {resource: a, name: a, uid: u141}, {resource: a, name: a, uid: u142}, {resource: a, name: a, uid: u143}, {resource: a, name: a, uid: u144}, {resource: a, name: a, uid: u145}, {resource: a, name: a, uid: u146}, {resource: a, name: a, uid: u147}, {resource: a, name: a, uid: u148}, {resource: a, name: a, uid: u149}, {resource: a, name: a, uid: u150}, {resource: a, name: a, uid: u151}, {resource: a, name: a, uid: u152}, {resource: a, name: a, uid: u153}, {resource: a, name: a, uid: u154}, {resource: a, name: a, uid: u155}, {resource: a, name: a, uid: u156}, {resource: a, name: a, uid: u157}, {resource: a, name: a, uid: u158}, {resource: a, name: a, uid: u159}, {resource: a, name: a, uid: u160}, {resource: a, name: a, uid: u161}, {resource: a, name: a, uid: u162}, {resource: a, name: a, uid: u163}, {resource: a, name: a, uid: u164}, {resource: a, name: a, uid: u165}, {resource: a, name: a, uid: u166}, {resource: a, name: a, uid: u167}, {resource: a, name: a, uid: u168}, {resource: a, name: a, uid: u169}, {resource: a, name: a, uid: u170}, {resource: a, name: a, uid: u171}, {resource: a, name: a, uid: u172}, {resource: a, name: a, uid: u173}, {resource: a, name: a, uid: u174}, {resource: a, name: a, uid: u175}, {resource: a, name: a, uid: u176}, {resource: a, name: a, uid: u177}, {resource: a, name: a, uid: u178}, {resource: a, name: a, uid: u179}, {resource: a, name: a, uid: u180}, {resource: a, name: a, uid: u181}, {resource: a, name: a, uid: u182}, {resource: a, name: a, uid: u183}, {resource: a, name: a, uid: u184}, {resource: a, name: a, uid: u185}, {resource: a, name: a, uid: u186}, {resource: a, name: a, uid: u187}, {resource: a, name: a, uid: u188}, {resource: a, name: a, uid: u189}, {resource: a, name: a, uid: u190}, {resource: a, name: a, uid: u191}, {resource: a, name: a, uid: u192}, {resource: a, name: a, uid: u193}, {resource: a, name: a, uid: u194}, {resource: a, name: a, uid: u195}, {resource: a, name: a, uid: u196}, {resource: a, name: a, uid: u197}, {resource: a, name: a, uid: u198}, {resource: a, name: a, uid: u199}, {resource: a, name: a, uid: u200}, {resource: a, name: a, uid: u201}, {resource: a, name: a, uid: u202}, {resource: a, name: a, uid: u203}, {resource: a, name: a, uid: u204}, {resource: a, name: a, uid: u205}, {resource: a, name: a, uid: u206}, {resource: a, name: a, uid: u207}, {resource: a, name: a, uid: u208}, {resource: a, name: a, uid: u209}, {resource: a, name: a, uid: u210}, {resource: a, name: a, uid: u211}, {resource: a, name: a, uid: u212}, {resource: a, name: a, uid: u213}, {resource: a, name: a, uid: u214}, {resource: a, name: a, uid: u215}, {resource: a, name: a, uid: u216}, {resource: a, name: a, uid: u217}, {resource: a, name: a, uid: u218}, {resource: a, name: a, uid: u219}, {resource: a, name: a, uid: u220}, {resource: a, name: a, uid: u221}, {resource: a, name: a, uid: u222}, {resource: a, name: a, uid: u223}, {resource: a, name: a, uid: u224}, {resource: a, name: a, uid: u225}, {resource: a, name: a, uid: u226}, {resource: a, name: a, uid: u227}, {resource: a, name: a, uid: u228}, {resource: a, name: a, uid: u229}, {resource: a, name: a, uid: u230}, {resource: a, name: a, uid: u231}, {resource: a, name: a, uid: u232}, {resource: a, name: a, uid: u233}, {resource: a, name: a, uid: u234}, {resource: a, name: a, uid: u235}, {resource: a, name: a, uid: u236}, {resource: a, name: a, uid: u237}, {resource: a, name: a, uid: u238}, {resource: a, name: a, uid: u239}, {resource: a, name: a, uid: u240}, {resource: a, name: a, uid: u241}, {resource: a, name: a, uid: u242}, {resource: a, name: a, uid: u243}, {resource: a, name: a, uid: u244}, {resource: a, name: a, uid: u245}, {resource: a, name: a, uid: u246}, {resource: a, name: a, uid: u247}, {resource: a, name: a, uid: u248}, {resource: a, name: a, uid: u249}, {resource: a, name: a, uid: u250}, {resource: a, name: a, uid: u251}, {resource: a, name: a, uid: u252}, {resource: a, name: a, uid: u253}, {resource: a, name: a, uid: u254}, {resource: a, name: a, uid: u255}, {resource: a, name: a, uid: u256}]}
---
# as-is
# send: PUT /apis/resource.k8s.io/v1/namespaces/$NS/resourceclaims/plain/status
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: plain}
status: 
  allocation: {devices: {results: [{request: a, driver: gpu.example.com, pool: p, device: d}]}}
  devices:
  - driver: gpu.example.com
    pool: p
    device: d
    data: [1]
    networkData: {ips: [10.0.0.0/8, 10.0.0.1/8, 10.0.0.2/8, 10.0.0.3/8, 10.0.0.4/8, 10.0.0.5/8, 10.0.0.6/8, 10.0.0.7/8, 10.0.0.8/8, 10.0.0.9/8, 10.0.0.10/8, 10.0.0.11/8, 10.0.0.12/8, 10.0.0.13/8, 10.0.0.14/8, 10.0.0.15/8, 10.0.0.16/8]}
    conditions: [{type: C0, status: "True", reason: R, lastTransitionTime: "2020-01-01T00:00:00Z"}, {type: C1, status: "True", reason: R, lastTransitionTime: "2020-01-01T00:00:00Z"}, {type: C2, status: "True", reason: R, lastTransitionTime: "2020-01-01T00:00:00Z"}, {type: C3, status: "True", reason: R, lastTransitionTime: "2020-01-01T00:00:00Z"}, {type: C4, status: "True", reason: R, lastTransitionTime: "2020-01-01T00:00:00Z"}, {type: C5, status: "True", reason: R, lastTransitionTime: "2020-01-01T00:00:00Z"}, {type: C6, status: "True", reason: R, lastTransitionTime: "2020-01-01T00:00:00Z"}, {type: C7, status: "True", reason: R, lastTransitionTime: "2020-01-01T00:00:00Z"}, {type: C8, status: "True", reason: R, lastTransitionTime: "2020-01-01T00:00:00Z"}]
