apiVersion: v1
kind: Event
metadata: {name: full}
involvedObject: {apiVersion: v1, kind: Pod, name: p, namespace: $NS, uid: u, resourceVersion: "1", fieldPath: spec}
related: {kind: Node}
reason: R
message: m
type: Normal
action: A
source: {component: c, host: h}
firstTimestamp: "2020-01-01T00:00:00Z"
lastTimestamp: "2020-01-01T00:05:00Z"
count: 2
eventTime: "2020-01-01T00:00:00.000000Z"
series: {count: 3, lastObservedTime: "2020-01-01T00:00:00.000000Z"}
reportingComponent: example.com/c
reportingInstance: i
---
# only: involvedObject.namespace reason message type count
apiVersion: v1
kind: Event
metadata: {name: older}
involvedObject: {kind: Pod, name: p, namespace: $NS}
reason: R
message: " m "
type: Normal
count: -1
---
apiVersion: events.k8s.io/v1
kind: Event
metadata: {name: newer}
regarding: {kind: Pod, name: p, namespace: $NS}
related: {kind: Node}
reason: R
note: m
eventTime: "2020-01-01T00:00:00.000000Z"
type: Normal
action: A
reportingController: example.com/c
reportingInstance: i
series: {count: 2, lastObservedTime: "2020-01-01T00:00:00.000000Z"}
---
# send: PUT /apis/events.k8s.io/v1/namespaces/$NS/events/full
# only: deprecatedSource deprecatedFirstTimestamp deprecatedLastTimestamp deprecatedCount
apiVersion: events.k8s.io/v1
kind: Event
metadata: {name: full}
regarding: {apiVersion: v1, kind: Pod, name: p, namespace: $NS, uid: u, resourceVersion: "1", fieldPath: spec}
related: {kind: Node}
reason: R
note: m
eventTime: "2020-01-01T00:00:00.000000Z"
type: Normal
action: A
reportingController: example.com/c
reportingInstance: i
deprecatedSource: {component: c, host: h}
deprecatedFirstTimestamp: "2020-01-01T00:00:00Z"
deprecatedLastTimestamp: "2020-01-01T00:05:00Z"
deprecatedCount: 2
---
# as-is
apiVersion: events.k8s.io/v1
kind: Event
metadata: {name: long-reason}
regarding: {namespace: $NS}
eventTime: "2020-01-01T00:00:00.000000Z"
type: Normal
action: A
reportingController: example.com/c
reportingInstance: i
reason: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa
---
# as-is
apiVersion: events.k8s.io/v1
kind: Event
metadata: {name: long-reason}
regarding: {namespace: $NS}
eventTime: "2020-01-01T00:00:00.000000Z"
type: Normal
action: A
reportingController: example.com/c
reportingInstance: i
reason: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa
---
# as-is
# send: POST /api/v1/namespaces/default/events
apiVersion: v1
kind: Event
metadata: {name: of-a-node}
involvedObject: {kind: Node, name: node}
---
# as-is
# send: POST /apis/events.k8s.io/v1/namespaces/default/events
apiVersion: events.k8s.io/v1
kind: Event
metadata: {name: of-a-node}
regarding: {kind: Node, name: node}
reason: R
eventTime: "2020-01-01T00:00:00.000000Z"
type: Normal
action: A
reportingController: example.com/c
reportingInstance: i
---
# as-is
# send: POST /api/v1/namespaces/kube-system/events
apiVersion: v1
kind: Event
metadata: {name: of-a-node}
involvedObject: {kind: Node, name: node}
---
# as-is
# send: POST /apis/events.k8s.io/v1/namespaces/kube-system/events
apiVersion: events.k8s.io/v1
kind: Event
metadata: {name: of-a-node}
regarding: {kind: Node, name: node}
reason: R
eventTime: "2020-01-01T00:00:00.000000Z"
type: Normal
action: A
reportingController: example.com/c
reportingInstance: i
