package verbs

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/storage/cache"
	"github.com/coracle/coracle/internal/storage/store"
)

// List is one page of a collection.
type List struct {
	metav1.ListMeta
	// Items are the objects as JSON.
	Items   [][]byte
	objects []*cache.Object
	view    cache.ViewKey
	// unreadableMatches were left out, though their names alone show that they match.
	unreadableMatches []*cache.Object
	// leaveOut warns the client of an object that has failed to encode, and reports true, if the object is unreadable.
	leaveOut func(*cache.Object) bool
}

// Encode replaces each item by what encode makes of it. All lists that name the same form share the results.
func (l *List) Encode(form string, encode func(item []byte) ([]byte, error)) error {
	key := l.view
	key.Form = form
	return l.render(func(i int) ([]byte, error) {
		return l.objects[i].View(key, func() ([]byte, error) { return encode(l.Items[i]) })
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
	snapshot, err := s.snapshotFor(ctx, r, options, page)
	if err != nil {
		return nil, err
	}
	limit := options.Limit
	if options.ResourceVersion == "0" && options.Continue == "" {
		limit = 0 // informers rely on getting everything at once
	}
	list := &List{ListMeta: metav1.ListMeta{ResourceVersion: formatRevision(snapshot.Revision)}, view: viewKey(r.Kind)}
	var unreadable []*cache.Object
	names := nameFilter{r, &options}
	for obj := range selected.candidates(snapshot, page.Start) {
		if limit > 0 && int64(len(list.objects)) == limit {
			page.Remaining -= int64(len(unreadable))
			list.continueAfter(snapshot, selected, page)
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
	list.leaveOut = func(obj *cache.Object) bool {
		if !Unreadable(ctx, r.Kind, &obj.Record) {
			return false
		}
		warnLeftOut(ctx, r.Kind, []*cache.Object{obj})
		list.unreadableMatches = append(list.unreadableMatches, obj)
		return true
	}
	list.Items = make([][]byte, len(list.objects))
	return list, list.render(func(i int) ([]byte, error) { return View(ctx, r.Kind, list.objects[i]) })
}

func (s *Service) snapshotFor(ctx context.Context, r Request, options internalversion.ListOptions, page pageToken) (cache.Snapshot, error) {
	revision, err := parseRevision(options.ResourceVersion)
	if err != nil {
		return cache.Snapshot{}, apierrors.NewBadRequest("invalid resource version: " + err.Error())
	}
	// Before there was resourceVersionMatch, a limit asked for an exact revision.
	exact := options.ResourceVersionMatch == metav1.ResourceVersionMatchExact || (options.ResourceVersionMatch == "" && options.Limit > 0)
	if page.Revision > 0 {
		revision, exact = page.Revision, true
	}
	if err := s.await(ctx, revision); err != nil {
		return cache.Snapshot{}, err
	}
	if !exact || revision == 0 {
		return s.Cache.Snapshot(ctx, r.Kind.Collection)
	}
	snapshot, err := s.Cache.SnapshotAt(ctx, r.Kind.Collection, revision)
	if !errors.Is(err, store.ErrCompacted) {
		return snapshot, err
	}
	if options.Continue == "" {
		return snapshot, apierrors.NewResourceExpired("The resourceVersion for the provided list is too old.")
	}
	expired := apierrors.NewResourceExpired("The provided continue parameter is too old to display a consistent list result. " +
		"Start the list again, or go on with the token in this answer, whose pages show the objects as they are now.")
	expired.ErrStatus.Continue = pageToken{Revision: latest, Start: page.Start}.String()
	return snapshot, expired
}

func (l *List) continueAfter(snapshot cache.Snapshot, selected *selector, page pageToken) {
	last := l.objects[len(l.objects)-1]
	next := pageToken{Revision: snapshot.Revision, Start: cache.Path(last.Namespace, last.Name) + "\x00"}
	if selected.takesAll() {
		// The token carries the count, so that only the first page has to walk the rest.
		if next.Remaining = page.Remaining - int64(len(l.objects)); next.Remaining <= 0 {
			next.Remaining = 0
			for range selected.candidates(snapshot, next.Start) {
				next.Remaining++
			}
		}
		l.RemainingItemCount = &next.Remaining
	}
	l.Continue = next.String()
}

// latest, as the revision of a token, gives up the snapshot of the earlier pages.
const latest = -1

// pageToken is the content of a continue parameter. It names no server, so any replica can take it.
type pageToken struct {
	Revision  int64  `json:"rv"`
	Start     string `json:"start"`
	Remaining int64  `json:"left,omitempty"`
}

func (p pageToken) String() string {
	data, _ := json.Marshal(p) // numbers and a string cannot fail
	return base64.RawURLEncoding.EncodeToString(data)
}

func firstPage(options internalversion.ListOptions) (pageToken, error) {
	var page pageToken
	if options.Continue == "" {
		return page, nil
	}
	data, err := base64.RawURLEncoding.DecodeString(options.Continue)
	if err == nil {
		err = json.Unmarshal(data, &page)
	}
	if err == nil && (page.Revision == 0 || page.Start == "") {
		err = errors.New("it has no position")
	}
	if err != nil {
		return page, apierrors.NewBadRequest(fmt.Sprintf("invalid continue token: continue key is not valid: %v", err))
	}
	if options.ResourceVersion != "" && options.ResourceVersion != "0" {
		return page, apierrors.NewBadRequest("specifying resource version is not allowed when using continue")
	}
	return page, nil
}
