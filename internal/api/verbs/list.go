package verbs

import (
	"context"
	"errors"
	"math"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// List is one page of a collection.
type List struct {
	metav1.ListMeta
	// Items are the objects as JSON.
	Items   [][]byte
	objects []*storage.Object
	view    storage.EncodingKey
	// unreadableMatches were left out, though their names alone show that they match.
	unreadableMatches []*storage.Object
	// leaveOut warns the client of an object that has failed to encode, and reports true, if the object is unreadable.
	leaveOut func(*storage.Object) bool
}

// Encode replaces each item by what encode makes of it. All lists that name the same form share the results.
func (l *List) Encode(form string, encode func(item []byte) ([]byte, error)) error {
	key := l.view
	key.Form = form
	return l.render(func(i int) ([]byte, error) {
		return l.objects[i].Encoded(key, func() ([]byte, error) { return encode(l.Items[i]) })
	})
}

// render sets each item to what it is given for that index, and drops those whose objects prove unreadable.
func (l *List) render(item func(i int) ([]byte, error)) error {
	kept := 0
	for i, obj := range l.objects {
		data, err := item(i)
		switch {
		case err == nil:
			l.objects[kept], l.Items[kept] = obj, data
			kept++
		case !l.leaveOut(obj):
			return err
		}
	}
	l.objects, l.Items = l.objects[:kept], l.Items[:kept]
	return nil
}

// List returns the objects that match, as they all were at one revision. It leaves out unreadable ones, with a warning.
func (s *Service) List(ctx context.Context, r Request, options internalversion.ListOptions) (*List, error) {
	selected, err := newSelector(r, &options)
	if err != nil {
		return nil, err
	}
	page, err := firstPage(options)
	if err != nil {
		return nil, err
	}
	list, err := s.listPage(ctx, r, options, selected, page)
	if !errors.Is(err, store.ErrCompacted) {
		return list, err
	}
	if options.Continue == "" {
		return nil, apierrors.NewResourceExpired("The resourceVersion for the provided list is too old.")
	}
	expired := apierrors.NewResourceExpired("The provided continue parameter is too old to display a consistent list result. " +
		"Start the list again, or go on with the token in this answer, whose pages show the objects as they are now.")
	expired.ErrStatus.Continue = pageToken{Revision: latest, Start: page.Start}.String()
	return nil, expired
}

func (s *Service) listPage(ctx context.Context, r Request, options internalversion.ListOptions, selected *selector, page pageToken) (*List, error) {
	v, err := s.viewFor(ctx, r, options, page)
	if err != nil {
		return nil, err
	}
	limit := options.Limit
	if options.ResourceVersion == "0" && options.Continue == "" {
		limit = 0 // informers rely on getting everything at once
	}
	list := &List{ListMeta: metav1.ListMeta{ResourceVersion: formatRevision(v.Revision())}, view: encodingKey(r.Kind)}
	var unreadable []*storage.Object
	names := nameFilter{r, &options}
	expect := 0
	if limit > 0 {
		expect = int(min(limit, math.MaxInt16)) + 1 // one more shows whether there is a next page
	}
	for obj, err := range selected.candidates(ctx, v, page.Start, expect) {
		if err != nil {
			return nil, err
		}
		if limit > 0 && int64(len(list.objects)) == limit {
			if err := list.continueAfter(ctx, v, selected, page, len(unreadable)); err != nil {
				return nil, err
			}
			break
		}
		if obj.Lost() {
			if names.mayMatch(obj) {
				unreadable = append(unreadable, obj)
			}
			continue
		}
		matches, err := selected.matches(ctx, obj)
		switch {
		case isUnreadable(err):
			unreadable = append(unreadable, obj)
		case err != nil:
			return nil, err
		case matches:
			list.objects = append(list.objects, obj)
		}
	}
	warnLeftOut(ctx, r.Kind, unreadable)
	if len(unreadable) > 0 && names.isExact() {
		list.unreadableMatches = unreadable
	}
	list.leaveOut = func(obj *storage.Object) bool {
		if !Unreadable(ctx, r.Kind, &obj.Record) {
			return false
		}
		warnLeftOut(ctx, r.Kind, []*storage.Object{obj})
		list.unreadableMatches = append(list.unreadableMatches, obj)
		return true
	}
	list.Items = make([][]byte, len(list.objects))
	return list, list.render(func(i int) ([]byte, error) { return JSONOf(ctx, r.Kind, list.objects[i]) })
}

func (s *Service) viewFor(ctx context.Context, r Request, options internalversion.ListOptions, page pageToken) (view.View, error) {
	revision, err := parseRevision(options.ResourceVersion)
	if err != nil {
		return nil, apierrors.NewBadRequest("invalid resource version: " + err.Error())
	}
	past := PastRevision(options)
	v, err := s.viewAtLeast(ctx, r, max(revision, page.Revision))
	if err != nil || past == 0 {
		return v, err
	}
	return s.Cache.At(past)
}

func (l *List) continueAfter(ctx context.Context, v view.View, selected *selector, page pageToken, leftOut int) error {
	next := pageToken{Revision: v.Revision(), Start: l.objects[len(l.objects)-1].Path() + "\x00"}
	if selected.takesAll() {
		// The token carries the count, so that only the first page has to ask for one.
		remaining := page.Remaining
		if remaining <= 0 {
			var err error
			if remaining, err = v.Count(ctx, selected.query(page.Start)); err != nil {
				return err
			}
		}
		next.Remaining = remaining - int64(len(l.objects)+leftOut)
		l.RemainingItemCount = &next.Remaining
	}
	l.Continue = next.String()
	return nil
}
