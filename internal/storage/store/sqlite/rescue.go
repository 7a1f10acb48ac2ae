package sqlite

import (
	"context"
	"encoding/binary"
	"errors"
	"io/fs"
	"os"

	codes "modernc.org/sqlite/lib"
)

// On a disk with no free space, SQLite can be stuck for good: a write needs room in the write-ahead log, the log
// is emptied only by a checkpoint, and the checkpoint needs room for the pages that the log adds to the database.
// A rescue is a checkpoint that needs no such room. It copies the log's pages from the last to the first, and
// shortens the log as it goes. The log has another name meanwhile, so that the next start finishes the work after a crash.

// The layout of a write-ahead log: a header, and then frames, each of which is a header and a page.
const (
	walHeaderSize   = 32
	walPageSizeAt   = 8 // in the log's header
	frameHeaderSize = 24
)

func (s *Store) rescuePath() string { return s.path + "-rescue" }

func (s *Store) requireNoRescue() error {
	if fileSize(s.rescuePath()) > 0 {
		return errors.New("its recovery from a full disk has not finished; start a server on the folder first")
	}
	return nil
}

// rescue empties the write-ahead log if SQLite has no room to. No connection of this store may be open.
func (s *Store) rescue(ctx context.Context) error {
	logSize := fileSize(s.path + "-wal")
	if volumeOf(s.path).available < logSize+leastWorkingSpace {
		if err := removeIfPresent(s.reservePath()); err != nil {
			return err
		}
	}
	if logSize > 0 && fileSize(s.path) > 0 && volumeOf(s.path).available < logSize+leastWorkingSpace {
		extent, stuck, err := s.tryCheckpoint(ctx)
		if err != nil {
			return err
		}
		if stuck {
			s.log.Warn("the disk is full; moving the write-ahead log into the database piece by piece", "file", s.path)
			if err := s.beginRescue(extent); err != nil {
				return err
			}
		}
	}
	return s.finishRescue()
}

// walExtent is the committed part of a write-ahead log.
type walExtent struct {
	frames int64
	// pages is the size of the database after the last commit.
	pages, pageSize int64
}

func (tx *transaction) walExtent() walExtent {
	extent := walExtent{pages: tx.integer(`PRAGMA page_count`), pageSize: tx.integer(`PRAGMA page_size`)}
	for r := range tx.rows(`PRAGMA wal_checkpoint(NOOP)`) {
		_, extent.frames = r.flag(), r.integer()
	}
	return extent
}

// tryCheckpoint reports whether a checkpoint fails for lack of space, while no other process has the database open.
func (s *Store) tryCheckpoint(ctx context.Context) (extent walExtent, stuck bool, err error) {
	// In exclusive mode SQLite needs no shared-memory file, and is refused if there is any other connection.
	c, err := connect(ctx, s.path, "locking_mode = EXCLUSIVE", "synchronous = FULL", "fullfsync = 1")
	if err != nil {
		return extent, false, nil //nolint:nilerr // it is left for the ordinary opening to meet
	}
	tx := c.session(ctx)
	extent = tx.walExtent()
	if tx.err == nil {
		stuck = resultCode(c.run(ctx, `PRAGMA wal_checkpoint(TRUNCATE)`)) == codes.SQLITE_FULL
	}
	// Any other failure is left for the ordinary opening to meet. Closing tries the checkpoint once more.
	err = c.close()
	return extent, stuck && fileSize(s.path+"-wal") > 0, err
}

// beginRescue takes the log away from SQLite. Up to the rename, every step leaves files that SQLite reads as before.
func (s *Store) beginRescue(extent walExtent) error {
	log := s.path + "-wal"
	// This file is only an index of the log. Its space is what the first pages are copied into.
	if err := removeIfPresent(s.path + "-shm"); err != nil {
		return err
	}
	if err := resize(log, walHeaderSize+extent.frames*(frameHeaderSize+extent.pageSize)); err != nil {
		return err
	}
	// A page that was freed before it was ever written is in no frame, but the file has to be long enough for it.
	if err := resize(s.path, max(fileSize(s.path), extent.pages*extent.pageSize)); err != nil {
		return err
	}
	if err := os.Rename(log, s.rescuePath()); err != nil {
		return err
	}
	return syncFolder(s.path)
}

func resize(path string, size int64) error {
	if err := os.Truncate(path, size); err != nil {
		return err
	}
	return syncPath(path, os.O_RDWR)
}

// finishRescue moves a log that beginRescue has taken into the database, if there is one. It can be cut off at any point.
func (s *Store) finishRescue() error {
	file, err := os.OpenFile(s.rescuePath(), os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	log, err := readRescuedLog(file)
	if err == nil {
		err = log.moveInto(s.path)
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	if err := os.Remove(s.rescuePath()); err != nil {
		return err
	}
	return syncFolder(s.path)
}

// rescuedLog is a write-ahead log that has only committed frames, and at most one for each page.
type rescuedLog struct {
	file     *os.File
	pageSize int64
	// pages has the page number of each frame, or 0 if a later frame has replaced it.
	pages []uint32
}

func (l *rescuedLog) offset(frame int) int64 {
	return walHeaderSize + int64(frame)*(frameHeaderSize+l.pageSize)
}

// readRescuedLog also erases the page numbers of replaced frames in the file.
// Otherwise, after a crash, they would be copied over the later frames that had been cut off by then.
func readRescuedLog(file *os.File) (*rescuedLog, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	var number, erased [4]byte
	if _, err := file.ReadAt(number[:], walPageSizeAt); err != nil {
		return nil, err
	}
	l := &rescuedLog{file: file, pageSize: int64(binary.BigEndian.Uint32(number[:]))}
	l.pages = make([]uint32, (info.Size()-walHeaderSize)/(frameHeaderSize+l.pageSize))
	seen := map[uint32]bool{}
	for frame := len(l.pages) - 1; frame >= 0; frame-- {
		if _, err := file.ReadAt(number[:], l.offset(frame)); err != nil {
			return nil, err
		}
		page := binary.BigEndian.Uint32(number[:])
		if !seen[page] {
			seen[page] = true
			l.pages[frame] = page
		} else if _, err := file.WriteAt(erased[:], l.offset(frame)); err != nil {
			return nil, err
		}
	}
	return l, file.Sync()
}

func (l *rescuedLog) moveInto(path string) (err error) {
	database, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, database.Close()) }()
	for len(l.pages) > 0 {
		before := len(l.pages)
		// Copying usually stops for lack of space, which cutting the copied frames off then provides.
		err := l.copyLastFrames(database)
		if len(l.pages) == before {
			return err
		}
		if err := database.Sync(); err != nil {
			return err
		}
		if err := l.file.Truncate(l.offset(len(l.pages))); err != nil {
			return err
		}
		if err := l.file.Sync(); err != nil {
			return err
		}
	}
	return nil
}

// copyLastFrames copies frames, and takes them off l.pages, until none is left or one fails.
func (l *rescuedLog) copyLastFrames(database *os.File) error {
	content := make([]byte, l.pageSize)
	for frame := len(l.pages) - 1; frame >= 0; frame-- {
		if page := int64(l.pages[frame]); page != 0 {
			if _, err := l.file.ReadAt(content, l.offset(frame)+frameHeaderSize); err != nil {
				return err
			}
			if _, err := database.WriteAt(content, (page-1)*l.pageSize); err != nil {
				return err
			}
		}
		l.pages = l.pages[:frame]
	}
	return nil
}
