# flags: --service-cluster-ip-range=10.0.0.0/16,fd00::/112
# only: spec.clusterIP spec.clusterIPs spec.ipFamilies spec.ipFamilyPolicy spec.type spec.selector
apiVersion: v1
kind: Service
metadata: {name: single}
spec: {clusterIP: 10.0.1.10, ports: [{port: 80}]}
---
# only: spec.clusterIP spec.clusterIPs spec.ipFamilies spec.ipFamilyPolicy spec.type spec.selector
apiVersion: v1
kind: Service
metadata: {name: six}
spec: {clusterIP: "fd00::10", ports: [{port: 80}]}
---
# only: spec.clusterIP spec.clusterIPs spec.ipFamilies spec.ipFamilyPolicy spec.type spec.selector
apiVersion: v1
kind: Service
metadata: {name: required}
spec: {ipFamilyPolicy: RequireDualStack, clusterIP: 10.0.1.20, clusterIPs: [10.0.1.20, "fd00::20"], ipFamilies: [IPv4, IPv6], ports: [{port: 80}]}
---
# only: spec.clusterIP spec.clusterIPs spec.ipFamilies spec.ipFamilyPolicy spec.type spec.selector
apiVersion: v1
kind: Service
metadata: {name: preferred}
spec: {ipFamilyPolicy: PreferDualStack, clusterIP: "fd00::30", clusterIPs: ["fd00::30", 10.0.1.30], ports: [{port: 80}]}
---
# only: spec.clusterIP spec.clusterIPs spec.ipFamilies spec.ipFamilyPolicy spec.type spec.selector
apiVersion: v1
kind: Service
metadata: {name: headless}
spec: {ipFamilyPolicy: PreferDualStack, clusterIP: None, selector: {app: a}}
---
# only: spec.clusterIP spec.clusterIPs spec.ipFamilies spec.ipFamilyPolicy spec.type spec.selector
apiVersion: v1
kind: Service
metadata: {name: manual}
spec: {clusterIP: None, ipFamilies: [IPv6]}
---
# setup
apiVersion: v1
kind: Service
metadata: {name: alias}
spec: {type: ExternalName, externalName: example.com}
---
# create-only
# only: spec.clusterIP spec.clusterIPs spec.ipFamilies spec.ipFamilyPolicy spec.type spec.selector
apiVersion: v1
kind: Service
metadata: {name: picked}
spec: {ipFamilyPolicy: PreferDualStack, ipFamilies: [IPv6], ports: [{port: 80}]}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/single
apiVersion: v1
kind: Service
metadata: {name: single}
spec: {ports: [{port: 80}]}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/single
apiVersion: v1
kind: Service
metadata: {name: single}
spec: {ipFamilyPolicy: SingleStack, ports: [{port: 80}]}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/single
apiVersion: v1
kind: Service
metadata: {name: single}
spec: {ipFamilyPolicy: RequireDualStack, ports: [{port: 80}]}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/single
apiVersion: v1
kind: Service
metadata: {name: single}
spec: {ipFamilyPolicy: SingleStack, ipFamilies: [IPv6], ports: [{port: 80}]}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/single
apiVersion: v1
kind: Service
metadata: {name: single}
spec: {ipFamilies: [IPv4], ports: [{port: 80}]}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/required
apiVersion: v1
kind: Service
metadata: {name: required}
spec: {ports: [{port: 80}]}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/required
apiVersion: v1
kind: Service
metadata: {name: required}
spec: {ipFamilyPolicy: SingleStack, ports: [{port: 80}]}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/required
apiVersion: v1
kind: Service
metadata: {name: required}
spec: {ipFamilyPolicy: RequireDualStack, ports: [{port: 80}]}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/required
apiVersion: v1
kind: Service
metadata: {name: required}
spec: {ipFamilyPolicy: SingleStack, ipFamilies: [IPv6], ports: [{port: 80}]}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/required
apiVersion: v1
kind: Service
metadata: {name: required}
spec: {ipFamilies: [IPv4], ports: [{port: 80}]}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/preferred
apiVersion: v1
kind: Service
metadata: {name: preferred}
spec: {ports: [{port: 80}]}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/preferred
apiVersion: v1
kind: Service
metadata: {name: preferred}
spec: {ipFamilyPolicy: SingleStack, ports: [{port: 80}]}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/preferred
apiVersion: v1
kind: Service
metadata: {name: preferred}
spec: {ipFamilyPolicy: RequireDualStack, ports: [{port: 80}]}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/preferred
apiVersion: v1
kind: Service
metadata: {name: preferred}
spec: {ipFamilyPolicy: SingleStack, ipFamilies: [IPv6], ports: [{port: 80}]}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/preferred
apiVersion: v1
kind: Service
metadata: {name: preferred}
spec: {ipFamilies: [IPv4], ports: [{port: 80}]}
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
spec: {ipFamilyPolicy: SingleStack, ports: [{port: 80}]}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/headless
apiVersion: v1
kind: Service
metadata: {name: headless}
spec: {ipFamilyPolicy: RequireDualStack, ports: [{port: 80}]}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/headless
apiVersion: v1
kind: Service
metadata: {name: headless}
spec: {ipFamilyPolicy: SingleStack, ipFamilies: [IPv6], ports: [{port: 80}]}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/headless
apiVersion: v1
kind: Service
metadata: {name: headless}
spec: {ipFamilies: [IPv4], ports: [{port: 80}]}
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
spec: {ipFamilyPolicy: SingleStack, ports: [{port: 80}]}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/alias
apiVersion: v1
kind: Service
metadata: {name: alias}
spec: {ipFamilyPolicy: RequireDualStack, ports: [{port: 80}]}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/alias
apiVersion: v1
kind: Service
metadata: {name: alias}
spec: {ipFamilyPolicy: SingleStack, ipFamilies: [IPv6], ports: [{port: 80}]}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/alias
apiVersion: v1
kind: Service
metadata: {name: alias}
spec: {ipFamilies: [IPv4], ports: [{port: 80}]}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/single
apiVersion: v1
kind: Service
metadata: {name: single}
spec: {ipFamilyPolicy: RequireDualStack, clusterIPs: [10.0.1.10, "fd00::11"], ports: [{port: 80}]}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/single
apiVersion: v1
kind: Service
metadata: {name: single}
spec: {ipFamilyPolicy: RequireDualStack, clusterIPs: [10.0.1.10, "fd00::20"], ports: [{port: 80}]}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/single
apiVersion: v1
kind: Service
metadata: {name: single}
spec: {ipFamilyPolicy: RequireDualStack, clusterIPs: [10.0.1.10, "fd01::11"], ports: [{port: 80}]}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/single
apiVersion: v1
kind: Service
metadata: {name: single}
spec: {ipFamilyPolicy: RequireDualStack, clusterIPs: [10.0.1.11, "fd00::11"], ports: [{port: 80}]}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/single
apiVersion: v1
kind: Service
metadata: {name: single}
spec: {ipFamilyPolicy: RequireDualStack, clusterIP: None, ports: [{port: 80}]}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/required
apiVersion: v1
kind: Service
metadata: {name: required}
spec: {ipFamilyPolicy: SingleStack, clusterIPs: [10.0.1.20], ipFamilies: [IPv4], ports: [{port: 80}]}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/required
apiVersion: v1
kind: Service
metadata: {name: required}
spec: {ipFamilyPolicy: SingleStack, clusterIP: "fd00::20", clusterIPs: ["fd00::20"], ports: [{port: 80}]}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/required
apiVersion: v1
kind: Service
metadata: {name: required}
spec: {clusterIPs: [10.0.1.20], ports: [{port: 80}]}
---
# as-is
# send: PUT /api/v1/namespaces/$NS/services/required
apiVersion: v1
kind: Service
metadata: {name: required}
spec: {type: ExternalName, externalName: example.com}
---
# as-is
apiVersion: v1
kind: Service
metadata: {name: last}
spec: {clusterIP: "fd00::ffff", ports: [{port: 80}]}
---
# as-is
apiVersion: v1
kind: Service
metadata: {name: first}
spec: {clusterIP: "fd00::", ports: [{port: 80}]}
