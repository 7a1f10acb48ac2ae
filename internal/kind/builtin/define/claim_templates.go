package define

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/coracle/coracle/internal/kind"
)

// keepMirroredSources concerns the claim templates that earlier releases stored. They copied dataSource and dataSourceRef
// to each other, as Kubernetes does only in a claim. A manifest with one of the two would now change the template, which
// is immutable in a StatefulSet, a Job and a Pod, so it gets the stored copy back.
func keepMirroredSources(write kind.Write) {
	if !write.Outdated {
		return
	}
	templates, stored := claimTemplatesOf(write.Object), claimTemplatesOf(write.Old)
	for i, spec := range templates[:min(len(templates), len(stored))] {
		switch old := stored[i]; {
		case !hasBothSources(old):
		case spec.DataSourceRef == nil && Equal(spec.DataSource, old.DataSource):
			spec.DataSourceRef = old.DataSourceRef.DeepCopy()
		case spec.DataSource == nil && Equal(spec.DataSourceRef, old.DataSourceRef):
			spec.DataSource = old.DataSource.DeepCopy()
		}
	}
}

func hasMirroredSources(obj kind.Object) bool {
	return slices.ContainsFunc(claimTemplatesOf(obj), hasBothSources)
}

func hasBothSources(spec *corev1.PersistentVolumeClaimSpec) bool {
	return spec.DataSource != nil && spec.DataSourceRef != nil
}

// claimTemplatesOf returns the specs of a StatefulSet's claim templates, and then those of any ephemeral volumes.
func claimTemplatesOf(obj kind.Object) (specs []*corev1.PersistentVolumeClaimSpec) {
	if set, is := obj.(*appsv1.StatefulSet); is {
		for i := range set.Spec.VolumeClaimTemplates {
			specs = append(specs, &set.Spec.VolumeClaimTemplates[i].Spec)
		}
	}
	if pod := podSpecOf(obj); pod != nil {
		for i := range pod.Volumes {
			if source := pod.Volumes[i].Ephemeral; source != nil && source.VolumeClaimTemplate != nil {
				specs = append(specs, &source.VolumeClaimTemplate.Spec)
			}
		}
	}
	return specs
}
