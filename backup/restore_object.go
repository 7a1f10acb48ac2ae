package backup

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/coracle/coracle/internal/toolkit/remote"
)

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
	// The preview shows the object as it ends up, with the owners that it is linked to late.
	after = withoutManagers(after).DeepCopy()
	var stillPending []metav1.OwnerReference
	for _, owner := range ownersPending(after) {
		if r.ownerStep(owner.UID) == nil {
			stillPending = append(stillPending, owner)
			continue
		}
		owner.UID = unassignedUID
		after.SetOwnerReferences(append(after.GetOwnerReferences(), owner))
	}
	setOwnersPending(after, stillPending)
	// Both objects were decoded from JSON, so encoding them cannot fail.
	s.after, _ = json.Marshal(after.Object)
	if before != nil {
		s.before, _ = json.Marshal(before.Object)
	}
}

// restore writes one object that is not a CRD.
func (r *restorer) restore(ctx context.Context, s *step) error {
	if s.skipReason != "" {
		s.skip(s.skipReason)
		return nil
	}
	if err := r.awaitContainers(s); err != nil {
		return err
	}
	stored, objects, err := r.chooseVersion(ctx, s)
	if err != nil {
		return err
	}
	if err := r.checkNeeds(ctx, s, objects, stored); err != nil {
		return err
	}
	rules, keepStatus := r.rulesFor(stored.GroupVersionKind()), r.keepsStatus(stored)
	wanted, err := r.portableFor(ctx, stored, keepStatus)
	if err != nil {
		return err
	}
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
	case len(calledServices(wanted)) > 0:
		s.outcome.note("it calls a Service, which does not answer while its workload is suspended")
	default:
		if err := pause(wanted, rules); err != nil {
			return err
		}
	}
	return r.write(ctx, s, objects, wanted, keepStatus)
}

// keepsStatus tells whether an object is restored with its status.
func (r *restorer) keepsStatus(stored *unstructured.Unstructured) bool {
	switch ref := refOf(stored); {
	case ref.is(definitionKind):
		return false
	case r.rulesFor(stored.GroupVersionKind()).KeepStatus:
		return true
	// A server sets the first two itself. A Pod's status would send traffic to the address that it had on its node.
	case ref.is(namespaceKind, apiServiceKind), ref.is("Pod") && text(stored, "spec", "nodeName") != "":
		return false
	}
	return r.snapshot.report.All
}

// portableFor returns the portable part of a saved object, with its managers in versions that the target serves.
func (r *restorer) portableFor(
	ctx context.Context, stored *unstructured.Unstructured, keepStatus bool,
) (*unstructured.Unstructured, error) {
	wanted := portable(stored, keepStatus)
	copyManagers(wanted, stored)
	served, err := r.served(ctx, stored.GroupVersionKind().GroupKind())
	relabel(wanted, func(version string) bool {
		return slices.ContainsFunc(served, func(resource remote.Resource) bool { return resource.Version == version })
	})
	return wanted, err
}

// chooseVersion returns the object in the version that it was read in first, if the target serves that, or else
// in the best that both servers have. The collection is nil if a dry run would have created the kind.
func (r *restorer) chooseVersion(ctx context.Context, s *step) (*unstructured.Unstructured, *collection, error) {
	definition := r.definitions[s.groupKind()]
	if definition != nil && r.absent[definitionRef(definition.Name)] {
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
		// An aggregated API is served only once its restored server is up.
		s.waiting = s.level == aggregatedLevel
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

// write creates an object, or deals with the one that is there.
func (r *restorer) write(
	ctx context.Context, s *step, objects *collection, wanted *unstructured.Unstructured, keepStatus bool,
) error {
	if objects == nil || r.absent[Ref{Kind: namespaceKind, Name: wanted.GetNamespace()}] {
		s.outcome.Action = Created
		r.preview(s, nil, wanted)
		return nil
	}
	live, err := r.create(ctx, s, objects, withVolume(s, wanted))
	if apierrors.ReasonForError(err) != metav1.StatusReasonUnknown || apierrors.IsInternalError(err) {
		// A quota or a webhook can refuse an object before the server finds that it exists.
		if live, _ := objects.find(ctx, wanted.GetName()); live != nil {
			found := &existing{restorer: r, step: s, objects: objects, live: live, wanted: wanted, keepStatus: keepStatus}
			return found.reconcile(ctx)
		}
	}
	if err != nil {
		return err
	}
	s.outcome.Action = Created
	s.noteLosses(wanted, live)
	r.preview(s, nil, wanted)
	if r.DryRun {
		return nil
	}
	s.created = true
	s.recordLive(live)
	_, err = objects.finish(ctx, live, wanted)
	return s.outcome.tolerate(err)
}

// noteLosses tells what a new object lacks of the saved one. A server drops the fields of a feature that it has
// turned off without a warning, and its admission can change any.
func (s *step) noteLosses(wanted, live *unstructured.Unstructured) {
	content := withoutManagers(wanted).Object
	delete(content, "status")
	if paths := missingFrom("", content, live.Object); len(paths) > 0 {
		s.outcome.note("the server changed or dropped %s", listPaths(paths))
	}
	if s.volume != nil && s.volume.claimedByOther {
		s.outcome.note("it does not get the volume %s, which another claim has", s.volume.Name)
	} else if s.volume == nil && s.formerVolume != "" {
		s.outcome.note("it gets a new volume, without the data of %s, which is not restored", s.formerVolume)
	}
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
	s.newUID, s.held, s.hasPendingOwners = "", err == nil, false
	if s.outcome.Action == Created {
		s.outcome.Action = Stashed
	}
	return err
}
