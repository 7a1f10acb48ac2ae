package verbs

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/coracle/coracle/internal/api/quota"
	"github.com/coracle/coracle/internal/bounds"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// The limits of one transaction, which every other writer waits for while it commits.
const (
	// MaxTransactionWrites bounds the writes that change something.
	MaxTransactionWrites = 1000
	// MaxTransactionBytes bounds the objects that they store.
	MaxTransactionBytes = 32 << 20
)

// Transaction collects writes, to be committed all or not at all. See Service.Transact.
//
// It is a view.Source, whose views show its writes so far. A verb whose Request.Views is the transaction itself is
// admitted and validated as usual, and then staged. Its result has a provisional resourceVersion, which later verbs
// of the same transaction accept. A verb that fails stages nothing. Concurrent verbs take turns.
type Transaction struct {
	service *Service
	dryRun  bool
	overlay atomic.Pointer[view.Overlay]

	// mu is held for the whole of a step, and guards the rest.
	mu     sync.Mutex
	writes []stagedWrite
	bytes  int64
	// expected has the revision in the base view of each object that a step is about, or 0 if it had none.
	expected map[store.Key]int64
	// provisional has the object of each provisional revision, in order.
	provisional []store.Key
}

// stagedWrite is one verb's changes.
type stagedWrite struct {
	changes store.Batch
	usage   *quota.Write
	// first is the provisional revision of the first change.
	first int64
}

// View implements view.Source.
func (t *Transaction) View(context.Context) (view.View, error) { return t.overlay.Load(), nil }

// Hold returns an object, or nil, and makes the commit conditional on nobody else having written it by then.
func (t *Transaction) Hold(ctx context.Context, key store.Key) (*storage.Object, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.hold(ctx, key)
}

func (t *Transaction) hold(ctx context.Context, key store.Key) (*storage.Object, error) {
	overlay := t.overlay.Load()
	if _, held := t.expected[key]; !held {
		committed, err := overlay.Base().Get(ctx, key)
		if err != nil {
			return nil, err
		}
		t.expected[key] = 0
		if committed != nil {
			t.expected[key] = committed.Revision
		}
	}
	return overlay.Get(ctx, key)
}

// stage is Service.Commit within a transaction.
func (t *Transaction) stage(ctx context.Context, key store.Key, prepare Prepare) (Result, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	// A step that changes nothing, or fails in a way that its caller accepts, still relies on the object as it is.
	if key.Name != "" {
		if _, err := t.hold(ctx, key); err != nil {
			return Result{}, err
		}
	}
	ctx = view.WithOverlay(ctx, t.overlay.Load())
	prepared, err := t.prepareFree(ctx, prepare)
	if err != nil || len(prepared.Changes) == 0 {
		return prepared.Result, bounds.Shorten(err)
	}
	last, err := t.add(ctx, prepared)
	if err != nil {
		return Result{}, err
	}
	result := prepared.Result
	if prepared.answer != nil {
		result.JSON, err = prepared.answer(ctx, last.Record)
	}
	return result, err
}

// prepareFree prepares a write, and refuses a create whose name is taken. Alone, a create leaves that to the store.
func (t *Transaction) prepareFree(ctx context.Context, prepare Prepare) (Prepared, error) {
	overlay := t.overlay.Load()
	for ctx.Err() == nil {
		prepared, err := prepare(ctx, overlay)
		if err != nil || len(prepared.Changes) == 0 || prepared.Changes[0].Op != store.Created {
			return prepared, err
		}
		current, err := t.hold(ctx, prepared.Changes[0].Key)
		switch {
		case err != nil || current == nil:
			return prepared, err
		case prepared.nameTaken == nil:
			return Prepared{}, store.ErrExists
		}
		if refusal := prepared.nameTaken(ctx, overlay); refusal != nil {
			return Prepared{}, refusal
		}
	}
	return Prepared{}, ctx.Err()
}

// add lays a write and its charges to quotas over the view, and returns its last change.
func (t *Transaction) add(ctx context.Context, prepared Prepared) (last *storage.Object, err error) {
	size := t.bytes
	for i := range prepared.Changes {
		size += prepared.Changes[i].Value.Size()
	}
	if err := t.checkRoom(size); err != nil {
		return nil, err
	}
	overlay := t.overlay.Load()
	var charges store.Batch
	if prepared.usage != nil {
		if charges, err = t.service.charges(ctx, overlay, *prepared.usage); err != nil {
			return nil, err
		}
	}
	for i := range charges {
		overlay, _ = overlay.With(&charges[i])
		t.provisional = append(t.provisional, charges[i].Key)
	}
	staged := stagedWrite{changes: prepared.Changes, usage: prepared.usage, first: overlay.Revision() + 1}
	for i := range staged.changes {
		overlay, last = overlay.With(&staged.changes[i])
		t.provisional = append(t.provisional, last.Key)
	}
	t.writes, t.bytes = append(t.writes, staged), size
	t.overlay.Store(overlay)
	return last, nil
}

func (t *Transaction) checkRoom(size int64) error {
	var message string
	switch limit := max(MaxTransactionBytes, 2*t.service.MaxObjectBytes); {
	case len(t.writes) == MaxTransactionWrites:
		message = fmt.Sprintf("a transaction may have at most %d writes", MaxTransactionWrites)
	case size > limit:
		message = fmt.Sprintf("the objects of a transaction may take at most %d bytes together", limit)
	default:
		return nil
	}
	return apierrors.NewRequestEntityTooLargeError(message)
}
