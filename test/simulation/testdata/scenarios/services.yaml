steps:
- create: {apiVersion: v1, kind: Service, metadata: {name: web, labels: {team: a}}, spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: http, appProtocol: http}, {name: dns, port: 53, protocol: UDP}]}}
- create: {apiVersion: v1, kind: Service, metadata: {name: peers}, spec: {clusterIP: None, selector: {app: web}}}
- create: {apiVersion: v1, kind: Service, metadata: {name: elsewhere}, spec: {type: ExternalName, externalName: example.com, selector: {app: web}}}
- create: {apiVersion: v1, kind: Pod, metadata: {name: named, labels: {app: web}}, spec: {hostname: first, subdomain: peers, containers: [{name: main, image: app, ports: [{name: http, containerPort: 8080}]}]}}
  until: ["hostname: first", "ready: true"]
- create: {apiVersion: v1, kind: Pod, metadata: {name: other-port, labels: {app: web}}, spec: {containers: [{name: main, image: app, ports: [{name: http, containerPort: 9090}]}]}}
- create: {apiVersion: v1, kind: Pod, metadata: {name: gated, labels: {app: web}}, spec: {readinessGates: [{conditionType: example.com/open}], containers: [{name: main, image: app}]}}
  until: [notReadyAddresses]
- create: {apiVersion: v1, kind: Pod, metadata: {name: done, labels: {app: web}}, spec: {restartPolicy: Never, containers: [{name: main, image: app}]}}
  until: ["phase: Succeeded"]
- {patch: service/web, with: {metadata: {labels: {team: b}}, spec: {publishNotReadyAddresses: true}}}
- {patch: pod/other-port, with: {metadata: {labels: {app: other}}}}
- {delete: endpoints/web, until: ["# endpoints/web"]}
- {delete: endpointslice/peers-*, until: ["# endpointslice/peers"]}
- {patch: service/peers, with: {spec: {selector: {app: none}}}}
- {delete: service/web, untilNo: ["# endpoints/web", "# endpointslice/web"]}
- {patch: node/node-3, with: {metadata: {labels: {topology.kubernetes.io/zone: east}}}}
- create: {apiVersion: v1, kind: Pod, metadata: {name: near, labels: {app: near}}, spec: {nodeSelector: {group: b}, containers: [{name: main, image: app}]}}
- create: {apiVersion: v1, kind: Service, metadata: {name: near}, spec: {trafficDistribution: PreferSameNode, selector: {app: near}, ports: [{port: 80}]}}
  until: [forNodes, forZones]
- {patch: service/near, with: {spec: {trafficDistribution: PreferClose}}, until: [forZones], untilNo: [forNodes]}
