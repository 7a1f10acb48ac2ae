// Package manifest reads Kubernetes objects from files, folders and standard
// input, in the forms in which people and their tools save them.
package manifest

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/coracle/coracle/internal/printable"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// Document is one object, and where it was read.
type Document struct {
	// Object has none of the metadata that a server sets.
	Object *unstructured.Unstructured
	// UID is the one that the object had, if it was exported from a server.
	UID types.UID
	// Exported is set if the object had metadata that only a server sets.
	Exported bool
	// Notes tell what had to change, if the file holds an old form of CRD. Object is always the v1 form.
	Notes []string
	// Sequence is the document's place in the order in which Load has read them, from 0.
	Sequence int
	Source
}

// Source is a place in a file.
type Source struct {
	File string
	// Number counts the file's documents from 1, leaving out empty ones.
	Number int
	// Line is where the document starts.
	Line int
	// Item is the path of the object in a list, such as "items[2]".
	Item string
	// Kustomization is the folder whose build made the object from this place. It is empty for a plain file.
	Kustomization string
	// text is the whole document.
	text []byte
	// patches are the documents that the build may have merged into the object, the last one first.
	patches []Source
}

func (s Source) String() string {
	place := fmt.Sprintf("%s:%d: document %d", printable.Text(s.File), s.Line, s.Number)
	if s.Item != "" {
		place += ", " + s.Item
	}
	return place
}

func (d Document) String() string {
	what := fmt.Sprintf("%s %q", printable.Text(d.Object.GetKind()), d.Object.GetName())
	if d.Kustomization != "" {
		what += ", built in " + printable.Text(d.Kustomization)
	}
	return fmt.Sprintf("%s (%s)", d.Source, what)
}

// Error is a file, a document or a kustomization that cannot be read.
type Error struct {
	File string
	// Line is that of the mistake, or of its document. It is 0 for a whole file.
	Line int
	// place starts the message.
	place string
	cause error
}

func (e *Error) Error() string {
	if e.place == "" {
		return e.Message()
	}
	return e.place + ": " + e.Message()
}

func (e *Error) Unwrap() error { return e.cause }

// Message is the error without its place.
func (e *Error) Message() string { return printable.Text(e.cause.Error()) }

func fileError(file string, cause error) *Error {
	return &Error{File: file, place: printable.Text(file), cause: cause}
}

func (s Source) errorOf(cause error) *Error {
	line := s.Line
	if named := lineInMessage(cause.Error()); named > 0 {
		line = named
	}
	return &Error{File: s.File, Line: line, place: s.String(), cause: cause}
}
