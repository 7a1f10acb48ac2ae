package undo

import (
	"cmp"
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/coracle/coracle/history"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage/store"
)

const (
	usualChanges, mostChanges = 100, 1000
	// pageWork bounds what one page reads, in bytes, however few of its changes the caller may see or has asked for.
	// A header counts as headerWork besides its texts, and a read of the log as lookupWork.
	pageWork, headerWork, lookupWork = 32 << 20, 1 << 10, 16 << 10
	// pageText bounds the names in a page.
	pageText = 2 << 20
	// headersPerRead and changesPerRead are how many records a page reads at a time, without and with their values.
	headersPerRead, changesPerRead = 512, 64
)

// feedPage is a page of the feed that is being filled.
type feedPage struct {
	*sight
	history.Feed
	options history.FeedOptions
	scope   history.Ref
	// rest is what is left of the span.
	rest       cursor
	work, text int
}

// Feed returns a page of the changes that a user may read. With follow, the span has no end, and begins
// by default at the present. The page then always has a Continue, and behind reports whether more are waiting.
func (p *Past) Feed(
	ctx context.Context, r Request, options history.FeedOptions, follow bool,
) (page *history.Feed, behind bool, err error) {
	s, err := p.newSight(ctx, r)
	if err != nil {
		return nil, false, err
	}
	f := &feedPage{
		sight: s, options: options, Feed: history.Feed{Changes: []history.Change{}, Revision: s.view.Revision()},
		scope: history.Ref{Resource: options.Resource, Namespace: options.Namespace, Name: options.Name},
	}
	f.options.Limit = min(cmp.Or(options.Limit, usualChanges), mostChanges)
	if err := f.begin(ctx, follow); err != nil {
		return nil, false, err
	}
	start := f.rest.start
	if err := f.skipForgotten(ctx); err != nil {
		return nil, false, err
	}
	if err := f.noteLimits(ctx); err != nil {
		return nil, false, err
	}
	behind, err = f.fill(ctx)
	if err != nil {
		return nil, false, err
	}
	if options.NewestFirst && behind {
		f.rest.start = start // so that the last page says that the span began too early
	}
	if behind || follow {
		f.Continue = f.rest.String()
	}
	// This comes last, as compaction may have overtaken the page. Going back, only the last page meets the start.
	reach, err := p.Log.Reach(ctx)
	f.ReachesBack = reach.Forgotten.UTC()
	f.Incomplete = !start.isWhole(reach) && (!options.NewestFirst || !behind)
	return &f.Feed, behind, err
}

// begin checks the request, and finds its span.
func (f *feedPage) begin(ctx context.Context, follow bool) (err error) {
	options := f.options
	switch {
	case follow && (options.NewestFirst || options.Until != ""):
		return apierrors.NewBadRequest("a feed that follows has no end, and has the oldest changes first")
	case kind.Ephemeral(options.Resource):
		return apierrors.NewBadRequest(options.Resource + " keep no history")
	}
	if err := f.requireAnyRight(ctx, options.Namespace); err != nil {
		return err
	}
	if follow && options.Since == "" {
		options.Since = history.AtRevision(f.Revision)
	}
	if options.Continue != "" {
		f.rest, err = parseCursor(options.Continue)
	} else {
		f.rest, err = f.cursorOf(ctx, options.Since, options.Until, f.Revision)
	}
	// The caller's rights are known only up to the view.
	if follow || f.rest.through > f.Revision {
		f.rest.through = f.Revision
	}
	return err
}

// skipForgotten moves the start of the span up to where history is whole. Earlier
// records are only the last ones of objects that have not changed since, which would pass for a feed.
func (f *feedPage) skipForgotten(ctx context.Context) error {
	reach, err := f.Log.Reach(ctx)
	if err != nil || f.rest.start.isWhole(reach) {
		return err
	}
	revision, err := store.RevisionAt(ctx, f.Log.Scan, f.Revision, reach.Forgotten)
	f.rest.start = point{revision: max(revision, f.rest.start.revision), next: reach.Forgotten.Add(time.Nanosecond)}
	return err
}

// noteLimits sets Restricted and Thinned.
func (f *feedPage) noteLimits(ctx context.Context) (err error) {
	f.Restricted, err = f.restricted(ctx, f.scope, f.rest.start.revision)
	if err != nil || !f.Simulated || f.options.Continue != "" || f.rest.start.revision >= f.rest.through {
		return err
	}
	// Churn leaves no mark but the floor of its collection.
	floors, err := f.Log.Floors(ctx)
	for collection, floor := range floors.Known {
		selected := inScope(store.Key{Collection: collection}, history.Ref{Resource: f.scope.Resource})
		f.Thinned = f.Thinned || (selected && collection.Definition == "" && floor > f.rest.start.revision)
	}
	return err
}

func (f *feedPage) isFull() bool {
	return len(f.Changes) == f.options.Limit || f.text >= pageText || f.work+f.lookups*lookupWork >= pageWork
}

// fill takes changes until the page is full or the span ends, and reports whether some of the span is left.
func (f *feedPage) fill(ctx context.Context) (behind bool, err error) {
	for f.rest.start.revision < f.rest.through {
		if f.isFull() {
			return true, nil
		}
		headers, err := f.Log.Scan(ctx, store.Stretch{
			After: f.rest.start.revision, Through: f.rest.through, Backward: f.options.NewestFirst, Limit: headersPerRead,
		})
		if err != nil {
			return false, err
		}
		if len(headers) == 0 {
			break
		}
		for some := range slices.Chunk(headers, changesPerRead) {
			if f.isFull() {
				break
			}
			if err := f.take(ctx, some); err != nil {
				return false, err
			}
		}
	}
	// A follower goes on from here, and any later change has a later time than those that it has seen.
	f.rest.start.revision = max(f.rest.start.revision, f.rest.through)
	if f.rest.passed {
		f.rest.start.next = f.rest.start.next.Add(time.Nanosecond)
	}
	return false, nil
}

// take adds the wanted changes among some headers, and moves past them. It stops at the page's limit.
func (f *feedPage) take(ctx context.Context, headers []store.Header) error {
	changes := make([]*history.Change, len(headers))
	var compared []int64
	for i := range headers {
		header := &headers[i]
		f.work += headerWork + header.Size()
		var err error
		if changes[i], err = f.describe(ctx, &header.Record); err != nil {
			return err
		}
		if changes[i] != nil && header.Op == store.Updated && header.Replaces != 0 {
			compared = append(compared, header.Replaces, header.Revision)
		}
	}
	digests, size, err := f.digests(ctx, compared)
	if err != nil {
		return err
	}
	f.work += size
	for i, change := range changes {
		if len(f.Changes) == f.options.Limit {
			break
		}
		header := &headers[i]
		f.rest.pass(header, f.options.NewestFirst)
		if change == nil {
			continue
		}
		if header.Op == store.Updated {
			before, after := digests[header.Replaces], digests[header.Revision]
			change.StatusOnly, change.Fields = sameContent(before, after), changedFields(before, after)
		}
		if change.StatusOnly && !f.options.Status {
			f.Folded++
			continue
		}
		f.Changes = append(f.Changes, *change)
		f.text += header.Size()
	}
	return nil
}

// describe returns nil for a change that is not asked for, or is not the caller's to see.
func (f *feedPage) describe(ctx context.Context, record *store.Record) (*history.Change, error) {
	if !inScope(record.Key, f.scope) || (record.Cause == "" && !isBy(record, f.options.By)) {
		return nil, nil
	}
	if visible, err := f.sees(ctx, record); !visible {
		return nil, err
	}
	origin, err := f.origin(ctx, record)
	if err != nil || (!isBy(record, f.options.By) && !isBy(origin, f.options.By)) {
		return nil, err
	}
	begunBy, err := f.begunBy(ctx, record, origin)
	return &history.Change{
		Ref: refOf(record.Key), UID: record.UID, Revision: record.Revision, Time: record.Time.UTC(),
		Operation: operationOf(record.Op), Verb: record.Verb, Author: authorOf(record),
		Transaction: record.Transaction, Deletion: record.Cause, BegunBy: begunBy, Terminating: record.Terminating,
	}, err
}

// digests returns those of the retained records at some revisions, and the bytes that it has read.
func (p *Past) digests(ctx context.Context, revisions []int64) (found map[int64]*digest, size int, err error) {
	slices.Sort(revisions)
	revisions = slices.Compact(revisions)
	found = make(map[int64]*digest, len(revisions))
	for len(revisions) > 0 {
		records, err := p.Log.Records(ctx, revisions)
		if err != nil || len(records) == 0 {
			return found, size, err
		}
		for i := range records {
			found[records[i].Revision] = digestOfRecord(&records[i])
			size += len(records[i].Value)
		}
		revisions = revisions[slices.Index(revisions, records[len(records)-1].Revision)+1:]
	}
	return found, size, nil
}
