package undo

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/coracle/coracle/history"
	"github.com/coracle/coracle/internal/api/verbs"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/simulated"
	"github.com/coracle/coracle/internal/storage"
)

func (b *bulk) dropLeft() {
	b.items = slices.DeleteFunc(b.items, func(i *item) bool { return i.Error != "" })
}

// leaveUnwritable leaves the objects that the caller may read, and may not write.
func (b *bulk) leaveUnwritable(ctx context.Context) error {
	for _, each := range b.items {
		switch err := b.authorizeWrite(ctx, b.request, each); {
		case apierrors.IsForbidden(err) && b.selection.Transaction == 0:
			b.leave(each, err.Error(), nil)
		case err != nil:
			return err
		}
	}
	b.dropLeft()
	return nil
}

// leaveHomeless leaves deleted what belongs to something that does not come back.
func (b *bulk) leaveHomeless(ctx context.Context) error {
	children, coming := map[string][]*item{}, map[history.Ref]bool{}
	for _, each := range b.items {
		if each.Action == history.Restore {
			coming[each.Ref] = true
			for _, parent := range each.parents() {
				children[parent] = append(children[parent], each)
			}
		}
	}
	for _, each := range b.items {
		if each.Action != history.Restore {
			continue
		}
		if err := b.checkContainers(ctx, each, coming); err != nil {
			return err
		}
	}
	for next := 0; next < len(b.left); next++ {
		parent := b.left[next]
		if parent.Action != history.Restore && b.successors[parent.uid] != "" {
			continue
		}
		for _, handle := range parent.handles() {
			for _, child := range children[handle] {
				if child.Error == "" {
					b.leave(child, fmt.Sprintf("it belongs to %s %q, which does not come back", parent.Resource, parent.Name), nil)
				}
			}
		}
	}
	b.dropLeft()
	return nil
}

// checkContainers leaves an item whose namespace or CRD neither exists nor is about to.
func (b *bulk) checkContainers(ctx context.Context, i *item, coming map[history.Ref]bool) error {
	var containers []history.Ref
	if i.Namespace != "" {
		containers = append(containers, history.Ref{Resource: kind.Namespaces, Name: i.Namespace})
	}
	if i.definition != "" {
		containers = append(containers, history.Ref{Resource: kind.Definitions, Name: i.Resource})
	}
	for _, ref := range containers {
		found, err := b.view.Get(ctx, kind.BuiltinKey(ref.Resource, "", ref.Name))
		if err != nil {
			return err
		}
		if !coming[ref] && (found == nil || found.Terminating) {
			b.leave(i, fmt.Sprintf("%s %q has been deleted; undo that first", ref.Resource, ref.Name), nil)
			break
		}
	}
	return nil
}

// leaveOccupied leaves each object whose deletion would take along one that has a conflict, or somebody else's work.
// What a controller has made from the object goes with it, and the plan names that.
func (b *bulk) leaveOccupied(ctx context.Context) error {
	for {
		left := map[history.Ref]bool{}
		for _, each := range b.left {
			left[each.Ref] = true
		}
		err := b.eachDependent(ctx, b.items, func(deleted *item, dependent *storage.Object, contained bool) error {
			inTheWay := left[refOf(dependent.Key)] || (contained && standsAlone(dependent))
			if deleted.Error != "" || !inTheWay {
				return nil
			}
			what := dependent.Resource
			visible, err := b.horizonFor(ctx, refOf(dependent.Key))
			if visible != nil {
				what = fmt.Sprintf("%s %q", what, dependent.Name)
			}
			b.leave(deleted, "deleting it would take along "+what+", which this undo leaves", nil)
			return err
		})
		if errors.Is(err, errTooManyDependents) {
			return tooLarge(fmt.Sprintf("would delete more than %d dependents", mostObjects))
		}
		before := len(b.items)
		b.dropLeft()
		// An object that stays is in the way of its own owners and containers.
		if err != nil || len(b.items) == before {
			return err
		}
	}
}

// standsAlone reports whether an object in a namespace, or of a CRD, is there in its own right.
func standsAlone(obj *storage.Object) bool {
	madeFromOthers := gjson.GetBytes(obj.Value, "metadata.ownerReferences.0").Exists() ||
		(obj.Definition == "" && simulated.IsDerived(obj.Resource, obj.Value))
	return !madeFromOthers || verbs.Protected(obj)
}

// addSurvivors adds a relink for each object that still names an owner which comes back, or is back, under a new UID.
func (b *bulk) addSurvivors(ctx context.Context) error {
	replaced, planned := maps.Clone(b.successors), map[history.Ref]bool{}
	maps.DeleteFunc(replaced, func(old, uid string) bool { return old == uid })
	for _, each := range slices.Concat(b.items, b.left) {
		planned[each.Ref] = true
		if each.Action == history.Restore && each.Error == "" {
			replaced[each.uid] = ""
		}
	}
	u := &undo{Past: b.Past, request: b.request}
	for uids := range slices.Chunk(slices.Sorted(maps.Keys(replaced)), ownersPerQuery) {
		owners, err := b.Resources.Owners(ctx, uids)
		if err != nil {
			return err
		}
		slices.Sort(owners)
		for _, owner := range owners {
			survivors, err := u.survivors(ctx, owner)
			if err == nil {
				err = b.addRelinks(ctx, survivors, planned)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// addRelinks passes over the objects that are not the caller's, as anyone can name any UID as an owner.
func (b *bulk) addRelinks(ctx context.Context, survivors []*item, planned map[history.Ref]bool) error {
	for _, each := range survivors {
		visible, err := b.horizonFor(ctx, each.Ref)
		if err != nil {
			return err
		}
		if visible == nil || planned[each.Ref] {
			continue
		}
		planned[each.Ref] = true
		switch err := b.authorizeWrite(ctx, b.request, each); {
		case apierrors.IsForbidden(err):
			b.leave(each, err.Error(), nil)
		case err != nil:
			return err
		default:
			b.items = append(b.items, each)
		}
	}
	return nil
}
