alone: true
steps:
- create: {apiVersion: v1, kind: Pod, metadata: {name: port-1, labels: {app: first}}, spec: {nodeSelector: {group: b}, containers: [{name: main, image: app, ports: [{containerPort: 80, hostPort: 80}]}]}}
- create: {apiVersion: v1, kind: Pod, metadata: {name: port-2}, spec: {nodeSelector: {group: b}, containers: [{name: main, image: app, ports: [{containerPort: 80, hostPort: 80}]}]}}
  until: [free ports]
- {delete: pod/port-2}
- create:
    apiVersion: v1
    kind: Pod
    metadata: {name: follower}
    spec:
      containers: [{name: main, image: app}]
      affinity:
        podAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - {topologyKey: group, labelSelector: {matchLabels: {app: second}}}
  until: [affinity rules]
- {patch: pod/port-1, with: {metadata: {labels: {app: second}}}, untilNo: ["phase: Pending"]}
- {patch: node/node-3, with: {spec: {unschedulable: true}}}
- create:
    apiVersion: v1
    kind: ReplicationController
    metadata: {name: spread}
    spec:
      replicas: 2
      template:
        metadata: {labels: {app: spread}}
        spec:
          containers: [{name: main, image: app}]
          topologySpreadConstraints:
          - {topologyKey: group, maxSkew: 1, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: spread}}}
  until: ["readyReplicas: 1", Unschedulable]
- {patch: node/node-3, with: {spec: {unschedulable: false}}, until: ["readyReplicas: 2"]}
