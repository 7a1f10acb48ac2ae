package undo

import (
	"context"
	"math"
	"slices"

	"github.com/coracle/coracle/history"
	"github.com/coracle/coracle/internal/storage/store"
)

// History returns the revisions before one, or the latest if that is 0.
func (p *Past) History(ctx context.Context, r Request, before int64, limit int) (*history.Page, error) {
	const usualLimit, step, pageBytes = 100, 32, 16 << 20
	visible, err := p.admit(ctx, r)
	if err != nil {
		return nil, err
	}
	if before <= 0 {
		before = math.MaxInt64
	}
	if limit <= 0 {
		limit = usualLimit
	}
	s, err := p.newSight(ctx, r)
	if err != nil {
		return nil, err
	}
	page, size, shown := &history.Page{Ref: r.Ref}, 0, newViewer(r)
	for record, err := range p.backward(ctx, r.Ref, before-1, min(limit, step)+1) {
		if err != nil {
			return nil, err
		}
		if !visible.has(&record) {
			break
		}
		if len(page.Revisions) == limit || size > pageBytes {
			page.More = true
			break
		}
		size += len(record.Value)
		revision, err := s.revisionOf(ctx, &record)
		if err != nil {
			return nil, err
		}
		page.Revisions = append(page.Revisions, revision)
	}
	if len(page.Revisions) == 0 {
		return nil, p.missing(ctx, r.Ref, visible, before != math.MaxInt64)
	}
	slices.Reverse(page.Revisions)
	reach, err := p.Log.Reach(ctx)
	page.Since = reach.Forgotten.UTC()
	for i := 0; i < len(page.Revisions) && err == nil; i++ {
		page.Revisions[i].Object, err = shown.show(page.Revisions[i].Object)
	}
	return page, err
}

func (s *sight) revisionOf(ctx context.Context, record *store.Record) (history.Revision, error) {
	origin, err := s.origin(ctx, record)
	if err != nil {
		return history.Revision{}, err
	}
	begunBy, err := s.begunBy(ctx, record, origin)
	return history.Revision{
		Revision: record.Revision, Time: record.Time.UTC(), User: record.User, Verb: record.Verb,
		Operation: operationOf(record.Op), Object: record.Value, Damaged: record.Lost(),
		Impersonator: record.Impersonator, Manager: record.Manager, AuditID: record.AuditID,
		Transaction: record.Transaction, BegunBy: begunBy,
	}, err
}

func operationOf(op store.Op) history.Operation {
	switch op {
	case store.Created:
		return history.Created
	case store.Deleted:
		return history.Deleted
	default:
		return history.Updated
	}
}
