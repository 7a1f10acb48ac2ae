package verbs

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	"k8s.io/apiserver/pkg/warning"

	"github.com/coracle/coracle/internal/fieldpath"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
	"github.com/coracle/coracle/query"
)

// QueryOptions are those of a list, and an order. The condition is the request's Where.
type QueryOptions struct {
	internalversion.ListOptions
	// SortBy is zero for the order of a list.
	SortBy  fieldpath.Path
	Reverse bool
}

// queryRun is the work on one page of a query, or on its count. All of it reads one view.
type queryRun struct {
	service  *Service
	options  QueryOptions
	view     view.View
	selected *selector
	names    nameFilter
	meter    queryMeter
	// encode is nil for a count.
	encode Encoder
	// lastValue and lastPath place the last object of the previous page.
	lastValue, lastPath string

	page    sortedPage
	matched int64
	// sortable is set once an object has had a value to sort by.
	sortable bool
	damaged  listDamage
	plan     query.Plan
}

// Query returns the first objects that match, in order, as they all were at one revision.
// The page ends at the limit or at listHoldBytes, and has a continue token just if more objects match.
func (s *Service) Query(ctx context.Context, r Request, options QueryOptions, encode Encoder) (*List, error) {
	run, err := s.runQuery(ctx, r, options, encode)
	if err != nil {
		return nil, err
	}
	list := &List{view: run.view, selected: run.selected, names: run.names, encode: encode, Plan: &run.plan}
	list.ResourceVersion = formatRevision(run.view.Revision())
	more, err := run.encodePage(ctx, list)
	if err != nil {
		return nil, err
	}
	if more {
		next := pageToken{Revision: run.view.Revision(), Start: list.last, Query: run.fingerprint(), Schema: r.Kind.Schema}
		list.Continue = next.String()
	}
	run.warn(ctx)
	return list, nil
}

// encodePage puts the page's objects into a list, and reports whether more match. The page was sized by the stored
// bytes, to which defaults and conversion can add any amount, so the list may end sooner.
func (q *queryRun) encodePage(ctx context.Context, list *List) (more bool, err error) {
	held := 0
	for _, each := range q.page.sorted() {
		if held > listHoldBytes {
			return true, nil
		}
		item, err := list.encodeIfReadable(ctx, each.object)
		if err != nil {
			return false, err
		}
		list.last = each.object.Path()
		if item == nil {
			q.damaged.addUndecodable(each.object)
			continue
		}
		list.held = append(list.held, listed{each.object, item})
		list.Count++
		list.Bytes += int64(len(item))
		held += costOfHolding(each.object, item)
	}
	return q.page.cutoff != "", nil
}

// Count returns how many objects match.
func (s *Service) Count(ctx context.Context, r Request, options QueryOptions) (query.Count, error) {
	run, err := s.runQuery(ctx, r, options, nil)
	if err != nil {
		return query.Count{}, err
	}
	run.warn(ctx)
	return query.Count{Count: run.matched, ResourceVersion: formatRevision(run.view.Revision()), Plan: &run.plan}, nil
}

func (s *Service) runQuery(ctx context.Context, r Request, options QueryOptions, encode Encoder) (*queryRun, error) {
	selected, err := newSelector(r, &options.ListOptions)
	if err != nil {
		return nil, err
	}
	token, err := firstPage(options.ListOptions)
	if err != nil {
		return nil, err
	}
	run := &queryRun{service: s, options: options, selected: selected, encode: encode}
	run.names, run.meter = nameFilter{r, &run.options.ListOptions}, queryMeter{limit: s.MaxQueryCost}
	if selected.where != nil {
		selected.where.meter = &run.meter
	}
	run.view, err = s.viewFor(ctx, r, options.ListOptions, token)
	if err == nil && options.Continue != "" {
		err = run.resume(ctx, token)
	}
	if err == nil {
		err = run.execute(ctx)
	}
	if errors.Is(err, store.ErrCompacted) {
		return nil, apierrors.NewResourceExpired("the revision of the query is too old; start again from the first page")
	}
	run.plan.Cost = run.meter.cost()
	return run, err
}

// fingerprint ties a token to what decides the order of the pages. It catches mistakes, and grants nothing.
func (q *queryRun) fingerprint() uint32 {
	var where string
	if q.selected.where != nil {
		where = q.selected.where.filter.String()
	}
	k := q.selected.kind
	return crc32.ChecksumIEEE(fmt.Appendln(nil, k.Collection, k.Version, where, q.options.SortBy, q.options.Reverse))
}

// resume finds the place of the previous page's last object. A token names only the object, so it stays small and
// holds no field's value. The caller must be allowed to list the object, so a forged token tells nothing of any other.
func (q *queryRun) resume(ctx context.Context, token pageToken) error {
	refusal := apierrors.NewBadRequest("the continue token belongs to another query")
	if token.Query != q.fingerprint() || token.Revision != q.view.Revision() {
		return refusal
	}
	k := q.selected.kind
	if token.Schema != k.Schema {
		return apierrors.NewResourceExpired("the CRD has changed, and with it perhaps the order; start again from the first page")
	}
	key := k.Key("", token.Start)
	if k.Namespaced {
		key.Namespace, key.Name, _ = strings.Cut(token.Start, "/")
	}
	if !q.names.mayMatch(storage.NewObject(store.Record{Key: key})) {
		return refusal
	}
	last, err := q.view.Get(ctx, key)
	if err != nil {
		return err
	}
	if last == nil {
		return refusal
	}
	q.lastPath = last.Path()
	q.lastValue, err = q.sortValue(ctx, last)
	return err
}

// sortValue returns the key of an object's sort field. It is empty if the query has none.
func (q *queryRun) sortValue(ctx context.Context, obj *storage.Object) (string, error) {
	if q.options.SortBy.IsZero() {
		return "", nil
	}
	data, err := JSONOf(ctx, q.selected.kind, obj)
	return q.options.SortBy.Key(data), err
}

func (q *queryRun) counts() bool { return q.encode == nil }

// restart forgets what has been found, but not what that has cost.
func (q *queryRun) restart() {
	q.page = sortedPage{reverse: q.options.Reverse, limit: max(q.options.Limit, 0), after: q.lastValue + q.lastPath}
	q.matched, q.damaged = 0, listDamage{}
	if q.selected.where != nil {
		q.selected.where.failures = 0
	}
}

// scan offers the objects of the collection, in the order of a list.
func (q *queryRun) scan(ctx context.Context) error {
	inOrder := !q.counts() && q.options.SortBy.IsZero() && !q.options.Reverse
	from, expect := "", 0
	if inOrder {
		from = q.lastPath
	}
	if inOrder && q.page.limit > 0 {
		expect = int(min(q.page.limit, largestBatch)) + 2 // with the last of the previous page, and the first of the next
	}
	for obj, err := range q.selected.candidates(ctx, q.view, from, expect) {
		if err == nil {
			err = q.offer(ctx, obj)
		}
		if err != nil || (inOrder && q.page.cutoff != "") {
			return err
		}
	}
	return nil
}

// offer judges an object. Scans and indexes differ only in which objects they offer, and each offers one at most once.
func (q *queryRun) offer(ctx context.Context, obj *storage.Object) error {
	if err := ctx.Err(); err != nil || !q.names.mayMatch(obj) {
		return err
	}
	q.plan.Examined++
	if err := q.meter.chargeRead(obj); err != nil {
		return err
	}
	if obj.Lost() {
		q.damaged.illegible.add(obj)
		return nil
	}
	err := q.keepIfMatching(ctx, obj)
	if isUnreadable(err) {
		q.damaged.illegible.add(obj)
		return nil
	}
	return err
}

func (q *queryRun) keepIfMatching(ctx context.Context, obj *storage.Object) error {
	value, err := q.sortValue(ctx, obj)
	q.sortable = q.sortable || fieldpath.IsScalar(value)
	position := value + obj.Path()
	if err != nil || !q.page.wants(position) {
		return err
	}
	matches, err := q.selected.matches(ctx, obj)
	if err != nil || !matches {
		return err
	}
	q.matched++
	if q.counts() {
		return nil
	}
	// An object keeps the JSON that the sort or the filter has asked for, which defaults may have made larger.
	shown := obj.Value
	if q.selected.readsContent() || !q.options.SortBy.IsZero() {
		shown, err = JSONOf(ctx, q.selected.kind, obj)
	}
	q.page.add(ranked{position: position, object: obj, size: len(position) + costOfHolding(obj, shown)})
	return err
}

func (q *queryRun) warn(ctx context.Context) {
	q.damaged.warn(ctx, q.selected.kind)
	q.selected.where.warn(ctx)
	if !q.options.SortBy.IsZero() && !q.sortable && q.matched > 0 && q.lastPath == "" && q.plan.Method == query.Scan {
		warning.AddWarning(ctx, "", fmt.Sprintf(
			"no object has a string, a number or a boolean at %s, so the order is by name", q.options.SortBy))
	}
}
