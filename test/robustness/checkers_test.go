package robustness

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/watch"
)

// checker holds a history to one promise.
type checker struct {
	name  string
	check func(*history) error
}

func checkers() []checker {
	return []checker{
		{"linearizable", checkLinearizable}, {"durable", checkDurable}, {"accounted for", checkAccountedFor},
		{"true to the past", checkSnapshots}, {"agreed", checkAgreed},
		{"ordered", eachStream(checkOrdered)}, {"unique", eachStream(checkUnique)}, {"atomic", eachStream(checkAtomic)},
		{"reliable", eachStream(checkReliable)}, {"resumable", eachStream(checkResumable)}, {"bookmarkable", eachStream(checkBookmarks)},
		{"filtered", eachStream(checkFiltered)}, {"faithful", eachStream(checkFaithful)}, {"complete at the start", eachStream(checkInitialState)},
		{"caught up", checkCaughtUp}, {"balanced", checkBalanced},
	}
}

// effect identifies a write in both a request and the log: by its value, or by the revision that it deletes.
type effect struct {
	key            int
	value, deletes int64
}

func (op *operation) effect() effect {
	if op.verb == remove {
		return effect{key: op.key, deletes: op.expect}
	}
	return effect{key: op.key, value: op.cell.value}
}

func (c *change) effect() effect {
	if c.kind == watch.Deleted {
		return effect{key: c.key, deletes: c.before[c.key].revision}
	}
	return effect{key: c.key, value: c.value}
}

func (l changeLog) effects() map[effect]cell {
	committed := map[effect]cell{}
	for _, c := range l {
		committed[c.effect()] = c.cell
	}
	return committed
}

// checkDurable finds every acknowledged write in the log, at the revision of its answer.
func checkDurable(h *history) error {
	committed := h.log.effects()
	for _, op := range h.operations {
		if !op.verb.writes() || op.outcome != done {
			continue
		}
		if found, logged := committed[op.effect()]; !logged || (op.verb != remove && found != op.cell) {
			return fmt.Errorf("%+v was acknowledged, but the log has %+v", op, found)
		}
	}
	return nil
}

// checkAccountedFor finds for every change in the log a request of its own that was not told it had failed.
func checkAccountedFor(h *history) error {
	possible := map[effect]bool{}
	for _, op := range h.operations {
		if op.verb.writes() && (op.outcome == done || op.outcome == unknown) {
			possible[op.effect()] = true
		}
	}
	for _, c := range h.log {
		if !possible[c.effect()] {
			return fmt.Errorf("%+v was committed twice, or although its request was refused", c.event)
		}
		delete(possible, c.effect())
	}
	return nil
}

// checkSnapshots replays the log for every list, whether current, paged or of the past.
func checkSnapshots(h *history) error {
	for _, op := range h.operations {
		if op.outcome != done || (op.verb != list && op.verb != listAt) {
			continue
		}
		switch revision := op.cell.revision; {
		case op.verb == listAt && !h.log.mayAnswer(op.expect, revision), revision > h.replicas[0].cell.revision:
			return fmt.Errorf("%+v is of the wrong revision, or of one that never was", op)
		case op.contents != h.log.at(revision):
			return fmt.Errorf("%+v differs from the log's %+v", op, h.log.at(revision))
		}
	}
	return nil
}

// mayAnswer reports whether a list at an exact revision may have another. One within a transaction moves to
// its end. No cell changes in a transaction, so the list may neither start from nor pass a change of a cell.
func (l changeLog) mayAnswer(asked, answered int64) bool {
	passed := func(c change) bool { return c.revision >= asked && c.revision <= answered }
	return answered == asked || (answered > asked && !slices.ContainsFunc(l, passed))
}

func checkAgreed(h *history) error {
	for i, op := range h.replicas {
		if want := h.log.at(op.cell.revision); op.cell.revision < h.final || op.contents != want {
			return fmt.Errorf("after revision %d, replica %d has %+v at %d, and the log %+v", h.final, i, op.contents, op.cell.revision, want)
		}
	}
	return nil
}

func checkCaughtUp(h *history) error {
	if slices.Min(h.reached) < h.final {
		return fmt.Errorf("the watchers reached %v, and the store %d", h.reached, h.final)
	}
	return nil
}
