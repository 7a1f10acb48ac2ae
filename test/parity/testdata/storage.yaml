apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: parity-full}
provisioner: example.com/Disk
parameters: {type: ssd}
reclaimPolicy: Retain
mountOptions: [ro]
allowVolumeExpansion: true
volumeBindingMode: WaitForFirstConsumer
allowedTopologies:
- matchLabelExpressions: [{key: zone, values: [a, b]}, {key: rack, values: [r]}]
---
# as-is
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: old-labels}
provisioner: p
allowedTopologies:
- matchLabelExpressions:
  - {key: beta.kubernetes.io/arch, values: [a]}
  - {key: beta.kubernetes.io/os, values: [a]}
  - {key: failure-domain.beta.kubernetes.io/region, values: [a]}
  - {key: failure-domain.beta.kubernetes.io/zone, values: [a]}
  - {key: beta.kubernetes.io/instance-type, values: [a]}
  - {key: node-role.kubernetes.io/master, values: [a]}
---
# as-is
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: same-terms}
provisioner: p
allowedTopologies:
- matchLabelExpressions: [{key: a, values: [b, c]}, {key: d, values: [e]}]
- matchLabelExpressions: [{key: d, values: [e]}, {key: a, values: [c, b]}]
---
# as-is
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: empty-key}
provisioner: p
parameters: {"": a}
---
# as-is
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: too-many-parameters}
provisioner: p
parameters: {p0: a, p1: a, p2: a, p3: a, p4: a, p5: a, p6: a, p7: a, p8: a, p9: a, p10: a, p11: a, p12: a, p13: a, p14: a,
  p15: a, p16: a, p17: a, p18: a, p19: a, p20: a, p21: a, p22: a, p23: a, p24: a, p25: a, p26: a, p27: a, p28: a,
  p29: a, p30: a, p31: a, p32: a, p33: a, p34: a, p35: a, p36: a, p37: a, p38: a, p39: a, p40: a, p41: a, p42: a,
  p43: a, p44: a, p45: a, p46: a, p47: a, p48: a, p49: a, p50: a, p51: a, p52: a, p53: a, p54: a, p55: a, p56: a,
  p57: a, p58: a, p59: a, p60: a, p61: a, p62: a, p63: a, p64: a, p65: a, p66: a, p67: a, p68: a, p69: a, p70: a,
  p71: a, p72: a, p73: a, p74: a, p75: a, p76: a, p77: a, p78: a, p79: a, p80: a, p81: a, p82: a, p83: a, p84: a,
  p85: a, p86: a, p87: a, p88: a, p89: a, p90: a, p91: a, p92: a, p93: a, p94: a, p95: a, p96: a, p97: a, p98: a,
  p99: a, p100: a, p101: a, p102: a, p103: a, p104: a, p105: a, p106: a, p107: a, p108: a, p109: a, p110: a,
  p111: a, p112: a, p113: a, p114: a, p115: a, p116: a, p117: a, p118: a, p119: a, p120: a, p121: a, p122: a,
  p123: a, p124: a, p125: a, p126: a, p127: a, p128: a, p129: a, p130: a, p131: a, p132: a, p133: a, p134: a,
  p135: a, p136: a, p137: a, p138: a, p139: a, p140: a, p141: a, p142: a, p143: a, p144: a, p145: a, p146: a,
  p147: a, p148: a, p149: a, p150: a, p151: a, p152: a, p153: a, p154: a, p155: a, p156: a, p157: a, p158: a,
  p159: a, p160: a, p161: a, p162: a, p163: a, p164: a, p165: a, p166: a, p167: a, p168: a, p169: a, p170: a,
  p171: a, p172: a, p173: a, p174: a, p175: a, p176: a, p177: a, p178: a, p179: a, p180: a, p181: a, p182: a,
  p183: a, p184: a, p185: a, p186: a, p187: a, p188: a, p189: a, p190: a, p191: a, p192: a, p193: a, p194: a,
  p195: a, p196: a, p197: a, p198: a, p199: a, p200: a, p201: a, p202: a, p203: a, p204: a, p205: a, p206: a,
  p207: a, p208: a, p209: a, p210: a, p211: a, p212: a, p213: a, p214: a, p215: a, p216: a, p217: a, p218: a,
  p219: a, p220: a, p221: a, p222: a, p223: a, p224: a, p225: a, p226: a, p227: a, p228: a, p229: a, p230: a,
  p231: a, p232: a, p233: a, p234: a, p235: a, p236: a, p237: a, p238: a, p239: a, p240: a, p241: a, p242: a,
  p243: a, p244: a, p245: a, p246: a, p247: a, p248: a, p249: a, p250: a, p251: a, p252: a, p253: a, p254: a,
  p255: a, p256: a, p257: a, p258: a, p259: a, p260: a, p261: a, p262: a, p263: a, p264: a, p265: a, p266: a,
  p267: a, p268: a, p269: a, p270: a, p271: a, p272: a, p273: a, p274: a, p275: a, p276: a, p277: a, p278: a,
  p279: a, p280: a, p281: a, p282: a, p283: a, p284: a, p285: a, p286: a, p287: a, p288: a, p289: a, p290: a,
  p291: a, p292: a, p293: a, p294: a, p295: a, p296: a, p297: a, p298: a, p299: a, p300: a, p301: a, p302: a,
  p303: a, p304: a, p305: a, p306: a, p307: a, p308: a, p309: a, p310: a, p311: a, p312: a, p313: a, p314: a,
  p315: a, p316: a, p317: a, p318: a, p319: a, p320: a, p321: a, p322: a, p323: a, p324: a, p325: a, p326: a,
  p327: a, p328: a, p329: a, p330: a, p331: a, p332: a, p333: a, p334: a, p335: a, p336: a, p337: a, p338: a,
  p339: a, p340: a, p341: a, p342: a, p343: a, p344: a, p345: a, p346: a, p347: a, p348: a, p349: a, p350: a,
  p351: a, p352: a, p353: a, p354: a, p355: a, p356: a, p357: a, p358: a, p359: a, p360: a, p361: a, p362: a,
  p363: a, p364: a, p365: a, p366: a, p367: a, p368: a, p369: a, p370: a, p371: a, p372: a, p373: a, p374: a,
  p375: a, p376: a, p377: a, p378: a, p379: a, p380: a, p381: a, p382: a, p383: a, p384: a, p385: a, p386: a,
  p387: a, p388: a, p389: a, p390: a, p391: a, p392: a, p393: a, p394: a, p395: a, p396: a, p397: a, p398: a,
  p399: a, p400: a, p401: a, p402: a, p403: a, p404: a, p405: a, p406: a, p407: a, p408: a, p409: a, p410: a,
  p411: a, p412: a, p413: a, p414: a, p415: a, p416: a, p417: a, p418: a, p419: a, p420: a, p421: a, p422: a,
  p423: a, p424: a, p425: a, p426: a, p427: a, p428: a, p429: a, p430: a, p431: a, p432: a, p433: a, p434: a,
  p435: a, p436: a, p437: a, p438: a, p439: a, p440: a, p441: a, p442: a, p443: a, p444: a, p445: a, p446: a,
  p447: a, p448: a, p449: a, p450: a, p451: a, p452: a, p453: a, p454: a, p455: a, p456: a, p457: a, p458: a,
  p459: a, p460: a, p461: a, p462: a, p463: a, p464: a, p465: a, p466: a, p467: a, p468: a, p469: a, p470: a,
  p471: a, p472: a, p473: a, p474: a, p475: a, p476: a, p477: a, p478: a, p479: a, p480: a, p481: a, p482: a,
  p483: a, p484: a, p485: a, p486: a, p487: a, p488: a, p489: a, p490: a, p491: a, p492: a, p493: a, p494: a,
  p495: a, p496: a, p497: a, p498: a, p499: a, p500: a, p501: a, p502: a, p503: a, p504: a, p505: a, p506: a,
  p507: a, p508: a, p509: a, p510: a, p511: a, p512: a}
---
# as-is
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: too-large-parameters}
provisioner: p
parameters: {p: &a
  aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa,
  p0: *a, p1: *a, p2: *a, p3: *a, p4: *a, p5: *a, p6: *a, p7: *a, p8: *a, p9: *a, p10: *a, p11: *a, p12: *a,
  p13: *a, p14: *a, p15: *a, p16: *a, p17: *a, p18: *a, p19: *a, p20: *a, p21: *a, p22: *a, p23: *a, p24: *a,
  p25: *a, p26: *a, p27: *a, p28: *a, p29: *a, p30: *a, p31: *a, p32: *a, p33: *a, p34: *a, p35: *a, p36: *a,
  p37: *a, p38: *a, p39: *a, p40: *a, p41: *a, p42: *a, p43: *a, p44: *a, p45: *a, p46: *a, p47: *a, p48: *a,
  p49: *a, p50: *a, p51: *a, p52: *a, p53: *a, p54: *a, p55: *a, p56: *a, p57: *a, p58: *a, p59: *a, p60: *a,
  p61: *a, p62: *a, p63: *a, p64: *a, p65: *a, p66: *a, p67: *a, p68: *a, p69: *a, p70: *a, p71: *a, p72: *a,
  p73: *a, p74: *a, p75: *a, p76: *a, p77: *a, p78: *a, p79: *a, p80: *a, p81: *a, p82: *a, p83: *a, p84: *a,
  p85: *a, p86: *a, p87: *a, p88: *a, p89: *a, p90: *a, p91: *a, p92: *a, p93: *a, p94: *a, p95: *a, p96: *a,
  p97: *a, p98: *a, p99: *a, p100: *a, p101: *a, p102: *a, p103: *a, p104: *a, p105: *a, p106: *a, p107: *a,
  p108: *a, p109: *a, p110: *a, p111: *a, p112: *a, p113: *a, p114: *a, p115: *a, p116: *a, p117: *a, p118: *a,
  p119: *a, p120: *a, p121: *a, p122: *a, p123: *a, p124: *a, p125: *a, p126: *a, p127: *a, p128: *a, p129: *a,
  p130: *a, p131: *a, p132: *a, p133: *a, p134: *a, p135: *a, p136: *a, p137: *a, p138: *a, p139: *a, p140: *a,
  p141: *a, p142: *a, p143: *a, p144: *a, p145: *a, p146: *a, p147: *a, p148: *a, p149: *a, p150: *a, p151: *a,
  p152: *a, p153: *a, p154: *a, p155: *a, p156: *a, p157: *a, p158: *a, p159: *a, p160: *a, p161: *a, p162: *a,
  p163: *a, p164: *a, p165: *a, p166: *a, p167: *a, p168: *a, p169: *a, p170: *a, p171: *a, p172: *a, p173: *a,
  p174: *a, p175: *a, p176: *a, p177: *a, p178: *a, p179: *a, p180: *a, p181: *a, p182: *a, p183: *a, p184: *a,
  p185: *a, p186: *a, p187: *a, p188: *a, p189: *a, p190: *a, p191: *a, p192: *a, p193: *a, p194: *a, p195: *a,
  p196: *a, p197: *a, p198: *a, p199: *a, p200: *a, p201: *a, p202: *a, p203: *a, p204: *a, p205: *a, p206: *a,
  p207: *a, p208: *a, p209: *a, p210: *a, p211: *a, p212: *a, p213: *a, p214: *a, p215: *a, p216: *a, p217: *a,
  p218: *a, p219: *a, p220: *a, p221: *a, p222: *a, p223: *a, p224: *a, p225: *a, p226: *a, p227: *a, p228: *a,
  p229: *a, p230: *a, p231: *a, p232: *a, p233: *a, p234: *a, p235: *a, p236: *a, p237: *a, p238: *a, p239: *a,
  p240: *a, p241: *a, p242: *a, p243: *a, p244: *a, p245: *a, p246: *a, p247: *a, p248: *a, p249: *a, p250: *a,
  p251: *a, p252: *a, p253: *a, p254: *a, p255: *a, p256: *a, p257: *a, p258: *a, p259: *a, p260: *a, p261: *a}
---
# setup
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: parity-default, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}
provisioner: p
---
# setup
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: parity-beta-default, annotations: {storageclass.beta.kubernetes.io/is-default-class: "true"}}
provisioner: p
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: parity.example.com}
spec:
  attachRequired: false
  podInfoOnMount: true
  storageCapacity: true
  requiresRepublish: true
  seLinuxMount: true
  fsGroupPolicy: File
  volumeLifecycleModes: [Persistent, Ephemeral]
  nodeAllocatableUpdatePeriodSeconds: 10
  tokenRequests: [{audience: a, expirationSeconds: 600}, {audience: ""}]
---
# setup
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: parity-plain}
spec: {}
---
# as-is
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: long-lived}
spec: {tokenRequests: [{audience: a, expirationSeconds: 4294967296}, {audience: b, expirationSeconds: 4294967297}]}
---
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: {name: parity-full}
spec:
  drivers:
  - {name: example.com, nodeID: id, topologyKeys: [example.com/zone], allocatable: {count: 1}}
---
# as-is
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: {name: id-of-192}
spec: {drivers: [{name: a, nodeID: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}]}
---
# as-is
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: {name: id-of-193}
spec: {drivers: [{name: a, nodeID: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}]}
---
# as-is
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: {name: id-of-256}
spec: {drivers: [{name: a, nodeID: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}]}
---
# as-is
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: {name: id-of-257}
spec: {drivers: [{name: a, nodeID: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}]}
---
apiVersion: storage.k8s.io/v1
kind: CSIStorageCapacity
metadata: {name: full}
storageClassName: fast
nodeTopology: {matchLabels: {zone: a}}
capacity: 1Gi
maximumVolumeSize: 1Mi
---
# as-is
apiVersion: storage.k8s.io/v1
kind: CSIStorageCapacity
metadata: {name: old-labels}
storageClassName: fast
nodeTopology:
  matchLabels: {beta.kubernetes.io/os: linux}
  matchExpressions: [{key: beta.kubernetes.io/arch, operator: Exists}]
---
# setup
apiVersion: storage.k8s.io/v1
kind: CSIStorageCapacity
metadata: {name: plain}
storageClassName: fast
---
apiVersion: storage.k8s.io/v1
kind: VolumeAttachment
metadata: {name: parity-full}
spec: {attacher: example.com, nodeName: node, source: {persistentVolumeName: v}}
status:
  attached: true
  attachmentMetadata: {device: /dev/a}
  attachError: {time: "2020-01-01T00:00:00Z", message: m, errorCode: 1}
  detachError: {message: m}
---
# only: spec.source.inlineVolumeSpec.accessModes spec.source.inlineVolumeSpec.capacity spec.source.inlineVolumeSpec.claimRef spec.source.inlineVolumeSpec.csi.driver spec.source.inlineVolumeSpec.nfs spec.source.inlineVolumeSpec.nodeAffinity spec.source.inlineVolumeSpec.persistentVolumeReclaimPolicy spec.source.inlineVolumeSpec.storageClassName spec.source.inlineVolumeSpec.volumeMode spec.source.inlineVolumeSpec.volumeAttributesClassName
apiVersion: storage.k8s.io/v1
kind: VolumeAttachment
metadata: {name: parity-inline}
spec:
  attacher: example.com
  nodeName: node
  source: {inlineVolumeSpec: {accessModes: [ReadWriteOnce], csi: {driver: example.com, volumeHandle: h}}}
---
# as-is
apiVersion: storage.k8s.io/v1
kind: VolumeAttachment
metadata: {name: no-driver}
spec: {attacher: a, nodeName: node, source: {inlineVolumeSpec: {accessModes: [ReadWriteOnce], nfs: {server: s, path: /}}}}
---
apiVersion: storage.k8s.io/v1
kind: VolumeAttributesClass
metadata: {name: parity-full}
driverName: example.com
parameters: {iops: "100"}
---
# as-is
apiVersion: storage.k8s.io/v1
kind: VolumeAttributesClass
metadata: {name: empty-key}
driverName: example.com
parameters: {"": a}
---
# as-is
# send: PUT /apis/storage.k8s.io/v1/storageclasses/parity-absent
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: parity-absent}
provisioner: p
---
# as-is
# send: PUT /apis/storage.k8s.io/v1/csidrivers/parity-absent
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: parity-absent}
spec: {}
---
# as-is
# send: PUT /apis/storage.k8s.io/v1/csinodes/parity-absent
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: {name: parity-absent}
spec: {}
---
# as-is
# send: PUT /apis/storage.k8s.io/v1/namespaces/$NS/csistoragecapacities/parity-absent
apiVersion: storage.k8s.io/v1
kind: CSIStorageCapacity
metadata: {name: parity-absent}
storageClassName: a
---
# as-is
# send: PUT /apis/storage.k8s.io/v1/volumeattributesclasses/parity-absent
apiVersion: storage.k8s.io/v1
kind: VolumeAttributesClass
metadata: {name: parity-absent}
driverName: a
parameters: {a: b}
---
# as-is
# send: PUT /apis/storage.k8s.io/v1/volumeattachments/parity-absent
apiVersion: storage.k8s.io/v1
kind: VolumeAttachment
metadata: {name: parity-absent}
spec: {attacher: a, nodeName: node, source: {persistentVolumeName: v}}
