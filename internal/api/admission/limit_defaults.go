package admission

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// limitedPod returns the Pod of a write that LimitRanges apply to, or nil. Only a create and a resize set resources.
func limitedPod(review *Review) *corev1.Pod {
	if pod, old := written[*corev1.Pod](review, "resize"); old != nil && old.DeletionTimestamp == nil {
		return pod
	}
	return created[*corev1.Pod](review)
}

// defaultLimits gives containers the requests and limits that they lack, and says so in an annotation.
func defaultLimits(ctx context.Context, review *Review) error {
	pod := limitedPod(review)
	if pod == nil {
		return nil
	}
	ranges, err := configured[corev1.LimitRange](ctx, review.View, limitRanges, review.Namespace)
	if err != nil || len(ranges) == 0 {
		return err
	}
	containers, room := sizedContainersOf(&pod.Spec), review.MaxObjectBytes
	for _, limitRange := range ranges {
		requests, limits := containerDefaults(limitRange)
		var notes []string
		for _, c := range containers {
			for _, note := range []string{
				c.addMissing(&c.Resources.Requests, requests, "request"),
				c.addMissing(&c.Resources.Limits, limits, "limit"),
			} {
				if note != "" {
					notes = append(notes, note)
					room -= int64(len(note))
				}
			}
			// Many containers times many defaults would fill the memory before the object's size is checked.
			if room < 0 {
				return apierrors.NewRequestEntityTooLargeError(fmt.Sprintf(
					"the defaults of LimitRange %s would make the Pod too large; limit is %d",
					limitRange.Name, review.MaxObjectBytes))
			}
		}
		if len(notes) > 0 {
			text := "LimitRanger plugin set: " + strings.Join(notes, "; ")
			metav1.SetMetaDataAnnotation(&pod.ObjectMeta, "kubernetes.io/limit-ranger", text)
		}
	}
	return nil
}

func containerDefaults(limitRange *corev1.LimitRange) (requests, limits corev1.ResourceList) {
	requests, limits = corev1.ResourceList{}, corev1.ResourceList{}
	for _, item := range limitRange.Spec.Limits {
		if item.Type == corev1.LimitTypeContainer {
			maps.Copy(requests, item.DefaultRequest)
			maps.Copy(limits, item.Default)
		}
	}
	return requests, limits
}

// addMissing completes the container's requests or its limits, and describes what it has added, if anything.
func (c container) addMissing(stated *corev1.ResourceList, defaults corev1.ResourceList, noun string) string {
	var added []string
	for name, quantity := range defaults {
		if _, has := (*stated)[name]; has {
			continue
		}
		if *stated == nil {
			*stated = corev1.ResourceList{}
		}
		(*stated)[name] = quantity.DeepCopy()
		added = append(added, string(name))
	}
	if len(added) == 0 {
		return ""
	}
	slices.Sort(added)
	return fmt.Sprintf("%s %s for %s %s", strings.Join(added, ", "), noun, c.role, c.Name)
}
