package backup

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// run takes the steps in two phases. Quotas, policies and webhooks wait until all else has been written or has failed.
func (r *restorer) run(ctx context.Context) error {
	guards := slices.IndexFunc(r.steps, func(s *step) bool { return s.level >= quotaLevel })
	if guards < 0 {
		guards = len(r.steps)
	}
	for _, phase := range [][]*step{r.steps[:guards], r.steps[guards:]} {
		if err := r.runPhase(ctx, slices.Clone(phase)); err != nil {
			return err
		}
	}
	return nil
}

// runPhase goes on past an object that a webhook cannot judge yet, as the webhook's Deployment may be a later step.
func (r *restorer) runPhase(ctx context.Context, steps []*step) error {
	err := untilSettled(ctx, r.WebhookTimeout, func() (int, error) {
		if err := r.runRound(ctx, steps); err != nil {
			return 0, err
		}
		steps = slices.DeleteFunc(steps, func(s *step) bool { return !s.waiting })
		unlinked, err := r.linkReady(ctx)
		left := len(steps) + unlinked
		if left > 0 {
			r.rediscover()
			r.progress("waiting for a webhook")
		}
		return left, err
	})
	if err != nil {
		return err
	}
	for _, s := range steps {
		s.waiting = false
	}
	if _, err := r.linkReady(ctx); err != nil {
		return err
	}
	for _, s := range r.steps {
		if s.linkError != nil {
			_ = s.outcome.fail(s.linkError) // it is a fault of this object alone
			s.linkError, s.hasPendingOwners = nil, false
		}
	}
	return nil
}

// runRound works in batches, so that what it reports comes in order.
func (r *restorer) runRound(ctx context.Context, steps []*step) error {
	for len(steps) > 0 {
		batch := nextBatch(steps)
		steps = steps[len(batch):]
		for _, s := range batch {
			*s.outcome, s.waiting = Outcome{Ref: s.outcome.Ref}, false
		}
		var err error
		if batch[0].level == definitionLevel {
			err = r.restoreDefinitions(ctx, batch)
		} else {
			err = concurrently(ctx, len(batch), func(ctx context.Context, i int) error {
				s := batch[i]
				err := r.restore(ctx, s)
				s.forbidden = apierrors.IsForbidden(err)
				return s.outcome.fail(err)
			})
		}
		if err != nil {
			return err
		}
		r.conclude(batch)
	}
	return nil
}

func nextBatch(steps []*step) []*step {
	first, size := steps[0], 256
	switch first.level {
	case definitionLevel:
		size = 2 * definitionsPage
	case nodePortLevel:
		// A port that one Service holds by mistake, for a moment, must not look taken to another.
		size = 1
	}
	batch := steps[:min(size, len(steps))]
	end := slices.IndexFunc(batch, func(s *step) bool {
		return s.level != first.level || s.level == definitionLevel && s.implied != first.implied
	})
	if end >= 0 {
		return batch[:end]
	}
	return batch
}

// conclude records what later batches need to know of one, and reports it.
func (r *restorer) conclude(batch []*step) {
	for _, s := range batch {
		if s.outcome.Action == Failed {
			s.waiting = !r.DryRun && (s.waiting || isTransient(s.outcome.Error))
			r.missing.add(s)
		} else if s.created {
			// An earlier round may have created it, and left the rest to this one.
			s.outcome.Action = Created
			if s.held {
				s.outcome.Action = Stashed
			}
		}
		if r.DryRun && s.level <= namespaceLevel && s.outcome.Action == Created ||
			r.DryRun && s.level == definitionLevel && s.outcome.Action == Updated {
			r.absent[s.outcome.Ref] = true
		}
		if r.Diff != nil && s.after != nil {
			r.Diff(*s.outcome, s.before, s.after)
		}
		s.before, s.after = nil, nil
		if !s.waiting {
			r.done++
		}
	}
	r.progress("restoring")
}

func (r *restorer) progress(activity string) {
	if r.Progress != nil {
		r.Progress(Progress{Step: activity, Done: r.done, Total: len(r.steps)})
	}
}
