package action

import (
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// validateReviewMetadata refuses metadata, which would mean nothing in an object that is not stored.
func validateReviewMetadata(metadata metav1.ObjectMeta) field.ErrorList {
	metadata.ManagedFields = nil
	if equality.Semantic.DeepEqual(metadata, metav1.ObjectMeta{}) {
		return nil
	}
	return field.ErrorList{field.Invalid(field.NewPath("metadata"), field.OmitValueType{}, "must be empty")}
}

func validateLocalReview(review *authorizationv1.LocalSubjectAccessReview, namespace string) field.ErrorList {
	metadata, spec := review.ObjectMeta, field.NewPath("spec")
	metadata.Namespace = ""
	errs := validateReviewMetadata(metadata)
	if on := review.Spec.ResourceAttributes; on != nil && on.Namespace != namespace {
		at := spec.Child("resourceAttributes", "namespace")
		errs = append(errs, field.Invalid(at, on.Namespace, "must match metadata.namespace"))
	}
	if at := review.Spec.NonResourceAttributes; at != nil {
		errs = append(errs, field.Invalid(spec.Child("nonResourceAttributes"), at, "disallowed on this kind of request"))
	}
	return errs
}

func validateQuestion(asked question) (errs field.ErrorList) {
	on, at := asked.ResourceAttributes, asked.NonResourceAttributes
	path := field.NewPath("spec", "resourceAttributes")
	switch {
	case on == nil && at == nil:
		const problem = "exactly one of nonResourceAttributes or resourceAttributes must be specified"
		return field.ErrorList{field.Invalid(path, on, problem)}
	case on == nil:
		return nil
	case at != nil:
		const problem = "cannot be specified in combination with resourceAttributes"
		errs = append(errs, field.Invalid(field.NewPath("spec", "nonResourceAttributes"), at, problem))
	}
	// An unknown operator is let through, as it may come from a later version. See ignoredSelectors.
	if selector := on.FieldSelector; selector != nil {
		options := metav1validation.FieldSelectorValidationOptions{AllowUnknownOperatorInRequirement: true}
		errs = append(errs, validateSelector(path.Child("fieldSelector"), selector.RawSelector, selector.Requirements,
			options, metav1validation.ValidateFieldSelectorRequirement)...)
	}
	if selector := on.LabelSelector; selector != nil {
		options := metav1validation.LabelSelectorValidationOptions{AllowUnknownOperatorInRequirement: true}
		errs = append(errs, validateSelector(path.Child("labelSelector"), selector.RawSelector, selector.Requirements,
			options, metav1validation.ValidateLabelSelectorRequirement)...)
	}
	return errs
}

func validateSelector[Requirement, Options any](
	path *field.Path, raw string, requirements []Requirement,
	options Options, validate func(Requirement, Options, *field.Path) field.ErrorList,
) (errs field.ErrorList) {
	switch {
	case raw != "" && len(requirements) > 0:
		errs = append(errs, field.Invalid(path.Child("rawSelector"), raw, "may not be set together with requirements"))
	case raw == "" && len(requirements) == 0:
		errs = append(errs, field.Required(path.Child("requirements"), "one of requirements or rawSelector is required"))
	}
	for i, requirement := range requirements {
		errs = append(errs, validate(requirement, options, path.Child("requirements").Index(i))...)
	}
	return errs
}

// ignoredSelectors tells which selectors of a valid question cannot be parsed. They do not change a role's answer.
func ignoredSelectors(on *authorizationv1.ResourceAttributes) string {
	var problems []string
	if selector := on.FieldSelector; selector != nil {
		_, err := fields.ParseSelector(selector.RawSelector)
		problems = append(problems, ignored("fieldSelector", err, selector.Requirements, isUsableOnFields)...)
	}
	if selector := on.LabelSelector; selector != nil {
		_, err := labels.Parse(selector.RawSelector)
		problems = append(problems, ignored("labelSelector", err, selector.Requirements, isUsableOnLabels)...)
	}
	return strings.Join(problems, "; ")
}

// ignored returns a note if a selector's text has an error, or some of its requirements cannot be used.
func ignored[T any](name string, rawError error, requirements []T, isUsable func(T) bool) []string {
	usable := 0
	for _, requirement := range requirements {
		if isUsable(requirement) {
			usable++
		}
	}
	switch {
	case rawError == nil && usable == len(requirements):
		return nil
	case usable == 0:
		return []string{"spec.resourceAttributes." + name + " ignored due to parse error"}
	}
	return []string{"spec.resourceAttributes." + name + " partially ignored due to parse error"}
}

// isUsableOnFields reports whether a requirement compares with one value, which is all that a field selector can.
func isUsableOnFields(requirement metav1.FieldSelectorRequirement) bool {
	compares := requirement.Operator == metav1.FieldSelectorOpIn || requirement.Operator == metav1.FieldSelectorOpNotIn
	return compares && len(requirement.Values) == 1
}

func isUsableOnLabels(requirement metav1.LabelSelectorRequirement) bool {
	alone := &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{requirement}}
	_, err := metav1.LabelSelectorAsSelector(alone)
	return err == nil
}
