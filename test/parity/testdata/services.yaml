apiVersion: v1
kind: Service
metadata: {name: balanced}
spec:
  type: LoadBalancer
  selector: {app: a}
  clusterIP: 10.0.1.10
  clusterIPs: [10.0.1.10]
  ipFamilies: [IPv4]
  ipFamilyPolicy: SingleStack
  ports:
  - {name: web, port: 80, targetPort: http, protocol: TCP, appProtocol: kubernetes.io/h2c, nodePort: 30110}
  - {name: dns, port: 53, targetPort: 5353, protocol: UDP, nodePort: 30120}
  externalIPs: [192.0.2.1]
  loadBalancerIP: 192.0.2.2
  loadBalancerSourceRanges: [192.0.2.0/24]
  loadBalancerClass: example.com/internal
  allocateLoadBalancerNodePorts: true
  externalTrafficPolicy: Local
  healthCheckNodePort: 30130
  internalTrafficPolicy: Local
  publishNotReadyAddresses: true
  sessionAffinity: ClientIP
  sessionAffinityConfig: {clientIP: {timeoutSeconds: 86400}}
  trafficDistribution: PreferClose
status:
  loadBalancer:
    ingress:
    - {ip: 192.0.2.3, ipMode: Proxy, ports: [{port: 80, protocol: TCP, error: example.com/Broken}]}
    - {hostname: lb.example.com}
  conditions:
  - {type: Ready, status: "True", reason: Done, message: m, observedGeneration: 1, lastTransitionTime: "2020-01-01T00:00:00Z"}
---
# only: spec
apiVersion: v1
kind: Service
metadata: {name: plain}
spec: {clusterIP: 10.0.1.20, ports: [{port: 80}]}
---
# only: spec
apiVersion: v1
kind: Service
metadata: {name: headless}
spec: {clusterIP: None, selector: {app: a}}
---
# only: spec
apiVersion: v1
kind: Service
metadata: {name: manual}
spec: {clusterIP: None}
---
# only: spec
apiVersion: v1
kind: Service
metadata: {name: alias}
spec: {type: ExternalName, externalName: example.com.}
---
# only: spec.ports spec.type
apiVersion: v1
kind: Service
metadata: {name: shared}
spec:
  type: NodePort
  clusterIP: 10.0.1.30
  ports:
  - {name: a, port: 53, nodePort: 30140}
  - {name: b, port: 53, protocol: UDP, nodePort: 30140}
---
# only: spec.ports[0].nodePort spec.type spec.allocateLoadBalancerNodePorts
apiVersion: v1
kind: Service
metadata: {name: direct}
spec: {type: LoadBalancer, clusterIP: 10.0.1.40, allocateLoadBalancerNodePorts: false, ports: [{port: 80, nodePort: 30150}]}
---
# create-only
# only: metadata.annotations spec.type
apiVersion: v1
kind: Service
metadata: {name: ranges, annotations: {service.beta.kubernetes.io/load-balancer-source-ranges: "192.0.2.0/24, 10.0.0.0/8"}}
spec: {type: LoadBalancer, ports: [{port: 80}]}
---
# as-is
apiVersion: v1
kind: Service
metadata: {name: hints, annotations: {service.kubernetes.io/topology-aware-hints: auto}}
spec: {ports: [{port: 80}]}
---
# as-is
apiVersion: v1
kind: Service
metadata: {name: two-modes, annotations: {service.kubernetes.io/topology-aware-hints: auto, service.kubernetes.io/topology-mode: Disabled}}
spec: {ports: [{port: 80}]}
---
# as-is
apiVersion: v1
kind: Service
metadata: {name: taken-address}
spec: {clusterIP: 10.0.1.10, ports: [{port: 80}]}
---
# as-is
apiVersion: v1
kind: Service
metadata: {name: network-address}
spec: {clusterIP: 10.0.0.0, ports: [{port: 80}]}
---
# as-is
apiVersion: v1
kind: Service
metadata: {name: broadcast-address}
spec: {clusterIP: 10.0.255.255, ports: [{port: 80}]}
---
# as-is
apiVersion: v1
kind: Service
metadata: {name: outside}
spec: {clusterIP: 10.1.0.1, ports: [{port: 80}]}
---
# as-is
apiVersion: v1
kind: Service
metadata: {name: only-list}
spec: {clusterIPs: [10.0.1.50], ports: [{port: 80}]}
---
# as-is
apiVersion: v1
kind: Service
metadata: {name: taken-port}
spec: {type: NodePort, ports: [{port: 80, nodePort: 30110}]}
---
# as-is
apiVersion: v1
kind: Service
metadata: {name: taken-check}
spec: {type: LoadBalancer, externalTrafficPolicy: Local, healthCheckNodePort: 30110, ports: [{port: 80}]}
---
# as-is
apiVersion: v1
kind: Service
metadata: {name: check-is-port}
spec: {type: LoadBalancer, externalTrafficPolicy: Local, healthCheckNodePort: 30160, ports: [{port: 80, nodePort: 30160}]}
---
# as-is
apiVersion: v1
kind: Service
metadata: {name: padded}
spec: {type: LoadBalancer, loadBalancerSourceRanges: [" 192.0.2.0/24 "], ports: [{port: 80}]}
---
# as-is
apiVersion: v1
kind: Service
metadata: {name: ignored}
spec: {clusterIP: None, externalIPs: [192.0.2.1], loadBalancerIP: 192.0.2.2, sessionAffinity: ClientIP}
---
# as-is
apiVersion: v1
kind: Service
metadata: {name: alias-with-addresses}
spec: {type: ExternalName, externalName: a.example.com, externalIPs: [192.0.2.1], ports: [{port: 80, nodePort: 30170}]}
---
# as-is
apiVersion: v1
kind: Service
metadata: {name: same-zone}
spec: {trafficDistribution: PreferSameZone, ports: [{port: 80}]}
---
# as-is
apiVersion: v1
kind: Service
metadata: {name: same-node}
spec: {trafficDistribution: PreferSameNode, ports: [{port: 80}]}
---
# as-is
apiVersion: v1
kind: Service
metadata: {name: preferred}
spec: {ipFamilyPolicy: PreferDualStack, ipFamilies: [IPv4, IPv6], ports: [{port: 80}]}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/balanced
apiVersion: v1
kind: Service
metadata: {name: balanced}
spec: {ports: [{port: 80}]}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/balanced
apiVersion: v1
kind: Service
metadata: {name: balanced}
spec: {type: ExternalName, externalName: example.com}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/balanced
apiVersion: v1
kind: Service
metadata: {name: balanced}
spec: {type: LoadBalancer, ports: [{name: web, port: 80}]}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/plain
apiVersion: v1
kind: Service
metadata: {name: plain}
spec: {ports: [{port: 80}]}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/plain
apiVersion: v1
kind: Service
metadata: {name: plain}
spec: {type: ExternalName, externalName: example.com}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/plain
apiVersion: v1
kind: Service
metadata: {name: plain}
spec: {type: LoadBalancer, ports: [{name: web, port: 80}]}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/headless
apiVersion: v1
kind: Service
metadata: {name: headless}
spec: {ports: [{port: 80}]}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/headless
apiVersion: v1
kind: Service
metadata: {name: headless}
spec: {type: ExternalName, externalName: example.com}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/headless
apiVersion: v1
kind: Service
metadata: {name: headless}
spec: {type: LoadBalancer, ports: [{name: web, port: 80}]}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/manual
apiVersion: v1
kind: Service
metadata: {name: manual}
spec: {ports: [{port: 80}]}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/manual
apiVersion: v1
kind: Service
metadata: {name: manual}
spec: {type: ExternalName, externalName: example.com}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/manual
apiVersion: v1
kind: Service
metadata: {name: manual}
spec: {type: LoadBalancer, ports: [{name: web, port: 80}]}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/alias
apiVersion: v1
kind: Service
metadata: {name: alias}
spec: {ports: [{port: 80}]}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/alias
apiVersion: v1
kind: Service
metadata: {name: alias}
spec: {type: ExternalName, externalName: example.com}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/alias
apiVersion: v1
kind: Service
metadata: {name: alias}
spec: {type: LoadBalancer, ports: [{name: web, port: 80}]}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/shared
apiVersion: v1
kind: Service
metadata: {name: shared}
spec: {ports: [{port: 80}]}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/shared
apiVersion: v1
kind: Service
metadata: {name: shared}
spec: {type: ExternalName, externalName: example.com}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/shared
apiVersion: v1
kind: Service
metadata: {name: shared}
spec: {type: LoadBalancer, ports: [{name: web, port: 80}]}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/direct
apiVersion: v1
kind: Service
metadata: {name: direct}
spec: {ports: [{port: 80}]}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/direct
apiVersion: v1
kind: Service
metadata: {name: direct}
spec: {type: ExternalName, externalName: example.com}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/direct
apiVersion: v1
kind: Service
metadata: {name: direct}
spec: {type: LoadBalancer, ports: [{name: web, port: 80}]}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/balanced
apiVersion: v1
kind: Service
metadata: {name: balanced}
spec: {type: NodePort, ports: [{name: web, port: 80}, {name: dns, port: 53, nodePort: 30110}]}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/balanced
apiVersion: v1
kind: Service
metadata: {name: balanced}
spec: {ports: [{name: web, port: 80, nodePort: 30110}, {name: dns, port: 53, nodePort: 30111}]}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/balanced
apiVersion: v1
kind: Service
metadata: {name: balanced}
spec: {type: ExternalName, externalName: example.com, clusterIP: 10.0.1.10}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/plain
apiVersion: v1
kind: Service
metadata: {name: plain}
spec: {type: ExternalName, externalName: example.com, clusterIP: None}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/alias
apiVersion: v1
kind: Service
metadata: {name: alias}
spec: {type: ExternalName, externalName: example.com, clusterIP: None}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/alias
apiVersion: v1
kind: Service
metadata: {name: alias}
spec: {clusterIP: 10.0.1.60, ports: [{port: 80}]}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/alias
apiVersion: v1
kind: Service
metadata: {name: alias}
spec: {clusterIP: None}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/plain
apiVersion: v1
kind: Service
metadata: {name: plain}
spec: {clusterIP: 10.0.1.21, ports: [{port: 80}]}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/shared
apiVersion: v1
kind: Service
metadata: {name: shared}
spec: {type: NodePort, ports: [{name: a, port: 53}, {name: b, port: 53, protocol: UDP}]}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/plain/status
apiVersion: v1
kind: Service
metadata: {name: plain}
status: {loadBalancer: {ingress: [{ip: other}]}}
