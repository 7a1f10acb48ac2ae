package backup

import (
	"archive/tar"
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path"
	"path/filepath"

	"filippo.io/age"
)

// The layout of an archive, which docs/backup.md describes.
const (
	format        = 1
	headerName    = "coracle-backup.json"
	checksumsName = "SHA256SUMS"
	objectsFolder = "objects"
	othersFolder  = "other-versions"
)

type header struct {
	Format int `json:"format"`
	Report
}

// WriteFile saves the snapshot as an archive that only its owner can read. The file appears, or replaces an
// earlier one, only once it is whole and on disk. With recipients it is encrypted.
func (s *Snapshot) WriteFile(ctx context.Context, name string, recipients ...age.Recipient) (err error) {
	if target, err := filepath.EvalSymlinks(name); err == nil {
		name = target
	}
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is there already, and is not a plain file", name)
	}
	file, err := os.CreateTemp(filepath.Dir(name), ".coracle-backup-*")
	if err != nil {
		return fmt.Errorf("write %s: %w", name, err)
	}
	if err = cmp.Or(s.Write(ctx, file, recipients...), file.Sync(), file.Close()); err == nil {
		err = os.Rename(file.Name(), name)
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", name, errors.Join(err, os.Remove(file.Name())))
	}
	if folder, err := os.Open(filepath.Dir(name)); err == nil {
		_, _ = folder.Sync(), folder.Close() // not every system can sync a folder
	}
	return nil
}

// Write writes the snapshot as an archive. With recipients it is encrypted.
func (s *Snapshot) Write(ctx context.Context, out io.Writer, recipients ...age.Recipient) error {
	if len(recipients) > 0 {
		encrypted, err := age.Encrypt(out, recipients...)
		if err == nil {
			err = s.Write(ctx, encrypted)
		}
		if err != nil {
			return err
		}
		return encrypted.Close()
	}
	buffered := bufio.NewWriterSize(out, 64<<10)
	zipped := gzip.NewWriter(buffered)
	archive := tar.NewWriter(zipped)
	if err := s.writeEntries(ctx, archive); err != nil {
		return err
	}
	return cmp.Or(archive.Close(), zipped.Close(), buffered.Flush())
}

func (s *Snapshot) writeEntries(ctx context.Context, archive *tar.Writer) error {
	var checksums, indented bytes.Buffer
	write := func(name string, data []byte) error {
		err := archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(data)), Mode: 0o600, ModTime: s.report.Taken})
		if err == nil {
			_, err = archive.Write(data)
		}
		return cmp.Or(ctx.Err(), err)
	}
	writeJSON := func(name string, data []byte) error {
		indented.Reset()
		if err := json.Indent(&indented, data, "", "  "); err != nil {
			return err
		}
		// Deep nesting can make the indentation many times larger than the object.
		if indented.Len() >= maxEntryBytes {
			indented.Reset()
			indented.Write(data)
		}
		indented.WriteByte('\n')
		if indented.Len() > maxEntryBytes {
			return fmt.Errorf("%s is over the %d MiB that an archive takes for one object", name, maxEntryBytes>>20)
		}
		fmt.Fprintf(&checksums, "%x  %s\n", sha256.Sum256(indented.Bytes()), name)
		return write(name, indented.Bytes())
	}
	data, err := json.Marshal(header{format, s.report})
	if err == nil {
		err = writeJSON(headerName, data)
	}
	if err != nil {
		return err
	}
	for _, it := range s.items {
		for i, f := range it.forms {
			folder := objectsFolder
			if i > 0 {
				folder = path.Join(othersFolder, segment(f.version))
			}
			data, err := s.spool.get(f.span)
			if err == nil {
				file := path.Join(folder, segment(it.groupKind().String()), segment(it.Namespace),
					segment(it.Name)+".json")
				err = writeJSON(file, data)
			}
			if err != nil {
				return err
			}
		}
	}
	return write(checksumsName, checksums.Bytes())
}

// segment makes a name fit any file system, for those who unpack an archive.
func segment(name string) string {
	const longest = 200
	escaped := url.QueryEscape(name)
	if len(escaped) > longest {
		sum := sha256.Sum256([]byte(name))
		return fmt.Sprintf("%s=%x", escaped[:longest], sum[:12])
	}
	return escaped
}
