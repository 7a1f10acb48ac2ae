// Package manifest reads Kubernetes objects from files, folders and standard
// input, in the forms in which people and their tools save them.
package manifest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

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
	// Notes tell what had to change, if the file holds an old form of CRD. Object is always the v1 form.
	Notes []string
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
	// text is the whole document.
	text []byte
}

func (s Source) String() string {
	place := fmt.Sprintf("%s:%d: document %d", printable.Text(s.File), s.Line, s.Number)
	if s.Item != "" {
		place += ", " + s.Item
	}
	return place
}

func (d Document) String() string {
	return fmt.Sprintf("%s (%s %q)", d.Source, printable.Text(d.Object.GetKind()), d.Object.GetName())
}

// Read returns the objects in the paths, in an order in which they can be
// applied. A folder stands for the YAML and JSON files below it, other than
// hidden ones. The error names every file that cannot be read.
func Read(paths []string, stdin io.Reader) ([]Document, error) {
	return read(paths, expand, func(file string) ([]byte, error) {
		switch {
		case file != Stdin:
			return os.ReadFile(file)
		case stdin == nil:
			return nil, errors.New("the path - needs a standard input to read")
		default:
			return io.ReadAll(stdin)
		}
	})
}

// ReadFS is [Read] for paths in a file system.
func ReadFS(fsys fs.FS, paths []string) ([]Document, error) {
	return read(paths,
		func(path string) ([]string, error) { return filesBelow(fsys, path) },
		func(file string) ([]byte, error) { return fs.ReadFile(fsys, file) })
}

func read(
	paths []string, filesOf func(path string) ([]string, error), load func(file string) ([]byte, error),
) ([]Document, error) {
	var documents []Document
	var errs []error
	for _, path := range paths {
		files, err := filesOf(path)
		errs = append(errs, err)
		for _, file := range files {
			data, err := load(file)
			if err == nil {
				var found []Document
				found, err = Parse(nameOf(file), data)
				documents = append(documents, found...)
			}
			errs = append(errs, err)
		}
	}
	err := errors.Join(errs...)
	if err == nil && len(documents) == 0 && len(paths) == 1 {
		err = fmt.Errorf("%s: holds no objects", printable.Text(nameOf(paths[0])))
	}
	Order(documents)
	return documents, err
}

func nameOf(path string) string {
	if path == Stdin {
		return "standard input"
	}
	return path
}

func expand(path string) ([]string, error) {
	if path == Stdin {
		return []string{path}, nil
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return []string{path}, nil
	}
	files, err := filesBelow(os.DirFS(path), ".")
	for i, file := range files {
		files[i] = filepath.Join(path, filepath.FromSlash(file))
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", printable.Text(path), err)
	}
	return files, err
}

// filesBelow returns the manifests in a folder, or else the one file.
func filesBelow(fsys fs.FS, root string) ([]string, error) {
	var files []string
	err := fs.WalkDir(fsys, root, func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		hidden := file != root && strings.HasPrefix(entry.Name(), ".")
		wanted := file == root || slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(file)))
		switch {
		case hidden && entry.IsDir():
			return fs.SkipDir
		case !hidden && !entry.IsDir() && wanted:
			files = append(files, file)
		}
		return nil
	})
	return files, err
}
