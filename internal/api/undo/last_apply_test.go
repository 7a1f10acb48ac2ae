package undo

import (
	"slices"
	"testing"
	"time"
	"unique"
)

func TestLengthOfApply(t *testing.T) {
	// In writes, which has the oldest first, a digit is the place of an object, and a space is a minute's pause.
	for _, test := range []struct {
		name, writes, manager string
		ordered               bool
		want                  int
	}{
		{"the first apply", "0123", "kubectl", true, 4},
		{"unchanged objects end the file", "012301", "kubectl", true, 2},
		{"the last apply only adds objects", "2301", "kubectl", true, 2},
		{"a pause parts two applies", "01 23", "kubectl", true, 2},
		{"a tool with an order of its own", "3102 130", "helm", true, 3},
		{"the same, just after another run", "310213", "helm", true, 2},
		{"a kustomization, just after another run", "310231", "kubectl", false, 2},
		{"a new object goes first", "123012", "coracle", true, 3},
	} {
		var edits []edit
		now := time.Unix(0, 0)
		for _, write := range test.writes {
			if write == ' ' {
				now = now.Add(time.Minute)
				continue
			}
			next := edit{place: int(write - '0'), time: now, by: unique.Make(writer{manager: test.manager})}
			edits = slices.Insert(edits, 0, next)
		}
		if got := lengthOfApply(edits, test.ordered); got != test.want {
			t.Errorf("%s: the apply has %d writes, want %d", test.name, got, test.want)
		}
	}
}
