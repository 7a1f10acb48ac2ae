package resource

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/cache"
	"github.com/coracle/coracle/internal/store"
)

// List is one page of a collection.
type List struct {
	metav1.ListMeta
	// Items are the objects as JSON.
	Items   [][]byte
	objects []*cache.Object
	view    cache.ViewKey
}

// Encode replaces each item by what encode makes of it. All lists that name the same form share the results.
func (l *List) Encode(form string, encode func(item []byte) ([]byte, error)) (err error) {
	key := l.view
	key.Form = form
	for i, obj := range l.objects {
		if l.Items[i], err = obj.View(key, func() ([]byte, error) { return encode(l.Items[i]) }); err != nil {
			return err
		}
	}
	return nil
}

// List returns the objects that match, as they all were at one revision.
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
	for obj := range selected.candidates(snapshot, page.Start) {
		if limit > 0 && int64(len(list.objects)) == limit {
			list.continueAfter(snapshot, selected, page)
			break
		}
		if matches, err := selected.matches(ctx, obj); err != nil {
			return nil, err
		} else if matches {
			list.objects = append(list.objects, obj)
		}
	}
	list.Items = make([][]byte, len(list.objects))
	for i, obj := range list.objects {
		if list.Items[i], err = View(ctx, r.Kind, obj); err != nil {
			return nil, err
		}
	}
	return list, nil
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
