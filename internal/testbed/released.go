package testbed

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// released is the commit of the last release that wrote format 1.
const released = "15263e09c013801b125417ecb99ecca3788ea3af"

// ErrNoHistory means that the released commit is out of reach, as in a shallow clone or a source archive.
var ErrNoHistory = errors.New("the released commit is not in this copy's git history")

// BuildReleased compiles the coracle command of the released commit into dir, as coracle-released.
func BuildReleased(ctx context.Context, dir string) (string, error) {
	// In a subfolder, git archive would take only that folder.
	top, err := exec.CommandContext(ctx, "git", "rev-parse", "--show-toplevel").Output()
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrNoHistory, err)
	}
	export := exec.CommandContext(ctx, "git", "archive", "--format=zip", released)
	export.Dir = strings.TrimSpace(string(top))
	archive, err := export.Output()
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrNoHistory, err)
	}
	files, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return "", err
	}
	source := filepath.Join(dir, "released")
	if err := os.CopyFS(source, files); err != nil {
		return "", err
	}
	binary := filepath.Join(dir, "coracle-released")
	build := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-o", binary, "./cmd/coracle")
	build.Dir = source
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build the released coracle: %w: %s", err, output)
	}
	return binary, os.RemoveAll(source)
}
