package backup

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

// missingSteps indexes the steps below ordinaryLevel that have failed at least once. It changes only between batches.
type missingSteps struct {
	byRef   map[Ref]*step
	byOwner map[types.UID][]*step
	claims  []*step
}

func (m *missingSteps) add(s *step) {
	if s.level >= ordinaryLevel || m.byRef[s.Ref] != nil {
		return
	}
	if m.byRef == nil {
		m.byRef, m.byOwner = map[Ref]*step{}, map[types.UID][]*step{}
	}
	m.byRef[s.Ref] = s
	for _, uid := range s.owners {
		m.byOwner[uid] = append(m.byOwner[uid], s)
	}
	if s.is(claimKind) {
		m.claims = append(m.claims, s)
	}
}

// awaitContainers puts a step off while its namespace or its CRD is waiting.
func (r *restorer) awaitContainers(s *step) error {
	containers := []Ref{{Kind: namespaceKind, Name: s.Namespace}}
	if definition := r.definitions[s.groupKind()]; definition != nil {
		containers = append(containers, definitionRef(definition.Name))
	}
	for _, ref := range containers {
		if container := r.missing.byRef[ref]; container != nil && container.waiting {
			s.waiting = true
			return objectErrorf("it needs %s, which %s", container.outcome.Ref, notRestored)
		}
	}
	return nil
}

// checkNeeds keeps an object from running while a claim, a Secret or the like that the snapshot has for it is not
// there. Its controller would make an empty one. In the same way, a claim needs its volume.
func (r *restorer) checkNeeds(
	ctx context.Context, s *step, objects *collection, stored *unstructured.Unstructured,
) error {
	if s.level < ordinaryLevel && s.volume == nil {
		return nil
	}
	need := r.missingNeed(s, stored)
	if need == nil {
		return r.checkUnchosenClaims(ctx, s, stored)
	}
	// An object that is there and stays as it is can be compared all the same.
	if objects != nil && !r.updates(s) {
		if live, err := objects.find(ctx, s.outcome.Name); live != nil || err != nil {
			return err
		}
	}
	s.waiting = need.waiting
	return objectErrorf("it needs %s, which %s", need.outcome.Ref, notRestored)
}

func (r *restorer) missingNeed(s *step, stored *unstructured.Unstructured) *step {
	if len(r.missing.byRef) == 0 {
		return nil
	}
	if s.volume != nil {
		if s.volume.holdsUp() {
			return s.volume
		}
		return nil
	}
	var needs []*step
	for _, ref := range references(stored) {
		needs = append(needs, r.missing.byRef[ref])
	}
	for _, claim := range r.missing.claims {
		if isClaimOf(stored, claim.Ref) {
			needs = append(needs, claim)
		}
	}
	// No field tells what a custom object needs, but its operator would make again whatever it owns.
	if s.level < podLevel {
		needs = append(needs, r.missing.byOwner[s.uid]...)
	}
	i := slices.IndexFunc(needs, func(need *step) bool { return need != nil && need.holdsUp() })
	if i < 0 {
		return nil
	}
	return needs[i]
}

// holdsUp tells whether the objects that need a step's object must not be created. Whoever restores a
// namespace may have no right to see its classes and volumes, which are most likely there. If one is not, the cluster
// waits for it, and makes nothing in its place.
func (s *step) holdsUp() bool {
	return s.outcome.Action == Failed && (s.waiting || !s.forbidden || s.Namespace != "")
}

// checkUnchosenClaims refuses to start a StatefulSet whose saved claims are neither selected nor on the target.
func (r *restorer) checkUnchosenClaims(ctx context.Context, s *step, stored *unstructured.Unstructured) error {
	if r.Suspend || !s.is("StatefulSet.apps") {
		return nil
	}
	for _, claim := range r.unchosenClaims {
		if !isClaimOf(stored, claim) {
			continue
		}
		claim = r.mapping.ref(claim)
		claims, err := r.locate(ctx, claim, "v1")
		if claims == nil {
			return err
		}
		if live, err := claims.find(ctx, claim.Name); err != nil {
			return err
		} else if live == nil {
			return objectErrorf("it would get an empty claim in place of %s; select that too, or restore it suspended", claim)
		}
	}
	return nil
}

// isClaimOf tells whether a claim has the name that a StatefulSet gives to one: TEMPLATE-SET-ORDINAL.
func isClaimOf(set *unstructured.Unstructured, claim Ref) bool {
	if claim.Namespace != set.GetNamespace() {
		return false
	}
	return slices.ContainsFunc(records(set, "spec", "volumeClaimTemplates"), func(template map[string]any) bool {
		name, _, _ := unstructured.NestedString(template, "metadata", "name")
		ordinal, matches := strings.CutPrefix(claim.Name, name+"-"+set.GetName()+"-")
		_, err := strconv.ParseUint(ordinal, 10, 32)
		return matches && err == nil
	})
}
