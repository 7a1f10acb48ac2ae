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
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// Document is one object, and where it was read.
type Document struct {
	// Object has none of the metadata that a server sets.
	Object *unstructured.Unstructured
	// UID is the one that the object had, if it was exported from a server.
	UID types.UID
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
	place := fmt.Sprintf("%s:%d: document %d", printable(s.File), s.Line, s.Number)
	if s.Item != "" {
		place += ", " + s.Item
	}
	return place
}

func (d Document) String() string {
	return fmt.Sprintf("%s (%s %q)", d.Source, printable(d.Object.GetKind()), d.Object.GetName())
}

// printable keeps a name from a file from acting on a terminal.
func printable(name string) string {
	if strings.ContainsFunc(name, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(name)
	}
	return name
}

// Read returns the objects in the paths, in an order in which they can be
// applied. A folder stands for the YAML and JSON files below it, other than
// hidden ones. The error names every file that cannot be read.
func Read(paths []string, stdin io.Reader) ([]Document, error) {
	var documents []Document
	var errs []error
	for _, path := range paths {
		files, err := expand(path)
		before, faults := len(documents), len(errs)
		if err != nil {
			errs = append(errs, err)
		}
		for _, file := range files {
			found, err := readFile(file, stdin)
			if documents = append(documents, found...); err != nil {
				errs = append(errs, err)
			}
		}
		if len(documents) == before && len(errs) == faults && len(paths) == 1 {
			errs = append(errs, fmt.Errorf("%s: holds no objects", printable(nameOf(path))))
		}
	}
	order(documents)
	return documents, errors.Join(errs...)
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
	var files []string
	// With the separator, a link to a folder is followed.
	root := path + string(filepath.Separator)
	err = filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
		switch hidden := file != root && strings.HasPrefix(filepath.Base(file), "."); {
		case err != nil:
			return err
		case hidden && entry.IsDir():
			return filepath.SkipDir
		case !hidden && !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(file))):
			files = append(files, file)
		}
		return nil
	})
	return files, err
}

func readFile(path string, stdin io.Reader) ([]Document, error) {
	var data []byte
	var err error
	switch {
	case path != Stdin:
		data, err = os.ReadFile(path)
	case stdin == nil:
		err = errors.New("the path - needs a standard input to read")
	default:
		data, err = io.ReadAll(stdin)
	}
	if err != nil {
		return nil, err
	}
	return Parse(nameOf(path), data)
}
