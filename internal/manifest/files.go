package manifest

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/coracle/coracle/internal/manifest/kustomize"
)

// maxFileBytes bounds one file, or standard input.
const maxFileBytes = 256 << 20

// fileSystem is the disk, or a file system such as an embedded one. Its paths have the separator of the system.
type fileSystem interface {
	kustomize.Files
	ReadDir(name string) ([]fs.DirEntry, error)
}

type disk struct{}

func (disk) Stat(name string) (fs.FileInfo, error)      { return os.Stat(name) }
func (disk) ReadDir(name string) ([]fs.DirEntry, error) { return os.ReadDir(name) }
func (disk) ReadFile(name string) ([]byte, error)       { return readAndClose(os.Open(name)) }

func (disk) Resolve(name string) (string, error) {
	absolute, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

// rooted lets absolute paths name the files of an fs.FS, as kustomize needs.
type rooted struct{ fsys fs.FS }

func (rooted) inner(name string) string {
	return path.Clean("./" + strings.TrimLeft(filepath.ToSlash(name), "/"))
}

func (r rooted) Stat(name string) (fs.FileInfo, error)      { return fs.Stat(r.fsys, r.inner(name)) }
func (r rooted) ReadDir(name string) ([]fs.DirEntry, error) { return fs.ReadDir(r.fsys, r.inner(name)) }
func (r rooted) ReadFile(name string) ([]byte, error) {
	return readAndClose(r.fsys.Open(r.inner(name)))
}

func (r rooted) Resolve(name string) (string, error) {
	_, err := r.Stat(name)
	return filepath.FromSlash(path.Join("/", r.inner(name))), err
}

func readAndClose(file io.ReadCloser, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return readBounded(file)
}

func readBounded(from io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(from, maxFileBytes+1))
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("it has more than %d MiB; split it", maxFileBytes>>20)
	}
	return data, err
}
