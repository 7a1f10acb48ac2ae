package define

import "slices"

// DistinctTexts returns the texts of items in order, without repeats and without the empty one.
func DistinctTexts[T any](items []T, textOf func(T) string) []string {
	var texts []string
	for _, item := range items {
		if text := textOf(item); text != "" {
			texts = append(texts, text)
		}
	}
	slices.Sort(texts)
	return slices.Compact(texts)
}
