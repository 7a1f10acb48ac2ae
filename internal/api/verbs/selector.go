package verbs

import (
	"context"
	"fmt"
	"iter"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion/validation"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/labelmatch"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/feed"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

const (
	nameField      = "metadata.name"
	namespaceField = "metadata.namespace"
)

// selector picks the objects of a list or a watch.
type selector struct {
	kind      *kind.Kind
	namespace string
	labels    *labelmatch.Matcher
	// required are some labels that every match has. They let an index pass over other objects.
	required []label
	// fields has one rule for each field, however many terms name it.
	fields map[string]*fieldRule
	// inBody names those of the fields that have to be read from an object's JSON.
	inBody []string
	// where is nil unless the request has an expression.
	where *condition
}

type label struct{ key, value string }

// fieldRule is what the terms of a field selector ask of one field.
type fieldRule struct {
	// wanted is set by the first term that asks for a value.
	wanted  *string
	refused sets.Set[string]
}

// maxWatchTerms bounds the terms and values of a watch's selectors, which stay in memory for as long as it is open.
const maxWatchTerms = 10000

func (s *selector) require(term fields.Requirement) {
	if s.fields == nil {
		s.fields = map[string]*fieldRule{}
	}
	rule := s.fields[term.Field]
	if rule == nil {
		rule = &fieldRule{refused: sets.New[string]()}
		s.fields[term.Field] = rule
		if term.Field != nameField && term.Field != namespaceField {
			s.inBody = append(s.inBody, term.Field)
		}
	}
	switch {
	case term.Operator == selection.NotEquals:
		rule.refused.Insert(term.Value)
	case rule.wanted == nil:
		rule.wanted = &term.Value
	case *rule.wanted != term.Value:
		rule.refused.Insert(*rule.wanted) // no value equals both
	}
}

// newSelector also checks the options, and fills in their defaults.
func newSelector(r Request, options *internalversion.ListOptions) (*selector, error) {
	const watchListEnabled = true
	internalversion.SetListOptionsDefaults(options, watchListEnabled)
	if err := invalidOptions("ListOptions", validation.ValidateListOptions(options, watchListEnabled)); err != nil {
		return nil, err
	}
	s := &selector{kind: r.Kind, namespace: r.Namespace}
	if r.Where != nil {
		s.where = &condition{filter: r.Where}
	}
	var terms fields.Requirements
	if options.FieldSelector != nil {
		terms = options.FieldSelector.Requirements()
	}
	size := len(terms)
	if options.LabelSelector != nil && !options.LabelSelector.Empty() {
		s.labels, s.required = labelmatch.New(options.LabelSelector), requiredLabels(options.LabelSelector)
		size += s.labels.Size
	}
	if options.Watch && size > maxWatchTerms {
		return nil, apierrors.NewBadRequest(
			fmt.Sprintf("the selectors have %d terms and values; limit for a watch is %d", size, maxWatchTerms))
	}
	for _, term := range terms {
		if err := checkSelectable(r.Kind, term.Field); err != nil {
			return nil, err
		}
		s.require(term)
	}
	if r.Name != "" {
		name, single := s.onlyName()
		if len(s.fields) > 0 && (!single || name != r.Name) {
			return nil, apierrors.NewBadRequest("fieldSelector metadata.name doesn't match requested name")
		}
		s.require(fields.Requirement{Field: nameField, Operator: selection.Equals, Value: r.Name})
	}
	return s, nil
}

// checkSelectable refuses a field that a kind's field selectors cannot name.
func checkSelectable(k *kind.Kind, field string) error {
	// Built-in kinds with no fields of their own take the namespace whatever their scope.
	onlyMetadata := k.Definition == nil && len(k.Fields) == 0
	switch {
	case field == nameField, field == namespaceField && (k.Namespaced || onlyMetadata), k.Fields[field] != nil:
		return nil
	case onlyMetadata:
		return apierrors.NewBadRequest(
			fmt.Sprintf("%q is not a known field selector: only %q, %q", field, nameField, namespaceField))
	default:
		return apierrors.NewBadRequest("field label not supported: " + field)
	}
}

// onlyName returns the one name that can match, if the selector has it.
func (s *selector) onlyName() (string, bool) {
	if rule := s.fields[nameField]; rule != nil && rule.wanted != nil {
		return *rule.wanted, true
	}
	return "", false
}

func (s *selector) takesAll() bool { return s.labels == nil && len(s.fields) == 0 && s.where == nil }

// readsContent reports whether the selector needs an object's JSON.
func (s *selector) readsContent() bool { return s.where != nil || len(s.inBody) > 0 }

// matches fails once the caller has left, which ends a list or a watch that is passing over many objects.
func (s *selector) matches(ctx context.Context, obj *storage.Object) (bool, error) {
	if s.namespace != "" && obj.Namespace != s.namespace {
		return false, nil
	}
	if err := ctx.Err(); err != nil {
		return false, err
	}
	if s.takesAll() {
		return true, nil
	}
	if !s.fields[nameField].accepts(obj.Name) || !s.fields[namespaceField].accepts(obj.Namespace) {
		return false, nil
	}
	if s.labels != nil && !s.labels.Matches(obj.Labels()) {
		return false, nil
	}
	for _, name := range s.inBody {
		value, err := fieldOf(ctx, s.kind, obj, name)
		if err != nil || !s.fields[name].accepts(value) {
			return false, err
		}
	}
	return s.where.holds(ctx, s.kind, obj)
}

// fieldOf returns a selectable field. That of a settled object is read once for all selectors.
func fieldOf(ctx context.Context, k *kind.Kind, obj *storage.Object, name string) (string, error) {
	if !obj.Lost() && settled(k, obj) {
		return settledField(k, obj, name), nil
	}
	data, err := JSONOf(ctx, k, obj)
	if err != nil {
		return "", err
	}
	return k.Fields[name](data), nil
}

func settledField(k *kind.Kind, obj *storage.Object, name string) string {
	value, _ := obj.Encoded(fieldKey(k, name), func() ([]byte, error) { return []byte(k.Fields[name](obj.Value)), nil })
	return string(value)
}

func fieldKey(k *kind.Kind, name string) storage.EncodingKey {
	key := encodingKey(k)
	key.Field = name
	return key
}

// interest returns one value that every match has, of a field or else of a label, so that other changes wake no watch.
func (s *selector) interest() feed.Interest {
	k := s.kind
	for _, name := range s.inBody {
		if wanted := s.fields[name].wanted; wanted != nil {
			return feed.Interest{Property: fieldKey(k, name), Value: *wanted, Read: func(obj *storage.Object) (string, bool) {
				if !settled(k, obj) {
					return "", false
				}
				return settledField(k, obj, name), true
			}}
		}
	}
	if len(s.required) == 0 {
		return feed.Interest{}
	}
	label := s.required[0]
	return feed.Interest{
		Property: storage.EncodingKey{Form: "label", Field: label.key}, Value: label.value,
		Read: func(obj *storage.Object) (string, bool) { return obj.Labels()[label.key], true },
	}
}

// accepts is true of any value for a nil rule.
func (r *fieldRule) accepts(value string) bool {
	return r == nil || ((r.wanted == nil || *r.wanted == value) && !r.refused.Has(value))
}

// query returns the part of the collection that can match, from a path on.
func (s *selector) query(from string) view.Query {
	query := view.Query{Collection: s.kind.Collection, Namespace: s.namespace, From: from}
	for _, label := range s.required {
		query.Terms = append(query.Terms, store.LabelTerm(label.key, label.value))
	}
	return query
}

// candidates yields the objects of a view that may match, from a path on. expect is as in view.Query.
func (s *selector) candidates(
	ctx context.Context, v view.View, from string, expect int,
) iter.Seq2[*storage.Object, error] {
	name, single := s.onlyName()
	if !single || (s.kind.Namespaced && s.namespace == "") {
		query := s.query(from)
		query.Expect = expect
		return v.Range(ctx, query)
	}
	return func(yield func(*storage.Object, error) bool) {
		obj, err := v.Get(ctx, s.kind.Key(s.namespace, name))
		if err != nil || (obj != nil && obj.Path() >= from) {
			yield(obj, err)
		}
	}
}

// requiredLabels returns the first few labels for which a selector asks for one value.
func requiredLabels(selector labels.Selector) (found []label) {
	const most = 4
	requirements, _ := selector.Requirements()
	for _, required := range requirements {
		values, operator := required.ValuesUnsorted(), required.Operator()
		isEquality := operator == selection.Equals || operator == selection.DoubleEquals || operator == selection.In
		if isEquality && len(values) == 1 && len(found) < most {
			found = append(found, label{key: required.Key(), value: values[0]})
		}
	}
	return found
}
