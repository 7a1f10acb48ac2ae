package admission

import (
	"context"
	"fmt"
	"slices"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	auditinternal "k8s.io/apiserver/pkg/apis/audit"
	"k8s.io/apiserver/pkg/warning"
	standards "k8s.io/pod-security-admission/api"
	checks "k8s.io/pod-security-admission/policy"

	"github.com/coracle/coracle/internal/api/audit"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/release"
)

// podSecurity holds Pods to the Pod Security Standards that their namespace's labels name. It takes only the checks
// from the library, whose own admission would link client-go's clientset and register metrics for the whole process.
type podSecurity struct {
	evaluator func() (checks.Evaluator, error)
}

func newPodSecurity(api release.API) podSecurity {
	return podSecurity{evaluator: sync.OnceValues(func() (checks.Evaluator, error) {
		return checks.NewEvaluator(checks.DefaultChecks(), new(standards.MajorMinorVersion(1, api.Minor())))
	})}
}

// levelsOf returns the levels that a namespace's labels ask for, also if some of them are invalid.
func levelsOf(labels map[string]string) (standards.Policy, field.ErrorList) {
	open := standards.LevelVersion{Level: standards.LevelPrivileged, Version: standards.LatestVersion()}
	return standards.PolicyToEvaluate(labels, standards.Policy{Enforce: open, Audit: open, Warn: open})
}

func (s podSecurity) validate(ctx context.Context, review *Review) error {
	if namespace, old := written[*corev1.Namespace](review, ""); namespace != nil {
		return s.validateNamespace(ctx, review, namespace, old)
	}
	metadata, spec := podToJudge(review)
	if spec == nil {
		return nil
	}
	_, isPod := review.Object.(*corev1.Pod)
	namespace, err := namespaceOf(ctx, review)
	switch {
	case err != nil:
		return err
	case namespace == nil && isPod:
		return apierrors.NewInternalError(fmt.Errorf("failed to lookup namespace %q", review.Namespace))
	case namespace == nil:
		return nil
	}
	levels, _ := levelsOf(namespace.Labels)
	if err := s.annotate(ctx, levels, metadata, spec, isPod); err != nil {
		return err
	}
	if isPod {
		result, err := s.evaluate(levels.Enforce, metadata, spec)
		if err != nil {
			return err
		}
		if !result.Allowed {
			return review.Forbid(fmt.Errorf("violates PodSecurity %q: %s", levels.Enforce, result.ForbiddenDetail()))
		}
	}
	result, err := s.evaluate(levels.Warn, metadata, spec)
	if err == nil && !result.Allowed {
		warning.AddWarning(ctx, "", fmt.Sprintf("would violate PodSecurity %q: %s", levels.Warn, result.ForbiddenDetail()))
	}
	return err
}

// annotate tells the audit log which level holds for a Pod, and what the level "audit" would refuse.
func (s podSecurity) annotate(
	ctx context.Context, levels standards.Policy, metadata *metav1.ObjectMeta, spec *corev1.PodSpec, isPod bool,
) error {
	const prefix = "pod-security.kubernetes.io/"
	record := audit.From(ctx)
	if !record.Logs(auditinternal.LevelMetadata) {
		return nil
	}
	if isPod {
		record.Annotate(prefix+standards.EnforcedPolicyAnnotationKey, levels.Enforce.String())
	}
	result, err := s.evaluate(levels.Audit, metadata, spec)
	if err == nil && !result.Allowed {
		record.Annotate(prefix+standards.AuditViolationsAnnotationKey,
			fmt.Sprintf("would violate PodSecurity %q: %s", levels.Audit, result.ForbiddenDetail()))
	}
	return err
}

func (s podSecurity) evaluate(
	level standards.LevelVersion, metadata *metav1.ObjectMeta, spec *corev1.PodSpec,
) (checks.AggregateCheckResult, error) {
	if level.Level == standards.LevelPrivileged {
		return checks.AggregateCheckResult{Allowed: true}, nil
	}
	evaluator, err := s.evaluator()
	if err != nil {
		return checks.AggregateCheckResult{}, err
	}
	return checks.AggregateCheckResults(evaluator.EvaluatePod(level, metadata, spec)), nil
}

// podToJudge returns the Pod of a write, or the template of a workload. The spec is nil if there is nothing to judge.
func podToJudge(review *Review) (*metav1.ObjectMeta, *corev1.PodSpec) {
	if pod, isPod := review.Object.(*corev1.Pod); isPod {
		// A Pod that predates its namespace's level can still be changed, as long as it runs nothing new.
		old, updating := review.Old.(*corev1.Pod)
		if review.Subresource == "status" || (updating && slices.Equal(imagesOf(pod), imagesOf(old))) {
			return nil, nil
		}
		return &pod.ObjectMeta, &pod.Spec
	}
	template := templateOf(review.Object)
	if template == nil || review.Subresource != "" {
		return nil, nil
	}
	return &template.ObjectMeta, &template.Spec
}

func imagesOf(pod *corev1.Pod) (images []string) {
	for c := range containersOf(&pod.Spec) {
		images = append(images, c.Image)
	}
	return images
}

func templateOf(obj kind.Object) *corev1.PodTemplateSpec {
	switch obj := obj.(type) {
	case *corev1.PodTemplate:
		return &obj.Template
	case *corev1.ReplicationController:
		return obj.Spec.Template
	case *appsv1.Deployment:
		return &obj.Spec.Template
	case *appsv1.ReplicaSet:
		return &obj.Spec.Template
	case *appsv1.StatefulSet:
		return &obj.Spec.Template
	case *appsv1.DaemonSet:
		return &obj.Spec.Template
	case *batchv1.Job:
		return &obj.Spec.Template
	case *batchv1.CronJob:
		return &obj.Spec.JobTemplate.Spec.Template
	}
	return nil
}
