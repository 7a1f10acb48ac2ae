package scheduler

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/controller/simulate/cluster"
	"github.com/coracle/coracle/internal/controller/simulate/volume"
)

// match is a claim that has waited for its first consumer, and the volume for it, which is nil if one is to be made.
type match struct {
	claim  *corev1.PersistentVolumeClaim
	volume *corev1.PersistentVolume
}

// claimsOf returns a Pod's claims. If no Node could have them all, it says why instead.
func (p *pass) claimsOf(pod *corev1.Pod) (claims []*corev1.PersistentVolumeClaim, lack string) {
	for i := range pod.Spec.Volumes {
		name := cluster.ClaimName(pod, &pod.Spec.Volumes[i])
		if name == "" {
			continue
		}
		switch claim := p.Claims.Get(cluster.Key{Namespace: pod.Namespace, Name: name}); {
		case claim == nil:
			return nil, fmt.Sprintf("persistentvolumeclaim %q not found", name)
		case claim.DeletionTimestamp != nil:
			return nil, fmt.Sprintf("persistentvolumeclaim %q is being deleted", name)
		case claim.Status.Phase != corev1.ClaimBound && !volume.AwaitsConsumer(p.Cluster, claim):
			return nil, "pod has unbound immediate PersistentVolumeClaims"
		case !slices.Contains(claims, claim):
			claims = append(claims, claim)
		}
	}
	return claims, ""
}

// volumeFilter checks that a Node can reach a volume for each of some claims.
func (p *pass) volumeFilter(claims []*corev1.PersistentVolumeClaim) filter {
	return func(node *corev1.Node) []string {
		_, against := p.matchOn(node, claims)
		return against
	}
}

// matchOn finds volumes on a Node for those of the claims that have none, or the reason why it cannot.
func (p *pass) matchOn(node *corev1.Node, claims []*corev1.PersistentVolumeClaim) (matches []match, against []string) {
	taken := func(free *corev1.PersistentVolume) bool {
		return p.promised.Has(free.Name) || slices.ContainsFunc(matches, func(m match) bool { return m.volume == free })
	}
	for _, claim := range claims {
		chosen, decided := p.matched[claim.UID]
		switch {
		case claim.Spec.VolumeName != "":
			chosen = p.Volumes.Get(cluster.Key{Name: claim.Spec.VolumeName})
		case !decided:
			chosen = volume.Best(p.Cluster, claim, node, taken)
			matches = append(matches, match{claim, chosen})
		}
		switch {
		case chosen != nil && !volume.Reaches(node, chosen):
			return nil, []string{"node(s) didn't match PersistentVolume's node affinity"}
		case chosen == nil && !volume.CanProvision(p.Cluster, claim):
			return nil, []string{"node(s) didn't find available persistent volumes to bind"}
		}
	}
	return matches, nil
}

// promise keeps the rest of the pass from giving a volume to another claim, or a claim another volume.
func (p *pass) promise(matches []match) {
	for _, m := range matches {
		p.matched[m.claim.UID] = m.volume
		if m.volume != nil {
			p.promised.Insert(m.volume.Name)
		}
	}
}

// settleClaims lets the claims of a decision be bound. It reserves their volumes itself, so the next pass sees that.
func (s *scheduler) settleClaims(ctx context.Context, d decision) error {
	for _, m := range d.matches {
		if m.volume != nil {
			if err := volume.Reserve(ctx, s.Cluster, m.claim, m.volume); err != nil {
				return err
			}
			continue
		}
		err := s.Claims.As("kube-scheduler").Update(ctx, m.claim, func(live *corev1.PersistentVolumeClaim) {
			metav1.SetMetaDataAnnotation(&live.ObjectMeta, volume.SelectedNode, d.node)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
