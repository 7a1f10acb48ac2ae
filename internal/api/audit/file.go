package audit

import (
	"bytes"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"
)

// Rotation says when a log's file is set aside, and how long it is then kept. A limit of zero is none.
type Rotation struct {
	MaxBytes   int64
	MaxBackups int
	MaxAge     time.Duration
	Compress   bool
}

// File appends lines to a file, and rotates that between two lines. Write is for one goroutine.
type File struct {
	path     string
	rotation Rotation
	logger   *slog.Logger

	// mu guards file and closed against a Close that comes while a write hangs.
	mu     sync.Mutex
	file   *os.File
	closed bool

	info fs.FileInfo
	size int64
	// midLine is set if the last byte written was not the end of a line.
	midLine bool
	// stuck is set if the last rotation has failed.
	stuck bool
	// checked is when the path was last seen to name the file.
	checked time.Time
	// tidying compresses and deletes backups, one pass at a time.
	tidying sync.WaitGroup
	tidyMu  sync.Mutex
}

// OpenFile opens a log's file, which only its owner may read. A device or a pipe is not rotated.
func OpenFile(path string, rotation Rotation, logger *slog.Logger) (*File, error) {
	f := &File{path: path, rotation: rotation, logger: logger}
	if err := f.open(); err != nil {
		return nil, err
	}
	if f.rotates() {
		f.tidying.Go(f.tidy)
	}
	return f, nil
}

func (f *File) open() error {
	if err := os.MkdirAll(filepath.Dir(f.path), 0o700); err != nil {
		return err
	}
	// Without O_NONBLOCK, a named pipe that nobody reads would hold up the start for ever.
	file, err := os.OpenFile(f.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE|syscall.O_NONBLOCK, 0o600)
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err != nil {
		return errors.Join(err, file.Close())
	}
	f.info, f.size, f.checked = info, info.Size(), time.Now()
	if info.Mode().IsRegular() && endsMidLine(f.path, f.size) {
		if _, err := file.WriteString("\n"); err != nil {
			return errors.Join(err, file.Close())
		}
		f.size++
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return errors.Join(fs.ErrClosed, file.Close())
	}
	f.file = file
	return nil
}

// endsMidLine finds the torn line that a crash can leave, which must not swallow the next event.
func endsMidLine(path string, size int64) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	var last [1]byte
	_, err = file.ReadAt(last[:], size-1)
	return err == nil && last[0] != '\n'
}

// rotates is false for a link too: /dev/stdout leads to a regular file when the output is redirected.
func (f *File) rotates() bool {
	info, err := os.Lstat(f.path)
	return err == nil && info.Mode().IsRegular()
}

// Write implements io.Writer.
func (f *File) Write(lines []byte) (written int, err error) {
	for written < len(lines) {
		rest := lines[written:]
		if !f.midLine {
			if err := f.prepare(bytes.IndexByte(rest, '\n') + 1); err != nil {
				return written, err
			}
		}
		count, err := f.current().Write(f.fitting(rest))
		written, f.size = written+count, f.size+int64(count)
		if count > 0 {
			f.midLine = rest[count-1] != '\n'
		}
		if err != nil {
			// If somebody makes room by deleting the file, only a new one can have it.
			if f.isReplaced() {
				f.midLine = false
			}
			return written, err
		}
	}
	return written, nil
}

func (f *File) current() *os.File {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.file
}

// fitting returns the whole lines that the file has room for, and at least one.
func (f *File) fitting(lines []byte) []byte {
	room := max(0, f.rotation.MaxBytes-f.size)
	if f.rotation.MaxBytes == 0 || int64(len(lines)) <= room {
		return lines
	}
	end := max(bytes.LastIndexByte(lines[:room], '\n'), bytes.IndexByte(lines, '\n'))
	if end < 0 {
		return lines
	}
	return lines[:end+1]
}

func (f *File) isReplaced() bool {
	named, err := os.Stat(f.path)
	return errors.Is(err, fs.ErrNotExist) || (err == nil && !os.SameFile(named, f.info))
}

// prepare leaves a file open that has room for the next line.
func (f *File) prepare(lineBytes int) error {
	file := f.current()
	if file != nil && time.Since(f.checked) > time.Second {
		// Another program, such as logrotate, may have moved the file or emptied it.
		f.checked = time.Now()
		if f.isReplaced() {
			return errors.Join(f.closeFile(), f.open())
		}
		if info, err := file.Stat(); err == nil {
			f.size = info.Size()
		}
	}
	if file == nil {
		return f.open()
	}
	if f.rotation.MaxBytes == 0 || f.size == 0 || f.size+int64(lineBytes) <= f.rotation.MaxBytes {
		return nil
	}
	if !f.rotates() {
		f.size = 0
		return nil
	}
	// Windows cannot rename an open file.
	if err := f.closeFile(); err != nil {
		return err
	}
	failure := os.Rename(f.path, f.backupPath())
	if err := f.open(); err != nil {
		return err
	}
	if failure == nil {
		f.stuck = false
		f.tidying.Go(f.tidy)
		return nil
	}
	// A file that is a mount point, or in a folder that is read-only, keeps growing, which is better than losing events.
	if !f.stuck {
		f.logger.Warn("cannot rotate the audit log, so it grows past its limit", "error", failure)
	}
	f.stuck, f.size = true, 0 // the next look at the path brings another try
	return nil
}

func (f *File) closeFile() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	file := f.file
	f.file = nil
	if file == nil {
		return nil
	}
	return file.Close()
}

// Close implements io.Closer.
func (f *File) Close() error {
	f.mu.Lock()
	f.closed = true
	f.mu.Unlock()
	err := f.closeFile()
	f.tidying.Wait()
	return err
}
