package backup

import (
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// boundByController marks a claim whose volume a cluster chose, and not a user.
const boundByController = "pv.kubernetes.io/bound-by-controller"

// claimOf returns the claim that a volume is reserved for. It has no name if there is none.
func claimOf(volume *unstructured.Unstructured) Ref {
	return Ref{
		Kind:      claimKind,
		Namespace: text(volume, "spec", "claimRef", "namespace"),
		Name:      text(volume, "spec", "claimRef", "name"),
	}
}

// planClaims pairs each claim with the volume that it was bound to, if both are restored.
func (r *restorer) planClaims() error {
	volumes := map[string]*step{}
	for _, s := range r.steps {
		if s.is(volumeKind) && s.skipReason == "" {
			volumes[s.Name] = s
		}
	}
	for _, s := range r.steps {
		if !s.is(claimKind) || s.skipReason != "" {
			continue
		}
		claim, err := r.snapshot.load(s.forms[0])
		if err != nil {
			return err
		}
		// A new Pod of the same name does not start while a claim that it does not own has the name of its own.
		if pod := podOfEphemeralClaim(claim); pod != nil && r.ownerStep(pod.UID) == nil {
			s.skipReason = "it is the ephemeral volume of a Pod that is not restored"
			continue
		}
		name := text(claim, "spec", "volumeName")
		if claim.GetAnnotations()[boundByController] != "" {
			s.formerVolume = name
		}
		volume := volumes[name]
		if volume == nil {
			continue
		}
		stored, err := r.snapshot.load(volume.forms[0])
		if err != nil {
			return err
		}
		if claimOf(stored) == s.Ref {
			s.volume, volume.claim = volume, s
		}
	}
	return nil
}

// podOfEphemeralClaim returns the Pod from whose template a claim was made, as POD-VOLUME, or nil.
func podOfEphemeralClaim(claim *unstructured.Unstructured) *metav1.OwnerReference {
	pod := metav1.GetControllerOf(claim)
	if pod == nil || !ownerRef(*pod, "").is("Pod") || !strings.HasPrefix(claim.GetName(), pod.Name+"-") {
		return nil
	}
	return pod
}

// restoredVolume returns the name of the saved volume that the target has for a step's claim, or "".
func (s *step) restoredVolume() string {
	if s.volume == nil || s.volume.claimedByOther {
		return ""
	}
	return s.volume.Name
}

// withVolume returns the object to create. A claim names its restored volume: left to itself, the cluster could
// provision an empty one before it has seen that, or pick one that an earlier claim of the same name has left.
func withVolume(s *step, wanted *unstructured.Unstructured) *unstructured.Unstructured {
	if s.restoredVolume() == "" || text(wanted, "spec", "volumeName") != "" {
		return wanted
	}
	claim := wanted.DeepCopy()
	_ = unstructured.SetNestedField(claim.Object, s.restoredVolume(), "spec", "volumeName") // a claim has a spec
	annotate(claim, boundByController, "yes")
	return claim
}

// checkVolume fails a claim that exists without the saved one's volume, so that no workload starts on other data.
func (e *existing) checkVolume() error {
	if !e.step.is(claimKind) {
		return nil
	}
	saved, actual := text(e.wanted, "spec", "volumeName"), text(e.live, "spec", "volumeName")
	// A claim that has no volume yet gets the one that is reserved for it.
	if saved == "" && actual != "" {
		saved = e.step.restoredVolume()
	}
	// An update can name the volume of a claim that has none.
	if saved == "" || saved == actual || actual == "" && e.replaces() {
		return nil
	}
	e.step.outcome.Differs = true
	return objectErrorf("%s: it does not claim the volume %s; delete it, and restore again", existsAndDiffers, saved)
}

// reserveVolume offers a retained volume to the restored claim, and tells whether that took a write. Such a volume
// still has the UID of the deleted claim, and so a cluster binds it to no other.
func (e *existing) reserveVolume(ctx context.Context) (reserved bool, err error) {
	s, claim := e.step, claimOf(e.live)
	if s.claim == nil || claim.Name == "" {
		return false, nil
	}
	s.claimedByOther = claim != s.claim.outcome.Ref
	formerUID := text(e.live, "spec", "claimRef", "uid")
	if s.claimedByOther || formerUID == "" {
		return false, nil
	}
	claims, err := e.locate(ctx, claim, "v1")
	if claims == nil {
		return false, err
	}
	live, err := claims.find(ctx, claim.Name)
	if err != nil || live != nil && (string(live.GetUID()) == formerUID || text(live, "spec", "volumeName") != s.Name) {
		return false, err
	}
	if policy := reclaimPolicy(e.live); policy != "Retain" {
		return false, objectErrorf("its claim was deleted, and under the reclaim policy %s so is its data", policy)
	}
	updated, err := e.objects.change(ctx, e.live, func(volume *unstructured.Unstructured) error {
		if text(volume, "spec", "claimRef", "uid") == formerUID {
			drop(volume, []string{"spec", "claimRef"}, "uid", "resourceVersion")
		}
		return nil
	})
	if err := s.outcome.tolerate(err); err != nil {
		return false, err
	}
	e.live = updated
	return true, nil
}

func reclaimPolicy(volume *unstructured.Unstructured) string {
	return text(volume, "spec", "persistentVolumeReclaimPolicy")
}

// keepRetained stops an update from giving a released volume a policy under which the cluster would erase it at once.
func (e *existing) keepRetained() {
	released := e.step.is(volumeKind) && text(e.live, "spec", "claimRef", "uid") != "" &&
		slices.Contains([]string{"Released", "Failed"}, text(e.live, "status", "phase"))
	if released && reclaimPolicy(e.live) == "Retain" && reclaimPolicy(e.wanted) != "Retain" {
		e.step.outcome.note("it keeps the reclaim policy Retain, as it is released and would be erased")
		_ = unstructured.SetNestedField(e.wanted.Object, "Retain", "spec", "persistentVolumeReclaimPolicy") // it has a spec
	}
}
