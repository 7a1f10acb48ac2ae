// Package envtest lets the coracle binary stand in for the etcd and the kube-apiserver that
// controller-runtime's envtest runs.
package envtest

import (
	"bytes"
	"context"
	"debug/buildinfo"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	utilversion "k8s.io/apimachinery/pkg/util/version"

	"github.com/coracle/coracle/internal/release"
)

const (
	etcd      = "etcd"
	apiserver = "kube-apiserver"
	// versionFile lies beside the programs.
	versionFile = "kubernetes-version"
)

// Program returns the program that the binary is when it is run by the given path, or nil if it is itself.
func Program(path string) func(ctx context.Context, args []string, log io.Writer) error {
	switch strings.TrimSuffix(filepath.Base(path), ".exe") {
	case etcd:
		return runEtcd
	case apiserver:
		return runAPIServer
	}
	return nil
}

// Install puts the two programs into a folder, and beside them the kubectl of the PATH if there is one.
// They are copies, as the running binary may be a temporary one. They stand for the given Kubernetes
// version, or else for the nearest to one in the folder's name, or else for the latest.
func Install(dir, version string, log io.Writer) error {
	named, isDownload := strings.CutSuffix(filepath.Base(dir), "-"+runtime.GOOS+"-"+runtime.GOARCH)
	if isDownload && version == "" {
		version = nearestVersion(named, log)
	}
	if _, err := release.NewAPI(version, nil); err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	binary, err := os.ReadFile(self)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	paths := []string{programPath(dir, apiserver), programPath(dir, etcd)}
	for _, path := range paths {
		if err := checkOurs(path, binary); err != nil {
			return err
		}
	}
	for _, path := range paths {
		if present, _ := os.ReadFile(path); !bytes.Equal(present, binary) {
			if err := replace(path, binary, 0o755); err != nil {
				return err
			}
		}
	}
	if err := replace(filepath.Join(dir, versionFile), []byte(version), 0o644); err != nil {
		return err
	}
	linkKubectl(programPath(dir, "kubectl"))
	if _, err := os.Stat(programPath(dir, "kubectl")); err != nil && isDownload {
		return fmt.Errorf("%s has no kubectl, so envtest would try to download the real programs; put one on the PATH", dir)
	}
	return nil
}

// nearestVersion returns the version to stand for in place of a named one, and says so if that is another.
// It returns nothing for a name that is no version.
func nearestVersion(named string, log io.Writer) string {
	if _, err := release.NewAPI(named, nil); err == nil {
		return named
	}
	parsed, err := utilversion.ParseGeneric(named)
	if err != nil {
		return ""
	}
	nearest := fmt.Sprintf("1.%d", min(max(parsed.Minor(), release.Oldest), release.Latest))
	_, _ = fmt.Fprintf(log, "coracle: the folder names Kubernetes %s, which Coracle lacks; it will stand for %s, "+
		"unless --kubernetes-version chooses another\n", named, nearest)
	return nearest
}

// installedVersion returns the Kubernetes version that Install was given for the running program, if any.
func installedVersion() string {
	self, err := os.Executable()
	if err != nil {
		return ""
	}
	version, _ := os.ReadFile(filepath.Join(filepath.Dir(self), versionFile)) // an earlier release wrote none
	return strings.TrimSpace(string(version))
}

func programPath(dir, name string) string {
	if runtime.GOOS == "windows" {
		name += ".exe"
	}
	return filepath.Join(dir, name)
}

// checkOurs refuses to overwrite a program that is not some build of this one.
func checkOurs(path string, binary []byte) error {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	own, err := buildinfo.Read(bytes.NewReader(binary))
	if err != nil {
		return err
	}
	if present, err := buildinfo.ReadFile(path); err != nil || present.Path != own.Path {
		return fmt.Errorf("%s exists and is not Coracle; choose another folder", path)
	}
	return nil
}

// replace writes by rename, as another test run may be starting the program.
func replace(path string, content []byte, mode fs.FileMode) error {
	draft, err := os.CreateTemp(filepath.Dir(path), ".draft-")
	if err != nil {
		return err
	}
	_, err = draft.Write(content)
	if err = errors.Join(err, draft.Chmod(mode), draft.Close()); err == nil {
		err = os.Rename(draft.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(draft.Name()))
	}
	return nil
}

// linkKubectl does its best: few suites run kubectl, and one that does says so when it is missing.
func linkKubectl(path string) {
	found, err := exec.LookPath("kubectl")
	if _, present := os.Stat(path); present == nil || err != nil {
		return
	}
	_ = os.Remove(path) // a link to one that has gone
	_ = os.Symlink(found, path)
}
