package resource

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion/validation"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/coracle/coracle/internal/cache"
	"github.com/coracle/coracle/internal/kind"
)

const (
	nameField      = "metadata.name"
	namespaceField = "metadata.namespace"
)

// selector picks the objects of a list or a watch.
type selector struct {
	kind      *kind.Kind
	namespace string
	labels    labels.Selector
	fields    fields.Requirements
}

// newSelector also checks the options, and fills in their defaults.
func newSelector(r Request, options *internalversion.ListOptions) (*selector, error) {
	const watchListEnabled = true
	internalversion.SetListOptionsDefaults(options, watchListEnabled)
	if err := invalidOptions("ListOptions", validation.ValidateListOptions(options, watchListEnabled)); err != nil {
		return nil, err
	}
	s := &selector{kind: r.Kind, namespace: r.Namespace}
	if options.LabelSelector != nil && !options.LabelSelector.Empty() {
		s.labels = options.LabelSelector
	}
	if options.FieldSelector != nil {
		s.fields = options.FieldSelector.Requirements()
	}
	for _, required := range s.fields {
		name := required.Field
		// Built-in kinds with no fields of their own take the namespace whatever their scope.
		common := name == nameField || (name == namespaceField && (r.Kind.Namespaced || (r.Kind.Definition == nil && len(r.Kind.Fields) == 0)))
		switch {
		case common || r.Kind.Fields[name] != nil:
		case r.Kind.Definition == nil && len(r.Kind.Fields) == 0:
			return nil, apierrors.NewBadRequest(fmt.Sprintf("%q is not a known field selector: only %q, %q", name, nameField, namespaceField))
		default:
			return nil, apierrors.NewBadRequest("field label not supported: " + name)
		}
	}
	if r.Name != "" {
		if name, single := s.onlyName(); len(s.fields) > 0 && (!single || name != r.Name) {
			return nil, apierrors.NewBadRequest("fieldSelector metadata.name doesn't match requested name")
		}
		s.fields = append(s.fields, fields.Requirement{Field: nameField, Operator: selection.Equals, Value: r.Name})
	}
	return s, nil
}

// onlyName returns the one name that can match, if the selector has it.
func (s *selector) onlyName() (string, bool) {
	for _, required := range s.fields {
		if required.Field == nameField && required.Operator != selection.NotEquals {
			return required.Value, true
		}
	}
	return "", false
}

func (s *selector) takesAll() bool { return s.labels == nil && len(s.fields) == 0 }

func (s *selector) matches(ctx context.Context, obj *cache.Object) (bool, error) {
	if (s.namespace != "" && obj.Namespace != s.namespace) || (s.labels != nil && !s.labels.Matches(obj.Labels())) {
		return false, nil
	}
	for _, required := range s.fields {
		var value string
		switch required.Field {
		case nameField:
			value = obj.Name
		case namespaceField:
			value = obj.Namespace
		default:
			data, err := View(ctx, s.kind, obj)
			if err != nil {
				return false, err
			}
			value = s.kind.Fields[required.Field](data)
		}
		if (value == required.Value) == (required.Operator == selection.NotEquals) {
			return false, nil
		}
	}
	return true, nil
}

// candidates yields the objects of a snapshot that may match, from a path on.
func (s *selector) candidates(snapshot cache.Snapshot, from string) func(yield func(*cache.Object) bool) {
	name, single := s.onlyName()
	if !single || (s.kind.Namespaced && s.namespace == "") {
		return snapshot.Objects(s.namespace, from)
	}
	return func(yield func(*cache.Object) bool) {
		for first := range snapshot.Objects(s.namespace, max(from, cache.Path(s.namespace, name))) {
			yield(first)
			return
		}
	}
}
