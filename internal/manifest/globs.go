package manifest

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Globs are patterns for the end of a path. In each, * stands for a part of a name, and ** for any number of folders.
type Globs []string

// Check refuses a pattern that is malformed.
func (g Globs) Check() error {
	for _, glob := range g {
		if _, err := path.Match(filepath.ToSlash(glob), ""); err != nil || glob == "" {
			return fmt.Errorf("%q is not a pattern, such as *.sops.yaml or apps/**/test", glob)
		}
	}
	return nil
}

func (g Globs) match(name string) bool {
	return slices.ContainsFunc(g, func(glob string) bool { return matchEnd(segments(glob), segments(name)) })
}

// matchBelow tells whether a file, or one of its folders other than root and those above root, is matched.
func (g Globs) matchBelow(root, name string) bool {
	for ; name != filepath.Dir(name); name = filepath.Dir(name) {
		if relative, err := filepath.Rel(name, root); err == nil && filepath.IsLocal(relative) {
			return false
		}
		if g.match(name) {
			return true
		}
	}
	return false
}

func segments(name string) []string {
	return strings.Split(path.Clean(filepath.ToSlash(name)), "/")
}

// matchEnd tells whether the pattern's segments match the last of the names.
func matchEnd(pattern, names []string) bool {
	// ends[i] is true if the segments so far can end just before names[i]. The first can start anywhere.
	ends := slices.Repeat([]bool{true}, len(names)+1)
	for _, segment := range pattern {
		next := make([]bool, len(ends))
		for i := range next {
			if segment == "**" {
				next[i] = ends[i] || (i > 0 && next[i-1])
			} else if i > 0 && ends[i-1] {
				next[i], _ = path.Match(segment, names[i-1]) // Check has seen the pattern
			}
		}
		ends = next
	}
	return ends[len(names)]
}
