package controller

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/coracle/coracle/internal/api/catalog"
	"github.com/coracle/coracle/internal/api/verbs"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
)

// ownerCheck is a request to check the owners of one object.
type ownerCheck struct {
	key store.Key
	// gone, if set, is an owner that need not be looked up, and whose kind may no longer be served.
	gone removal
	// urgent checks are never postponed.
	urgent bool
}

// followOwner checks the objects that a removed one owned.
func (c *Controller) followOwner(ctx context.Context, gone removal) error {
	dependents, err := c.keys(ctx, store.Filter{Owner: gone.uid})
	if err == nil {
		err = c.checkAll(ctx, dependents, gone)
	}
	if err == nil {
		c.removals.followed(gone.uid)
	}
	return err
}

// checkAll checks the owners of some objects, or leaves that to a later task if an object's turn has not come.
func (c *Controller) checkAll(ctx context.Context, keys []store.Key, gone removal) error {
	return verbs.Each(ctx, c.checks.expect(keys...), func(ctx context.Context, key store.Key) error {
		return c.checkOwners(ctx, ownerCheck{key: key, gone: gone})
	})
}

// queueChecks has the owners of some objects checked, each by a task of its own.
func (c *Controller) queueChecks(keys ...store.Key) {
	for _, key := range c.checks.expect(keys...) {
		c.queue.Add(task{job: checkOwners, key: key})
	}
}

// checkDependentsOf finishes the checks of whatever names an owner of a kind that is about to go. Once the
// kind has gone, such an owner counts as present, so a crash then would leave its dependents for good.
func (c *Controller) checkDependentsOf(ctx context.Context, k *kind.Kind) error {
	if k == nil || c.KeepGarbage {
		return nil
	}
	suspects, err := c.uncheckedDependents(ctx, k.Collection)
	if err != nil {
		return err
	}
	namesKind := func(reference gjson.Result) bool { return reference.Get("kind").Str == k.Kind }
	suspects = slices.DeleteFunc(suspects, func(obj *storage.Object) bool {
		return !slices.ContainsFunc(references(obj), namesKind)
	})
	// One that a webhook keeps must not keep the CRD. followOwner goes on trying it.
	_ = verbs.Each(ctx, suspects, func(ctx context.Context, obj *storage.Object) error {
		return c.checkOwners(ctx, ownerCheck{key: obj.Key, urgent: true})
	})
	return ctx.Err()
}

// uncheckedDependents returns the objects that may have lost an owner of a collection since their last check:
// the dependents of the removals that have not been followed yet, and whatever is due for a check anyway.
func (c *Controller) uncheckedDependents(ctx context.Context, collection store.Collection) ([]*storage.Object, error) {
	lastChange, err := c.Cache.Latest().LastChange(ctx, collection)
	if err != nil {
		return nil, err
	}
	if !c.progress.covers(lastChange) {
		return nil, errBehind
	}
	var owners []string
	if removed := c.removals.unfollowed(collection); len(removed) > 0 {
		if owners, err = c.Store.Owners(ctx, removed); err != nil {
			return nil, err
		}
	}
	// The schedule is read second, as followOwner puts the dependents on it before their owner counts as followed.
	unchecked := map[store.Key]bool{}
	for _, key := range c.checks.keys() {
		unchecked[key] = true
	}
	for _, uid := range owners {
		dependents, err := c.keys(ctx, store.Filter{Owner: uid})
		if err != nil {
			return nil, err
		}
		for _, key := range dependents {
			unchecked[key] = true
		}
	}
	return c.load(ctx, slices.Collect(maps.Keys(unchecked)))
}

// checkOwners deletes an object that has no owner left, and takes lost owners off one that has.
func (c *Controller) checkOwners(ctx context.Context, check ownerCheck) error {
	postponed := false
	defer func() {
		if postponed {
			return
		}
		for _, key := range c.checks.finish(check.key) {
			c.queue.Add(task{job: checkOwners, key: key})
		}
	}()
	kinds, err := c.Catalog.Current(ctx, c.Cache.Fresh())
	if err != nil {
		return err
	}
	k := kinds.ByCollection(check.key.Collection)
	if k == nil {
		return nil // its CRD has gone, and takes it along
	}
	obj, err := c.Cache.Latest().Get(ctx, check.key)
	if err != nil || obj == nil || obj.Terminating || verbs.Protected(obj) {
		return err
	}
	v, err := c.examine(ctx, kinds, obj, check.gone)
	if err != nil {
		return err
	}
	if v.action == disown && !check.urgent && len(v.unservedGroups) == 0 {
		postponed = c.checks.postpone(obj.Key, v.present)
		if postponed {
			return nil
		}
		// An owner's own check may have deleted it, and finished, since it was looked up.
		if v, err = c.examine(ctx, kinds, obj, check.gone); err != nil {
			return err
		}
	}
	if err := c.awaitKinds(ctx, kinds, obj, v.unservedGroups); err != nil {
		return err
	}
	return c.enforce(ctx, k, obj, v)
}

// examine looks up an object's owners, and judges it by them.
func (c *Controller) examine(
	ctx context.Context, kinds *catalog.Snapshot, obj *storage.Object, gone removal,
) (verdict, error) {
	stated, err := kind.OwnersIn(obj.Value)
	if err != nil {
		return verdict{}, err
	}
	owners := make([]owner, len(stated))
	for i, reference := range stated {
		if owners[i], err = c.lookUp(ctx, kinds, obj, reference, gone); err != nil {
			return verdict{}, err
		}
	}
	return judge(owners), nil
}

func (c *Controller) lookUp(
	ctx context.Context, kinds *catalog.Snapshot, obj *storage.Object, reference metav1.OwnerReference, gone removal,
) (owner, error) {
	ownerType := schema.FromAPIVersionAndKind(reference.APIVersion, reference.Kind)
	k := kinds.ByType(ownerType)
	switch {
	case k != nil && (!k.Stored() || (k.Namespaced && obj.Namespace == "")):
		return owner{uid: reference.UID, standing: present}, nil
	case gone.uid != "" && string(reference.UID) == gone.uid:
		return owner{uid: reference.UID, standing: absent, cause: gone.cause}, nil
	case k == nil:
		return owner{uid: reference.UID, standing: unserved, group: ownerType.Group}, nil
	}
	o := owner{uid: reference.UID, standing: present, key: k.Key("", reference.Name)}
	if k.Namespaced {
		o.key.Namespace = obj.Namespace
	}
	found, err := c.Cache.Latest().Get(ctx, o.key)
	switch {
	case err != nil:
		return owner{}, err
	case found == nil || found.UID != string(reference.UID):
		o.standing = absent
	case awaitsDependents(found):
		o.standing, o.cause = waiting, found.Cause
	}
	return o, nil
}

// awaitKinds has an object checked again once a CRD of one of the groups changes, as that may serve an owner's kind.
func (c *Controller) awaitKinds(ctx context.Context, kinds *catalog.Snapshot, obj *storage.Object, groups []string) error {
	if len(groups) == 0 {
		return nil
	}
	events := make([]event, len(groups))
	for i, group := range groups {
		events[i] = event{kind: groupChanged, group: group}
	}
	again := task{job: checkOwners, key: obj.Key}
	if err := c.await(ctx, again, objectChanged, []*storage.Object{obj}, events...); err != nil {
		return err
	}
	// The CRD may have come before the task was on the list.
	now, err := c.Catalog.Current(ctx, c.Cache.Fresh())
	if err == nil && now != kinds {
		c.queue.Add(again)
	}
	return err
}

func (c *Controller) enforce(ctx context.Context, k *kind.Kind, obj *storage.Object, v verdict) error {
	if v.action == keep {
		return nil
	}
	cause, err := c.causeOf(ctx, v.lost)
	if err != nil {
		return err
	}
	r := request(k, obj.Key, cause)
	if v.action == collect {
		return c.collect(ctx, r, obj, v.awaited)
	}
	lost := map[types.UID]bool{}
	for _, o := range v.lost {
		lost[o.uid] = true
	}
	return c.modify(ctx, r, obj.UID, func(live kind.Object) {
		// If the other owners have been taken off meanwhile, the object is garbage, and its next check collects it.
		if kept := withoutOwners(live, lost); kept != nil {
			live.SetOwnerReferences(kept)
		}
	})
}

// causeOf returns the delete that took the last of the lost owners for which that is still known.
func (c *Controller) causeOf(ctx context.Context, lost []owner) (string, error) {
	const lookBack = 16
	for _, o := range slices.Backward(lost) {
		if o.cause != "" {
			return o.cause, nil
		}
		if o.standing != absent || o.key.Name == "" {
			continue
		}
		history, err := c.Store.History(ctx, store.HistoryQuery{
			Resource: o.key.Resource, Namespace: o.key.Namespace, Name: o.key.Name,
			Through: c.Cache.Latest().Revision(), Limit: lookBack,
		})
		if err != nil {
			return "", err
		}
		for _, record := range history {
			if record.Op == store.Deleted && record.UID == string(o.uid) && record.Cause != "" {
				return record.Cause, nil
			}
		}
	}
	return "", nil
}

// collect deletes an object, unless it has changed, and so may have gained an owner.
func (c *Controller) collect(ctx context.Context, r verbs.Request, obj *storage.Object, awaited bool) error {
	handDown := false
	if awaited {
		owning, err := c.Store.Owners(ctx, []string{obj.UID})
		if err != nil {
			return err
		}
		handDown = len(owning) > 0
	}
	_, err := c.Resources.Delete(ctx, r, metav1.DeleteOptions{
		PropagationPolicy: new(propagation(obj, handDown)),
		Preconditions: &metav1.Preconditions{
			UID: new(types.UID(obj.UID)), ResourceVersion: new(strconv.FormatInt(obj.Revision, 10)),
		},
	})
	if apierrors.HasStatusCause(err, verbs.ProtectedCause) {
		return nil // it is a CRD or a namespace, with a protected object in it
	}
	return unlessGone(err)
}

// withoutOwners returns an object's other owner references, or nil if it has none.
func withoutOwners(obj kind.Object, owners map[types.UID]bool) (kept []metav1.OwnerReference) {
	for _, reference := range obj.GetOwnerReferences() {
		if !owners[reference.UID] {
			kept = append(kept, reference)
		}
	}
	return kept
}
