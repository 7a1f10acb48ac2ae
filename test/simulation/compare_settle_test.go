package simulation

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pmezard/go-difflib/difflib"
	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const (
	// briefQuiet is how long no object may change before the sides are compared. It can be short, as a side that
	// has more to do differs from the other, and is waited for.
	briefQuiet = 200 * time.Millisecond
	// finalQuiet outlasts the second for which the real Job controller gathers changes.
	finalQuiet = 2 * time.Second
	// longestTimer is how long a scenario may wait for a controller's timer. A Job's back-off is 10 seconds, and then 20.
	longestTimer = 20 * time.Second
)

// sides are the simulation and kube-apiserver.
type sides struct{ ours, theirs *side }

func (both sides) lastChange() time.Time {
	return slices.MaxFunc([]time.Time{*both.ours.changed.Load(), *both.theirs.changed.Load()}, time.Time.Compare)
}

// settle waits until both sides are at rest in the same state, with what the step waits for.
// If they stall in any other state, it describes the problem.
func (both sides) settle(t *testing.T, step scenarioStep, quiet time.Duration) (problem string) {
	ticker := time.NewTicker(20 * time.Millisecond)
	defer ticker.Stop()
	var compared time.Time
	// One resync can reach a controller before the change that it is to notice.
	resyncs := 3
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); <-ticker.C {
		// Events are not watched, so states that differ are read again each second.
		changed := both.lastChange()
		if time.Since(changed) < quiet || (compared.After(changed) && time.Since(compared) < time.Second) {
			continue
		}
		compared = time.Now()
		both.ours.state, both.theirs.state = both.ours.snapshot(), both.theirs.snapshot()
		if both.lastChange().After(compared) {
			continue
		}
		problem = stateDifference(t, both.theirs.state, both.ours.state)
		if problem == "" {
			problem = unmetExpectation(step, both.theirs.state)
		}
		busy := cmp.Or(both.theirs.state.busy, both.ours.state.busy)
		if problem == "" && busy == "" {
			return ""
		}
		if problem != "" && resyncs > 0 && time.Since(changed) > time.Second {
			resyncs--
			both.theirs.resync()
		}
		limit := *stallTime
		if busy != "" || len(step.Until)+len(step.UntilNo) > 0 {
			limit += longestTimer
		}
		if time.Since(changed) > limit {
			if busy != "" {
				t.Logf("waited in vain for a controller to act on %s", busy)
			}
			return problem
		}
	}
	return "the objects keep changing\n" + problem
}

// resyncLabel is changed only to wake a controller, and is not compared.
const resyncLabel = "resync"

// resync wakes the two real controllers that can leave a status stale, which the simulation keeps current: that of
// a DaemonSet when a Node changes, and that of a budget when a workload is scaled, if no Pod comes or goes.
func (s *side) resync() {
	patch := fmt.Appendf(nil, `{"metadata": {"labels": {%q: "%d"}}}`, resyncLabel, time.Now().UnixNano())
	for _, target := range []string{"daemonset/*", "poddisruptionbudget/*"} {
		err := s.take(scenarioStep{Patch: target, All: true, With: patch})
		if !errors.Is(err, errNoTarget) && !apierrors.IsNotFound(err) {
			check(s.t, err)
		}
	}
}

// awaitsController reports whether an object shows that a controller has more to do, perhaps after a delay.
func awaitsController(kind string, object gjson.Result) bool {
	number := func(path string) int64 { return object.Get(path).Int() }
	if object.Get("metadata.deletionTimestamp").Exists() {
		// A claim that is in use, or an object with a scenario's own finalizer, stays as it is.
		finalizers := object.Get("metadata.finalizers").Raw
		return !strings.Contains(finalizers, "pvc-protection") && !strings.Contains(finalizers, "example.com/")
	}
	switch kind {
	case "pod":
		phase := object.Get("status.phase").Str
		return (phase == "Succeeded" || phase == "Failed") && strings.Contains(object.Get("metadata.finalizers").Raw, "job-tracking")
	case "deployment", "replicaset", "replicationcontroller", "statefulset":
		return number("status.observedGeneration") != number("metadata.generation") ||
			number("status.availableReplicas") < number("status.readyReplicas")
	case "daemonset":
		return number("status.observedGeneration") != number("metadata.generation") ||
			number("status.numberAvailable") < number("status.numberReady")
	case "job":
		ended := object.Get(`status.conditions.#(type=="Complete")`).Exists() ||
			object.Get(`status.conditions.#(type=="Failed")`).Exists()
		if ended || object.Get("spec.suspend").Bool() {
			return false
		}
		wanted := number("spec.parallelism")
		if object.Get("spec.completions").Exists() {
			failedIndexes := int64(len(strings.FieldsFunc(object.Get("status.failedIndexes").Str, isIndexSeparator)))
			wanted = min(wanted, number("spec.completions")-number("status.succeeded")-failedIndexes)
		} else if number("status.succeeded") > 0 {
			wanted = 1
		}
		return number("status.active") < wanted
	}
	return false
}

func isIndexSeparator(r rune) bool { return r == ',' || r == '-' }

func unmetExpectation(step scenarioStep, state settledState) string {
	texts := state.textByLabel()
	var all string
	for _, label := range slices.Sorted(maps.Keys(texts)) {
		all += fmt.Sprintf("# %s\n%s", label, texts[label])
	}
	for _, text := range step.Until {
		if !strings.Contains(all, text) {
			return fmt.Sprintf("neither side has %q:\n%s", text, all)
		}
	}
	for _, text := range step.UntilNo {
		if strings.Contains(all, text) {
			return fmt.Sprintf("both sides still have %q:\n%s", text, all)
		}
	}
	return ""
}

func stateDifference(t *testing.T, reference, simulation settledState) string {
	theirs, ours := reference.textByLabel(), simulation.textByLabel()
	either := maps.Clone(theirs)
	maps.Copy(either, ours)
	var report string
	for _, label := range slices.Sorted(maps.Keys(either)) {
		switch {
		case theirs[label] == ours[label]:
		case ours[label] == "":
			report += fmt.Sprintf("only kube-apiserver has %s\n", label)
		case theirs[label] == "":
			report += fmt.Sprintf("only the simulation has %s\n", label)
		default:
			report += must(difflib.GetUnifiedDiffString(difflib.UnifiedDiff{
				A: difflib.SplitLines(theirs[label]), FromFile: "reference " + label,
				B: difflib.SplitLines(ours[label]), ToFile: "simulation " + label, Context: 2,
			}))(t)
		}
	}
	return report
}
