package verbs

import (
	"context"
	"iter"
	"slices"

	"github.com/coracle/coracle/internal/storage/fieldindex"
	"github.com/coracle/coracle/internal/storage/view"
)

// largestBatch bounds the objects that are looked up in one read.
const largestBatch = 512

// walkIndex offers the objects that the index has not caught up with, those that it cannot place, and those in its ranges.
func (q *queryRun) walkIndex(ctx context.Context, plan *indexPlan) error {
	recent, err := plan.reader.CatchUp(ctx)
	if err != nil {
		return err
	}
	for _, obj := range recent {
		if err := q.offer(ctx, obj); err != nil {
			return err
		}
	}
	if err := q.offerCandidates(ctx, plan.reader.Unplaced(ctx), &indexPlan{}); err != nil {
		return err
	}
	return q.offerCandidates(ctx, plan.reader.Walk(ctx, plan.walk), plan)
}

// offerCandidates looks up the candidates in batches. The first batch of an ordered walk is just enough for the page.
func (q *queryRun) offerCandidates(
	ctx context.Context, candidates iter.Seq2[fieldindex.Candidate, error], plan *indexPlan,
) error {
	batchSize := largestBatch
	if plan.inOrder && q.page.limit > 0 {
		batchSize = int(min(q.page.limit, largestBatch-2)) + 2 // as in scan
	}
	var batch []string
	patience := indexPatience{run: q, examinedBefore: q.plan.Examined}
	for candidate, err := range candidates {
		if err != nil {
			return err
		}
		if plan.inOrder && q.page.endsBefore(q.positionOf(candidate)) {
			break
		}
		if q.options.SortBy.IsZero() && !q.page.wants(candidate.Path) {
			continue
		}
		batch = append(batch, candidate.Path)
		if len(batch) < batchSize {
			continue
		}
		if err := q.offerPaths(ctx, batch); err != nil {
			return err
		}
		batch, batchSize = batch[:0], min(2*batchSize, largestBatch)
		if !plan.inOrder {
			continue
		}
		if err := patience.check(ctx); err != nil {
			return err
		}
	}
	return q.offerPaths(ctx, batch)
}

// positionOf returns the start of a candidate's position in the page.
func (q *queryRun) positionOf(candidate fieldindex.Candidate) string {
	if q.options.SortBy.IsZero() {
		return candidate.Path
	}
	return candidate.Position
}

func (q *queryRun) offerPaths(ctx context.Context, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	slices.Sort(paths)
	for obj, err := range q.view.Range(ctx, view.Query{Collection: q.selected.kind.Collection, Paths: paths}) {
		if err == nil {
			err = q.offer(ctx, obj)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// indexPatience ends an ordered walk in which the filter refuses so many objects that a scan would have been faster.
type indexPatience struct {
	run            *queryRun
	examinedBefore int64
	// most is 0 until it is needed, as it takes a count of the collection.
	most int64
}

func (p *indexPatience) check(ctx context.Context) (err error) {
	wasted := p.run.plan.Examined - p.examinedBefore - p.run.matched
	if wasted <= fewCandidates || p.run.page.cutoff != "" {
		return nil
	}
	if p.most == 0 {
		if p.most, err = p.run.lookupsWorthAScan(ctx); err != nil {
			return err
		}
	}
	if wasted > p.most {
		return errUnselective
	}
	return nil
}
