events: true
steps:
- create:
    apiVersion: apps/v1
    kind: DaemonSet
    metadata: {name: agent}
    spec:
      revisionHistoryLimit: 1
      updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
      selector: {matchLabels: {app: agent}}
      template:
        metadata: {labels: {app: agent}}
        spec:
          hostNetwork: true
          tolerations: [{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 60}]
          affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: group, operator: In, values: [a]}]}]}}}
          containers: [{name: main, image: "agent:1"}]
  until: ["numberAvailable: 2"]
- {patch: daemonset/agent, with: {spec: {template: {metadata: {annotations: {coracle.dev/simulate: unready}}}}}, until: ['pod-template-generation: "2"']}
- {rollout: undo daemonset/agent, untilNo: ['pod-template-generation: "2"']}
- {patch: daemonset/agent, with: {spec: {template: {spec: {affinity: null}}}}, until: ["updatedNumberScheduled: 3"]}
- {patch: node/node-3, with: {spec: {taints: [{key: dedicated, effect: NoSchedule}]}}, until: ["numberMisscheduled: 1"]}
- {patch: node/node-3, with: {spec: {taints: null}}}
- patch: daemonset/agent
  with: {spec: {updateStrategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}, template: {spec: {nodeSelector: {group: b}}}}}
  until: ["desiredNumberScheduled: 1"]
- {patch: pod/agent-*, subresource: status, with: {status: {phase: Failed}}, until: [FailedDaemonPod]}
