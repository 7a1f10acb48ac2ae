package audit

import (
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// The backups of audit.log are named as kube-apiserver's are: audit-2006-01-02T15-04-05.000.log, in UTC.
const (
	backupLayout = "2006-01-02T15-04-05.000"
	compressed   = ".gz"
)

type backup struct {
	path string
	made time.Time
}

func (f *File) backupAffixes() (prefix, suffix string) {
	suffix = filepath.Ext(f.path)
	return strings.TrimSuffix(filepath.Base(f.path), suffix) + "-", suffix
}

// backupPath returns a name that is later than every backup's, also after two rotations in one millisecond.
func (f *File) backupPath() string {
	made := time.Now().UTC().Truncate(time.Millisecond)
	if existing, _ := f.backups(); len(existing) > 0 && !made.After(existing[0].made) {
		made = existing[0].made.Add(time.Millisecond)
	}
	prefix, suffix := f.backupAffixes()
	return filepath.Join(filepath.Dir(f.path), prefix+made.Format(backupLayout)+suffix)
}

// backups lists the backups, newest first.
func (f *File) backups() (found []backup, err error) {
	dir := filepath.Dir(f.path)
	entries, err := os.ReadDir(dir)
	prefix, suffix := f.backupAffixes()
	for _, entry := range slices.Backward(entries) {
		rest, hasPrefix := strings.CutPrefix(entry.Name(), prefix)
		stamp, hasSuffix := strings.CutSuffix(strings.TrimSuffix(rest, compressed), suffix)
		made, err := time.Parse(backupLayout, stamp)
		if hasPrefix && hasSuffix && err == nil {
			found = append(found, backup{path: filepath.Join(dir, entry.Name()), made: made})
		}
	}
	return found, err
}

// tidy deletes the backups that are too many or too old, and compresses the others.
func (f *File) tidy() {
	f.tidyMu.Lock()
	defer f.tidyMu.Unlock()
	backups, err := f.backups()
	limits := f.rotation
	for i, b := range backups {
		switch {
		case limits.MaxBackups > 0 && i >= limits.MaxBackups, limits.MaxAge > 0 && time.Since(b.made) > limits.MaxAge:
			err = errors.Join(err, os.Remove(b.path))
		case limits.Compress && !strings.HasSuffix(b.path, compressed):
			err = errors.Join(err, compress(b.path))
		}
	}
	if err != nil {
		f.logger.Warn("cannot tidy the backups of the audit log", "error", err)
	}
}

// compress replaces a file with its gzip form, which gets its name only once it is whole and durable.
func compress(path string) error {
	plain, err := os.Open(path)
	if err != nil {
		return err
	}
	draft := path + compressed + ".part"
	out, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return errors.Join(err, plain.Close())
	}
	zipped := gzip.NewWriter(out)
	_, err = io.Copy(zipped, plain)
	if err := errors.Join(err, plain.Close(), zipped.Close(), out.Sync(), out.Close()); err != nil {
		return errors.Join(err, os.Remove(draft))
	}
	if err := os.Rename(draft, path+compressed); err != nil {
		return err
	}
	return os.Remove(path)
}
