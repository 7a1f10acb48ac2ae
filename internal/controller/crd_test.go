package controller

import (
	"testing"
)

func TestDeletingACRDReadsOnlyItsObjectsAndTheirDependents(t *testing.T) {
	const count = 2*batchObjects + 10
	w := runningWorld(t)
	w.pass(auditDelay)
	w.defineWidgets()
	w.fill(configMap, "c", 100, ownedBy(w.create(configMap, "unrelated", "", "")), "")
	w.fill(widget, "w", count-1, "", "")
	w.create(configMap, "dependent", ownedBy(w.create(widget, "owner", "", "")), "")
	w.settle()
	w.store.read.Store(0)
	w.delete(definition, widgets, background)
	w.settle()
	want(t, "both are gone", w.get(definition, widgets) == nil && w.get(configMap, "dependent") == nil, true)
	if read := w.store.read.Load(); read > count+10 {
		t.Errorf("%d objects were read to delete %d", read, count)
	}
	w.wantNoWorkLeft()
}

func TestTheObjectsOfACRDWhoseFinalizerWasTakenOffArePurged(t *testing.T) {
	w := idleWorld(t)
	w.defineWidgets()
	w.fill(widget, "w", batchObjects+10, hold, "")
	w.delete(definition, widgets, background)
	w.patch(definition, widgets, `"finalizers":null`)
	w.run()
	collections, err := w.store.CollectionsIn(t.Context(), "a")
	w.check(nil, err)
	want(t, "collections", len(collections), 0)
}

func TestACRDGetsItsNameOnceThatIsFree(t *testing.T) {
	const rival, established = "rivals.example.com", `status.conditions.#(type=="Established").status`
	w := runningWorld(t)
	w.defineWidgets()
	w.create(definition, rival, "", `"spec":{"group":"example.com","scope":"Namespaced",
		"names":{"plural":"rivals","kind":"Widget"},
		"versions":[{"name":"v1","served":true,"storage":true,"schema":{"openAPIV3Schema":{"type":"object"}}}]}`)
	w.settle()
	want(t, "established", w.field(definition, rival, established), "False")
	w.delete(definition, widgets, background)
	w.until("it is established", func() bool { return w.field(definition, rival, established) == "True" })
}
