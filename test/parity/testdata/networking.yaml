apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: full}
spec:
  ingressClassName: class
  defaultBackend: {resource: {apiGroup: example.com, kind: Bucket, name: b}}
  tls: [{hosts: [a.example.com], secretName: s}]
  rules:
  - host: a.example.com
    http:
      paths:
      - {path: /a, pathType: Prefix, backend: {service: {name: s, port: {number: 80}}}}
      - {path: /b, pathType: ImplementationSpecific, backend: {service: {name: s, port: {name: web}}}}
status:
  loadBalancer:
    ingress:
    - {ip: 192.0.2.3, ports: [{port: 80, protocol: TCP, error: example.com/Broken}]}
    - {hostname: lb.example.com}
---
# only: spec.rules[0].host spec.rules[0].http.paths[0].path spec.tls
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: wildcard}
spec:
  tls: [{hosts: ["*.example.com"]}]
  rules: [{host: "*.example.com", http: {paths: [{path: /, pathType: Exact, backend: {service: {name: s, port: {number: 80}}}}]}}]
---
# setup
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: many}
spec: {rules: [{host: a}, {}, {host: b}, {host: c}, {host: d}, {}]}
status: {loadBalancer: {ingress: [{hostname: b}, {ip: 192.0.2.1}, {hostname: b}, {hostname: a.long.name.example.com}, {}]}}
---
# setup
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: three}
spec: {rules: [{host: a}, {host: b}, {host: c}, {}]}
---
# setup
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: no-hosts}
spec: {defaultBackend: {service: {name: s, port: {number: 80}}}}
---
# as-is
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: paths}
spec:
  rules:
  - http:
      paths:
      - {path: "/a//b", pathType: Prefix, backend: &b {service: {name: s, port: {number: 80}}}}
      - {path: "/a/./b", pathType: Prefix, backend: *b}
      - {path: "/a/../b", pathType: Prefix, backend: *b}
      - {path: "/a%2fb", pathType: Prefix, backend: *b}
      - {path: "/a%2Fb", pathType: Prefix, backend: *b}
      - {path: "/a/..", pathType: Prefix, backend: *b}
      - {path: "/a/.", pathType: Prefix, backend: *b}
      - {path: "/a.", pathType: Prefix, backend: *b}
      - {path: "/a(.*)", pathType: Prefix, backend: *b}
      - {path: "/a//b", pathType: Exact, backend: *b}
      - {path: "/a//b", pathType: ImplementationSpecific, backend: *b}
---
# as-is
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: hosts}
spec:
  rules: [{host: 192.0.2.1}, {host: 010.0.2.1}, {host: "a.*.com"}, {host: "a:80"}]
  tls: [{hosts: [192.0.2.1]}]
---
# only: metadata.annotations spec.ingressClassName
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: annotated, annotations: {kubernetes.io/ingress.class: class}}
spec: {ingressClassName: class, defaultBackend: {service: {name: s, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: parity-full}
spec:
  controller: example.com/ingress
  parameters: {apiGroup: example.com, kind: Settings, name: s, scope: Namespace, namespace: a}
---
# only: spec.parameters.scope spec.parameters.namespace
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: parity-cluster}
spec: {controller: example.com/ingress, parameters: {kind: Settings, name: s}}
---
# setup
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: parity-default, annotations: {ingressclass.kubernetes.io/is-default-class: "true"}}
spec: {controller: example.com/ingress}
---
# as-is
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: long}
spec: {controller: example.com/aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: full}
spec:
  podSelector: {matchLabels: {app: a}}
  policyTypes: [Ingress, Egress]
  ingress:
  - ports: [{protocol: TCP, port: 80, endPort: 80}, {port: web}]
    from:
    - ipBlock: {cidr: 10.0.0.0/8, except: [10.1.0.0/16]}
    - {podSelector: {matchLabels: {app: b}}, namespaceSelector: {matchExpressions: [{key: a, operator: Exists}]}}
  egress:
  - ports: [{protocol: UDP}]
    to: [{ipBlock: {cidr: "fd00::/8"}}]
---
# setup
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: all}
spec: {}
---
# as-is
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: exceptions}
spec: {egress: [{to: [{ipBlock: {cidr: 10.0.0.0/8, except: [10.0.0.0/8, 10.0.0.0/7, 11.0.0.0/16, other, 12.0.0.0/16]}}]}]}
---
apiVersion: networking.k8s.io/v1
kind: IPAddress
metadata: {name: 192.0.2.1}
spec: {parentRef: {group: example.com, resource: gateways, namespace: a, name: g}}
---
# setup
apiVersion: networking.k8s.io/v1
kind: IPAddress
metadata: {name: "2001:db8::1"}
spec: {parentRef: {resource: Nodes, name: node}}
---
# as-is
apiVersion: networking.k8s.io/v1
kind: IPAddress
metadata: {name: "2001:DB8::1"}
spec: {parentRef: {resource: nodes, name: node}}
---
# as-is
apiVersion: networking.k8s.io/v1
kind: IPAddress
metadata: {name: 192.0.02.1}
spec: {parentRef: {resource: nodes, name: node}}
---
# as-is
apiVersion: networking.k8s.io/v1
kind: IPAddress
metadata: {name: "::ffff:192.0.2.1"}
spec: {parentRef: {resource: nodes, name: node}}
---
# as-is
apiVersion: networking.k8s.io/v1
kind: IPAddress
metadata: {generateName: 192.0.2.}
spec: {parentRef: {resource: nodes, name: node}}
---
apiVersion: networking.k8s.io/v1
kind: ServiceCIDR
metadata: {name: parity-full}
spec: {cidrs: [10.200.0.0/24, "fd00:200::/112"]}
status:
  conditions:
  - {type: Ready, status: "True", reason: Done, message: m, observedGeneration: 1, lastTransitionTime: "2020-01-01T00:00:00Z"}
---
# only: spec
apiVersion: networking.k8s.io/v1
kind: ServiceCIDR
metadata: {name: parity-single}
spec: {cidrs: [10.201.0.0/24]}
---
# as-is
# send: PUT /apis/networking.k8s.io/v1/servicecidrs/parity-single
apiVersion: networking.k8s.io/v1
kind: ServiceCIDR
metadata: {name: parity-single}
spec: {cidrs: [10.201.0.0/24, "fd00:201::/112"]}
---
# as-is
# send: PUT /apis/networking.k8s.io/v1/servicecidrs/parity-single
apiVersion: networking.k8s.io/v1
kind: ServiceCIDR
metadata: {name: parity-single}
spec: {cidrs: ["fd00:201::/112", 10.201.0.0/24]}
---
# as-is
# send: PUT /apis/networking.k8s.io/v1/servicecidrs/parity-single
apiVersion: networking.k8s.io/v1
kind: ServiceCIDR
metadata: {name: parity-single}
spec: {cidrs: [10.201.0.0/24, "fd00:201::1/112"]}
---
# as-is
# send: PUT /apis/networking.k8s.io/v1/namespaces/$NS/networkpolicies/parity-absent
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: parity-absent}
spec: {}
---
# as-is
# send: PUT /apis/networking.k8s.io/v1/namespaces/$NS/ingresses/parity-absent
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: parity-absent}
spec: {defaultBackend: {service: {name: s, port: {number: 80}}}}
---
# as-is
# send: PUT /apis/networking.k8s.io/v1/ingressclasses/parity-absent
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: parity-absent}
spec: {controller: example.com/a}
---
# as-is
# send: PUT /apis/networking.k8s.io/v1/servicecidrs/parity-absent
apiVersion: networking.k8s.io/v1
kind: ServiceCIDR
metadata: {name: parity-absent}
spec: {cidrs: [10.202.0.0/24]}
---
# as-is
# send: PUT /apis/networking.k8s.io/v1/ipaddresses/192.0.2.9
apiVersion: networking.k8s.io/v1
kind: IPAddress
metadata: {name: 192.0.2.9}
spec: {parentRef: {resource: nodes, name: node}}
