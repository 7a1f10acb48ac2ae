package undo

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/history"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage/store"
)

// item is an object that an undo acts on. An undo may have hundreds of thousands, so an item
// only says where its state is in the log. The value is loaded when it is written.
type item struct {
	history.Step
	// uid is the object's UID at that time, and definition that of its CRD.
	uid, definition string
	// revision is that of the state to write, for a restore or a revert, and size is its length.
	revision int64
	size     int
	// owners are those that it had, by their UIDs of that time. Siblings share the slice.
	owners []metav1.OwnerReference
	// forgotten is set if history no longer has the state to go back to.
	forgotten bool
	// live is the object that a revert or a delete was planned for.
	live *liveState
	// keepStatus and keepFinalizers let a reverted object keep what it has today.
	keepStatus, keepFinalizers bool
}

// liveState is what a plan has seen of an object that exists.
type liveState struct {
	uid      string
	revision int64
	// content, if set, lets the step go on over later writes that have changed only the status.
	content *content
}

func liveStateOf(record *store.Record, overStatus bool) *liveState {
	live := &liveState{uid: record.UID, revision: record.Revision}
	if overStatus && !record.Lost() {
		live.content = new(digestOf(record.Value).content())
	}
	return live
}

func newItem(record *store.Record, action history.Action) *item {
	return &item{
		Step: history.Step{Ref: refOf(record.Key), Action: action},
		uid:  record.UID, definition: record.Definition, revision: record.Revision, size: len(record.Value),
	}
}

// setState makes another record of the same object the one to go back to.
func (i *item) setState(record *store.Record) {
	i.revision, i.size = record.Revision, len(record.Value)
}

func sizeOf(i *item) int { return i.size }

// parents returns the handles of what an item depends on: its owners, its CRD and its namespace.
func (i *item) parents() []string {
	var parents []string
	if i.definition != "" {
		parents = append(parents, i.definition)
	}
	if i.Namespace != "" {
		parents = append(parents, namespaceHandle(i.Namespace))
	}
	for _, owner := range i.owners {
		parents = append(parents, string(owner.UID))
	}
	return parents
}

// handles returns the names by which other items depend on this one.
func (i *item) handles() []string {
	if i.Resource == kind.Namespaces {
		return []string{i.uid, namespaceHandle(i.Name)}
	}
	return []string{i.uid}
}

func namespaceHandle(name string) string { return "namespace/" + name }

// load returns the state that an item is to get back.
func (u *undo) load(ctx context.Context, i *item) (*store.Record, error) {
	if i == u.root {
		return u.wanted, nil
	}
	query := store.HistoryQuery{Resource: i.Resource, Namespace: i.Namespace, Name: i.Name, Through: i.revision, Limit: 1}
	records, err := u.Log.History(ctx, query)
	if err != nil {
		return nil, err
	}
	if len(records) == 0 || records[0].Revision != i.revision {
		return nil, fmt.Errorf("its state at revision %d has left the history since the undo began", i.revision)
	}
	return &records[0], nil
}
