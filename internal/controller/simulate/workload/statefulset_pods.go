package workload

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/controller/simulate/cluster"
	"github.com/coracle/coracle/internal/controller/simulate/owned"
)

func (r *roster) podName(ordinal int64) string { return fmt.Sprintf("%s-%d", r.set.Name, ordinal) }

// revisionFor returns the revision of a new Pod. Below the partition, that is the one from before the update.
func (r *roster) revisionFor(ordinal int64) *appsv1.ControllerRevision {
	strategy, boundary := r.set.Spec.UpdateStrategy, r.partition()
	if strategy.Type == appsv1.RollingUpdateStatefulSetStrategyType && strategy.RollingUpdate == nil {
		// Without a partition, the boundary is as far down as the update has come.
		for _, m := range r.members {
			if m.DeletionTimestamp == nil && revisionNameOf(m.Pod) == r.current.Name {
				boundary++
			}
		}
	}
	if ordinal < boundary {
		return r.current
	}
	return r.latest
}

func (r *roster) newPod(ordinal int64) (*corev1.Pod, error) {
	revision, template := r.latest, &r.set.Spec.Template
	if r.current != r.latest && r.revisionFor(ordinal) == r.current {
		earlier, err := templateIn(r.current)
		if err != nil {
			return nil, err
		}
		revision, template = r.current, earlier
	}
	pod := owned.NewPod(template, r.set.Namespace, r.StatefulSets.ControllerRef(r.set))
	pod.Name = r.podName(ordinal)
	pod.Spec.Hostname, pod.Spec.Subdomain = pod.Name, r.set.Spec.ServiceName
	labelIdentity(pod, ordinal)
	pod.Labels[appsv1.StatefulSetRevisionLabel] = revision.Name

	var claimed []corev1.Volume
	for i := range r.set.Spec.VolumeClaimTemplates {
		name := r.set.Spec.VolumeClaimTemplates[i].Name
		isSame := func(volume corev1.Volume) bool { return volume.Name == name }
		source := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claimName(name, pod.Name)}
		claimed = append(slices.DeleteFunc(claimed, isSame),
			corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: source}})
		pod.Spec.Volumes = slices.DeleteFunc(pod.Spec.Volumes, isSame)
	}
	pod.Spec.Volumes = append(claimed, pod.Spec.Volumes...)
	return pod, nil
}

func labelIdentity(pod *corev1.Pod, ordinal int64) {
	metav1.SetMetaDataLabel(&pod.ObjectMeta, appsv1.StatefulSetPodNameLabel, pod.Name)
	metav1.SetMetaDataLabel(&pod.ObjectMeta, appsv1.PodIndexLabel, strconv.FormatInt(ordinal, 10))
}

func (r *roster) createPods(ctx context.Context, ordinals []int64) error {
	return cluster.SlowStart(ctx, r.Cluster, len(ordinals), func(ctx context.Context, i int) error {
		name := r.podName(ordinals[i])
		if r.hasStaleClaim(name) {
			return nil
		}
		pod, err := r.newPod(ordinals[i])
		if err == nil {
			err = r.createClaims(ctx, name)
		}
		if err == nil {
			pod, err = r.Pods.Create(ctx, pod)
		}
		if err == nil {
			err = r.setClaimOwners(ctx, member{pod, ordinals[i]})
		}
		switch {
		case owned.IsNamespaceTerminating(err):
			return nil
		case err != nil:
			r.writer.Events.Warning(r.set, "FailedCreate",
				"create Pod %s in StatefulSet %s failed error: %v", name, r.set.Name, err)
		case i < owned.MaxEvents:
			r.writer.Events.Normal(r.set, "SuccessfulCreate", "create Pod %s in StatefulSet %s successful", name, r.set.Name)
		}
		return err
	})
}

func (r *roster) deletePods(ctx context.Context, members []member) error {
	members = owned.Batch(slices.DeleteFunc(slices.Clone(members), func(m member) bool { return m.DeletionTimestamp != nil }))
	return cluster.SlowStart(ctx, r.Cluster, len(members), func(ctx context.Context, i int) error {
		name := members[i].Name
		err := r.Pods.Delete(ctx, members[i].Pod)
		if err != nil {
			r.writer.Events.Warning(r.set, "FailedDelete",
				"delete Pod %s in StatefulSet %s failed error: %v", name, r.set.Name, err)
		} else if i < owned.MaxEvents {
			r.writer.Events.Normal(r.set, "SuccessfulDelete", "delete Pod %s in StatefulSet %s successful", name, r.set.Name)
		}
		return err
	})
}

// repair gives the Pods that exist the labels of their identity, and their claims the owners that the policy calls for.
// It also creates the claims that a pending Pod lacks.
func (r *roster) repair(ctx context.Context) error {
	isMislabelled := func(m member) bool {
		return r.wants(m.ordinal) && m.DeletionTimestamp == nil && m.Labels[appsv1.StatefulSetPodNameLabel] != m.Name
	}
	isReached := r.reached()
	damaged := slices.DeleteFunc(slices.Concat(r.members, r.condemned), func(m member) bool {
		return !isMislabelled(m) && !r.lacksClaims(m) && (!isReached(m) || len(r.wronglyOwnedClaims(m)) == 0)
	})
	err := cluster.Each(ctx, r.Cluster, owned.Batch(damaged), func(ctx context.Context, m member) error {
		if isMislabelled(m) {
			if err := r.Pods.Update(ctx, m.Pod, func(live *corev1.Pod) { labelIdentity(live, m.ordinal) }); err != nil {
				return err
			}
		}
		if r.lacksClaims(m) {
			if err := r.createClaims(ctx, m.Name); err != nil {
				return err
			}
		}
		if !isReached(m) {
			return nil
		}
		return r.setClaimOwners(ctx, m)
	})
	if err == nil && len(damaged) > owned.MaxWrites {
		return owned.Outdated(r.set) // no Pod may be deleted before its claims have their owner
	}
	return err
}
