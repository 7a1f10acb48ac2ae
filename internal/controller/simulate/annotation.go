package simulate

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/warning"

	"github.com/coracle/coracle/internal/api/admission"
	"github.com/coracle/coracle/internal/bounds"
	"github.com/coracle/coracle/internal/controller/simulate/outcome"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/simulated"
)

// CheckAnnotation is the step of admission that refuses an outcome which does not exist, and warns
// of one on a workload in place of its Pod template. Either would make a test of a failure pass in silence.
func CheckAnnotation(ctx context.Context, review *admission.Review) error {
	annotations, path := podAnnotations(review.Object)
	if path == nil || review.Subresource != "" {
		return nil
	}
	text, stated := annotations[simulated.OutcomeAnnotation]
	if _, misplaced := review.Object.GetAnnotations()[simulated.OutcomeAnnotation]; misplaced && !stated {
		warning.AddWarning(ctx, "", simulated.OutcomeAnnotation+" has no effect here; move it to "+path.String())
	}
	earlier, _ := podAnnotations(review.Old)
	if was, had := earlier[simulated.OutcomeAnnotation]; !stated || (had && was == text) {
		return nil
	}
	if _, err := outcome.Parse(text); err != nil {
		fault := field.Invalid(path.Key(simulated.OutcomeAnnotation), text, err.Error())
		return bounds.Invalid(review.Kind.GroupKind(), review.Object.GetName(), field.ErrorList{fault})
	}
	return nil
}

// podAnnotations returns the annotations of a Pod or of a workload's Pods, and their path, which is nil for any other kind.
func podAnnotations(obj kind.Object) (map[string]string, *field.Path) {
	var template *corev1.PodTemplateSpec
	switch obj := obj.(type) {
	case *corev1.Pod:
		return obj.Annotations, field.NewPath("metadata", "annotations")
	case *batchv1.CronJob:
		path := field.NewPath("spec", "jobTemplate", "spec", "template", "metadata", "annotations")
		return obj.Spec.JobTemplate.Spec.Template.Annotations, path
	case *corev1.ReplicationController:
		template = obj.Spec.Template
	case *appsv1.Deployment:
		template = &obj.Spec.Template
	case *appsv1.ReplicaSet:
		template = &obj.Spec.Template
	case *appsv1.StatefulSet:
		template = &obj.Spec.Template
	case *appsv1.DaemonSet:
		template = &obj.Spec.Template
	case *batchv1.Job:
		template = &obj.Spec.Template
	}
	if template == nil {
		return nil, nil
	}
	return template.Annotations, field.NewPath("spec", "template", "metadata", "annotations")
}
