package state

import (
	"slices"
	"strings"
)

// Names has the words that the names of objects had in every undisturbed run. Any other word
// is taken to be generated: a random suffix, a UID, or a hash of something that varies.
type Names map[string]bool

func isSeparator(c rune) bool { return strings.ContainsRune("-./:_", c) }

// LearnNames gets the names that each run has seen.
func LearnNames(runs [][]string) Names {
	counts := map[string]int{}
	for _, names := range runs {
		words := strings.FieldsFunc(strings.Join(names, "/"), isSeparator)
		slices.Sort(words)
		for _, word := range slices.Compact(words) {
			counts[word]++
		}
	}
	stable := Names{}
	for word, count := range counts {
		if count == len(runs) {
			stable[word] = true
		}
	}
	return stable
}

// Pattern returns a name with * for each generated word, which is the same in every run.
func (n Names) Pattern(name string) string {
	var pattern strings.Builder
	for name != "" {
		end := strings.IndexFunc(name, isSeparator)
		if end < 0 {
			end = len(name)
		}
		if word := name[:end]; word == "" || n[word] {
			pattern.WriteString(word)
		} else {
			pattern.WriteByte('*')
		}
		next := min(end+1, len(name))
		pattern.WriteString(name[end:next])
		name = name[next:]
	}
	return pattern.String()
}
