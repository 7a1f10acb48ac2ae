package kind

import (
	"context"
	"fmt"
	"math"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"sigs.k8s.io/structured-merge-diff/v6/typed"
)

// Scaling connects a kind to the scale subresource. It is a Projection.
type Scaling struct {
	// Read fills in a Scale's spec and status, and reports whether the object has replicas.
	Read func(obj Object, into *autoscalingv1.Scale) (bool, error)
	// Write sets an object's replicas.
	Write func(obj Object, replicas int32) error
	// Validate, if set, checks a Scale that is written, before the object is checked with its new replicas.
	Validate func(scale *autoscalingv1.Scale) error
	// Path is that of the replicas, for errors.
	Path string
	// Paths has the path of the replicas in each version, for managedFields.
	Paths managedfields.ResourcePathMappings
}

// unsetReplicas stands in a Scale for replicas that the object does not have.
const unsetReplicas = math.MinInt32

// ScaleSubresource describes the scale subresource.
func ScaleSubresource() Subresource {
	return Subresource{
		Name: "scale", Verbs: []string{"get", "patch", "update"},
		Type: autoscalingv1.SchemeGroupVersion.WithKind("Scale"), ModelName: autoscalingv1.Scale{}.OpenAPIModelName(),
	}
}

// Endpoint returns the scale subresource of the kind whose own path is main.
func (s Scaling) Endpoint(main *Endpoint, builtinType func(name string) (*typed.ParseableType, error)) *Endpoint {
	codec := NewTyped(ScaleSubresource().Type, func() Object { return &autoscalingv1.Scale{} })
	family := codec.Family(func() (*typed.ParseableType, error) { return builtinType(ScaleSubresource().ModelName) })
	endpoint := family.Endpoints(codec)("scale", nil)
	endpoint.Projection = s
	endpoint.Prepare, endpoint.Validate, endpoint.Warnings, endpoint.Finish = main.Prepare, main.Validate, main.Warnings, main.Finish
	return endpoint
}

func (s Scaling) scaleOf(obj Object) (*autoscalingv1.Scale, error) {
	scale := &autoscalingv1.Scale{ObjectMeta: metav1.ObjectMeta{
		Name: obj.GetName(), Namespace: obj.GetNamespace(), UID: obj.GetUID(),
		ResourceVersion: obj.GetResourceVersion(), CreationTimestamp: obj.GetCreationTimestamp(),
	}}
	scale.SetGroupVersionKind(ScaleSubresource().Type)
	found, err := s.Read(obj, scale)
	if !found {
		scale.Spec.Replicas = unsetReplicas
	}
	return scale, err
}

func (s Scaling) owners(obj Object) *managedfields.ScaleHandler {
	return managedfields.NewScaleHandler(obj.GetManagedFields(),
		obj.GetObjectKind().GroupVersionKind().GroupVersion(), s.Paths)
}

// Answer implements Projection.
func (s Scaling) Answer(obj Object) (Object, error) {
	scale, err := s.scaleOf(obj)
	if err == nil && scale.Spec.Replicas == unsetReplicas {
		err = apierrors.NewInternalError(fmt.Errorf("the spec replicas field %q does not exist", s.Path))
	}
	return scale, err
}

// Project implements Projection.
func (s Scaling) Project(obj Object) (Object, error) {
	scale, err := s.scaleOf(obj)
	if err != nil {
		return nil, err
	}
	scale.ManagedFields, err = s.owners(obj).ToSubresource()
	return scale, err
}

// Merge implements Projection.
func (s Scaling) Merge(view, obj Object) (Object, error) {
	scale, isScale := view.(*autoscalingv1.Scale)
	if !isScale {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("a %T is not a Scale", view))
	}
	if scale.Spec.Replicas == unsetReplicas {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("the spec replicas field %q cannot be empty", s.Path))
	}
	if s.Validate != nil {
		if err := s.Validate(scale); err != nil {
			return nil, err
		}
	}
	merged := Copy(obj)
	if err := s.Write(merged, scale.Spec.Replicas); err != nil {
		return nil, err
	}
	if scale.ResourceVersion != "" {
		merged.SetResourceVersion(scale.ResourceVersion)
	}
	entries, err := s.owners(obj).ToParent(scale.ManagedFields)
	merged.SetManagedFields(entries)
	return merged, err
}

// ScaleTable is the Table of the scale subresource.
func ScaleTable(_ context.Context, objects []Object) (*metav1.Table, error) {
	table := &metav1.Table{ColumnDefinitions: []metav1.TableColumnDefinition{
		{Name: "Name", Type: "string", Format: "name"}, {Name: "Desired", Type: "integer"},
		{Name: "Available", Type: "integer"}, {Name: "Age", Type: "date"},
	}}
	for _, obj := range objects {
		scale, isScale := obj.(*autoscalingv1.Scale)
		if !isScale {
			return nil, apierrors.NewBadRequest(fmt.Sprintf("a %s cannot be shown as a Table",
				obj.GetObjectKind().GroupVersionKind().Kind))
		}
		age := Age{Since: scale.CreationTimestamp}
		table.Rows = append(table.Rows, metav1.TableRow{
			Cells: []any{scale.Name, scale.Spec.Replicas, scale.Status.Replicas, age},
		})
	}
	return table, nil
}
