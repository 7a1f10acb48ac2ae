// Package core defines the kinds of the core API group. Pods, Services, persistent volumes and Events
// have packages of their own, which it includes.
package core

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/coracle/coracle/internal/kind/builtin/define"
	"github.com/coracle/coracle/internal/kind/builtin/events"
	"github.com/coracle/coracle/internal/kind/builtin/persistentvolumes"
	"github.com/coracle/coracle/internal/kind/builtin/pods"
	"github.com/coracle/coracle/internal/kind/builtin/services"
)

// Kinds returns the group's kinds.
func Kinds() []define.Row {
	return slices.Concat(
		[]define.Row{namespaces()},
		pods.Kinds(),
		services.Kinds(),
		[]define.Row{events.CoreKind()},
		configKinds(),
		clusterKinds(),
		persistentvolumes.Kinds(),
		[]define.Row{replicationControllers()},
	)
}

func clusterKinds() []define.Row {
	core := corev1.SchemeGroupVersion
	return []define.Row{
		define.Kind(define.Names{
			Version:    core,
			Resource:   "nodes",
			ShortNames: []string{"no"},
			Status:     true,
			Fields:     map[string]string{"spec.unschedulable": " false"},
		}, func(define.Environment) define.Behavior[corev1.Node] {
			return define.Behavior[corev1.Node]{
				Defaults:          defaultNode,
				Validate:          validateNode,
				ValidateStatus:    validateNodeStatus,
				CreateKeepsStatus: true,
				Columns:           nodeColumns(),
			}
		}),
		define.Kind(define.Names{
			Version:    core,
			Resource:   "endpoints",
			ShortNames: []string{"ep"},
			Namespaced: true,
			Warning:    "v1 Endpoints is deprecated in v1.33+; use discovery.k8s.io/v1 EndpointSlice",
		}, func(define.Environment) define.Behavior[endpoints] {
			return define.Behavior[endpoints]{
				CreateOnUpdate: true,
				Columns:        define.WithNameAndAge(define.TextColumn("Endpoints", listEndpoints)),
				Defaults: func(e *endpoints) {
					for _, subset := range e.Subsets {
						for i := range subset.Ports {
							define.OrDefault(&subset.Ports[i].Protocol, corev1.ProtocolTCP)
						}
					}
				},
			}
		}),
		define.Kind(define.Names{
			Version:    core,
			Resource:   "limitranges",
			ShortNames: []string{"limits"},
			Namespaced: true,
		}, func(define.Environment) define.Behavior[corev1.LimitRange] {
			return define.Behavior[corev1.LimitRange]{
				Defaults:       defaultLimitRange,
				CreateOnUpdate: true,
				Columns:        define.NameAndCreation[corev1.LimitRange](),
			}
		}),
		define.Kind(define.Names{
			Version:    core,
			Resource:   "resourcequotas",
			ShortNames: []string{"quota"},
			Namespaced: true,
			Status:     true,
		}, func(define.Environment) define.Behavior[corev1.ResourceQuota] {
			return define.Behavior[corev1.ResourceQuota]{
				Defaults: func(q *corev1.ResourceQuota) {
					define.RoundUpToMilli(q.Spec.Hard, q.Status.Hard, q.Status.Used)
				},
				Deletion: define.DeleteReturnsObject(),
			}
		}),
	}
}
