// Package kustomize builds a kustomization as kubectl -k does, without the network and without running a program.
//
// The library has no switch for fetching: it downloads or clones whatever reference looks like a URL. So a build has
// two steps. NewPlan follows every reference itself, refuses the remote ones, and keeps the files. Plan.Build then
// runs the library on a file system that has only those files.
package kustomize

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/coracle/coracle/internal/bounds"
	"github.com/coracle/coracle/internal/panics"
)

const (
	// maxBytes bounds the files of a plan, and what a build reads of them, counting a base once for each use.
	maxBytes = 512 << 20
	// leastBytes is what one use of a file counts at least, since the library spends time and memory on the smallest.
	leastBytes = 16 << 10
	// maxAliasBytes bounds what YAML aliases add to the patches that are written inside other files.
	maxAliasBytes = 32 << 20
)

// Files is where kustomizations are read.
type Files interface {
	// Resolve returns the absolute path of a file or a folder, without symbolic links.
	Resolve(name string) (string, error)
	Stat(name string) (fs.FileInfo, error)
	ReadFile(name string) ([]byte, error)
}

// TextFunc returns a YAML or JSON file as plain UTF-8, or an error that names the file and its mistake.
type TextFunc func(name string, data []byte) ([]byte, error)

// File is one that a kustomization refers to.
type File struct {
	// Name is relative to the same folder as the path that was given to NewPlan.
	Name string
	Text []byte
}

// Plan is a kustomization with all that it refers to.
type Plan struct {
	// IsComponent is set for a Component, which makes sense only as a part of another kustomization.
	IsComponent bool
	// Resources and Patches are the files of objects and of patches, those of bases first.
	Resources, Patches []File

	files Files
	text  TextFunc
	// name is the kustomization's file, as it was given, and root is its resolved folder.
	name, root string
	top        *folder
	// contents has, by resolved path, all that the library may read.
	contents map[string][]byte
	// used has the resolved paths that were referred to, readable or not. It is true for those read as YAML.
	used map[string]bool
	// visiting is true for the folders that lead to the present one, and false for those that are done.
	visiting map[string]bool
	// folders has the kustomizations by the resolved paths of their folders.
	folders   map[string]*folder
	copies    []fieldCopy
	size      int
	aliases   bounds.Aliases
	hasSchema bool
	errs      []error
}

// folder is a folder with a kustomization.
type folder struct {
	types.Kustomization
	// path and file are resolved.
	path, file string
	text       []byte
	// builds is how many kustomizations the library builds for this one, as it builds a base anew for each use.
	builds int
}

// IsFileName tells whether kustomize takes a file of this name for a kustomization.
func IsFileName(name string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), name)
}

// NewPlan reads the kustomization in a file, and all that it refers to. Build reports what was wrong with them.
func NewPlan(files Files, text TextFunc, name string) *Plan {
	p := &Plan{
		files: files, text: text, name: name, aliases: bounds.Aliases{Limit: maxAliasBytes},
		contents: map[string][]byte{}, used: map[string]bool{}, visiting: map[string]bool{},
		folders: map[string]*folder{},
	}
	err := panics.Catch(func() (err error) {
		if p.root, err = files.Resolve(filepath.Dir(name)); err != nil {
			return err
		}
		if p.top, err = p.open(p.root); p.top == nil {
			return err
		}
		p.IsComponent = p.top.Kind == types.ComponentKind
		p.visit(p.top)
		if p.size > maxBytes {
			return tooLargeError()
		}
		return p.boundBuilds()
	})
	if err != nil {
		p.errs = append(p.errs, newError(name, 1, err.Error()))
	}
	return p
}

// Uses tells whether the kustomization, or one that it includes, refers to the file at a resolved path.
func (p *Plan) Uses(path string) bool {
	_, used := p.used[path]
	return used
}

// nameOf returns a resolved path in the terms in which the kustomization was named.
func (p *Plan) nameOf(path string) string {
	relative, err := filepath.Rel(p.root, path)
	if err != nil {
		return path
	}
	return filepath.Join(filepath.Dir(p.name), relative)
}

// open reads the kustomization of a folder. It returns neither a folder nor an error if the mistake is in the
// kustomization's own text, as that is recorded at its own line.
func (p *Plan) open(path string) (*folder, error) {
	absent := errors.New("the folder has no kustomization.yaml")
	names := slices.DeleteFunc(konfig.RecognizedKustomizationFileNames(), func(name string) bool {
		info, err := p.files.Stat(filepath.Join(path, name))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			absent = err
		}
		return err != nil || info.IsDir()
	})
	if len(names) == 0 {
		return nil, absent
	} else if len(names) > 1 {
		return nil, fmt.Errorf("the folder has both %s; keep one", strings.Join(names, " and "))
	}
	f := &folder{path: path, builds: 1}
	var err error
	if f.file, err = p.files.Resolve(filepath.Join(path, names[0])); err != nil {
		return nil, err
	}
	if f.text, err = p.load(f, f.file, true); f.text == nil {
		return nil, err
	}
	if err := f.Unmarshal(f.text); err != nil {
		p.errs = append(p.errs, p.malformedError(f, err))
		return nil, nil
	}
	f.FixKustomization()
	p.folders[path] = f
	return f, nil
}

// load adds a file to the plan, and returns its content. That is nil, with no error, for YAML whose mistake has been
// recorded. Other files are data for generators, and keep their bytes.
func (p *Plan) load(from *folder, path string, isYAML bool) ([]byte, error) {
	if wasYAML, used := p.used[path]; used && (wasYAML || !isYAML) {
		return p.contents[path], nil
	}
	p.used[path] = isYAML
	delete(p.contents, path)
	if relative, err := filepath.Rel(from.path, path); err != nil || !filepath.IsLocal(relative) {
		return nil, errors.New("it is outside the kustomization's folder, which kubectl -k does not allow")
	}
	if info, err := p.files.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("it is not a file")
	}
	data, err := p.files.ReadFile(path)
	if err != nil {
		return nil, err
	}
	p.size += len(data)
	if p.size > maxBytes {
		return nil, tooLargeError()
	}
	if isYAML {
		if data, err = p.text(p.nameOf(path), data); err != nil {
			p.errs = append(p.errs, err)
			return nil, nil
		}
	}
	p.contents[path] = append([]byte{}, data...)
	return p.contents[path], nil
}

func tooLargeError() error {
	return fmt.Errorf("with each use of a file counted, it reads more than %d MiB", maxBytes>>20)
}
