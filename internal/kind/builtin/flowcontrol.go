package builtin

import (
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
)

// flowControlKinds are stored, and have no effect on how requests are served.
func flowControlKinds() []row {
	type (
		flow  = flowcontrolv1.FlowSchema
		level = flowcontrolv1.PriorityLevelConfiguration
	)
	version := flowcontrolv1.SchemeGroupVersion
	return []row{
		define(names{version: version, resource: "flowschemas", status: true}, func(Environment) behavior[flow] {
			return behavior[flow]{generation: true, defaults: func(f *flow) { orDefault(&f.Spec.MatchingPrecedence, 1000) }}
		}),
		define(names{version: version, resource: "prioritylevelconfigurations", status: true}, func(Environment) behavior[level] {
			return behavior[level]{generation: true, defaults: func(l *level) {
				if exempt := l.Spec.Exempt; exempt != nil {
					orNew(&exempt.NominalConcurrencyShares, 0)
					orNew(&exempt.LendablePercent, 0)
				}
				limited := l.Spec.Limited
				if limited == nil {
					return
				}
				orNew(&limited.NominalConcurrencyShares, 30)
				orNew(&limited.LendablePercent, 0)
				if queuing := limited.LimitResponse.Queuing; queuing != nil {
					orDefault(&queuing.Queues, 64)
					orDefault(&queuing.HandSize, 8)
					orDefault(&queuing.QueueLengthLimit, 50)
				}
			}}
		}),
	}
}
