package shake

import (
	"crypto/sha256"
	"fmt"
	"path"
	"slices"

	"github.com/coracle/coracle/internal/shake/proxy"
	"github.com/coracle/coracle/internal/shake/state"
)

// writeID names a write of a step across runs, by what it is. Its position would shift with every race.
type writeID struct {
	verb, resource, subresource string
	// pattern is the object's namespace and name, with * for what is generated.
	pattern string
	// earlier counts the step's changes of the same sort before this one.
	earlier int
}

// sortOf returns the ID of a write without its number, which all writes with the same verb and target share.
func sortOf(w proxy.Write, names state.Names) writeID {
	return writeID{verb: w.Verb, resource: w.Resource, subresource: w.Subresource, pattern: names.Pattern(objectOf(w))}
}

// identify returns the ID of each of a step's changes.
func identify(changes []proxy.Write, names state.Names) (ids []writeID) {
	counts := map[writeID]int{}
	for _, w := range changes {
		sort := sortOf(w, names)
		id := sort
		id.earlier = counts[sort]
		counts[sort]++
		ids = append(ids, id)
	}
	return ids
}

func (id writeID) String() string {
	text := fmt.Sprintf("%s of %s %s", id.verb, path.Join(id.resource, id.subresource), id.pattern)
	if id.earlier > 0 {
		text += fmt.Sprintf(" (number %d)", id.earlier+1)
	}
	return text
}

// fault is the plan of a disturbed run.
type fault struct {
	kind FaultKind
	step int
	// write is the one to disturb. For Past it is the one before which the view is taken; without one, that is of
	// the settled state.
	write writeID
	// resource is the one whose events Lag or Hide holds for the whole step. Hide without one holds all.
	resource string
	// terminating makes Past show the objects that the step deleted as their finalizers held them, and
	// the other kinds as they are now.
	terminating bool
	// until is the last step that Hide covers, or the one after which Past or Skew restarts the operator.
	until int
}

func (f fault) hasWrite() bool { return f.write != writeID{} }

func (f fault) showsPast() bool { return f.kind == Past || f.kind == Skew }

// lastStep is the one by whose end the fault must have happened.
func (f fault) lastStep() int { return max(f.step, f.until) }

// plan returns the possible faults. The kinds take turns, so that a budget leaves out none of them.
func (s *scenario) plan(b *baseline) (faults []fault) {
	byKind := map[FaultKind][]fault{}
	known := map[fault]bool{}
	for step := range s.steps {
		for _, run := range b.runs {
			for _, f := range s.faultsOf(step, run.steps[step], b.names) {
				if !known[f] && slices.Contains(s.Faults, f.kind) {
					known[f] = true
					byKind[f.kind] = append(byKind[f.kind], f)
				}
			}
		}
	}
	for turn := 0; len(faults) < len(known); turn++ {
		for _, kind := range faultKinds() {
			if turn < len(byKind[kind]) {
				faults = append(faults, byKind[kind][turn])
			}
		}
	}
	return faults
}

// faultsOf returns those that begin in a step, as one undisturbed run took it.
func (s *scenario) faultsOf(step int, record stepRecord, names state.Names) (faults []fault) {
	changes, watching := record.changes(), len(record.watches) > 0
	addPast := func(f fault, firstRestart int) {
		f.kind, f.step = Past, step
		// Two steps further on, an object that was deleted can have been created again.
		for f.until = firstRestart; watching && f.until <= step+2 && f.until < len(s.steps); f.until++ {
			faults = append(faults, f)
		}
	}
	if len(record.lingered) > 0 {
		addPast(fault{terminating: true}, step+1)
	}
	for i, id := range identify(changes, names) {
		kinds := []FaultKind{Kill, LoseAnswer, Fail}
		if changes[i].Conditional {
			kinds = append(kinds, Conflict)
		}
		if record.watches[id.resource] > 0 {
			kinds = append(kinds, Lag)
		}
		for _, kind := range kinds {
			faults = append(faults, fault{kind: kind, step: step, write: id})
		}
		if step > 0 && (i == 0 || id.verb == "delete" || id.verb == "deletecollection") {
			addPast(fault{write: id}, step)
		}
	}
	addPast(fault{}, step+1)
	if step == 0 {
		return faults
	}
	// Across a deletion, the operator would see an owner that has gone beside the objects of its successor.
	if next := step + 1; watching && next < len(s.steps) && !s.steps[next].Deletes {
		faults = append(faults, fault{kind: Skew, step: step, until: next})
	}
	// A finalizer makes sure that the operator sees a deletion, which can therefore not be hidden.
	if watching && s.hasPassingState(step) && len(record.lingered) == 0 {
		faults = append(faults, fault{kind: Hide, step: step, until: step + 1})
	}
	for _, resource := range record.delivered {
		if !proxy.IsChatter(resource) {
			faults = append(faults,
				fault{kind: Lag, step: step, resource: resource},
				fault{kind: Hide, step: step, resource: resource, until: step})
		}
	}
	return faults
}

func (s *scenario) describe(f fault) Fault {
	step, until := s.steps[f.step].Name, s.steps[f.lastStep()].Name
	var text string
	switch {
	case f.kind == Kill:
		text = fmt.Sprintf("In %q, the operator was killed just after its %s, and started again.", step, f.write)
	case f.kind == LoseAnswer:
		text = fmt.Sprintf("In %q, the operator's %s was made, but answered with a timeout.", step, f.write)
	case f.kind == Fail:
		text = fmt.Sprintf("In %q, the operator's %s was refused once, with a 500.", step, f.write)
	case f.kind == Conflict:
		text = fmt.Sprintf("In %q, the operator's %s met a conflict with another client's write.", step, f.write)
	case f.kind == Lag && f.hasWrite():
		text = fmt.Sprintf("In %q, the operator's cache of %s lagged behind its %s.", step, f.write.resource, f.write)
	case f.kind == Lag:
		text = fmt.Sprintf("In %q, the events of %s came only once the operator was quiet.", step, f.resource)
	case f.kind == Hide && f.resource != "":
		text = fmt.Sprintf("In %q, the operator missed the events of %s, and listed them again after a 410.", step, f.resource)
	case f.kind == Hide:
		text = fmt.Sprintf("The operator missed all events of %q and %q, and listed again after a 410.", step, until)
	case f.kind == Skew:
		text = fmt.Sprintf("After %q, the operator was restarted, and at first saw only the steps' kinds as of the end of %q.", until, step)
	case f.terminating:
		text = fmt.Sprintf("After %q, the operator was restarted, and at first saw the objects of %q as still being deleted.", until, step)
	default:
		moment := fmt.Sprintf("the end of %q", step)
		if f.hasWrite() {
			moment = fmt.Sprintf("%q, just before its %s", step, f.write)
		}
		text = fmt.Sprintf("After %q, the operator was restarted, and at first saw the cluster as of %s.", until, moment)
	}
	sum := sha256.Sum256([]byte(text))
	return Fault{ID: fmt.Sprintf("%s-%x", f.kind, sum[:4]), Kind: f.kind, Description: text}
}
