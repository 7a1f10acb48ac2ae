package fieldpath

import (
	"math"
	"slices"
	"strings"
)

// Range is the keys with From <= key < To.
type Range struct{ From, To string }

// Ranges are in order, and apart from each other.
type Ranges []Range

// All returns the range of every key.
func All() Ranges { return Ranges{{Missing, WithPrefix(compositeKey).To}} }

// WithPrefix returns the range of whatever starts with a prefix, which must have a byte below 0xff.
func WithPrefix(prefix string) Range {
	end := []byte(prefix)
	for end[len(end)-1] == 0xff {
		end = end[:len(end)-1]
	}
	end[len(end)-1]++
	return Range{prefix, string(end)}
}

// StartingWith returns the range of the strings that start with a text.
func StartingWith(text string) Range { return WithPrefix(stringPrefix(text)) }

// Locate returns the range of the one value, and that of all the values with which it can be compared. The value is
// nil, a bool, a string or a float64. Locate reports false for any other, and for a number so large that different
// integers round to it.
func Locate(value any) (equal, sameType Range, found bool) {
	switch value := value.(type) {
	case nil:
		return WithPrefix(Missing), WithPrefix(Missing), true
	case bool:
		key := falseKey
		if value {
			key = trueKey
		}
		return WithPrefix(key), Range{falseKey, WithPrefix(trueKey).To}, true
	case string:
		return WithPrefix(stringPrefix(value) + stringEnd), WithPrefix(stringTag), true
	case float64:
		return WithPrefix(numberKey(value, 0)), WithPrefix(numberTag), math.Abs(value) < 1<<53
	default:
		return Range{}, Range{}, false
	}
}

// Union returns the keys that are in any of the ranges.
func Union(ranges ...Range) Ranges {
	ranges = slices.SortedFunc(slices.Values(ranges), func(a, b Range) int { return strings.Compare(a.From, b.From) })
	var merged Ranges
	for _, next := range ranges {
		switch last := len(merged) - 1; {
		case next.From >= next.To:
		case last >= 0 && next.From <= merged[last].To:
			merged[last].To = max(merged[last].To, next.To)
		default:
			merged = append(merged, next)
		}
	}
	return merged
}

// Intersect returns the keys that are in both.
func (r Ranges) Intersect(other Ranges) Ranges {
	var shared []Range
	for _, a := range r {
		for _, b := range other {
			if both := (Range{max(a.From, b.From), min(a.To, b.To)}); both.From < both.To {
				shared = append(shared, both)
			}
		}
	}
	return shared
}

// Single returns the key, if the ranges hold just one.
func (r Ranges) Single() (key string, is bool) {
	if len(r) != 1 || r[0] != WithPrefix(r[0].From) {
		return "", false
	}
	switch key = r[0].From; key[:1] {
	case numberTag:
		return key, len(key) == numberKeyBytes
	case stringTag:
		return key, strings.HasSuffix(key, stringEnd)
	default:
		return key, len(key) == 1
	}
}
