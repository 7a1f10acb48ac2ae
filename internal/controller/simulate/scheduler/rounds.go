package scheduler

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// One pass gives the Pods of a namespace so much time, and so many new refusals, each of which is a write.
// The others wait for the next pass, so that thousands of Pods that fit nowhere hold up no other namespace.
const (
	timePerPass     = 100 * time.Millisecond
	refusalsPerPass = 500
)

// round is one look at each pending Pod of a namespace, which can take several passes.
type round struct {
	// began is the scheduler's count of changes at the start.
	began int64
	tried sets.Set[types.UID]

	// These are of the pass in hand.
	spent    time.Duration
	refusals int
	cutShort bool
}

// admits reports whether a Pod is to be decided on in this pass, and if so takes it as tried.
func (r *round) admits(pod types.UID) bool {
	if r.tried.Has(pod) {
		return false
	}
	if r.spent >= timePerPass || r.refusals >= refusalsPerPass {
		r.cutShort = true
		return false
	}
	r.tried.Insert(pod)
	return true
}

// rounds has those that are under way, by namespace.
type rounds map[string]*round

func (all rounds) of(namespace string, changes int64) *round {
	if all[namespace] == nil {
		all[namespace] = &round{began: changes, tried: sets.New[types.UID]()}
	}
	return all[namespace]
}

// endPass forgets the rounds that are complete. It reports whether another pass is
// needed: for one that is not, or for one whose first decisions later changes may have outdated.
func (all rounds) endPass(changes int64) (again bool) {
	for namespace, r := range all {
		again = again || r.cutShort || r.began != changes
		if !r.cutShort {
			delete(all, namespace)
		}
		r.spent, r.refusals, r.cutShort = 0, 0, false
	}
	return again
}
