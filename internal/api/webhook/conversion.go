package webhook

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/coracle/coracle/internal/bounds"
	"github.com/coracle/coracle/trace"
)

// ReviewVersion returns the first of the versions that a webhook accepts that we can send.
// The two have the same fields.
func ReviewVersion(accepted []string) string {
	if i := slices.IndexFunc(accepted, func(version string) bool { return version == "v1" || version == "v1beta1" }); i >= 0 {
		return accepted[i]
	}
	return "v1"
}

// Convert asks a CRD's webhook for an object in another version.
func (c *Caller) Convert(
	ctx context.Context, hook *apiextensionsv1.WebhookConversion, obj *unstructured.Unstructured, apiVersion string,
) (*unstructured.Unstructured, error) {
	began := time.Now()
	converted, err := c.convert(ctx, hook, obj, apiVersion)
	call := trace.WebhookCall{
		Name: obj.GroupVersionKind().GroupKind().String(), Type: "conversion", Outcome: trace.Allowed, Duration: time.Since(began),
	}
	if err != nil {
		call.Outcome = trace.Failed
	}
	c.Observe(ctx, call, "")
	return converted, err
}

func (c *Caller) convert(
	ctx context.Context,
	hook *apiextensionsv1.WebhookConversion,
	obj *unstructured.Unstructured,
	apiVersion string,
) (*unstructured.Unstructured, error) {
	const timeout = 30 * time.Second
	target := Target{URL: ptr.Deref(hook.ClientConfig.URL, ""), CABundle: string(hook.ClientConfig.CABundle)}
	if service := hook.ClientConfig.Service; service != nil {
		target.Namespace, target.Name = service.Namespace, service.Name
		target.Path, target.Port = ptr.Deref(service.Path, "/"), ptr.Deref(service.Port, 443)
	}
	version := ReviewVersion(hook.ConversionReviewVersions)
	review := apiextensionsv1.ConversionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: apiextensionsv1.GroupName + "/" + version, Kind: "ConversionReview"},
		Request: &apiextensionsv1.ConversionRequest{
			UID:               uuid.NewUUID(),
			DesiredAPIVersion: apiVersion,
			Objects:           []runtime.RawExtension{{Object: obj}},
		},
	}
	var answer apiextensionsv1.ConversionReview
	if err := c.Call(ctx, target, nil, timeout, &review, &answer); err != nil {
		return nil, err
	}
	switch response := answer.Response; {
	case version == "v1" && answer.TypeMeta != review.TypeMeta:
		return nil, fmt.Errorf("expected webhook response of %v, got %v", review.GroupVersionKind(), answer.GroupVersionKind())
	case response == nil:
		return nil, errors.New("no response provided")
	case version == "v1" && response.UID != review.Request.UID:
		return nil, fmt.Errorf("expected response.uid=%q, got %q", review.Request.UID, response.UID)
	case response.Result.Status != metav1.StatusSuccess && response.Result.Message != "":
		return nil, errors.New(response.Result.Message)
	case response.Result.Status != metav1.StatusSuccess:
		return nil, fmt.Errorf("response.result.status was '%s', not 'Success'", response.Result.Status)
	case len(response.ConvertedObjects) != 1:
		return nil, fmt.Errorf("it returned %d objects, expected 1", len(response.ConvertedObjects))
	}
	converted := &unstructured.Unstructured{}
	if err := converted.UnmarshalJSON(answer.Response.ConvertedObjects[0].Raw); err != nil {
		return nil, err
	}
	return converted, restoreMetadata(converted, obj, apiVersion)
}

// restoreMetadata lets a conversion change an object's labels and annotations, and no more of its metadata.
func restoreMetadata(converted, original *unstructured.Unstructured, apiVersion string) error {
	for _, fixed := range []struct{ name, got, want string }{
		{"apiVersion", converted.GetAPIVersion(), apiVersion}, {"kind", converted.GetKind(), original.GetKind()},
		{"name", converted.GetName(), original.GetName()}, {"namespace", converted.GetNamespace(), original.GetNamespace()},
		{"UID", string(converted.GetUID()), string(original.GetUID())},
	} {
		if fixed.got != fixed.want {
			return fmt.Errorf("it returned an invalid object: its %s is %q, expected %q", fixed.name, fixed.got, fixed.want)
		}
	}
	if _, isObject := converted.Object["metadata"].(map[string]any); !isObject {
		return errors.New("it returned invalid metadata: missing metadata in converted object")
	}
	labels, _, labelErr := unstructured.NestedNullCoercingStringMap(converted.Object, "metadata", "labels")
	annotations, _, annotationErr := unstructured.NestedNullCoercingStringMap(converted.Object, "metadata", "annotations")
	path := field.NewPath("metadata")
	errs := append(
		metav1validation.ValidateLabels(labels, path.Child("labels")),
		metavalidation.ValidateAnnotations(annotations, path.Child("annotations"))...)
	if changed := !maps.Equal(labels, original.GetLabels()) || !maps.Equal(annotations, original.GetAnnotations()); !changed {
		errs = nil // the object's own validation reports those
	}
	errs = errs[:min(len(errs), bounds.MaxCauses)]
	if err := errors.Join(labelErr, annotationErr, errs.ToAggregate()); err != nil {
		return fmt.Errorf("it returned invalid metadata: %w", err)
	}
	delete(converted.Object, "metadata")
	if metadata, has := original.Object["metadata"]; has {
		converted.Object["metadata"] = runtime.DeepCopyJSONValue(metadata)
	}
	converted.SetLabels(labels)
	converted.SetAnnotations(annotations)
	return nil
}
