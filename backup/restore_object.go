package backup

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/coracle/coracle/internal/ownerref"
	"github.com/coracle/coracle/internal/toolkit/remote"
	"github.com/coracle/coracle/registration"
)

const existsAndDiffers = "it exists, and differs from the backup"

func (s *step) skip(reason string) {
	s.outcome.Action, s.outcome.Notes = Skipped, []string{reason}
}

func (s *step) recordLive(live *unstructured.Unstructured) {
	s.newUID, s.hasPendingOwners = live.GetUID(), live.GetAnnotations()[pendingOwners] != ""
}

func (r *restorer) preview(s *step, before, after *unstructured.Unstructured) {
	if !r.DryRun || r.Diff == nil {
		return
	}
	// Both objects were decoded from JSON, so encoding them cannot fail.
	s.after, _ = json.Marshal(after.Object)
	if before != nil {
		s.before, _ = json.Marshal(before.Object)
	}
}

// restore writes one object that is not a CRD.
func (r *restorer) restore(ctx context.Context, s *step) error {
	stored, objects, err := r.chooseVersion(ctx, s)
	if err != nil {
		return err
	}
	if reason := reasonToSkip(stored); reason != "" {
		s.skip(reason)
		return nil
	} else if r.stoppedPods[s.Ref] {
		s.skip("it is a Pod of a suspended object")
		return nil
	}
	rules := r.rulesFor(stored.GroupVersionKind())
	wanted := portable(stored, rules.KeepStatus)
	r.mapping.apply(wanted)
	annotate(wanted, pendingStatus, "")
	if err := r.relink(ctx, s, wanted); err != nil {
		return err
	}
	switch {
	case !r.Suspend:
	case rules.StashStrategy.StashCR:
		return r.restoreStashed(ctx, s, objects, wanted)
	case s.is("Pod", "DaemonSet.apps") && len(rules.Suspensions()) == 0:
		s.outcome.note("it will run, as no field suspends this kind")
	default:
		if err := pause(wanted, rules); err != nil {
			return err
		}
	}
	return r.write(ctx, s, objects, wanted, rules.KeepStatus)
}

// chooseVersion returns the object in the version that it was read in first, if the target serves that, or else
// in the best that both servers have. The collection is nil if a dry run would have created the kind.
func (r *restorer) chooseVersion(ctx context.Context, s *step) (*unstructured.Unstructured, *collection, error) {
	definition := r.definitions[s.groupKind()]
	if definition != nil &&
		r.absent[Ref{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition", Name: definition.Name}] {
		stored, err := r.snapshot.load(s.forms[0])
		if err != nil {
			return nil, nil, err
		}
		objects, err := r.locate(ctx, s.outcome.Ref, s.forms[0].version)
		return stored, objects, err
	}
	served, err := r.served(ctx, s.groupKind())
	if err != nil {
		return nil, nil, err
	} else if len(served) == 0 {
		return nil, nil, objectErrorf("the server does not serve %s", s.groupKind())
	}
	var versions, theirs []string
	for _, f := range s.forms {
		versions = append(versions, f.version)
	}
	// Without a webhook, the versions of a custom kind differ only in name.
	if definition != nil && !convertsByWebhook(definition) {
		versions = append(versions, slices.DeleteFunc(servedVersions(definition), func(v string) bool {
			return s.form(v) != nil
		})...)
	}
	slices.SortFunc(versions[1:], betterVersion)
	for _, version := range versions {
		i := slices.IndexFunc(served, func(resource remote.Resource) bool { return resource.Version == version })
		if i < 0 {
			continue
		}
		if served[i].Namespaced != (s.Namespace != "") {
			return nil, nil, objectErrorf("the server has %s with another scope", s.groupKind())
		}
		stored, err := r.snapshot.load(*cmp.Or(s.form(version), &s.forms[0]))
		if err != nil {
			return nil, nil, err
		}
		stored.SetGroupVersionKind(s.groupKind().WithVersion(version))
		if version != versions[0] {
			s.outcome.note("written in %s, as the server does not serve %s", version, versions[0])
		}
		objects := r.collection(served[i], s.outcome.Namespace)
		objects.custom = objects.custom || definition != nil
		return stored, objects, nil
	}
	for _, resource := range served {
		theirs = append(theirs, resource.Version)
	}
	return nil, nil, objectErrorf("there is no common version: the backup has %s, and the server %s",
		strings.Join(versions, ", "), strings.Join(theirs, ", "))
}

// relink points an object at its owners on the target. Those that are not there yet become pending.
func (r *restorer) relink(ctx context.Context, s *step, wanted *unstructured.Unstructured) error {
	pending := ownersPending(wanted)
	err := ownerref.Repoint(wanted, func(owner metav1.OwnerReference) (*metav1.OwnerReference, error) {
		ownerStep := r.byUID[owner.UID]
		if ownerStep != nil && (ownerStep.level >= s.level || ownerStep.held) {
			pending = append(pending, owner)
			return nil, nil
		}
		return r.resolveOwner(ctx, s, owner, wanted.GetNamespace())
	})
	if err != nil {
		return err
	}
	setOwnersPending(wanted, pending)
	return nil
}

// resolveOwner returns the reference to an owner that has been restored or was on the target, or else nil.
func (r *restorer) resolveOwner(
	ctx context.Context, s *step, owner metav1.OwnerReference, namespace string,
) (*metav1.OwnerReference, error) {
	o := r.byUID[owner.UID]
	if o != nil && o.outcome.Action == Failed {
		return nil, objectErrorf("its owner %s was not restored", o.outcome.Ref)
	}
	restored := o != nil && (o.newUID != "" || r.DryRun && o.outcome.Action == Created)
	if !restored {
		found, err := r.findOwner(ctx, owner, namespace)
		if found == nil && err == nil {
			s.outcome.note("dropped the reference to %s, an owner that is not there", ownerRef(owner, ""))
		}
		return found, err
	}
	// The garbage collector cannot look up an owner in a version that is not served.
	objects, err := r.locate(ctx, o.outcome.Ref, schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).Version)
	if err != nil {
		return nil, err
	}
	if objects != nil {
		owner.APIVersion = objects.GroupVersionResource().GroupVersion().String()
	}
	owner.UID = cmp.Or(o.newUID, "assigned-on-restore")
	return &owner, nil
}

// write creates an object, or deals with the one that is there.
func (r *restorer) write(
	ctx context.Context, s *step, objects *collection, wanted *unstructured.Unstructured, keepStatus bool,
) error {
	if objects == nil || r.absent[Ref{Kind: namespaceKind, Name: wanted.GetNamespace()}] {
		s.outcome.Action = Created
		r.preview(s, nil, wanted)
		return nil
	}
	live, err := objects.create(ctx, wanted)
	if apierrors.ReasonForError(err) != metav1.StatusReasonUnknown || apierrors.IsInternalError(err) {
		// A quota, a webhook or a port that is taken can refuse an object before the server finds that it exists.
		if live, _ := objects.find(ctx, wanted.GetName()); live != nil {
			return r.reconcile(ctx, s, objects, live, wanted, keepStatus)
		}
	}
	if apierrors.IsInvalid(err) && strings.Contains(err.Error(), "odePort") && dropNodePorts(wanted) {
		s.outcome.note("it gets new node ports, as its own cannot be had")
		live, err = objects.create(ctx, wanted)
	}
	if err == nil {
		live, err = objects.finish(ctx, live, wanted)
	}
	if err != nil {
		return err
	}
	s.outcome.Action = Created
	if !r.DryRun {
		s.recordLive(live)
	}
	r.preview(s, nil, wanted)
	return nil
}

// reconcile deals with an object that exists.
func (r *restorer) reconcile(
	ctx context.Context, s *step, objects *collection, live, wanted *unstructured.Unstructured, keepStatus bool,
) (err error) {
	if live.GetDeletionTimestamp() != nil {
		return objectError("it is being deleted; restore again once it is gone")
	}
	s.outcome.Action = Unchanged
	before := portable(live, keepStatus)
	// Any editor of the object can set the annotation, and must not get the saved status for other content that way.
	if live.GetAnnotations()[pendingStatus] != "" && (r.Update || sameContent(before, wanted)) {
		s.outcome.Action = Updated
		r.preview(s, before, wanted)
		if r.DryRun {
			s.recordLive(live)
			return nil
		}
		if live, err = objects.finish(ctx, live, wanted); err != nil {
			return err
		}
		before = portable(live, keepStatus)
	}
	s.recordLive(live)
	if err := adoptLinkedOwners(wanted, live); err != nil {
		return err
	}
	if equal(before.Object, wanted.Object) {
		return nil
	}
	if !r.replaces(live, wanted) {
		s.skip(existsAndDiffers)
		return nil
	}
	updated, err := objects.change(ctx, live, func(object *unstructured.Unstructured) error {
		// Keep the live object's finalizers, which belong to the controllers of the target.
		finalizers := object.GetFinalizers()
		overlay(object.Object, portable(object, keepStatus).Object, wanted.DeepCopy().Object)
		addFinalizers(object, finalizers)
		return nil
	})
	if err == nil && !r.DryRun {
		updated, err = objects.setStatus(ctx, updated, wanted)
	}
	if err != nil {
		return err
	}
	after := portable(updated, keepStatus)
	if r.DryRun && wanted.Object["status"] != nil {
		after.Object["status"] = wanted.Object["status"]
	}
	s.recordLive(updated)
	if !equal(before.Object, after.Object) {
		s.outcome.Action = Updated
		r.preview(s, before, after)
	}
	return nil
}

// adoptLinkedOwners gives wanted those of its pending owners that an earlier run has linked to the live object.
func adoptLinkedOwners(wanted, live *unstructured.Unstructured) error {
	// They keep the order that they have in the live object, so that the two objects compare equal.
	pending := ownersPending(wanted)
	var linked []metav1.OwnerReference
	for _, owner := range live.GetOwnerReferences() {
		same := func(other metav1.OwnerReference) bool { return ownerRef(other, "") == ownerRef(owner, "") }
		if i := slices.IndexFunc(pending, same); i >= 0 {
			linked = append(linked, owner)
			pending = slices.Delete(pending, i, i+1)
		}
	}
	setOwnersPending(wanted, pending)
	_, err := ownerref.Relink(wanted, linked, func(owner metav1.OwnerReference) (*metav1.OwnerReference, error) {
		keepOneController(wanted, &owner)
		return &owner, nil
	})
	return err
}

// replaces tells whether an object that exists is to be updated. A registration that a controller made, perhaps
// a moment ago, gives way to a user's edits. One for other kinds never does.
func (r *restorer) replaces(live, wanted *unstructured.Unstructured) bool {
	if !refOf(live).is(registrationKind) {
		return r.Update
	}
	theirs, theirErr := registrationOf(live)
	ours, ourErr := registrationOf(wanted)
	related := slices.ContainsFunc(theirs.Resources, func(a registration.Resource) bool {
		return slices.ContainsFunc(ours.Resources, func(b registration.Resource) bool {
			return a.Group == b.Group && a.Kind == b.Kind
		})
	})
	return cmp.Or(theirErr, ourErr) == nil && related && (r.Update || theirs.Generated() && !ours.Generated())
}

// overlay turns the portable part of live into wanted, and leaves what the cluster assigned.
func overlay(live, portable, wanted map[string]any) {
	for name, old := range portable {
		_, stays := wanted[name]
		oldFields, wasObject := old.(map[string]any)
		newFields, isObject := wanted[name].(map[string]any)
		liveFields, _ := live[name].(map[string]any)
		switch {
		case wasObject && (isObject || !stays):
			overlay(liveFields, oldFields, newFields)
			if !stays && len(liveFields) == 0 {
				delete(live, name)
			}
		case !stays:
			delete(live, name)
		case !equal(old, wanted[name]):
			live[name] = wanted[name]
		}
	}
	for name, value := range wanted {
		if _, had := portable[name]; had {
			continue
		}
		liveFields, assigned := live[name].(map[string]any)
		if newFields, isObject := value.(map[string]any); assigned && isObject {
			overlay(liveFields, nil, newFields)
		} else {
			live[name] = value
		}
	}
}

// sameContent compares two objects without their metadata and their status.
func sameContent(a, b *unstructured.Unstructured) bool {
	content := func(object *unstructured.Unstructured) map[string]any {
		fields := maps.Clone(object.Object)
		delete(fields, "metadata")
		delete(fields, "status")
		return fields
	}
	return equal(content(a), content(b))
}

// equal compares JSON values, in which 1 and 1.0 are the same.
func equal(a, b any) bool {
	first, firstErr := json.Marshal(a)
	second, secondErr := json.Marshal(b)
	return cmp.Or(firstErr, secondErr) == nil && bytes.Equal(first, second)
}

// restoreStashed writes the ConfigMap that holds an object, unless the object itself is there.
func (r *restorer) restoreStashed(
	ctx context.Context, s *step, objects *collection, wanted *unstructured.Unstructured,
) error {
	if objects != nil {
		if live, err := objects.find(ctx, wanted.GetName()); err != nil {
			return err
		} else if live != nil {
			s.recordLive(live)
			s.skip("it exists, and only coracle suspend takes it away")
			return nil
		}
	}
	stash, err := stashOf(wanted, "")
	if err == nil {
		err = r.write(ctx, s, r.collection(configMaps(), stash.GetNamespace()), stash, false)
	}
	s.newUID, s.held = "", err == nil
	if s.outcome.Action == Created {
		s.outcome.Action = Stashed
	}
	return err
}
