package store

import (
	"fmt"
	"slices"
	"time"
)

// Head is what the conditions of a commit need to know of a current object.
// The zero Head stands for no object.
type Head struct {
	Revision    int64
	UID         string
	Terminating bool
	// Size is the length of the object's value.
	Size int
}

// State is a store's content at the start of a commit.
type State interface {
	Head(key Key) (Head, error)
	// Claimant returns the object that holds a claim, if any does.
	Claimant(claim string) (Key, bool, error)
}

// Write is an accepted change, for a store to make durable.
type Write struct {
	Change   *Change
	Record   Record
	Replaces Head
}

// Plan decides which batches hold against the state, and numbers their changes
// from revision+1. Every store calls it inside its transaction, so that all of
// them refuse the same things. now must be no earlier than the time of the last record.
func Plan(state State, revision int64, now time.Time, batches []Batch) ([]Write, []Outcome, error) {
	changes := 0
	for _, batch := range batches {
		changes += len(batch)
	}
	p := planner{state: state, revision: revision, now: now, heads: make(map[Key]Head, changes), writes: make([]Write, 0, changes)}
	outcomes := make([]Outcome, len(batches))
	for i, batch := range batches {
		outcome, err := p.batch(batch)
		if err != nil {
			return nil, nil, err
		}
		outcomes[i] = outcome
	}
	return p.writes, outcomes, nil
}

// planner lays the changes accepted so far over the stored state.
type planner struct {
	state    State
	revision int64
	// transaction is the first revision of the batch in hand.
	transaction int64
	now         time.Time
	heads       map[Key]Head
	writes      []Write
}

func (p *planner) batch(batch Batch) (Outcome, error) {
	first := len(p.writes)
	records := make([]Record, len(batch))
	p.transaction = p.revision + 1
	for i := range batch {
		refusal, err := p.check(&batch[i])
		if err != nil || refusal != nil {
			p.rollBack(first)
			return Outcome{Err: refusal}, err
		}
		records[i] = p.accept(&batch[i])
	}
	return Outcome{Records: records}, nil
}

// rollBack takes back the writes from an index on.
func (p *planner) rollBack(first int) {
	for _, write := range slices.Backward(p.writes[first:]) {
		p.heads[write.Change.Key] = write.Replaces
		p.revision--
	}
	p.writes = p.writes[:first]
}

func (p *planner) check(change *Change) (refusal, err error) {
	for _, required := range change.Requires {
		head, err := p.head(required.Key)
		if err != nil {
			return nil, err
		}
		switch {
		case required.Exact && head.Revision != required.Revision:
			return ErrConflict, nil
		case required.Exact:
		case head.Revision == 0 || head.Terminating || (required.UID != "" && required.UID != head.UID):
			return fmt.Errorf("%w: %s %q", ErrRequirement, required.Key.Resource, required.Key.Name), nil
		}
	}
	head, err := p.head(change.Key)
	switch {
	case err != nil:
		return nil, err
	case change.Op == Created && head.Revision != 0:
		return ErrExists, nil
	case change.Op != Created && (head.Revision == 0 || !p.expects(change, head)):
		return ErrConflict, nil
	case change.Op == Deleted:
		return nil, nil
	}
	for _, claim := range change.Claims {
		taken, err := p.claimedByOther(claim, change.Key)
		if err != nil {
			return nil, err
		}
		if taken {
			return fmt.Errorf("%w: %q", ErrClaimed, claim), nil
		}
	}
	return nil, nil
}

func (p *planner) expects(change *Change, head Head) bool {
	if change.Expect == Preceding {
		return head.Revision >= p.transaction
	}
	return head.Revision == change.Expect
}

func (p *planner) accept(change *Change) Record {
	p.revision++
	record := Record{
		Key: change.Key, Attributes: change.Attributes, Origin: change.Origin,
		Revision: p.revision, Transaction: p.transaction, Op: change.Op, Time: p.now, Value: change.Value.Fill(p.revision),
	}
	p.writes = append(p.writes, Write{Change: change, Record: record, Replaces: p.heads[change.Key]})
	if change.Op == Deleted {
		p.heads[change.Key] = Head{}
	} else {
		p.heads[change.Key] = Head{Revision: p.revision, UID: change.UID, Terminating: change.Terminating, Size: len(record.Value)}
	}
	return record
}

func (p *planner) head(key Key) (Head, error) {
	if head, known := p.heads[key]; known {
		return head, nil
	}
	head, err := p.state.Head(key)
	if err == nil {
		p.heads[key] = head
	}
	return head, err
}

func (p *planner) claimedByOther(claim string, self Key) (bool, error) {
	for i := range p.writes {
		// A write holds its claims if it is still its object's head, which a delete never is.
		w := &p.writes[i]
		if slices.Contains(w.Change.Claims, claim) && w.Change.Key != self && p.heads[w.Change.Key].Revision == w.Record.Revision {
			return true, nil
		}
	}
	holder, held, err := p.state.Claimant(claim)
	if err != nil || !held || holder == self {
		return false, err
	}
	// A holder that was rewritten in this commit, and kept the claim, was found above.
	return !slices.ContainsFunc(p.writes, func(w Write) bool { return w.Change.Key == holder }), nil
}
