package kustomize

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"sync"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/openapi"

	"github.com/coracle/coracle/internal/panics"
)

// schemaLock lets one build run at a time, because the library keeps a kustomization's OpenAPI schema in a global.
var schemaLock sync.Mutex

// Object is one that a build has made.
type Object struct {
	JSON []byte
	// File is the name of the file that it came from, or of the kustomization that generated it.
	File string
	// Line is that of the generator, if a kustomization has generated the object. Otherwise it is 1.
	Line int
}

// Build returns the objects of the kustomization. The error joins those of the TextFunc, and others of type *Error.
func (p *Plan) Build() ([]Object, error) {
	if len(p.errs) > 0 {
		return nil, errors.Join(p.errs...)
	}
	var objects []Object
	err := panics.Catch(func() (err error) {
		objects, err = p.run()
		return err
	})
	if err != nil {
		return nil, p.buildError(err)
	}
	return objects, nil
}

func (p *Plan) run() ([]Object, error) {
	// The library tells where an object came from only if the kustomization asks for that annotation.
	top := p.top.Kustomization
	keepOrigins := slices.Contains(top.BuildMetadata, types.OriginAnnotations)
	if !keepOrigins {
		top.BuildMetadata = append(slices.Clip(top.BuildMetadata), types.OriginAnnotations)
	}
	var err error
	if p.contents[p.top.file], err = json.Marshal(top); err != nil {
		return nil, err
	}

	schemaLock.Lock()
	defer schemaLock.Unlock()
	if p.hasSchema {
		openapi.ResetOpenAPI()
		defer openapi.ResetOpenAPI()
	}
	// The default options allow only built-in plugins, and not Helm.
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionUnspecified
	files := &plannedFiles{FileSystem: filesys.MakeFsInMemory(), plan: p}
	built, err := krusty.MakeKustomizer(options).Run(files, p.root)
	if files.read > maxBytes {
		return nil, tooLargeError()
	} else if err != nil {
		return nil, err
	}
	objects := make([]Object, built.Size())
	for i, made := range built.Resources() {
		if objects[i], err = p.objectOf(made, keepOrigins); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

func (p *Plan) objectOf(made *resource.Resource, keepOrigin bool) (Object, error) {
	object := Object{File: p.name, Line: 1}
	if origin, err := made.GetOrigin(); err == nil && origin != nil {
		path, err := p.files.Resolve(filepath.Join(p.root, cmp.Or(origin.Path, origin.ConfiguredIn)))
		if err == nil && p.Uses(path) {
			object.File = p.nameOf(path)
		}
		if in := p.folders[filepath.Dir(path)]; in != nil && in.file == path {
			object.Line = in.generatorLine(made)
		}
	}
	if !keepOrigin {
		if err := made.SetOrigin(nil); err != nil {
			return object, err
		}
	}
	var err error
	object.JSON, err = made.MarshalJSON()
	return object, err
}

// plannedFiles is the file system of a build. The methods that a build does not call are those of an empty one.
type plannedFiles struct {
	filesys.FileSystem
	plan *Plan
	read int
}

func (f *plannedFiles) CleanedAbs(name string) (filesys.ConfirmedDir, string, error) {
	path, err := f.plan.files.Resolve(name)
	if err != nil {
		return "", "", err
	}
	if info, err := f.plan.files.Stat(path); err == nil && info.IsDir() {
		return filesys.ConfirmedDir(path), "", nil
	}
	return filesys.ConfirmedDir(filepath.Dir(path)), filepath.Base(path), nil
}

func (f *plannedFiles) ReadFile(path string) ([]byte, error) {
	data, planned := f.plan.contents[path]
	f.read += max(len(data), leastBytes)
	if !planned || f.read > maxBytes {
		return nil, &fs.PathError{Op: "read", Path: path, Err: fs.ErrPermission}
	}
	return data, nil
}
