package verbs

import (
	"context"
	"errors"
	"fmt"

	"github.com/coracle/coracle/internal/fieldpath"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage/fieldindex"
	"github.com/coracle/coracle/query"
)

const (
	// fewCandidates is as many objects as are always worth reading through an index.
	fewCandidates = 1024
	// scanAdvantage is about how many objects a scan reads for the price of one that is looked up.
	scanAdvantage = 8

	errUnselective fieldindex.UnusableError = "leaves so many objects to read that a scan is faster"
)

// IndexesOf returns the indexes that a kind's CRD declares for it. A built-in kind, such as Secret, has none.
func IndexesOf(k *kind.Kind) (specs []fieldindex.Spec) {
	if k.Definition == nil {
		return nil
	}
	for _, field := range k.Definition.Indexed {
		specs = append(specs, fieldindex.Spec{Collection: k.Collection, Version: k.Version, Generation: k.Schema, Field: field})
	}
	return specs
}

// indexPlan is one way to answer a query from an index.
type indexPlan struct {
	field  fieldpath.Path
	reader *fieldindex.Reader
	walk   fieldindex.Walk
	// inOrder is set if the walk gives the order of the query, so that it can end with the page.
	inOrder bool
}

// execute answers the query from an index if one helps, and otherwise by a scan.
func (q *queryRun) execute(ctx context.Context) (err error) {
	q.restart()
	if q.counts() && q.selected.takesAll() {
		q.plan.Method = query.Tally
		q.matched, err = q.view.Count(ctx, q.selected.query(""))
		return err
	}
	chosen, err := q.chooseIndex(ctx)
	if err != nil {
		return err
	}
	if chosen != nil {
		q.plan.Reason = ""
		err := q.walkIndex(ctx, chosen)
		if !q.passOver(chosen.field, err) {
			q.plan.Method, q.plan.Index = query.Index, chosen.field.String()
			return err
		}
		q.restart()
	}
	q.plan.Method = query.Scan
	return q.scan(ctx)
}

// passOver reports whether an error only means that an index cannot be used, and if so notes it for the plan.
func (q *queryRun) passOver(field fieldpath.Path, err error) bool {
	unusable, is := errors.AsType[fieldindex.UnusableError](err)
	if is {
		q.plan.Reason = fmt.Sprintf("the index on %s %s", field, unusable)
	}
	return is
}

// chooseIndex returns nil for a scan. It prefers an index that leaves few candidates,
// then one that gives the order, and then the one that leaves the fewest.
func (q *queryRun) chooseIndex(ctx context.Context) (*indexPlan, error) {
	usable, err := q.usableIndexes(ctx)
	if err != nil || len(usable) == 0 {
		return nil, err
	}
	var ordered *indexPlan
	for _, plan := range usable {
		if plan.inOrder {
			ordered = plan
		}
	}
	if ordered != nil && len(usable) == 1 {
		return ordered, nil
	}
	chosen, err := q.narrowest(ctx, usable, fewCandidates)
	switch {
	case err != nil || chosen != nil:
		return chosen, err
	case ordered != nil:
		return ordered, nil
	}
	most, err := q.lookupsWorthAScan(ctx)
	if err != nil {
		return nil, err
	}
	q.passOver(usable[0].field, errUnselective)
	return q.narrowest(ctx, usable, most)
}

// usableIndexes returns the plans of the whole indexes on the fields that the query sorts by or confines.
func (q *queryRun) usableIndexes(ctx context.Context) (usable []*indexPlan, err error) {
	k := q.selected.kind
	q.plan.Reason = "the query neither sorts by an indexed field nor compares one with a constant"
	switch _, single := q.selected.onlyName(); {
	case single:
		q.plan.Reason = "the query names one object"
		return nil, nil
	case k.Definition == nil:
		q.plan.Reason = "built-in kinds have no indexes of fields"
	case len(k.Definition.Indexed) == 0:
		q.plan.Reason = "the CRD names no field in the annotation " + fieldpath.IndexAnnotation
	}
	for _, spec := range IndexesOf(k) {
		plan := q.planFor(spec.Field)
		if plan == nil {
			continue
		}
		plan.reader, err = fieldindex.Open(ctx, q.service.Indexes, spec, q.selected.namespace, q.view.Revision())
		switch {
		case err == nil:
			usable = append(usable, plan)
		case !q.passOver(spec.Field, err):
			return nil, err
		}
	}
	return usable, nil
}

// planFor returns nil if an index on the field would not help.
func (q *queryRun) planFor(field fieldpath.Path) *indexPlan {
	plan := &indexPlan{field: field, walk: fieldindex.Walk{Ranges: fieldpath.All(), Reverse: q.options.Reverse}}
	confined := false
	if q.selected.where != nil {
		if ranges, confines := q.selected.where.filter.Ranges(field); confines {
			plan.walk.Ranges, confined = ranges, true
		}
	}
	value, single := plan.walk.Ranges.Single()
	switch {
	case field == q.options.SortBy:
		plan.inOrder = true
		plan.walk.FromValue, plan.walk.FromPath = q.lastValue, q.lastPath
	case single && q.options.SortBy.IsZero() && !q.counts():
		// The objects with one value are listed by path.
		plan.inOrder, plan.walk.ByPath = true, true
		if q.lastPath != "" {
			plan.walk.FromValue, plan.walk.FromPath = value, q.lastPath
		}
	case !confined:
		return nil
	}
	return plan
}

// narrowest returns the plan with the fewest candidates, or nil if each has at least so many.
func (q *queryRun) narrowest(ctx context.Context, plans []*indexPlan, tooMany int64) (best *indexPlan, err error) {
	for _, plan := range plans {
		count, err := plan.reader.Count(ctx, plan.walk.Ranges, tooMany)
		switch {
		case q.passOver(plan.field, err):
		case err != nil:
			return nil, err
		case count < tooMany:
			best, tooMany = plan, count
		}
	}
	return best, nil
}

// lookupsWorthAScan returns how many objects can be read through an index for the price of a scan.
// Where a scan might pass the cost limit, that is the limit.
func (q *queryRun) lookupsWorthAScan(ctx context.Context) (int64, error) {
	total, err := q.view.Count(ctx, q.selected.query(""))
	if total > q.meter.limit/2 {
		return q.meter.limit, err
	}
	return max(total/scanAdvantage, fewCandidates), err
}
