package manifest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/coracle/coracle/internal/manifest/kustomize"
	"github.com/coracle/coracle/internal/printable"
)

// Options changes how paths are read.
type Options struct {
	// Stdin is what the path "-" reads.
	Stdin io.Reader
	// Exclude names files and folders to leave out of folders.
	Exclude Globs
}

// Read returns the objects in the paths, as [Load] finds them. The error names all that cannot be read.
// It is for callers that have no logger and no report, so it tells the default logger what it skips.
func Read(paths []string, stdin io.Reader) ([]Document, error) {
	return Load(paths, Options{Stdin: stdin}).logged()
}

// ReadFS is [Read] for paths in a file system.
func ReadFS(fsys fs.FS, paths []string) ([]Document, error) {
	return load(rooted{fsys}, paths, Options{}).logged()
}

// Load reads files, folders and standard input.
//
// A folder with a kustomization stands for its build. Any other stands for the manifests below it, other than hidden
// ones, and for the builds of the kustomizations below it that no other includes. A file that is named is always read.
func Load(paths []string, options Options) *Set { return load(disk{}, paths, options) }

// loader holds the state of one Load.
type loader struct {
	Options
	files fileSystem
	set   *Set
	// entries are in the order of the paths. byPath has them by resolved folder and name.
	entries []*entry
	byPath  map[string]*entry
	// builtAlone has the paths that have a kustomization of their own. As for kubectl -k, no other below them counts.
	builtAlone map[string]bool
}

// entry is a file that was named, or found in a folder.
type entry struct {
	name string
	// root is the path that led to it, and resolved is its own without links.
	root, resolved string
	role           role
	// plan is set for a kustomization.
	plan *kustomize.Plan
}

// role tells how a file was come by. If it was in several ways, the greatest counts.
type role int

const (
	// belowKustomization is a file that counts only if a kustomization refers to it.
	belowKustomization role = iota
	found
	named
)

func load(files fileSystem, paths []string, options Options) *Set {
	set := &Set{skipped: map[string]bool{}, reported: map[string]bool{}}
	l := &loader{
		Options: options, files: files, set: set, byPath: map[string]*entry{}, builtAlone: map[string]bool{},
	}
	for _, path := range paths {
		l.addPath(path)
	}
	var users []*entry
	for _, e := range l.entries {
		if e.role != belowKustomization && l.isKustomization(e.name) {
			e.plan = kustomize.NewPlan(files, checkedText, e.name)
			if e.role == named || !e.plan.IsComponent {
				users = append(users, e)
			}
		}
	}
	for _, e := range l.entries {
		l.read(e, users)
	}
	if len(paths) == 1 && len(l.set.Documents) == 0 && len(l.set.Errors) == 0 {
		l.set.fail(fileError(nameOf(paths[0]), errors.New("holds no objects"+l.set.whyEmpty())))
	}
	for i := range l.set.Documents {
		l.set.Documents[i].Sequence = i
	}
	Order(l.set.Documents)
	return l.set
}

// read adds the objects of an entry to the set, unless they are part of what one of the users builds.
func (l *loader) read(e *entry, users []*entry) {
	used := slices.ContainsFunc(users, func(user *entry) bool {
		// Kustomizations that include each other are both built, which reports the cycle.
		return user.plan.Uses(e.resolved) && (e.plan == nil || !e.plan.Uses(user.resolved))
	})
	switch {
	case e.plan == nil && e.role != belowKustomization:
		l.readFile(e)
	case e.role == named:
		l.build(e)
	case used:
	case e.role == belowKustomization, e.plan.IsComponent:
		l.set.skip(e.name, Unused)
	default:
		l.build(e)
	}
}

func (l *loader) readFile(e *entry) {
	data, err := l.content(e.name)
	if err != nil {
		l.set.failToRead(nameOf(e.name), err)
		return
	}
	file, err := decodeFile(nameOf(e.name), data)
	switch {
	case err != nil:
		l.set.fail(err)
	case len(file.documents) == 0:
		l.set.skip(file.name, Empty) // as a failed export, or a failed command in a pipe, leaves it
	case e.role != named && file.isForeign():
		l.set.skip(file.name, NotAManifest)
	default:
		documents, err := file.objects()
		if err != nil && filepath.Base(e.name) == chartFile {
			err = fileError(e.name, chartError(filepath.Dir(e.name)))
		} else if err == nil && len(documents) == 0 {
			l.set.skip(file.name, Empty) // a list without items
		}
		l.set.Documents = append(l.set.Documents, documents...)
		l.set.fail(err)
	}
}

func (l *loader) content(name string) ([]byte, error) {
	switch {
	case name != Stdin:
		return l.files.ReadFile(name)
	case l.Stdin == nil:
		return nil, errors.New("the path - needs a standard input to read")
	default:
		return readBounded(l.Stdin)
	}
}

func (l *loader) addPath(path string) {
	if path == Stdin {
		l.add(path, path, named)
		return
	}
	info, err := l.files.Stat(path)
	switch {
	case err != nil:
		l.set.failToRead(path, err)
	case info.IsDir():
		if !l.walk(path, path, found) {
			l.set.skipFolder(path, Empty)
		}
	default:
		l.add(path, filepath.Dir(path), named)
	}
}

// add notes a file. One that several paths lead to is read once.
func (l *loader) add(name, root string, as role) {
	key := l.resolve(filepath.Dir(name)) + string(filepath.Separator) + filepath.Base(name)
	if known := l.byPath[key]; known != nil {
		known.role = max(known.role, as)
		return
	}
	l.byPath[key] = &entry{name: name, root: root, resolved: l.resolve(name), role: as}
	l.entries = append(l.entries, l.byPath[key])
}

// resolve leaves as it is a path that leads to no file, such as that of a pipe.
func (l *loader) resolve(name string) string {
	if resolved, err := l.files.Resolve(name); err == nil {
		return resolved
	}
	return name
}

func nameOf(path string) string {
	if path == Stdin {
		return "standard input"
	}
	return path
}

func chartError(folder string) error {
	return fmt.Errorf("is a Helm chart; render it first: helm template %s --include-crds | coracle validate -",
		printable.Text(folder))
}
