package verbs

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/api/quota"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// transactionTries bounds the races that one transaction may lose. Each try repeats all steps, with their webhooks.
const transactionTries = 16

// Committed is a transaction that has succeeded.
type Committed struct {
	// First and Last are the revisions of its changes. Both are 0 if it had none, or was a dry run.
	First, Last int64
	// base is the revision that the steps were prepared from.
	base int64
	// revisions takes each provisional revision to the committed one.
	revisions map[int64]int64
}

// Settle returns the result of a staged verb with the resourceVersion that the commit has given it.
// After a dry run, that of an object which the transaction would have written is empty.
func (c Committed) Settle(result Result) (Result, error) {
	provisional := gjson.GetBytes(result.JSON, "metadata.resourceVersion").Int()
	if provisional <= c.base {
		return result, nil
	}
	template, err := templateOf(result.JSON)
	result.JSON = slices.Concat(template.Before, template.After)
	if revision, committed := c.revisions[provisional]; committed {
		result.JSON = template.Fill(revision)
	}
	return result, err
}

// Transact calls steps with a new Transaction, and then commits what that has staged as one batch. If steps returns an
// error, nothing is committed. If another write gets in between, it calls steps again with a later view, so steps must
// start afresh each time, and must return the errors of the verbs as they are or wrapped. A dry run commits nothing.
func (s *Service) Transact(
	ctx context.Context, views view.Source, dryRun bool, steps func(*Transaction) error,
) (Committed, error) {
	for try := 1; ; try++ {
		base, err := views.View(ctx)
		if err != nil {
			return Committed{}, err
		}
		t := &Transaction{service: s, dryRun: dryRun, expected: map[store.Key]int64{}}
		t.overlay.Store(view.NewOverlay(base))
		committed := Committed{base: base.Revision()}
		err = steps(t)
		if err == nil && !dryRun && len(t.writes) > 0 {
			err = t.commit(ctx, &committed)
		}
		switch {
		case !lostRace(err):
			return committed, err
		case ctx.Err() != nil:
			return Committed{}, ctx.Err()
		case try == transactionTries:
			return Committed{}, t.contention(ctx)
		case try == 1:
			// As with single writes, those that have lost a race for an object take turns.
			unlock, err := s.contended.lockAll(ctx, slices.Collect(maps.Keys(t.expected)))
			if err != nil {
				return Committed{}, err
			}
			defer unlock()
		}
	}
}

// contention returns the answer for a transaction that has lost every race.
func (t *Transaction) contention(ctx context.Context) error {
	what := "what it depends on"
	for key, revision := range t.expected {
		if anyOutdated(ctx, t.service.Cache.Latest(), store.Batch{{Key: key, Expect: revision}}) {
			what = fmt.Sprintf("%s %q", key.Resource, store.Path(key.Namespace, key.Name))
			break
		}
	}
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Status: metav1.StatusFailure, Code: http.StatusConflict, Reason: metav1.StatusReasonConflict,
		Message: fmt.Sprintf("the transaction was tried %d times, and others kept changing %s", transactionTries, what),
	}}
}

// commit stores the staged writes. As for a single write, the quotas are charged under their namespace's lock and
// from the latest view, so the other writers of a namespace do not make a transaction repeat its steps.
func (t *Transaction) commit(ctx context.Context, committed *Committed) error {
	s := t.service
	var charged []store.Key
	for _, staged := range t.writes {
		if staged.usage != nil {
			charged = append(charged, kind.BuiltinKey(quota.Resource, staged.usage.Object.GetNamespace(), ""))
		}
	}
	unlock, err := s.charging.lockAll(ctx, charged)
	if err != nil {
		return err
	}
	defer unlock()
	for ctx.Err() == nil {
		latest := s.Cache.Latest()
		charges, err := t.finalCharges(ctx, latest)
		if apierrors.IsForbidden(err) {
			return store.ErrConflict // a quota has filled up since, and the next try names the step that does not fit
		}
		if err != nil {
			return err
		}
		batch := t.batch(charges)
		records, err := s.Committer.Commit(ctx, batch)
		if err == nil {
			t.describe(records, committed)
			return nil
		}
		foreign := slices.DeleteFunc(charges, func(charge store.Change) bool {
			_, held := t.expected[charge.Key]
			return held
		})
		if !lostRace(err) || !anyOutdated(ctx, s.Cache.Latest(), foreign) {
			return err
		}
	}
	return ctx.Err()
}

// finalCharges replays the writes over a view, and returns one change of status for each quota that they use.
func (t *Transaction) finalCharges(ctx context.Context, latest view.View) (store.Batch, error) {
	if !slices.ContainsFunc(t.writes, func(staged stagedWrite) bool { return staged.usage != nil }) {
		return nil, nil
	}
	overlay := view.NewOverlay(latest)
	final := map[store.Key]store.Change{}
	for _, staged := range t.writes {
		var charges store.Batch
		if staged.usage != nil {
			var err error
			if charges, err = t.service.charges(ctx, overlay, *staged.usage); err != nil {
				return nil, err
			}
		}
		for _, charge := range charges {
			overlay, _ = overlay.With(&charge)
			if earlier, repeated := final[charge.Key]; repeated {
				charge.Expect = earlier.Expect
			}
			final[charge.Key] = charge
		}
		for i := range staged.changes {
			overlay, _ = overlay.With(&staged.changes[i])
			delete(final, staged.changes[i].Key) // a step that writes a quota has seen the charges so far
		}
	}
	byKey := func(a, b store.Change) int { return compareKeys(a.Key, b.Key) }
	return slices.SortedFunc(maps.Values(final), byKey), nil
}

// batch returns the staged changes and then the charges, with conditions that name no provisional revision.
func (t *Transaction) batch(charges store.Batch) (batch store.Batch) {
	for _, staged := range t.writes {
		batch = append(batch, staged.changes...)
	}
	batch = append(batch, charges...)
	written := map[store.Key]bool{}
	for i := range batch {
		change := &batch[i]
		committed, held := t.expected[change.Key]
		switch {
		case change.Op == store.Created:
		case written[change.Key]:
			change.Expect = store.Preceding
		case held:
			change.Expect = committed
		}
		written[change.Key] = true
	}
	// The first change carries the conditions on the objects that were only read.
	batch[0].Requires = slices.Clone(batch[0].Requires)
	for key, revision := range t.expected {
		if !written[key] {
			batch[0].Requires = append(batch[0].Requires, store.Requirement{Key: key, Exact: true, Revision: revision})
		}
	}
	return batch
}

// describe notes which revisions the changes have got.
func (t *Transaction) describe(records []store.Record, committed *Committed) {
	committed.First, committed.Last = records[0].Revision, records[len(records)-1].Revision
	lastOf := map[store.Key]int64{}
	for i := range records {
		lastOf[records[i].Key] = records[i].Revision
	}
	// The charges to one quota have become a single record.
	committed.revisions = map[int64]int64{}
	for i, key := range t.provisional {
		committed.revisions[committed.base+1+int64(i)] = cmp.Or(lastOf[key], t.expected[key])
	}
	next := committed.First
	for _, staged := range t.writes {
		for i := range staged.changes {
			committed.revisions[staged.first+int64(i)] = next
			next++
		}
	}
}
