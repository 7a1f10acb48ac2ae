package undo

import (
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/history"
	"github.com/coracle/coracle/internal/api/verbs"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// mostObjects bounds the objects of a bulk plan, and the dependents that any plan looks at.
const mostObjects = 100_000

// consequences tells what the steps of items bring about besides themselves.
func (s *sight) consequences(ctx context.Context, items []*item) (c history.Consequences, err error) {
	const mostNamed = 1000
	accounts := 0
	for _, each := range items {
		if each.Action == history.Restore && each.Resource == "serviceaccounts" {
			accounts++
		}
	}
	if accounts > 0 {
		c.Warnings = append(c.Warnings, fmt.Sprintf("The tokens of the ServiceAccounts that come back (%d) have ended "+
			"for good, as each gets a new UID. Issue new ones.", accounts))
	}
	err = s.eachDependent(ctx, items, func(_ *item, dependent *storage.Object, _ bool) error {
		c.DependentCount++
		if len(c.Dependents) == mostNamed {
			return nil
		}
		visible, err := s.horizonFor(ctx, refOf(dependent.Key))
		if visible != nil {
			c.Dependents = append(c.Dependents, refOf(dependent.Key))
		}
		return err
	})
	if errors.Is(err, errTooManyDependents) {
		c.Warnings = append(c.Warnings, fmt.Sprintf("More than %d objects will go; the rest were not counted.", mostObjects))
		err = nil
	}
	return c, err
}

var errTooManyDependents = errors.New("too many dependents")

// fallout is the search for what the deletes of a plan take along.
type fallout struct {
	*sight
	// going has the UIDs of the objects that go, and reverted those of the objects that get their earlier owners back.
	going, reverted map[string]bool
	// owners has the objects whose dependents are yet to be looked for.
	owners []doomed
	found  int
	visit  func(deleted *item, dependent *storage.Object, contained bool) error
}

// doomed is an object that goes, and the step that it goes by.
type doomed struct {
	history.Ref
	uid string
	by  *item
}

// eachDependent visits the objects that go with the deletes among some items, and are not deleted by a step of
// their own. An object is contained if it goes with its namespace or its CRD, and not because its owners go.
func (s *sight) eachDependent(
	ctx context.Context, items []*item, visit func(deleted *item, dependent *storage.Object, contained bool) error,
) error {
	f := &fallout{sight: s, going: map[string]bool{}, reverted: map[string]bool{}, visit: visit}
	for _, each := range items {
		switch each.Action {
		case history.Delete:
			f.going[each.uid] = true
			f.owners = append(f.owners, doomed{each.Ref, each.uid, each})
		case history.Revert:
			f.reverted[each.live.uid] = true
		}
	}
	for len(f.owners) > 0 {
		owners := f.owners[:min(ownersPerQuery, len(f.owners))]
		f.owners = f.owners[len(owners):]
		if err := f.descend(ctx, owners); err != nil {
			return err
		}
	}
	return nil
}

func (f *fallout) descend(ctx context.Context, owners []doomed) error {
	uids := make([]string, len(owners))
	for i, owner := range owners {
		uids[i] = owner.uid
	}
	named, err := f.Resources.Owners(ctx, uids)
	if err != nil {
		return err
	}
	for _, owner := range owners {
		if err := f.addContent(ctx, owner); err != nil {
			return err
		}
		if !slices.Contains(named, owner.uid) {
			continue
		}
		if err := f.addOwned(ctx, owner); err != nil {
			return err
		}
	}
	return nil
}

// addContent adds the objects in a namespace, or of a CRD.
func (f *fallout) addContent(ctx context.Context, container doomed) (err error) {
	var collections []store.Collection
	var namespace string
	switch container.Resource {
	case kind.Definitions:
		collections = []store.Collection{{Resource: container.Name, Definition: container.uid}}
	case kind.Namespaces:
		namespace = container.Name
		if collections, err = f.Resources.CollectionsIn(ctx, namespace); err != nil {
			return err
		}
	}
	for _, collection := range collections {
		if kind.Ephemeral(collection.Resource) {
			continue
		}
		for obj, err := range f.view.Range(ctx, view.Query{Collection: collection, Namespace: namespace}) {
			if err == nil {
				err = f.add(container.by, obj, true)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// addOwned adds the dependents of an owner that the collector will take, as they have no other that stays.
func (f *fallout) addOwned(ctx context.Context, owner doomed) error {
	stays := func(other metav1.OwnerReference) bool { return !f.going[string(other.UID)] }
	for match, err := range store.Matches(ctx, f.Log.Search, store.Filter{Owner: owner.uid}) {
		if err != nil {
			return err
		}
		obj, err := f.view.Get(ctx, match.Key)
		if err != nil {
			return err
		}
		if obj == nil || obj.Lost() || verbs.Protected(obj) || f.reverted[obj.UID] || kind.Ephemeral(obj.Resource) {
			continue
		}
		owners, err := kind.OwnersIn(obj.Value)
		if err == nil && !slices.ContainsFunc(owners, stays) {
			err = f.add(owner.by, obj, false)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *fallout) add(by *item, obj *storage.Object, contained bool) error {
	if f.going[obj.UID] || obj.Terminating {
		return nil
	}
	if f.found == mostObjects {
		return errTooManyDependents
	}
	f.found++
	f.going[obj.UID] = true
	f.owners = append(f.owners, doomed{refOf(obj.Key), obj.UID, by})
	return f.visit(by, obj, contained)
}
