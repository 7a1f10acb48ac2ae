package batch

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// span is the completion indexes from first up to, but without, end.
type span struct{ first, end int }

// indexSet is spans in increasing order that neither overlap nor touch. Its cost does not depend on their lengths.
type indexSet []span

// parseIndexes reads a list such as "1,3-5", which validation has checked. It drops the indexes from limit on,
// which a Job has lost by scaling down.
func parseIndexes(text string, limit int) indexSet {
	var spans []span
	for part := range strings.SplitSeq(text, ",") {
		from, to, _ := strings.Cut(part, "-")
		first, firstErr := strconv.Atoi(from)
		last, lastErr := strconv.Atoi(cmp.Or(to, from))
		if firstErr == nil && lastErr == nil && first < limit {
			spans = append(spans, span{first, min(last, limit-1) + 1})
		}
	}
	return merge(spans)
}

func merge(spans []span) (merged indexSet) {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.first, b.first) })
	for _, next := range spans {
		if last := len(merged) - 1; last >= 0 && next.first <= merged[last].end {
			merged[last].end = max(merged[last].end, next.end)
		} else {
			merged = append(merged, next)
		}
	}
	return merged
}

// with returns the set that has some more indexes.
func (s indexSet) with(indexes []int) indexSet {
	spans := slices.Clone(s)
	for _, index := range indexes {
		spans = append(spans, span{index, index + 1})
	}
	return merge(spans)
}

func (s indexSet) has(index int) bool {
	i, _ := slices.BinarySearchFunc(s, index, func(run span, index int) int { return cmp.Compare(run.end-1, index) })
	return i < len(s) && s[i].first <= index
}

func (s indexSet) count() (total int) {
	for _, run := range s {
		total += run.end - run.first
	}
	return total
}

// shared counts the indexes that are in both sets.
func (s indexSet) shared(other indexSet) int {
	return s.count() + other.count() - merge(slices.Concat(s, other)).count()
}

// gaps returns the lowest indexes below limit that the set lacks, at most count of them.
func (s indexSet) gaps(limit, count int) (missing []int) {
	for index := 0; index < limit && len(missing) < count; {
		if len(s) > 0 && s[0].first <= index {
			index, s = s[0].end, s[1:]
			continue
		}
		missing = append(missing, index)
		index++
	}
	return missing
}

// String writes three or more indexes in a row as a range.
func (s indexSet) String() string {
	parts := make([]string, len(s))
	for i, run := range s {
		parts[i] = strconv.Itoa(run.first)
		if length := run.end - run.first; length == 2 {
			parts[i] += "," + strconv.Itoa(run.end-1)
		} else if length > 2 {
			parts[i] += "-" + strconv.Itoa(run.end-1)
		}
	}
	return strings.Join(parts, ",")
}
