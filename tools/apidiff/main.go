// Command apidiff fails if a public package in the current folder has an incompatible change since a commit.
//
//	apidiff COMMIT
//
// It calls the library behind golang.org/x/exp/cmd/apidiff. That command exits with 0 whatever it finds,
// and type-checks every dependency from source, where this one reads them from the build cache.
package main

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: apidiff COMMIT")
		os.Exit(2)
	}
	if err := compare(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "apidiff:", err)
		os.Exit(1)
	}
}

func compare(commit string) error {
	dir, err := os.MkdirTemp("", "apidiff-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := extract(commit, dir); err != nil {
		return fmt.Errorf("read the commit %s, which a shallow clone may lack: %w", commit, err)
	}
	// The release has to be compiled, but only for its types, so optimization and inlining are turned off.
	released, err := loadPublic(dir, "-gcflags=./...=-N -l -dwarf=false")
	if err != nil {
		return fmt.Errorf("load the commit %s: %w", commit, err)
	}
	current, err := loadPublic(".")
	if err != nil {
		return fmt.Errorf("load the working tree: %w", err)
	}
	var breaks []string
	for _, change := range apidiff.ModuleChanges(released, current).Changes {
		if !change.Compatible {
			breaks = append(breaks, change.Message)
		}
	}
	if len(breaks) > 0 {
		slices.Sort(breaks)
		return fmt.Errorf("these changes break programs that were written for %s:\n%s", commit, strings.Join(breaks, "\n"))
	}
	fmt.Printf("the %d public packages of %s have no incompatible change\n", len(released.Packages), commit)
	return nil
}

// extract writes the files of a commit to dir.
func extract(commit, dir string) error {
	git := exec.Command("git", "archive", "--format=zip", "--end-of-options", commit)
	git.Stderr = os.Stderr
	archive, err := git.Output()
	if err != nil {
		return err
	}
	files, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return err
	}
	return os.CopyFS(dir, files)
}

// loadPublic returns the types of the packages that another module can import from the one in dir.
func loadPublic(dir string, buildFlags ...string) (*apidiff.Module, error) {
	all, err := packages.Load(&packages.Config{Dir: dir, Mode: packages.NeedName | packages.NeedFiles}, "./...")
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, pkg := range all {
		internal := slices.Contains(strings.Split(pkg.PkgPath, "/"), "internal")
		if !internal && pkg.Name != "main" && len(pkg.GoFiles) > 0 {
			paths = append(paths, pkg.PkgPath)
		}
	}
	if len(paths) == 0 {
		return nil, errors.New("there is no public package")
	}
	config := &packages.Config{
		Dir:        dir,
		Mode:       packages.NeedName | packages.NeedTypes | packages.NeedModule,
		BuildFlags: buildFlags,
	}
	public, err := packages.Load(config, paths...)
	if err != nil {
		return nil, err
	}
	if packages.PrintErrors(public) > 0 {
		return nil, errors.New("it does not compile")
	}
	module := &apidiff.Module{Path: public[0].Module.Path}
	for _, pkg := range public {
		module.Packages = append(module.Packages, pkg.Types)
	}
	return module, nil
}
