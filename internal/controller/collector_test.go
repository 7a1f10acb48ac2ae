package controller

import (
	"fmt"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/coracle/coracle/internal/kind"
)

const (
	background = metav1.DeletePropagationBackground
	foreground = metav1.DeletePropagationForeground
)

func TestADependentIsCollectedOnceTheKindOfItsOwnerIsServed(t *testing.T) {
	for _, restarts := range []bool{false, true} {
		w := runningWorld(t)
		w.create(configMap, "early", ownedBy(`{"apiVersion":"example.com/v1","kind":"Widget","name":"x","uid":"x"}`), "")
		if restarts {
			w.restart()
		}
		w.pass(auditDelay)
		want(t, "kept", w.get(configMap, "early") != nil, true)
		w.defineWidgets()
		w.untilGone(configMap, "early")
		w.wantNoWorkLeft()
	}
}

func TestARefusedDependentIsRetriedAfterARestartWithoutItsOwnersCRD(t *testing.T) {
	w := runningWorld(t)
	w.defineWidgets()
	owners := ownedBy(w.create(widget, "first", "", ""), w.create(widget, "second", "", ""))
	w.create(configMap, "refused", owners, "")
	w.create(configMap, "protected", owners+`,"annotations":{"coracle.dev/protect":"true"}`, "")
	w.refused.Store("refused")
	w.delete(definition, widgets, background)
	w.untilGone(definition, widgets)
	w.restart()
	want(t, "dependents", w.count(configMap), 2)

	w.refused.Store("")
	w.untilGone(configMap, "refused")
	w.patch(configMap, "protected", `"annotations":null`)
	w.untilGone(configMap, "protected")
	w.wantNoWorkLeft()
}

func TestAStartLoadsNoKindAndAuditsLater(t *testing.T) {
	w := idleWorld(t)
	w.create(configMap, "first-dangling", ownedBy(`{"apiVersion":"v1","kind":"Secret","name":"x","uid":"x"}`), "")
	w.fill(configMap, "c", 3*auditPage, ownedBy(w.create("v1 Secret", "owner", "", "")), "")
	w.create(configMap, "last-dangling", ownedBy(`{"apiVersion":"v1","kind":"Secret","name":"x","uid":"x"}`), "")
	w.cacheBytes = 64 << 20
	w.store.read.Store(0)
	w.restart()
	want(t, "objects read at the start", w.store.read.Load(), 0)
	w.pass(auditDelay)
	want(t, "objects left", w.count(configMap), 3*auditPage)

	w.restart()
	w.pass(auditDelay)
	want(t, "bytes cached by an audit that finds nothing", w.config.Cache.Bytes(), 0)
}

func TestMoreOwnersGoThanTheQueuesHold(t *testing.T) {
	const count = queueCapacity + 500
	w := idleWorld(t)
	w.defineWidgets()
	for i := range count {
		w.create(configMap, fmt.Sprint("c", i), ownedBy(w.create(widget, fmt.Sprint("w", i), "", "")), "")
	}
	w.run()
	w.delete(definition, widgets, background)
	w.settle()
	want(t, "dependents left", w.count(configMap), 0)
}

func TestEveryPolicyReachesAllPagesOfDependents(t *testing.T) {
	const count = 2*batchObjects + 10
	for policy, left := range map[metav1.DeletionPropagation]int{
		background: 0, foreground: 0, metav1.DeletePropagationOrphan: count,
	} {
		w := runningWorld(t)
		w.fill(configMap, "c", count, ownedBy(w.create(configMap, "owner", "", "")), "")
		w.delete(configMap, "owner", policy)
		w.untilGone(configMap, "owner")
		w.wantNoWorkLeft()
		want(t, string(policy), w.count(configMap), left)
	}
}

func TestAnAuditPlanStaysBoundedAndLosesNoRevision(t *testing.T) {
	var plan auditPlan
	const count = 3 * maxAwaitedKinds
	for i := range int64(count) {
		plan.await(schema.GroupVersionKind{Kind: fmt.Sprint(i)}, i+1)
	}
	want(t, "kinds", len(plan.awaited), maxAwaitedKinds+1)
	want(t, "released", plan.release(allServed{}), true)
	want(t, "bounded", len(plan.due) <= maxAuditSpans, true)
	for revision := int64(1); revision <= count; revision++ {
		covers := func(s *span) bool { return s.after < revision && revision <= s.through }
		want(t, fmt.Sprint("covers ", revision), slices.ContainsFunc(plan.due, covers), true)
	}
}

type allServed struct{}

func (allServed) ByType(schema.GroupVersionKind) *kind.Kind { return &kind.Kind{} }

func TestADenseCascadeWritesEachObjectAFewTimes(t *testing.T) {
	const count = 100
	for _, policy := range []metav1.DeletionPropagation{foreground, background} {
		t.Run(string(policy), func(t *testing.T) {
			w := runningWorld(t)
			var owners []string
			for i := range count {
				owners = append(owners, w.create(configMap, fmt.Sprint("c", i), ownedBy(owners...), ""))
			}
			w.create(configMap, "shared", ownedBy(append(owners, w.create(configMap, "stays", "", ""))...), "")
			before := w.config.Cache.Latest().Revision()
			w.delete(configMap, "c0", policy)
			for i := range count {
				w.until("all are gone", func() bool { return w.get(configMap, fmt.Sprint("c", i)) == nil })
			}
			w.until("one owner is left", func() bool { return len(references(w.get(configMap, "shared"))) == 1 })
			// Two writes delete an object in the foreground. Dropping references one by one would take about 5,000.
			if writes := w.config.Cache.Latest().Revision() - before; writes > 4*count {
				t.Errorf("the cascade took %d writes", writes)
			}
		})
	}
}

func TestObjectsThatAllOwnEachOtherGoOnceWhatBlocksThemHas(t *testing.T) {
	const count = 12
	w := runningWorld(t)
	var all []string
	for i := range count {
		all = append(all, w.create(configMap, fmt.Sprint("c", i), "", ""))
	}
	w.create(configMap, "held", hold+","+ownedBy(all[0]), "")
	for i := range count {
		w.patch(configMap, fmt.Sprint("c", i), ownedBy(all...))
		w.settle()
	}
	for i := range count {
		w.delete(configMap, fmt.Sprint("c", i), foreground)
	}
	w.settle()
	want(t, "the owner of the held object stays", w.get(configMap, "c0") != nil, true)
	w.patch(configMap, "held", `"finalizers":null`)
	for i := range count {
		w.untilGone(configMap, fmt.Sprint("c", i))
	}
	w.wantNoWorkLeft()
}
