package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/coracle/coracle/internal/manifest/kustomize"
	"github.com/coracle/coracle/internal/plural"
	"github.com/coracle/coracle/internal/printable"
)

// Set is all that some paths hold.
type Set struct {
	// Documents are in an order in which they can be applied.
	Documents []Document
	Skipped   []Skipped
	Errors    []*Error
	// skipped and reported hold the paths and the messages that have been added.
	skipped, reported map[string]bool
}

// Skipped is a file or a folder that was left out.
type Skipped struct {
	Path     string
	IsFolder bool
	Reason   Reason
}

// Reason tells why something was skipped.
type Reason string

// The reasons to skip.
const (
	NotAManifest Reason = "not a manifest"
	Empty        Reason = "empty"
	Unused       Reason = "not used by a kustomization that was built"
	Chart        Reason = "a Helm chart; pipe in the output of helm template"
	Link         Reason = "a link; name it as a path"
	Excluded     Reason = "excluded"
)

// Err joins the errors.
func (s *Set) Err() error {
	errs := make([]error, len(s.Errors))
	for i, err := range s.Errors {
		errs[i] = err
	}
	return errors.Join(errs...)
}

// logged returns the documents and the errors, after warning the default logger of what was skipped.
func (s *Set) logged() ([]Document, error) {
	if len(s.Errors) == 0 {
		for _, note := range s.SkipNotes() {
			slog.Warn(note)
		}
	}
	return s.Documents, s.Err()
}

// fail adds errors, which may be joined. A mistake in a base is added once, however many overlays meet it.
func (s *Set) fail(err error) {
	if joined, isJoined := err.(interface{ Unwrap() []error }); isJoined {
		for _, one := range joined.Unwrap() {
			s.fail(one)
		}
		return
	}
	placed, _ := errors.AsType[*Error](err)
	if unbuilt, is := errors.AsType[*kustomize.Error](err); is {
		place := fmt.Sprintf("%s:%d", printable.Text(unbuilt.File), unbuilt.Line)
		placed = &Error{File: unbuilt.File, Line: unbuilt.Line, place: place, cause: errors.New(unbuilt.Message)}
	} else if placed == nil && err != nil {
		placed = &Error{cause: err}
	}
	if placed == nil || s.reported[placed.Error()] {
		return
	}
	s.reported[placed.Error()] = true
	s.Errors = append(s.Errors, placed)
}

func (s *Set) failToRead(name string, cause error) {
	if _, namesFile := errors.AsType[*fs.PathError](cause); namesFile {
		s.fail(&Error{File: name, cause: cause})
	} else {
		s.fail(fileError(name, cause))
	}
}

func (s *Set) skip(name string, why Reason) { s.addSkipped(Skipped{Path: name, Reason: why}) }

func (s *Set) skipFolder(name string, why Reason) {
	s.addSkipped(Skipped{Path: name, IsFolder: true, Reason: why})
}

func (s *Set) addSkipped(skipped Skipped) {
	if !s.skipped[skipped.Path] {
		s.skipped[skipped.Path] = true
		s.Skipped = append(s.Skipped, skipped)
	}
}

// SkipNotes returns a line for each reason for which something was skipped, with the first few paths.
func (s *Set) SkipNotes() []string {
	const shown = 5
	var notes []string
	for _, why := range []Reason{NotAManifest, Empty, Unused, Chart, Link, Excluded} {
		alike := slices.DeleteFunc(slices.Clone(s.Skipped), func(other Skipped) bool { return other.Reason != why })
		var paths []string
		for _, skipped := range alike[:min(shown, len(alike))] {
			paths = append(paths, printable.Text(skipped.Path))
		}
		if len(alike) > shown {
			paths = append(paths, fmt.Sprintf("and %d more", len(alike)-shown))
		}
		if len(alike) > 0 {
			notes = append(notes, fmt.Sprintf("skipped %s (%s): %s", CountSkipped(alike), why, strings.Join(paths, ", ")))
		}
	}
	return notes
}

func (s *Set) whyEmpty() string {
	return strings.Join(append([]string{""}, s.SkipNotes()...), "; ")
}

// CountSkipped returns words such as "3 files and 1 folder".
func CountSkipped(all []Skipped) string {
	counts := map[string]int{}
	for _, skipped := range all {
		if skipped.IsFolder {
			counts["folder"]++
		} else {
			counts["file"]++
		}
	}
	var parts []string
	for _, noun := range []string{"file", "folder"} {
		if counts[noun] > 0 {
			parts = append(parts, plural.Count(counts[noun], noun))
		}
	}
	return strings.Join(parts, " and ")
}

// Identity is what makes two documents the same object.
type Identity struct {
	schema.GroupKind
	Namespace, Name string
}

// Identity takes an object without a namespace to be in the default one.
func (d Document) Identity() Identity {
	identity := Identity{GroupKind: d.Object.GroupVersionKind().GroupKind(), Name: d.Object.GetName()}
	if d.Stage() == Contents {
		identity.Namespace = cmp.Or(d.Object.GetNamespace(), metav1.NamespaceDefault)
	}
	return identity
}

// Warnings tells someone who applies the set what was skipped, and which objects are defined more than once.
func (s *Set) Warnings() []string {
	warnings := s.SkipNotes()
	last := map[Identity]Document{}
	for _, document := range s.Documents {
		identity := document.Identity()
		if earlier, repeated := last[identity]; repeated && identity.Name != "" {
			warnings = append(warnings, fmt.Sprintf("%s defines the same object as %s", document, earlier))
		}
		last[identity] = document
	}
	return warnings
}
