// Package labelmatch matches label selectors of any size at a small cost for each object.
package labelmatch

import (
	"math"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Selects reports whether a valid selector from an object matches. It is for a single use of the selector, which it
// does not convert, as that would run a regular expression on each key and value. A nil selector matches nothing.
func Selects(selector *metav1.LabelSelector, set map[string]string) bool {
	if selector == nil {
		return false
	}
	for key, wanted := range selector.MatchLabels {
		if value, has := set[key]; !has || value != wanted {
			return false
		}
	}
	for _, term := range selector.MatchExpressions {
		value, has := set[term.Key]
		var holds bool
		switch term.Operator {
		case metav1.LabelSelectorOpIn:
			holds = has && slices.Contains(term.Values, value)
		case metav1.LabelSelectorOpNotIn:
			holds = !has || !slices.Contains(term.Values, value)
		case metav1.LabelSelectorOpExists:
			holds = has
		case metav1.LabelSelectorOpDoesNotExist:
			holds = !has
		}
		if !holds {
			return false
		}
	}
	return true
}

// Matcher is a selector that is ready for many objects.
type Matcher struct {
	// Size counts the selector's terms and values.
	Size int
	// selector is set if it is small. Otherwise its terms are merged by key, and an object's labels are looked up.
	selector labels.Selector
	byKey    map[string]*rule
	// required counts the keys that an object must have.
	required int
}

// rule is what all the terms with one key ask of that label.
type rule struct {
	required, forbidden bool
	// allowed is nil if any value is.
	allowed, refused sets.Set[string]
	// If numeric is set, the value must be an integer from low to high.
	numeric   bool
	low, high int64
}

// New prepares a selector.
func New(selector labels.Selector) *Matcher {
	terms, _ := selector.Requirements()
	m := &Matcher{}
	for _, term := range terms {
		m.Size += max(1, len(term.ValuesUnsorted()))
	}
	const small = 16
	if m.Size <= small {
		m.selector = selector
		return m
	}
	m.byKey = map[string]*rule{}
	for _, term := range terms {
		if m.byKey[term.Key()] == nil {
			m.byKey[term.Key()] = &rule{low: math.MinInt64, high: math.MaxInt64}
		}
		m.byKey[term.Key()].add(term.Operator(), term.ValuesUnsorted())
	}
	for _, r := range m.byKey {
		if r.required {
			m.required++
		}
	}
	return m
}

func (r *rule) add(operator selection.Operator, values []string) {
	switch operator {
	case selection.Exists:
		r.required = true
	case selection.DoesNotExist:
		r.forbidden = true
	case selection.In, selection.Equals, selection.DoubleEquals:
		given := sets.New(values...)
		if r.allowed != nil {
			given = given.Intersection(r.allowed)
		}
		r.required, r.allowed = true, given
	case selection.NotIn, selection.NotEquals:
		if r.refused == nil {
			r.refused = sets.New[string]()
		}
		r.refused.Insert(values...)
	case selection.GreaterThan, selection.LessThan:
		bound, _ := strconv.ParseInt(values[0], 10, 64) // the parser has checked that it is an integer, with no sign
		r.required, r.numeric = true, true
		switch {
		case operator == selection.LessThan:
			r.high = min(r.high, bound-1)
		case bound == math.MaxInt64:
			r.forbidden = true
		default:
			r.low = max(r.low, bound+1)
		}
	}
}

func (r *rule) accepts(value string) bool {
	if r.forbidden || r.refused.Has(value) || (r.allowed != nil && !r.allowed.Has(value)) {
		return false
	}
	if !r.numeric {
		return true
	}
	number, err := strconv.ParseInt(value, 10, 64)
	return err == nil && r.low <= number && number <= r.high
}

// Matches reports whether an object with these labels is selected.
func (m *Matcher) Matches(set labels.Set) bool {
	if m.selector != nil {
		return m.selector.Matches(set)
	}
	found := 0
	for key, value := range set {
		r := m.byKey[key]
		if r != nil && !r.accepts(value) {
			return false
		}
		if r != nil && r.required {
			found++
		}
	}
	return found == m.required
}
