apiVersion: v1
kind: Endpoints
metadata: {name: full}
subsets:
- addresses: [{ip: 10.1.0.1, hostname: a, nodeName: node, targetRef: {kind: Pod, name: p}}]
  notReadyAddresses: [{ip: "fd00:1::1"}]
  ports: [{name: web, port: 80, protocol: TCP, appProtocol: http}, {name: dns, port: 53}]
---
# setup
apiVersion: v1
kind: Endpoints
metadata: {name: many}
subsets:
- {addresses: [{ip: 10.1.0.2}, {ip: 10.1.0.1}]}
- {addresses: [{ip: "fd00:1::1"}, {ip: 10.1.0.3}], ports: [{name: b, port: 81}, {name: a, port: 80}]}
---
# setup
apiVersion: v1
kind: Endpoints
metadata: {name: unready}
subsets: [{notReadyAddresses: [{ip: 10.1.0.1}]}]
---
# setup
apiVersion: v1
kind: Endpoints
metadata: {name: empty}
---
# as-is
apiVersion: v1
kind: Endpoints
metadata: {name: managed, labels: {endpoints.kubernetes.io/managed-by: endpoint-controller}}
subsets: [{addresses: [{ip: 010.1.0.1}]}]
---
# as-is
apiVersion: v1
kind: Endpoints
metadata: {name: special}
subsets: [{addresses: [{ip: "::1"}, {ip: "::"}, {ip: "fe80::1"}, {ip: "ff02::1"}, {ip: 224.0.1.1}, {ip: "fe80::1%eth0"}]}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: full}
addressType: IPv4
endpoints:
- addresses: [10.1.0.1]
  conditions: {ready: true, serving: true, terminating: false}
  hostname: a
  nodeName: node
  zone: z
  deprecatedTopology: {example.com/rack: r}
  hints: {forZones: [{name: z}], forNodes: [{name: node}]}
  targetRef: {apiVersion: v1, kind: Pod, namespace: a, name: p, uid: u, resourceVersion: "1", fieldPath: f}
ports: [{name: web, port: 80, protocol: TCP, appProtocol: http}, {port: 53}]
---
# only: endpoints[0].addresses
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: six}
addressType: IPv6
endpoints: [{addresses: ["fd00:1::1"]}]
---
# only: endpoints[0].addresses
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: named}
addressType: FQDN
endpoints: [{addresses: [a.example.com]}]
---
# setup
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: many}
addressType: IPv4
endpoints: [{addresses: [10.1.0.1, 10.1.0.2, 10.1.0.3, 10.1.0.4]}]
ports: [{}, {name: a}, {name: b, port: 1}, {name: c, port: 2}]
---
# setup
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: empty}
addressType: IPv4
---
# as-is
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: managed, labels: {endpointslice.kubernetes.io/managed-by: endpointslice-controller.k8s.io}}
addressType: IPv4
endpoints: [{addresses: [010.1.0.1]}]
---
# as-is
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: managed, labels: {endpointslice.kubernetes.io/managed-by: endpointslicemirroring-controller.k8s.io}}
addressType: IPv4
endpoints: [{addresses: [010.1.0.1]}]
---
# as-is
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: too-many-addresses}
addressType: IPv4
endpoints:
- addresses: [&a 10.1.0.1, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a,
    *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a,
    *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a,
    *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a]
---
# as-is
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: too-many-endpoints}
addressType: IPv4
endpoints: [{}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {},
  {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {},
  {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {},
  {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {},
  {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {},
  {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {},
  {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {},
  {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {},
  {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {},
  {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {},
  {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {},
  {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {},
  {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {},
  {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {},
  {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {},
  {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {},
  {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {},
  {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {},
  {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {},
  {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {},
  {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {},
  {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {},
  {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {},
  {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {},
  {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {},
  {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {},
  {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {},
  {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {},
  {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {},
  {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {},
  {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {},
  {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {},
  {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {},
  {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {},
  {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {},
  {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}]
---
# as-is
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: many-ports}
addressType: IPv4
ports: [{name: p0}, {name: p1}, {name: p2}, {name: p3}, {name: p4}, {name: p5}, {name: p6}, {name: p7}, {name: p8},
  {name: p9}, {name: p10}, {name: p11}, {name: p12}, {name: p13}, {name: p14}, {name: p15}, {name: p16},
  {name: p17}, {name: p18}, {name: p19}, {name: p20}, {name: p21}, {name: p22}, {name: p23}, {name: p24},
  {name: p25}, {name: p26}, {name: p27}, {name: p28}, {name: p29}, {name: p30}, {name: p31}, {name: p32},
  {name: p33}, {name: p34}, {name: p35}, {name: p36}, {name: p37}, {name: p38}, {name: p39}, {name: p40},
  {name: p41}, {name: p42}, {name: p43}, {name: p44}, {name: p45}, {name: p46}, {name: p47}, {name: p48},
  {name: p49}, {name: p50}, {name: p51}, {name: p52}, {name: p53}, {name: p54}, {name: p55}, {name: p56},
  {name: p57}, {name: p58}, {name: p59}, {name: p60}, {name: p61}, {name: p62}, {name: p63}, {name: p64},
  {name: p65}, {name: p66}, {name: p67}, {name: p68}, {name: p69}, {name: p70}, {name: p71}, {name: p72},
  {name: p73}, {name: p74}, {name: p75}, {name: p76}, {name: p77}, {name: p78}, {name: p79}, {name: p80},
  {name: p81}, {name: p82}, {name: p83}, {name: p84}, {name: p85}, {name: p86}, {name: p87}, {name: p88},
  {name: p89}, {name: p90}, {name: p91}, {name: p92}, {name: p93}, {name: p94}, {name: p95}, {name: p96},
  {name: p97}, {name: p98}, {name: p99}, {name: p100}]
---
# as-is
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: too-many-hints}
addressType: IPv4
endpoints:
- addresses: [10.1.0.1]
  hints:
    forZones: [{name: a0}, {name: a1}, {name: a2}, {name: a3}, {name: a4}, {name: a5}, {name: a6}, {name: a7}, {name: a8}]
    forNodes: [{name: a0}, {name: a1}, {name: a2}, {name: a3}, {name: a4}, {name: a5}, {name: a6}, {name: a7}, {name: a8}]
---
# as-is
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: too-many-node-hints}
addressType: IPv4
endpoints:
- addresses: [10.1.0.1]
  hints:
    forNodes: [{name: a0}, {name: a1}, {name: a2}, {name: a3}, {name: a4}, {name: a5}, {name: a6}, {name: a7}, {name: a8}]
---
# as-is
# send: PUT /api/v1/namespaces/$NS/endpoints/parity-absent
apiVersion: v1
kind: Endpoints
metadata: {name: parity-absent}
---
# as-is
# send: PUT /apis/discovery.k8s.io/v1/namespaces/$NS/endpointslices/parity-absent
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: parity-absent}
addressType: IPv4
