alone: true
steps:
- create: {apiVersion: v1, kind: Pod, metadata: {name: large}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 9, memory: 33Gi}}}]}}
  until: [3 Insufficient cpu]
- delete: pod/large
- create: {apiVersion: v1, kind: Pod, metadata: {name: gated}, spec: {schedulingGates: [{name: example.com/wait}], containers: [{name: main, image: app}]}}
  until: [SchedulingGated]
- {patch: pod/gated, with: {spec: {schedulingGates: null}}, until: ["phase: Running"]}
- create: {apiVersion: v1, kind: Pod, metadata: {name: claiming}, spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: data}}], containers: [{name: main, image: app}]}}
  until: [Unschedulable]
- create: {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
  untilNo: ["phase: Pending"]
- {patch: node/node-1, with: {spec: {unschedulable: true}}}
- {patch: node/node-2, with: {spec: {taints: [{key: dedicated, value: database, effect: NoSchedule}]}}}
- create: {apiVersion: v1, kind: Pod, metadata: {name: choosy}, spec: {nodeSelector: {group: a}, containers: [{name: main, image: app}]}}
  until: [Unschedulable]
- {patch: node/node-1, with: {spec: {unschedulable: false}}, untilNo: ["phase: Pending"]}
- create:
    apiVersion: apps/v1
    kind: ReplicaSet
    metadata: {name: apart}
    spec:
      replicas: 3
      selector: {matchLabels: {app: apart}}
      template:
        metadata: {labels: {app: apart}}
        spec:
          containers: [{name: main, image: app}]
          affinity:
            podAntiAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
              - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: apart}}}
  until: ["readyReplicas: 2", Unschedulable]
- create: {apiVersion: v1, kind: Node, metadata: {name: node-4, labels: {group: b}}}
  until: ["readyReplicas: 3"]
