package batch

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// interval is a run of completion indexes, with both of its ends.
type interval struct{ first, last int }

// indexes is a set of completion indexes, as intervals in increasing order.
type indexes []interval

// validateIndexes checks a list such as "1,3-5,7", and returns its indexes, or none if it is invalid.
func validateIndexes(check *define.Checker, text string, completions int32) indexes {
	parsed, err := parseIndexes(text, int(completions))
	if err != nil {
		check.Invalid(text, err.Error())
	}
	return parsed
}

func parseIndexes(text string, completions int) (parsed indexes, _ error) {
	if text == "" {
		return nil, nil
	}
	previous := -1
	for part := range strings.SplitSeq(text, ",") {
		next, ok := parseInterval(part)
		switch {
		case !ok:
			return nil, fmt.Errorf("%.40q is neither an index nor an increasing range of indexes", part)
		case next.first <= previous:
			return nil, fmt.Errorf("the indexes must increase, but %d follows %d", next.first, previous)
		case next.last >= completions:
			return nil, fmt.Errorf("the index %d is too large for %d completions", next.last, completions)
		}
		parsed, previous = append(parsed, next), next.last
	}
	return parsed, nil
}

func parseInterval(text string) (_ interval, ok bool) {
	from, to, isRange := strings.Cut(text, "-")
	first, err := strconv.Atoi(from)
	if err != nil || !isRange {
		return interval{first, first}, err == nil
	}
	last, err := strconv.Atoi(to)
	return interval{first, last}, err == nil && first < last
}

func (s indexes) count() (total int) {
	for _, run := range s {
		total += run.last - run.first + 1
	}
	return total
}

// firstShared returns the least index that is in both sets.
func (s indexes) firstShared(other indexes) (index int, found bool) {
	for len(s) > 0 && len(other) > 0 {
		switch {
		case s[0].last < other[0].first:
			s = s[1:]
		case other[0].last < s[0].first:
			other = other[1:]
		default:
			return max(s[0].first, other[0].first), true
		}
	}
	return 0, false
}
