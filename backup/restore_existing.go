package backup

import (
	"cmp"
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/coracle/coracle/registration"
)

const existsAndDiffers = "it exists, and differs from the backup"

func (s *step) skipDiffering(paths []string) {
	s.skip(existsAndDiffers)
	s.outcome.Differs = true
	if len(paths) > 0 {
		s.outcome.note("in %s", listPaths(paths))
	}
}

// existing is an object of the snapshot that the target has already.
type existing struct {
	*restorer
	step         *step
	objects      *collection
	live, wanted *unstructured.Unstructured
	keepStatus   bool
}

// content returns what a restore compares of an object on the target.
func (e *existing) content(live *unstructured.Unstructured) *unstructured.Unstructured {
	object := portable(live, e.keepStatus)
	dropNodePorts(object, replacedSlots(live))
	return object
}

// reconcile finishes what an earlier run left undone, and then leaves the object as it is or updates it.
func (e *existing) reconcile(ctx context.Context) error {
	s := e.step
	if e.live.GetDeletionTimestamp() != nil {
		return objectError("it is being deleted; restore again once it is gone")
	}
	s.outcome.Action = Unchanged
	s.recordLive(e.live)
	if err := e.checkVolume(); err != nil {
		return err
	}
	reserved, err := e.reserveVolume(ctx)
	if err == nil {
		err = e.reconcileContent(ctx)
	}
	if reserved {
		s.outcome.note("it was released, and is now reserved for the restored claim")
		if s.outcome.Action == Unchanged {
			s.outcome.Action = Updated
		}
	}
	return err
}

func (e *existing) reconcileContent(ctx context.Context) error {
	s := e.step
	if err := adoptLinkedOwners(e.wanted, e.live); err != nil {
		return err
	}
	e.adoptAssigned()
	if err := e.finishStatus(ctx); err != nil {
		return err
	}
	// The status of a built-in object that exists is its controller's business, unless a registration says otherwise.
	if !e.objects.custom && !e.rulesFor(e.wanted.GroupVersionKind()).KeepStatus {
		e.keepStatus = false
		delete(e.wanted.Object, "status")
	}
	before, saved := e.content(e.live), withoutManagers(e.wanted)
	switch {
	case equal(before.Object, saved.Object):
		return e.finishManagers(ctx)
	// If this run has created it, the differences are the server's own additions.
	case s.created, !e.replaces() && e.differsByDefaults(ctx, before):
		return e.finishManagers(ctx)
	case e.snapshot.report.All && !e.updates(s) && (s.derived || isEphemeral(s.Ref)):
		s.skip("the cluster has made it again")
	case e.replaces():
		return e.update(ctx, before)
	default:
		s.skipDiffering(differences("", before.Object, saved.Object))
	}
	return nil
}

// differsByDefaults tells whether the live object has only defaults besides the saved content, as on a newer release.
// The server shows that by putting them back in a dry run of the update.
func (e *existing) differsByDefaults(ctx context.Context, before *unstructured.Unstructured) bool {
	saved := withoutManagers(e.wanted).Object
	// An update of the object leaves a status as it is, and so proves nothing of it.
	if len(missingFrom("", saved, before.Object)) > 0 || !equal(saved["status"], before.Object["status"]) {
		return false
	}
	trial := *e.objects
	trial.dryRun = []string{metav1.DryRunAll}
	updated, err := trial.update(ctx, e.live, e.overwrite)
	return err == nil && equal(e.content(updated).Object, before.Object)
}

// overwrite gives an object the saved content. It keeps its finalizers, which belong to the target's controllers.
func (e *existing) overwrite(object *unstructured.Unstructured) error {
	finalizers := object.GetFinalizers()
	overlay(object.Object, e.content(object).Object, withoutManagers(e.wanted).DeepCopy().Object)
	addFinalizers(object, finalizers)
	return nil
}

// adoptAssigned gives the wanted object those parts of the live one that the target, or an earlier run, has decided.
func (e *existing) adoptAssigned() {
	switch s := e.step; {
	case s.is("Service"):
		dropNodePorts(e.wanted, replacedSlots(e.live))
	case s.is(clusterRoleKind) && e.wanted.Object["aggregationRule"] != nil:
		delete(e.wanted.Object, "rules")
		if rules, has := e.live.Object["rules"]; has {
			e.wanted.Object["rules"] = rules
		}
	case s.is(volumeKind) && claimOf(e.wanted).Name == "":
		if claim, bound, _ := unstructured.NestedMap(e.content(e.live).Object, "spec", "claimRef"); bound {
			_ = unstructured.SetNestedMap(e.wanted.Object, claim, "spec", "claimRef") // a volume has a spec
		}
	case s.is(clusterRoleBindingKind) && len(e.mapping) > 0:
		// A copy of a namespace must not take the rights of the original away.
		subjects, _, _ := unstructured.NestedSlice(e.live.Object, "subjects")
		for _, subject := range records(e.wanted, "subjects") {
			if !slices.ContainsFunc(subjects, func(other any) bool { return equal(other, subject) }) {
				subjects = append(subjects, subject)
			}
		}
		if len(subjects) > 0 {
			e.wanted.Object["subjects"] = subjects
		}
	}
}

// finishStatus writes the status that an earlier run did not come to.
func (e *existing) finishStatus(ctx context.Context) error {
	s, before := e.step, e.content(e.live)
	// Any editor of the object can set the annotation, and must not get the saved status for other content that way.
	if !awaitsStatus(e.live, e.wanted) || !e.updates(s) && !s.created && !sameContent(before, e.wanted) {
		return nil
	}
	s.outcome.Action = Updated
	e.preview(s, before, e.wanted)
	if e.DryRun {
		e.live = e.live.DeepCopy()
		annotate(e.live, pendingStatus, "")
		e.keepStatus = false
		delete(e.wanted.Object, "status")
		return nil
	}
	finished, err := e.objects.finish(ctx, e.live, e.wanted)
	e.live = cmp.Or(finished, e.live)
	return s.outcome.tolerate(err)
}

// finishManagers gives the fields to their managers, if an earlier run did not come to that.
func (e *existing) finishManagers(ctx context.Context) error {
	if !awaitsManagers(e.live) {
		return nil
	}
	updated, err := e.objects.handBack(ctx, e.live, e.wanted.GetManagedFields(), fieldManager)
	if err == nil && updated != e.live {
		e.step.outcome.Action = Updated
	}
	return e.step.outcome.tolerate(err)
}

// replaces tells whether the object is to be updated.
func (e *existing) replaces() bool {
	switch s := e.step; {
	case s.is(registrationKind):
		return e.replacesRegistration()
	case s.is(volumeKind) && claimOf(e.live).Name != "":
		// A volume is never taken from the claim that has it.
		return e.updates(s) && claimOf(e.live) == claimOf(e.wanted)
	}
	return e.updates(e.step) || e.madeByCluster()
}

// madeByCluster tells whether the object is one that the target made by itself, in answer to this restore: it is in a
// namespace that this run created, or belongs to an owner that this run created. The default account counts in any
// namespace while nobody has touched it, as an interrupted run may have created the namespace.
func (e *existing) madeByCluster() bool {
	s := e.step
	if namespace := e.namespaces[s.Namespace]; namespace != nil && namespace.created {
		return true
	}
	return isUntouchedAccount(e.live) || slices.ContainsFunc(s.owners, func(uid types.UID) bool {
		owner := e.byUID[uid]
		isOwner := func(reference metav1.OwnerReference) bool { return reference.UID == owner.newUID }
		return owner != nil && owner.level < s.level && owner.created &&
			slices.ContainsFunc(e.live.GetOwnerReferences(), isOwner)
	})
}

// replacesRegistration lets one that a controller made, perhaps a moment ago, give way to a user's edits.
// One for other kinds never does.
func (e *existing) replacesRegistration() bool {
	theirs, theirErr := registrationOf(e.live)
	ours, ourErr := registrationOf(e.wanted)
	related := slices.ContainsFunc(theirs.Resources, func(a registration.Resource) bool {
		return slices.ContainsFunc(ours.Resources, func(b registration.Resource) bool {
			return a.Group == b.Group && a.Kind == b.Kind
		})
	})
	return cmp.Or(theirErr, ourErr) == nil && related && (e.updates(e.step) || theirs.Generated() && !ours.Generated())
}

func (e *existing) update(ctx context.Context, before *unstructured.Unstructured) error {
	s := e.step
	e.keepRetained()
	if slots := replacedSlots(e.live); slots != nil {
		annotate(e.wanted, replacedNodePorts, e.live.GetAnnotations()[replacedNodePorts])
	}
	updated, err := withFreeNodePorts(s.outcome, e.wanted, func() (*unstructured.Unstructured, error) {
		return e.objects.update(ctx, e.live, e.overwrite)
	})
	if err == nil && !e.DryRun {
		updated, err = e.objects.setStatus(ctx, updated, e.wanted, false)
	}
	if err != nil {
		return err
	}
	after := e.content(updated)
	if e.DryRun && e.wanted.Object["status"] != nil {
		after.Object["status"] = e.wanted.Object["status"]
	}
	s.recordLive(updated)
	if equal(before.Object, after.Object) && !awaitsManagers(updated) {
		return nil
	}
	if !equal(before.Object, after.Object) {
		s.outcome.Action = Updated
		e.preview(s, before, after)
	}
	// An archive without managers leaves each field to the one that had it on the target.
	owners := e.wanted.GetManagedFields()
	if len(owners) == 0 {
		owners = e.live.GetManagedFields()
	}
	_, err = e.objects.handBack(ctx, updated, owners, fieldManager)
	return s.outcome.tolerate(err)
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
