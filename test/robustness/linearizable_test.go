package robustness

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/anishathalye/porcupine"
)

var errUndecided = errors.New("the search for an order ran out of time")

// model is the store as one machine that takes one request at a time. All objects share its revision,
// so the order of writes to different objects is checked too.
type model struct {
	contents contents
	revision int64
	// writes counts those that the machine has made.
	writes int
}

// step reports whether the machine could have given an operation's answer.
func (m model) step(op *operation) (bool, model) {
	current := m.contents[op.key]
	exists, want := current != cell{}, done
	switch {
	case op.verb == list:
		return op.outcome == done && op.contents == m.contents && op.cell.revision >= m.revision, model{m.contents, op.cell.revision, m.writes}
	case op.verb != create && !exists:
		want = missing
	case op.verb == create && exists, (op.verb == update || op.verb == remove) && op.expect != current.revision:
		want = conflict
	}
	switch {
	case op.outcome != want || want != done:
		return op.outcome == want, m
	case op.verb == get:
		return op.cell == current, m
	case op.verb == remove:
		m.contents[op.key] = cell{}
	default:
		m.contents[op.key] = op.cell
	}
	return op.cell.revision > m.revision && op.rank == m.writes, model{m.contents, op.cell.revision, m.writes + 1}
}

// settled returns the operations that observed or changed the present. The log tells which writes of
// unknown outcome were made, and the revisions of deletes, whose answers have none.
func settled(h *history) (operations []porcupine.Operation) {
	committed, taken := h.log.effects(), map[effect]bool{}
	for _, op := range h.operations {
		if op.verb.writes() && op.outcome == done {
			taken[op.effect()] = true
		}
	}
	// Of several deletes that may have had one effect, the first to begin fits wherever another would.
	for _, op := range slices.SortedFunc(slices.Values(h.operations), func(a, b operation) int { return cmp.Compare(a.began, b.began) }) {
		found, logged := committed[op.effect()]
		switch {
		case op.outcome == unknown && op.verb.writes() && logged && !taken[op.effect()]:
			taken[op.effect()] = true
			op.outcome, op.cell.revision, op.ended = done, found.revision, math.MaxInt64
		case op.outcome == unknown, op.outcome == refused, op.verb == listAt:
			continue
		case op.verb == remove:
			op.cell.revision = found.revision
		}
		operations = append(operations, porcupine.Operation{Input: &op, Call: int64(op.began), Return: int64(op.ended)})
	}
	return operations
}

// rankWrites numbers the writes that were made by their revisions, which is the only order in which the model takes them all.
// A write of unknown outcome never returns, so without that the search would try each at every step, in every combination.
func rankWrites(operations []porcupine.Operation) {
	var writes []*operation
	for _, each := range operations {
		if op := each.Input.(*operation); op.verb.writes() && op.outcome == done {
			writes = append(writes, op)
		}
	}
	slices.SortFunc(writes, func(a, b *operation) int { return cmp.Compare(a.cell.revision, b.cell.revision) })
	for rank, op := range writes {
		op.rank = rank
	}
}

func checkLinearizable(h *history) error { return findOrder(settled(h)) }

func findOrder(operations []porcupine.Operation) error {
	rankWrites(operations)
	machine := porcupine.Model{
		Init: func() any { return model{} },
		Step: func(state, input, _ any) (bool, any) { return state.(model).step(input.(*operation)) },
	}
	switch porcupine.CheckOperationsTimeout(machine, operations, patience) {
	case porcupine.Ok:
		return nil
	case porcupine.Unknown:
		return fmt.Errorf("%w, with %d operations", errUndecided, len(operations))
	}
	_, info := porcupine.CheckOperationsVerbose(machine, operations, patience)
	var longest []int
	for _, order := range info.PartialLinearizations()[0] {
		if len(order) > len(longest) {
			longest = order
		}
	}
	var state model
	for _, i := range longest {
		_, state = state.step(operations[i].Input.(*operation))
		operations[i].Return = math.MaxInt64
	}
	stuck := slices.MinFunc(operations, func(a, b porcupine.Operation) int { return cmp.Compare(a.Return, b.Return) })
	return fmt.Errorf("the longest order has %d of %d operations and ends in %+v, where %+v does not fit", len(longest), len(operations), state, stuck.Input)
}

func TestTheSearchDecidesAmongManyWritesOfUnknownOutcome(t *testing.T) {
	t.Parallel()
	const writes = 200
	// All patches are under way from the start, and the first read sees the last but one.
	history := func(secondRead int64) (operations []porcupine.Operation) {
		add := func(v verb, revision, began, ended int64) {
			op := &operation{verb: v, outcome: done, cell: cell{revision: revision, value: revision}}
			operations = append(operations, porcupine.Operation{Input: op, Call: began, Return: ended})
		}
		add(create, 1, 0, 1)
		for revision := int64(writes); revision > 1; revision-- {
			add(patch, revision, 2+writes-revision, math.MaxInt64)
		}
		add(get, writes-1, 1000, 1001)
		add(get, secondRead, 1002, 1003)
		return operations
	}
	if err := findOrder(history(writes)); err != nil {
		t.Errorf("with reads in order: %v", err)
	}
	if err := findOrder(history(writes - 2)); err == nil || errors.Is(err, errUndecided) {
		t.Errorf("with a read that goes back: %v", err)
	}
}
