package manifest

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	kjson "sigs.k8s.io/json"

	"github.com/coracle/coracle/internal/manifest/kustomize"
)

// checkedText lets a kustomization's files be saved in the forms that plain ones can be, with the same messages.
func checkedText(name string, data []byte) ([]byte, error) {
	file, err := decodeFile(name, data)
	for _, document := range file.documents {
		err = errors.Join(err, document.err)
	}
	return file.text, err
}

// build adds the objects of a kustomization to the set, each with the place that it was made from.
func (l *loader) build(e *entry) {
	objects, unbuilt := e.plan.Build()
	l.set.fail(unbuilt)
	if unbuilt == nil && len(objects) == 0 {
		l.set.skip(e.name, Empty)
	}
	originals := map[string][]Document{}
	for _, file := range e.plan.Resources {
		var err error
		originals[file.Name], err = Parse(file.Name, file.Text)
		if unbuilt != nil {
			// These name the file and the line, which kustomize does not.
			l.set.fail(errors.Join(err, checkNames(originals[file.Name])))
		}
	}
	var patches []Document
	for _, file := range slices.Backward(e.plan.Patches) {
		found, _ := Parse(file.Name, file.Text) // a JSON patch holds no objects
		patches = append(patches, found...)
	}
	for _, object := range objects {
		if l.Exclude.matchBelow(e.root, object.File) {
			l.set.skip(object.File, Excluded)
			continue
		}
		documents, err := documentsOf(object)
		l.set.fail(err)
		for _, document := range documents {
			document.trace(originals[object.File], patches)
			document.Kustomization = filepath.Dir(e.name)
			l.set.Documents = append(l.set.Documents, document)
		}
	}
}

// checkNames refuses a comma, since kustomize keeps the earlier names of an object in a list with commas.
func checkNames(documents []Document) error {
	var errs []error
	for _, document := range documents {
		if strings.Contains(document.Object.GetName()+document.Object.GetNamespace(), ",") {
			errs = append(errs, document.errorOf(errors.New("metadata: kustomize cannot take a name with a comma")))
		}
	}
	return errors.Join(errs...)
}

func documentsOf(object kustomize.Object) ([]Document, error) {
	source := Source{File: object.File, Number: 1, Line: object.Line}
	var value any
	if err := kjson.UnmarshalCaseSensitivePreserveInts(object.JSON, &value); err != nil {
		return nil, source.errorOf(err)
	}
	return objectsOf(value, source, nil)
}

// trace gives a built object the place of its original, among those of its file, and notes the patches for it.
func (d *Document) trace(originals, patches []Document) {
	best := 0
	for _, original := range originals {
		if score := d.likeness(original); score > best {
			best, d.Source = score, original.Source
		}
	}
	for _, patch := range patches {
		if d.likeness(patch) > 1 {
			d.patches = append(d.patches, patch.Source)
		}
	}
}

// likeness is 0 for another kind, and 1 for a name that is no part of the built one. Since a build adds prefixes and
// suffixes, it is the greater the longer that part is. An equal namespace settles a tie.
func (d Document) likeness(original Document) int {
	switch name := original.Object.GetName(); {
	case original.Object.GetKind() != d.Object.GetKind():
		return 0
	case !strings.Contains(d.Object.GetName(), name):
		return 1
	case original.Object.GetNamespace() == d.Object.GetNamespace():
		return 2*len(name) + 3
	default:
		return 2*len(name) + 2
	}
}
