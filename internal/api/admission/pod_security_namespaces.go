package admission

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiserver/pkg/warning"
	standards "k8s.io/pod-security-admission/api"

	"github.com/coracle/coracle/internal/bounds"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// maxCheckedPods bounds the Pods that are held to a namespace's new level.
const maxCheckedPods = 3000

// validateNamespace refuses labels that have become invalid, and warns of the Pods that a stricter level would refuse.
func (s podSecurity) validateNamespace(ctx context.Context, review *Review, namespace, old *corev1.Namespace) error {
	levels, errs := levelsOf(namespace.Labels)
	if old == nil {
		old = &corev1.Namespace{}
	}
	before, earlierErrs := levelsOf(old.Labels)
	if len(errs) > 0 && !reflect.DeepEqual(errs, earlierErrs) {
		return bounds.Invalid(review.Kind.GroupKind(), namespace.Name, errs)
	}
	level := levels.Enforce
	noStricter := level.Version == before.Enforce.Version && standards.CompareLevels(level.Level, before.Enforce.Level) <= 0
	if review.Old == nil || level.Level == standards.LevelPrivileged || noStricter {
		return nil
	}
	warnings, err := s.checkExistingPods(ctx, review.View, namespace.Name, level)
	for _, text := range warnings {
		warning.AddWarning(ctx, "", text)
	}
	return err
}

// checkExistingPods returns the warnings about the Pods of a namespace that a level would refuse.
func (s podSecurity) checkExistingPods(
	ctx context.Context, v view.View, namespace string, level standards.LevelVersion,
) (warnings []string, err error) {
	query := view.Query{Collection: store.Collection{Resource: "pods"}, Namespace: namespace}
	byReason, checked := map[string][]string{}, 0
	for stored, err := range v.Range(ctx, query) {
		if err != nil {
			return nil, err
		}
		if checked == maxCheckedPods || ctx.Err() != nil {
			break
		}
		pod, err := storage.Parse[corev1.Pod](stored)
		if err != nil {
			continue // the first warning says that not all were checked
		}
		result, err := s.evaluate(level, &pod.ObjectMeta, &pod.Spec)
		if err != nil {
			return nil, err
		}
		if !result.Allowed {
			byReason[result.ForbiddenReason()] = append(byReason[result.ForbiddenReason()], pod.Name)
		}
		checked++
	}
	total, err := v.Count(ctx, query)
	if total > int64(checked) {
		warnings = append(warnings,
			fmt.Sprintf("new PodSecurity enforce level only checked against the first %d of %d existing pods", checked, total))
	}
	if len(byReason) > 0 {
		warnings = append(warnings,
			fmt.Sprintf("existing pods in namespace %q violate the new PodSecurity enforce level %q", namespace, level))
	}
	return append(warnings, describeViolators(byReason)...), err
}

// describeViolators gives a line to each reason, with the first of its Pods.
func describeViolators(byReason map[string][]string) (lines []string) {
	for reason, names := range byReason {
		var others string
		switch {
		case len(names) == 2:
			others = " (and 1 other pod)"
		case len(names) > 2:
			others = fmt.Sprintf(" (and %d other pods)", len(names)-1)
		}
		lines = append(lines, names[0]+others+": "+reason)
	}
	slices.Sort(lines)
	return lines
}
