package fieldindex

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/coracle/coracle/internal/fieldpath"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
)

const (
	// maxLagBytes bounds the changes that a reader takes from the log, because the index lacks them.
	maxLagBytes = 16 << 20
	// A walk reads firstRead entries, and then twice as many each time, up to largestRead.
	firstRead, largestRead = 64, 4096
)

// UnusableError means that an index cannot answer, and that a scan has to. Its text completes "the index ...".
type UnusableError string

func (e UnusableError) Error() string { return string(e) }

const (
	errAbsent   UnusableError = "does not exist: its build has not begun, or the kind is encrypted"
	errBuilding UnusableError = "is still being built"
	errBehind   UnusableError = "is too far behind the latest writes"
	errTooEarly UnusableError = "does not reach back to this revision"
	errDamaged  UnusableError = "cannot be read; run coracle store check"
)

// Reader reads the part of an index that lists one namespace, or all, as of one revision.
type Reader struct {
	store     Store
	spec      Spec
	namespace string
	revision  int64
	// indexed is the revision as of which the entries are read. It is earlier than revision if the index lags.
	indexed int64
	// changed has the last state of each object that has changed between the two, by path.
	changed map[string]*storage.Object
}

// Open returns a reader, or an UnusableError.
func Open(ctx context.Context, s Store, spec Spec, namespace string, revision int64) (*Reader, error) {
	r := &Reader{store: s, spec: spec, namespace: namespace, revision: revision, indexed: revision}
	current, _, err := r.read(ctx, store.EntryRange{})
	r.indexed = min(revision, current.Through)
	return r, err
}

// read returns entries only if the index was whole, and reached back far enough, at the moment when they were read.
func (r *Reader) read(ctx context.Context, wanted store.EntryRange) (state, []store.Entry, error) {
	wanted.Index = r.spec.Name()
	stored, entries, err := r.store.RangeEntries(ctx, wanted)
	current := parseState(stored)
	switch {
	case ctx.Err() != nil:
		err = ctx.Err()
	case errors.Is(err, store.ErrUnavailable):
	case err != nil:
		err = errDamaged
	case stored == "":
		err = errAbsent
	case current.Phase != ready:
		err = errBuilding
	case current.Floor > r.indexed:
		err = errTooEarly
	}
	return current, entries, err
}

// CatchUp returns the objects that have changed since the index was updated. Later walks leave them out.
func (r *Reader) CatchUp(ctx context.Context) ([]*storage.Object, error) {
	r.changed = map[string]*storage.Object{}
	size := 0
	for after := r.indexed; after < r.revision; {
		records, err := r.store.Changes(ctx, store.Span{After: after, Through: r.revision, Collection: &r.spec.Collection})
		if errors.Is(err, store.ErrCompacted) {
			return nil, errBehind
		}
		if err != nil {
			return nil, err
		}
		after = r.revision
		for _, record := range records {
			after = record.Revision
			size += storage.ObjectOverhead + len(record.Value)
			if r.namespace == "" || record.Namespace == r.namespace {
				r.changed[pathOf(&record)] = storage.NewObject(record)
			}
		}
		if size > maxLagBytes {
			return nil, errBehind
		}
	}
	var objects []*storage.Object
	for _, obj := range r.changed {
		if obj.Op != store.Deleted {
			objects = append(objects, obj)
		}
	}
	slices.SortFunc(objects, storage.ByPath)
	return objects, nil
}

// Candidate is an object that an index lists.
type Candidate struct {
	Path string
	// Position is a start of the key of the object's value followed by its path: all of that, unless the value is long.
	Position string
}

// Walk selects the objects whose values may lie in some ranges.
type Walk struct {
	Ranges  fieldpath.Ranges
	Reverse bool
	// FromValue and FromPath, if set, let the walk pass over the objects that come before them.
	FromValue, FromPath string
	// ByPath tells that the ranges hold one value, so that FromPath counts even if that is long.
	ByPath bool
}

// Unplaced yields the objects whose values the index does not know.
func (r *Reader) Unplaced(ctx context.Context) iter.Seq2[Candidate, error] {
	return r.Walk(ctx, Walk{Ranges: fieldpath.Ranges{fieldpath.WithPrefix(unknown)}})
}

// Walk yields objects in order of position, and stops after an error.
func (r *Reader) Walk(ctx context.Context, walk Walk) iter.Seq2[Candidate, error] {
	return func(yield func(Candidate, error) bool) {
		for _, within := range walk.storedRanges() {
			more, err := r.walkRange(ctx, within, walk.Reverse, func(c Candidate) bool { return yield(c, nil) })
			if err != nil {
				yield(Candidate{}, err)
			}
			if err != nil || !more {
				return
			}
		}
	}
}

// storedRanges returns the ranges to read, in the order of the walk. They are widened to what an index keeps of a value.
func (w Walk) storedRanges() fieldpath.Ranges {
	widened := slices.Clone(w.Ranges)
	for i, within := range widened {
		widened[i].From = truncate(within.From)
		if len(within.To) > maxValueBytes {
			widened[i].To = fieldpath.WithPrefix(truncate(within.To)).To
		}
	}
	ranges := fieldpath.Union(widened...)
	if w.FromValue != "" {
		start, rest := truncate(w.FromValue), fieldpath.All()
		if len(start) < maxValueBytes || w.ByPath {
			start += w.FromPath
		}
		if w.Reverse {
			rest[0].To = fieldpath.WithPrefix(start).To
		} else {
			rest[0].From = start
		}
		ranges = ranges.Intersect(rest)
	}
	if w.Reverse {
		slices.Reverse(ranges)
	}
	return ranges
}

func (r *Reader) walkRange(
	ctx context.Context, within fieldpath.Range, reverse bool, visit func(Candidate) bool,
) (more bool, err error) {
	scope := scopePrefix(r.namespace)
	wanted := store.EntryRange{From: scope + within.From, To: scope + within.To, Reverse: reverse, Limit: firstRead}
	for {
		_, entries, err := r.read(ctx, wanted)
		if err != nil {
			return false, err
		}
		for _, entry := range entries {
			listed, err := parseListing(entry, scope)
			if err != nil {
				return false, errDamaged
			}
			holds := listed.holdsAt(r.indexed) && r.changed[listed.path] == nil
			if holds && !visit(listed.candidate()) {
				return false, nil
			}
		}
		if len(entries) < wanted.Limit {
			return true, nil
		}
		if last := entries[len(entries)-1].Key; reverse {
			wanted.To = last
		} else {
			wanted.From = last + "\x00"
		}
		wanted.Limit = min(2*wanted.Limit, largestRead)
	}
}

func (l listing) candidate() Candidate {
	if len(l.value) == maxValueBytes {
		return Candidate{Path: l.path, Position: l.value}
	}
	return Candidate{Path: l.path, Position: l.value + l.path}
}

// Count returns how many objects a walk of the ranges yields, or most if that is less.
func (r *Reader) Count(ctx context.Context, ranges fieldpath.Ranges, most int64) (count int64, err error) {
	for _, err := range r.Walk(ctx, Walk{Ranges: ranges}) {
		if err != nil || count == most {
			return count, err
		}
		count++
	}
	return count, nil
}
