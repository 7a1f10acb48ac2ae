package owned

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/coracle/coracle/internal/kind"
)

const (
	// MaxWrites bounds the writes of one sort in a pass. Each of them queues the owner again, for the rest.
	MaxWrites = 2500
	// An owner gets no further Pods while it has this many, or this many that are pending.
	// Otherwise a mistyped count of replicas would take all of the server's memory.
	maxPods, maxPendingPods = 50_000, 10_000
	// maxLostPerSecond is how many Pods an owner can lose in the second of their creation before it has to wait.
	maxLostPerSecond = 20
)

// Batch returns as many of the items as one pass writes.
func Batch[T any](items []T) []T { return items[:min(len(items), MaxWrites)] }

// Room returns how many Pods an owner that lacks some may create in this pass, given all that it has.
// If that is none, it records why, or sets the alarm for when there is room again.
func (p Pods) Room(owner kind.Object, pods []*corev1.Pod, alarm *Alarm) int {
	all, pending, lost := len(pods), 0, 0
	for _, pod := range pods {
		switch {
		case pod.Status.Phase == corev1.PodPending:
			pending++
		case pod.Status.Phase == corev1.PodFailed && alarm.IsNew(pod):
			lost++
		}
	}
	// A Pod whose labels admission rewrites is released as soon as it is made.
	prefix := owner.GetName() + "-"
	for _, orphan := range p.cluster.Pods.Orphans(owner.GetNamespace()) {
		if !strings.HasPrefix(orphan.GenerateName, prefix) {
			continue
		}
		all++
		if alarm.IsNew(orphan) {
			lost++
		}
	}
	switch {
	case all >= maxPods:
		p.Events.Warning(owner, "FailedCreate", "The simulation gives one controller at most %d Pods", maxPods)
	case pending >= maxPendingPods:
		p.Events.Warning(owner, "FailedCreate",
			"The simulation gives a controller no further Pods while %d of them are pending", maxPendingPods)
	case lost >= maxLostPerSecond:
		alarm.After(time.Second)
	default:
		return min(MaxWrites, maxPods-all, maxPendingPods-pending)
	}
	return 0
}
