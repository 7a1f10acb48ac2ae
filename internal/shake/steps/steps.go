// Package steps reads what a shake does to a server, one step after another.
package steps

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/coracle/coracle/internal/manifest"
)

// Step applies some objects, or deletes them.
type Step struct {
	Name    string
	Deletes bool
	// Path is the file or folder that has exactly the documents, if there is one.
	Path      string
	Documents []manifest.Document
}

// Read returns a step for each manifest and each folder in a folder, or for one file. If none of them
// deletes, they are samples, and steps are added that delete them and create them again.
// The warnings name what was skipped.
func Read(path string) (steps []Step, warnings []string, _ error) {
	paths, warnings, err := list(path)
	if err != nil {
		return nil, nil, err
	}
	for _, path := range paths {
		set := manifest.Load([]string{path}, manifest.Options{})
		if err := set.Err(); err != nil {
			return nil, nil, err
		}
		warnings = append(warnings, set.Warnings()...)
		name := filepath.Base(path)
		lower := strings.ToLower(name)
		deletes := strings.HasSuffix(lower, ".delete") || strings.Contains(lower, ".delete.")
		steps = append(steps, Step{Name: name, Deletes: deletes, Path: path, Documents: set.Documents})
	}
	if len(steps) == 0 {
		return nil, nil, fmt.Errorf("%s has no manifests to take as steps", path)
	}
	if slices.ContainsFunc(steps, func(s Step) bool { return s.Deletes }) {
		return steps, warnings, nil
	}
	return Cycle(steps), warnings, nil
}

func list(path string) (paths, warnings []string, _ error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot read the steps: %w", err)
	}
	if !info.IsDir() {
		return []string{path}, nil, nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot read the steps: %w", err)
	}
	slices.SortStableFunc(entries, func(a, b os.DirEntry) int { return strings.Compare(padded(a.Name()), padded(b.Name())) })
	for _, entry := range entries {
		name, full := strings.ToLower(entry.Name()), filepath.Join(path, entry.Name())
		isManifest := slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(name))
		switch {
		case strings.HasPrefix(name, "."):
		case strings.HasPrefix(name, "kustomization."):
			warnings = append(warnings, fmt.Sprintf("skipped %s; to build it as one step, move it into a folder", full))
		case isManifest || entry.IsDir():
			paths = append(paths, full)
		default:
			warnings = append(warnings, fmt.Sprintf("skipped %s, which is not a manifest", full))
		}
	}
	return paths, warnings, nil
}

// padded gives all numbers in a name the same length, so that 2 sorts before 10.
func padded(name string) string {
	const width = 20
	var result, digits strings.Builder
	for _, c := range name + "\x00" {
		if '0' <= c && c <= '9' {
			digits.WriteRune(c)
			continue
		}
		if digits.Len() > 0 {
			result.WriteString(strings.Repeat("0", max(0, width-digits.Len())) + digits.String())
			digits.Reset()
		}
		result.WriteRune(c)
	}
	return result.String()
}

// Cycle adds to steps that apply samples one that deletes them all, and one that creates them again in
// their last form. Namespaces and CRDs stay, as deleting them would take more than the samples.
func Cycle(steps []Step) []Step {
	var samples []manifest.Document
	for _, step := range steps {
		for _, document := range step.Documents {
			if document.IsDefinition() || document.Is("", "Namespace") {
				continue
			}
			samples = slices.DeleteFunc(samples, func(d manifest.Document) bool { return d.Identity() == document.Identity() })
			samples = append(samples, document)
		}
	}
	if len(samples) == 0 {
		return steps
	}
	slices.SortStableFunc(samples, func(a, b manifest.Document) int { return cmp.Compare(a.Stage(), b.Stage()) })
	return append(steps,
		Step{Name: "delete the samples", Deletes: true, Documents: samples},
		Step{Name: "create the samples again", Documents: samples})
}

// SplitSamples takes out of documents the objects whose CRDs are among them.
func SplitSamples(documents []manifest.Document) (samples, rest []manifest.Document, _ error) {
	definitions, err := manifest.Definitions(documents)
	if err != nil {
		return nil, nil, err
	}
	for _, document := range documents {
		isSample := false
		for _, definition := range definitions {
			isSample = isSample || document.Is(definition.Spec.Group, definition.Spec.Names.Kind)
		}
		if isSample {
			samples = append(samples, document)
		} else {
			rest = append(rest, document)
		}
	}
	return samples, rest, nil
}
