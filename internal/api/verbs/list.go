package verbs

import (
	"context"
	"errors"
	"iter"
	"math"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
	"github.com/coracle/coracle/query"
)

// listHoldBytes bounds the memory in which a list keeps its objects between its two passes.
const listHoldBytes = 16 << 20

// Encoder returns the bytes that stand for an item in a list.
type Encoder func(Item) ([]byte, error)

// List is one page of a collection, or all of it, which may be larger than memory.
//
// A first pass over the view finds all that must precede the items: errors, warnings, the size and the continue token.
// It keeps the items if they fit in listHoldBytes, as a page or a cached collection does. Otherwise Items
// reads the same view again.
type List struct {
	metav1.ListMeta
	// Count is the number of items, and Bytes their total size.
	Count, Bytes int64
	// Plan is set if the list answers a query.
	Plan *query.Plan

	view     view.View
	selected *selector
	names    nameFilter
	encode   Encoder
	// first and last are the paths between which the list's objects lie.
	first, last string
	// held has the list's objects, unless heldBytes has passed listHoldBytes.
	held      []listed
	heldBytes int
	// converted is set if some object is not stored as it is shown.
	converted bool
}

// listed is an object that belongs to a list.
type listed struct {
	object *storage.Object
	// item is nil if the object is unreadable, or has not been encoded yet.
	item []byte
}

// verdict is how a selector judges an object.
type verdict int

const (
	excluded verdict = iota
	included
	// illegible is an object that its name does not exclude, and that cannot be read.
	illegible
)

// List returns the objects that match, as they all were at one revision. It leaves out unreadable ones, with a warning.
func (s *Service) List(
	ctx context.Context, r Request, options internalversion.ListOptions, encode Encoder,
) (*List, error) {
	selected, err := newSelector(r, &options)
	if err != nil {
		return nil, err
	}
	page, err := firstPage(options)
	if err != nil {
		return nil, err
	}
	v, err := s.viewFor(ctx, r, options, page)
	if err != nil {
		return nil, asExpired(err, page)
	}
	limit := options.Limit
	if options.ResourceVersion == "0" && options.Continue == "" {
		limit = 0 // informers rely on getting everything at once
	}
	list := &List{view: v, selected: selected, names: nameFilter{r, &options}, encode: encode, first: page.Start}
	list.ResourceVersion = formatRevision(v.Revision())
	if err := list.survey(ctx, page, limit); err != nil {
		return nil, asExpired(err, page)
	}
	return list, nil
}

// asExpired turns store.ErrCompacted into the answer that tells a client how to go on.
func asExpired(err error, page pageToken) error {
	if !errors.Is(err, store.ErrCompacted) {
		return err
	}
	if page.Start == "" {
		return apierrors.NewResourceExpired("The resourceVersion for the provided list is too old.")
	}
	expired := apierrors.NewResourceExpired(
		"The provided continue parameter is too old to display a consistent list result. " +
			"Start the list again, or go on with the token in this answer, whose pages show the objects as they are now.")
	expired.ErrStatus.Continue = pageToken{Revision: latest, Start: page.Start}.String()
	return expired
}

func (s *Service) viewFor(
	ctx context.Context, r Request, options internalversion.ListOptions, page pageToken,
) (view.View, error) {
	revision, err := parseRevision(options.ResourceVersion)
	if err != nil {
		return nil, apierrors.NewBadRequest("invalid resource version: " + err.Error())
	}
	past := PastRevision(options)
	v, err := s.viewAtLeast(ctx, r, max(revision, page.Revision))
	if err != nil || past == 0 {
		return v, err
	}
	return s.viewAt(ctx, r, v, past)
}

// survey is the first pass.
func (l *List) survey(ctx context.Context, page pageToken, limit int64) error {
	expect := 0
	if limit > 0 {
		expect = int(min(limit, math.MaxInt16)) + 1 // one more shows whether there is a next page
	}
	var matched, passed int64
	var damaged listDamage
	for obj, err := range l.selected.candidates(ctx, l.view, l.first, expect) {
		if err != nil {
			return err
		}
		if limit > 0 && matched == limit {
			if err := l.setContinue(ctx, page, passed); err != nil {
				return err
			}
			break
		}
		passed++
		judged, err := l.judge(ctx, obj)
		if err != nil {
			return err
		}
		var item []byte
		if judged == included {
			matched++
			item, err = l.encodeIfReadable(ctx, obj)
			if err != nil {
				return err
			}
		}
		switch {
		case judged == illegible:
			damaged.illegible.add(obj)
		case judged == included && item == nil:
			damaged.addUndecodable(obj)
		}
		if l.belongs(judged) {
			l.add(obj, item)
		}
	}
	damaged.warn(ctx, l.selected.kind)
	return nil
}

func (l *List) judge(ctx context.Context, obj *storage.Object) (verdict, error) {
	if obj.Lost() {
		if l.names.mayMatch(obj) {
			return illegible, nil
		}
		return excluded, nil
	}
	matches, err := l.selected.matches(ctx, obj)
	switch {
	case isUnreadable(err):
		return illegible, nil
	case matches:
		return included, nil
	}
	return excluded, err
}

// belongs reports whether an object is known to match. An illegible one is if the selector asks only for names.
func (l *List) belongs(judged verdict) bool {
	return judged == included || (judged == illegible && l.names.isExact())
}

// encodeIfReadable returns nil for an object that cannot be read.
func (l *List) encodeIfReadable(ctx context.Context, obj *storage.Object) ([]byte, error) {
	var encoded []byte
	item, err := itemOf(ctx, l.selected.kind, obj)
	if err == nil {
		encoded, err = l.encode(item)
	}
	if err != nil && Unreadable(ctx, l.selected.kind, &obj.Record) {
		return nil, nil
	}
	return encoded, err
}

func (l *List) add(obj *storage.Object, item []byte) {
	l.last = obj.Path()
	if item != nil {
		l.Count++
		l.Bytes += int64(len(item))
	}
	if !settled(l.selected.kind, obj) {
		l.converted = true
	}
	if !l.isHeld() {
		return
	}
	l.held = append(l.held, listed{obj, item})
	l.heldBytes += costOfHolding(obj, item)
	if !l.isHeld() {
		l.held = nil
	}
}

func (l *List) isHeld() bool { return l.heldBytes <= listHoldBytes }

// SizeIsFirm reports whether the items are sure to add up to Bytes. They are not if Items
// has to convert objects again, as a webhook need not give the same result twice.
func (l *List) SizeIsFirm() bool { return l.isHeld() || !l.converted }

// setContinue makes the token for the next page. passed is how many objects of the view this page has used up.
func (l *List) setContinue(ctx context.Context, page pageToken, passed int64) error {
	next := pageToken{Revision: l.view.Revision(), Start: l.last + "\x00"}
	if l.selected.takesAll() {
		// The token carries the count, so that only the first page has to ask for one.
		remaining := page.Remaining
		if remaining <= 0 {
			var err error
			remaining, err = l.view.Count(ctx, l.selected.query(page.Start))
			if err != nil {
				return err
			}
		}
		next.Remaining = remaining - passed
		l.RemainingItemCount = &next.Remaining
	}
	l.Continue = next.String()
	return nil
}

// objects yields the objects that belong to the list, the unreadable ones too, and stops after an error.
func (l *List) objects(ctx context.Context) iter.Seq2[*storage.Object, error] {
	return func(yield func(*storage.Object, error) bool) {
		if l.isHeld() {
			for _, each := range l.held {
				if !yield(each.object, nil) {
					return
				}
			}
			return
		}
		for obj, err := range l.selected.candidates(ctx, l.view, l.first, 0) {
			judged := excluded
			if err == nil {
				judged, err = l.judge(ctx, obj)
			}
			if err != nil {
				yield(nil, asExpired(err, pageToken{Start: l.first}))
				return
			}
			if obj.Path() > l.last || (l.belongs(judged) && !yield(obj, nil)) || obj.Path() == l.last {
				return
			}
		}
	}
}

// Items calls send with each encoded item, in order. The bytes are shared, and must not be modified.
// Unless it returns nil, the items that it has sent are not the whole list.
func (l *List) Items(ctx context.Context, send func(item []byte) error) error {
	return l.eachListed(ctx, func(each listed) error { return send(each.item) })
}

// EachItem is Items for the objects before their encoding.
func (l *List) EachItem(ctx context.Context, use func(Item) error) error {
	return l.eachListed(ctx, func(each listed) error {
		item, err := itemOf(ctx, l.selected.kind, each.object)
		if err != nil {
			return err
		}
		return use(item)
	})
}

func (l *List) eachListed(ctx context.Context, send func(listed) error) error {
	if !l.isHeld() {
		return l.readItems(ctx, send)
	}
	for _, each := range l.held {
		if err := ctx.Err(); err != nil {
			return err
		}
		if each.item == nil {
			continue
		}
		if err := send(each); err != nil {
			return err
		}
	}
	return nil
}

// readItems is the second pass.
func (l *List) readItems(ctx context.Context, send func(listed) error) error {
	var sent int64
	for obj, err := range l.objects(ctx) {
		if err != nil {
			return err
		}
		item, err := l.encodeIfReadable(ctx, obj)
		if err != nil {
			return err
		}
		if item == nil {
			continue
		}
		sent++
		if err := send(listed{obj, item}); err != nil {
			return err
		}
	}
	if sent != l.Count {
		return errors.New("an object became unreadable while the list was being sent; list again")
	}
	return nil
}
