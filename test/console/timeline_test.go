package console

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/transaction"
)

func TestTheTimelineGroupsChangesIntoActsAsTheyHappen(t *testing.T) {
	c := start(t, coracle.Config{})
	ann, bo := c.colleague("ann"), c.colleague("bo")
	p := c.open("timeline?ns=default&by=nobody")
	p.sees("[data-state=empty]", "No change matches")
	p.press("a", "Clear the filters")
	p.sees(".act")

	ann.apply(boat("wye", 1) + boat("usk", 2) + boat("dee", 3))
	p.sees(".act", "ann", "created 3 objects", "kubectl-client-side-apply")

	bo.apply(bo.configMap("owner", ""))
	bo.apply(bo.configMap("first", "", "owner") + bo.configMap("second", "", "owner"))
	ann.kubectl("delete", "configmap", "owner")
	p.sees(".act", "ann", "deleted configmaps/owner and 2 dependents", "cascade")

	steps := []transaction.Step{
		{Verb: transaction.Create, Object: []byte(`{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"left"}}`)},
		{Verb: transaction.Create, Object: []byte(`{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"right"}}`)},
	}
	must(must(transaction.New(bo.config))(t).Commit(t.Context(), transaction.Request{Namespace: "default", Steps: steps}))(t)
	p.sees(".act", "bo", "created 2 objects", "transaction")
	p.sees(".legend a", "ann6")
	p.sees(".chart svg a")

	bo.kubectl("patch", "boat", "usk", "--type=merge", "-p", `{"spec":{"seats":5}}`)
	p.press(".act summary", "bo", "updated boats.example.coracle.dev/usk")
	p.sees(".diff .removed", "seats: 2")
	p.sees(".diff .added", "seats: 5")
	ann.apply(boat("tawe", 1))
	p.sees(".act", "created boats.example.coracle.dev/tawe")
	p.sees(".diff .added", "seats: 5") // a new change closes nothing

	p.press(".legend a", "bo")
	p.loses(".act", "ann")
	p.sees(".act", "bo", "transaction")
	p.visit("timeline?ns=default&grouped=true")
	p.sees(".group", "ann", "3 acts")
}

func TestAnUndoShowsItsPlanAndAsks(t *testing.T) {
	c := start(t, coracle.Config{})
	ann, bo := c.colleague("ann"), c.colleague("bo")
	bo.apply(boat("wye", 1) + boat("usk", 1) + boat("dee", 1))
	ann.apply(boat("wye", 7) + boat("usk", 7) + boat("dee", 7))
	bo.kubectl("patch", "boat", "dee", "--type=merge", "-p", `{"spec":{"seats":9}}`)
	seats := func() string { return c.kubectl("get", "boats", "wye", "usk", "dee", "-o", "jsonpath={..spec.seats}") }

	p := c.open("timeline?by=ann")
	p.press(".act > button", "Undo")
	p.sees("dialog", "in one transaction", "revert 2 objects", "with a conflict: 1 object", "dee", "by bo")
	p.sees("dialog .added", "seats: 1")
	p.shoot("undo")
	p.press("dialog button", "Cancel")
	p.loses("dialog")
	equal(t, "the seats after Cancel", seats(), "7 7 9")

	p.press(".act > button", "Undo")
	p.sees("dialog button", "Undo 2 changes")
	bo.kubectl("patch", "boat", "usk", "--type=merge", "-p", `{"spec":{"seats":8}}`)
	p.press("dialog button", "Undo 2 changes")
	p.press("dialog button", "Plan again")
	equal(t, "the seats after a stale plan", seats(), "7 8 9")
	// The request is held back, to show that no Escape ends an undo that is under way.
	evaluate[bool](p, `const send = window.fetch;
		window.fetch = (...request) => new Promise(resolve => {
			window.fetch = send;
			window.release = () => resolve(send(...request));
		});
		return true`)
	p.press("dialog button", "Undo 1 change")
	p.do(chromedp.KeyEvent(kb.Escape), chromedp.KeyEvent(kb.Escape))
	p.sees("dialog progress")
	evaluate[bool](p, `window.release(); return true`)
	p.sees("dialog", "Undone: 1 step", "with a conflict: 2 objects")
	equal(t, "the seats after the undo", seats(), "1 8 9")
	p.press("dialog button", "Close")

	bo.apply(bo.configMap("owner", ""))
	bo.apply(bo.configMap("child", "", "owner"))
	ann.kubectl("delete", "configmap", "owner", "--cascade=foreground")
	p.sees(".act", "deleted configmaps/owner and 1 dependent")
	p.press(".act > button", "Undo")
	p.press("dialog button", "Undo 2 changes")
	p.sees("dialog", "Undone: 2 steps")
	equal(t, "the child's owner", c.field("configmap/child", ".metadata.ownerReferences[0].uid"), c.field("configmap/owner", ".metadata.uid"))
}

func TestAnObjectGoesBackToOneOfItsRevisions(t *testing.T) {
	c := start(t, coracle.Config{})
	for seats := range 3 {
		c.apply(boat("wye", seats+1))
	}
	p := c.open("object?resource=boats.example.coracle.dev&namespace=default&name=wye&tab=revisions")
	p.sees("details[open] .added", "seats: 3")
	p.press("summary", "created")
	p.shoot("revisions")
	p.press("button", "Go back to this")
	p.press("dialog button", "Undo 1 change")
	p.sees("dialog", "Undone")
	equal(t, "the seats", c.field("boat/wye", ".spec.seats"), "1")
	p.press("dialog button", "Close")
	p.sees("details[open] .added", "seats: 1")

	c.kubectl("delete", "boat", "wye")
	p.press("button", "Refresh")
	p.sees("summary", "deleted")
	p.press("button", "Undo the last change")
	p.press("dialog button", "Undo 1 change")
	p.sees("dialog", "Undone")
	equal(t, "the seats after the deletion is undone", c.field("boat/wye", ".spec.seats"), "1")
}

func TestOneControlMovesEveryViewToThePast(t *testing.T) {
	c := start(t, coracle.Config{})
	c.apply(c.configMap("owner", ""))
	c.apply(c.configMap("child", "", "owner"))
	then := c.field("configmap/child", ".metadata.resourceVersion")
	c.colleague("ann").kubectl("delete", "crd/boats.example.coracle.dev", "configmap/owner")

	p := c.open("objects?ns=default")
	p.sees(".kinds")
	p.lacks("Boat")
	p.press("button", "Now")
	p.submit("input[name=moment]", "yesterday")
	p.sees("#moment .notice", "yesterday")
	p.submit("input[name=moment]", then)
	p.sees(".past-banner", "read-only", "Revision "+then)
	p.press(".kinds a", "Boat2")
	p.press("tbody a", "severn")
	p.sees("main", "Events keep no history")
	p.press(".tabs a", "YAML")
	p.sees(".yaml", "hull: canvas")
	p.sees(".inspector", "A small boat and its crew")
	p.shoot("past")
	p.press(".tabs a", "Edit")
	p.sees("[data-state=readonly]")
	p.press(".bar a", "Owner graph")
	p.sees(".tree ul .node", "child")
	p.press(".bar a", "Requests")
	p.sees("[data-state=readonly]")
	p.press(".bar a", "Timeline")
	p.sees(".act")
	if acts := p.texts(".act"); strings.Contains(acts, "ann") || strings.Contains(acts, "Undo") {
		t.Errorf("the timeline of the past has %s", acts)
	}
	p.press("a", "Return to now")
	p.sees(".act", "ann", "deleted")
	p.loses(".past-banner")
}

func TestAnUndoTakesBackTheActAsItIsShown(t *testing.T) {
	c := start(t, coracle.Config{})
	ann, bo := c.colleague("ann"), c.colleague("bo")
	ownedSecret := func(owner string) string {
		return strings.Replace(c.configMap(owner, "", owner), "\nkind: ConfigMap", "\nkind: Secret", 1)
	}
	bo.apply(c.configMap("one", "") + c.configMap("two", "") + c.configMap("parent", "") + c.configMap("phoenix", ""))
	bo.apply(ownedSecret("one") + ownedSecret("two") + c.configMap("orphan", "", "parent") +
		c.configMap("slow", "finalizers: [example.com/slow]", "phoenix"))

	// The filter hides both deletes, and leaves what they took along.
	ann.kubectl("delete", "configmap", "one", "two")
	p := c.open("timeline?resource=secrets&by=ann")
	p.sees(".act", "deleted 2 objects and 2 dependents")
	p.press(".act > button", "Undo")
	p.sees("dialog button", "Undo 4 changes")

	// It hides the first change of a transaction.
	steps := []transaction.Step{
		{Verb: transaction.Create, Object: []byte(`{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"left"}}`)},
		{Verb: transaction.Create, Object: []byte(`{"apiVersion":"v1","kind":"Secret","metadata":{"name":"right"}}`)},
	}
	must(must(transaction.New(ann.config))(t).Commit(t.Context(), transaction.Request{Namespace: "default", Steps: steps}))(t)
	p.press("dialog button", "Cancel")
	p.sees(".act:first-child", "created secrets/right")
	p.press(".act > button", "Undo")
	p.sees("dialog", "secrets/right", "Undo 1 change")

	bo.kubectl("label", "configmap", "left", "in=use")
	p.visit("timeline?by=ann")
	p.sees(".act:first-child", "created 2 objects", "transaction")
	p.press(".act > button", "Undo")
	p.sees("dialog", "a whole transaction", "with a conflict: 1 object")
	p.press("dialog button", "Plan it step by step")
	p.sees("dialog button", "Undo 1 change")
	p.press("dialog button", "Cancel")

	ann.kubectl("delete", "configmap", "parent", "--cascade=orphan")
	p.visit("timeline?by=ann&ns=default")
	p.sees(".act:first-child", "configmaps/parent")
	equal(t, "the act of a delete that orphans", p.texts(".act:first-child .what"), "deleted configmaps/parent in default")

	// The cascade ends only after a later act on its owner.
	ann.kubectl("delete", "configmap", "phoenix")
	c.kubectl("wait", "configmap/slow", "--for=jsonpath={.metadata.deletionTimestamp}", "--timeout="+patience.String())
	ann.kubectl("create", "configmap", "phoenix", "--from-literal=new=life", "--field-manager=kubectl")
	bo.kubectl("patch", "configmap", "slow", "--type=merge", "-p", `{"metadata":{"finalizers":null}}`)
	p.visit("timeline?by=ann")
	p.sees(".act:nth-child(2)", "deleted configmaps/phoenix and 1 dependent")
	p.press(".act:nth-child(2) > button", "Undo")
	p.sees("dialog", "configmaps/phoenix in default: it was created afterwards")
}
