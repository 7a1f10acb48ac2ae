package controller

import (
	"fmt"
	"slices"
	"testing"

	"github.com/coracle/coracle/internal/api/admission"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage/store"
)

const claim = "v1 PersistentVolumeClaim"

// mountClaim creates the claim "claim", and the Pod "user" on a node.
func (w *world) mountClaim() {
	w.create("v1 Pod", "user", "", `"spec":{"nodeName":"n","terminationGracePeriodSeconds":0,
		"containers":[{"name":"a","image":"a"}],"volumes":[{"name":"v","persistentVolumeClaim":{"claimName":"claim"}}]}`)
	w.create(claim, "claim", `"finalizers":["`+admission.ClaimProtection+`"]`,
		`"spec":{"accessModes":["ReadWriteOnce"],"resources":{"requests":{"storage":"1Gi"}}}`)
}

func TestAClaimStaysUntilItsPodHasGone(t *testing.T) {
	for _, otherPods := range []int{0, maxIndexedPods} {
		w := idleWorld(t)
		var others store.Batch
		for i := range otherPods {
			others = append(others, store.Change{
				Key: kind.BuiltinKey(pods, "other", fmt.Sprintf("p%06d", i)), Op: store.Created,
				Value: store.Template{Before: []byte(`{"metadata":{"resourceVersion":"`), After: []byte(`"}}`)},
			})
		}
		w.check(w.store.Commit(t.Context(), slices.Collect(slices.Chunk(others, batchObjects))))
		w.mountClaim()
		w.delete(claim, "claim", background)
		w.restart()
		want(t, "the claim stays", w.get(claim, "claim") != nil, true)
		want(t, "Pods of other namespaces are not indexed", w.store.read.Load() < 100, true)
		w.delete("v1 Pod", "user", background)
		w.untilGone(claim, "claim")
	}
}
