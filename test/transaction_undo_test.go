package test

import (
	stdcmp "cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/history"
)

// randomSteps returns the steps of a transaction, in which one object may be written, deleted and made again.
func (w *world) randomSteps() (steps []string) {
	// present has the paths that a step can write to. An object with a finalizer stays for now when it is deleted.
	present, held := map[string]bool{}, map[string]bool{}
	for at, obj := range w.objects() {
		present[at], held[at] = true, obj.Get("metadata.finalizers").Exists()
	}
	for range 2 + w.random.IntN(6) {
		w.made++
		choice := w.random.IntN(6)
		if choice == 0 || len(present) == 0 {
			name := fmt.Sprint("o", w.made)
			present[w.paths["configmaps"]+"/"+name] = true
			steps = append(steps, createMapStep(name))
			continue
		}
		at := pick(w.random, present)
		isWidget, name := strings.Contains(at, "/widgets/"), path.Base(at)
		ref := "apiVersion: v1, kind: ConfigMap, name: " + name
		if isWidget {
			ref = fmt.Sprintf("apiVersion: %s/v1, kind: Widget, name: %s", w.group(), name)
		}
		switch {
		case choice == 1 && !isWidget && !held[at]:
			steps = append(steps, "{verb: delete, "+ref+"}", createMapStep(name))
		case choice <= 2:
			delete(present, at)
			steps = append(steps, "{verb: delete, "+ref+"}")
		case choice == 3 && isWidget:
			steps = append(steps, fmt.Sprintf("{verb: patch, %s, subresource: status, patch: {status: {ready: %t}}}", ref, w.made%2 == 0))
		default:
			steps = append(steps, fmt.Sprintf("{verb: patch, %s, patch: {metadata: {labels: {made: m%d}}}}", ref, w.made))
		}
	}
	return steps
}

// TestUndoOfARandomTransaction undoes each by any one of its revisions. -undo-seed tries other transactions.
func TestUndoOfARandomTransaction(t *testing.T) {
	t.Parallel()
	onEachStoreOfHistory(t, func(t *testing.T, c *client, past *history.Client) {
		seed := stdcmp.Or(*undoSeed, 1)
		t.Logf("-undo-seed %d", seed)
		w := &world{client: c, random: rand.New(rand.NewPCG(seed, 0))}
		w.paths = map[string]string{"widgets." + c.group(): c.widgets(), "configmaps": c.transactedMaps()}
		for round := range 10 {
			for range 2 {
				w.write()
			}
			before, steps := w.settled(), w.randomSteps()
			result := c.transact(200, steps...)
			first, last := result.get("firstRevision").Int(), result.get("lastRevision").Int()
			if first == 0 {
				continue // every step has found its object as it wanted it
			}
			w.settled()
			selection := history.Selection{Transaction: first + w.random.Int64N(last-first+1)}
			plan := must(past.PlanBulk(t.Context(), selection, history.BulkOptions{}))(t)
			_, err := past.UndoBulk(t.Context(), plan, nil)
			if diff := cmp.Diff(before, w.settled()); err != nil || diff != "" || !plan.Atomic {
				t.Fatalf("round %d, %q: %v, %s, %+v (-before +undone):\n%s", round, steps, err, describePlanned(plan), plan.Conflicts, diff)
			}
		}
	})
}

func TestATransactionIsUndoneWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{DataDir: t.TempDir()})
	c.createNamespace(c.id)
	set := func(name string, amount int) string {
		return mapStep("patch", name, fmt.Sprintf(`patch: {data: {amount: "%d"}}`, amount))
	}
	amounts := func() string { return c.expect(200, "GET", c.transactedMaps(), "").get("items.#.data.amount").Raw }
	undo := []string{"undo", "-n", c.id, "cm/a", "--yes"}
	c.transact(200, createMapStep("a"), createMapStep("b"), set("a", 10), set("b", 0))

	c.transact(200, set("a", 7), set("b", 3))
	c.mustCoracle(undo...)
	equal(t, "after the undo of a transfer", amounts(), `["10","0"]`)
	for _, flags := range [][]string{nil, {"--alone"}} {
		c.transact(200, set("a", 1), set("a", 2))
		c.mustCoracle(append(undo, flags...)...)
		equal(t, fmt.Sprint("after the undo of two steps on one object, with ", flags), amounts(), `["10","0"]`)
	}

	before := c.expect(200, "GET", c.transactedMaps(), "").get("metadata.resourceVersion").Str
	c.transact(200, set("a", 7), set("b", 3))
	const split = "only a part of a transaction"
	contains(t, c.mustCoracle("undo", "-n", c.id, "cm/a", "--since", before, "--dry-run"), split)
	whole := c.mustCoracle("undo", "-n", c.id, "--since", before, "--dry-run")
	equal(t, "a warning in "+whole, strings.Contains(whole, split), false)
	c.expect(200, "PATCH", c.transactedMaps()+"/b", `data: {amount: "4"}`, mergePatch)
	output, status := c.coracle("", undo...)
	contains(t, output, "conflict: configmaps/b", "whole or not at all")
	equal(t, "with a conflict", fmt.Sprint(status, " ", amounts()), `1 ["7","4"]`)
	advised := strings.Fields(regexp.MustCompile(`undo --transaction \d+ --stepwise`).FindString(output))
	for _, args := range [][]string{append(advised, "--yes"), append(advised, "--yes"), append(undo, "--stepwise")} {
		_, status = c.coracle("", args...)
		equal(t, fmt.Sprint("after ", args), fmt.Sprint(status, " ", amounts()), `1 ["10","4"]`)
	}

	// The delete of a Pod that has no node makes two records, and is no transaction.
	pods := "/api/v1/namespaces/" + c.id + "/pods"
	c.expect(201, "POST", pods, "{metadata: {name: p}, spec: {containers: [{name: c, image: i}]}}")
	c.expect(200, "DELETE", pods+"/p", "")
	plan := must(c.pastAs("").Plan(t.Context(), history.Ref{Resource: "pods", Namespace: c.id, Name: "p"}, history.PlanOptions{}))(t)
	equal(t, "the plan for a Pod", fmt.Sprint(plan.Steps[0].Action, " ", plan.Transaction), "restore 0")
}

func TestUndoOfFilesTakesBackOneRunOfApply(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{DataDir: t.TempDir()})
	const boats = "/apis/example.coracle.dev/v1/namespaces/default/boats"
	extra := filepath.Join(t.TempDir(), "extra.yaml")
	check(t, os.WriteFile(extra, []byte("{apiVersion: example.coracle.dev/v1, kind: Boat, metadata: {name: wye}, spec: {}}"), 0o600))
	files := []string{"-f", quickstart(t), "-f", extra}
	c.mustCoracle("apply", "--atomic", "-f", quickstart(t))
	c.mustCoracle(append([]string{"apply"}, files...)...)
	c.mustCoracle(append([]string{"undo", "--yes"}, files...)...)
	equal(t, "after the undo of an addition", c.expect(200, "GET", boats, "").get("items.#.metadata.name").Raw, `["severn","teifi"]`)

	contains(t, c.mustCoracle("undo", "boat/teifi", "--yes"), "in one transaction", "Undone: 3 steps")
	c.awaitGone(crdsPath + "/boats.example.coracle.dev")
}
