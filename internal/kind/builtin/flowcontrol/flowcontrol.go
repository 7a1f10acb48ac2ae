// Package flowcontrol defines the kinds of the API group flowcontrol.apiserver.k8s.io.
// They are stored, and have no effect on how requests are served.
package flowcontrol

import (
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// Kinds returns the group's kinds.
func Kinds() []define.Row {
	type (
		flow  = flowcontrolv1.FlowSchema
		level = flowcontrolv1.PriorityLevelConfiguration
	)
	version := flowcontrolv1.SchemeGroupVersion
	return []define.Row{
		define.Kind(define.Names{
			Version:  version,
			Resource: "flowschemas",
			Status:   true,
		}, func(define.Environment) define.Behavior[flow] {
			return define.Behavior[flow]{
				Generation: true,
				Defaults:   func(f *flow) { define.OrDefault(&f.Spec.MatchingPrecedence, 1000) },
			}
		}),
		define.Kind(define.Names{
			Version:  version,
			Resource: "prioritylevelconfigurations",
			Status:   true,
		}, func(define.Environment) define.Behavior[level] {
			return define.Behavior[level]{
				Generation: true,
				Defaults: func(l *level) {
					if exempt := l.Spec.Exempt; exempt != nil {
						define.OrNew(&exempt.NominalConcurrencyShares, 0)
						define.OrNew(&exempt.LendablePercent, 0)
					}
					limited := l.Spec.Limited
					if limited == nil {
						return
					}
					define.OrNew(&limited.NominalConcurrencyShares, 30)
					define.OrNew(&limited.LendablePercent, 0)
					if queuing := limited.LimitResponse.Queuing; queuing != nil {
						define.OrDefault(&queuing.Queues, 64)
						define.OrDefault(&queuing.HandSize, 8)
						define.OrDefault(&queuing.QueueLengthLimit, 50)
					}
				},
			}
		}),
	}
}
