steps:
- create: {apiVersion: v1, kind: Pod, metadata: {name: ended}, spec: {restartPolicy: Never, nodeSelector: {group: b}, containers: [{name: main, image: app}]}}
  until: ["phase: Succeeded"]
- create: {apiVersion: v1, kind: Pod, metadata: {name: held, finalizers: [example.com/hold]}, spec: {nodeSelector: {group: b}, containers: [{name: main, image: app}]}}
- create: {apiVersion: v1, kind: Pod, metadata: {name: patient}, spec: {nodeSelector: {group: b}, tolerations: [{key: broken, effect: NoExecute, tolerationSeconds: 2}], containers: [{name: main, image: app}]}}
- create: {apiVersion: v1, kind: Pod, metadata: {name: tolerant}, spec: {nodeSelector: {group: b}, tolerations: [{operator: Exists}], containers: [{name: main, image: app}]}}
- patch: node/node-3
  with: {spec: {taints: [{key: broken, effect: NoExecute}]}}
  until: [DeletionByTaintManager, "# pod/tolerant"]
  untilNo: ["# pod/ended", "# pod/patient"]
- {patch: pod/held, with: {metadata: {finalizers: null}}, untilNo: ["# pod/held"]}
- patch: node/node-3
  subresource: status
  with: {status: {conditions: [{type: Ready, status: "True"}, {type: DiskPressure, status: "True"}]}}
  until: [disk-pressure]
