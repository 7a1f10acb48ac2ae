package sqlite

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// unlimited stands for a size that has no bound. It is small enough that sums of it do not overflow.
const unlimited = 1 << 60

// volume is the file system that holds the database, in bytes.
type volume struct {
	size, available int64
	// fileLimit is the largest file that this process may write.
	fileLimit int64
}

// volumeOf takes a file system that does not tell its size, as some network mounts do not, for an unlimited one.
func volumeOf(file string) volume {
	v, err := measureVolume(filepath.Dir(file))
	if err != nil || v.size == 0 {
		return volume{size: unlimited, available: unlimited, fileLimit: unlimited}
	}
	return v
}

// space is how much the store may still write. All sizes are in bytes.
type space struct {
	// capacity is the most that the database could ever take.
	capacity int64
	// working is what a transaction can add to the write-ahead log, and still be checkpointed.
	working int64
	// free is what the database can grow by, and leave the whole reserve, whether or not that has its file.
	free int64
	// reserved is the size of the reserve's file.
	reserved int64
	// freePages counts the unused pages inside the database.
	freePages, pageSize int64
}

// reserve is the space that only deletes, and the work of freeing space, may use.
func (sp space) reserve() int64 { return min(sp.capacity/8, 8<<20) }

// historyMargin is the free space below which history is given up.
func (sp space) historyMargin() int64 { return min(sp.capacity/8, 64<<20) }

// writeMargin is the free space below which the watch window is given up, and then writes are refused.
func (sp space) writeMargin() int64 { return min(sp.capacity/32, 4<<20) }

func (s *Store) measure(ctx context.Context) (space, error) {
	var sp space
	var pages int64
	err := s.readers.snapshot(ctx, func(tx *transaction) {
		pages = tx.integer(`PRAGMA page_count`)
		sp.freePages, sp.pageSize = tx.integer(`PRAGMA freelist_count`), tx.integer(`PRAGMA page_size`)
	})
	if err != nil {
		return sp, err
	}
	v := volumeOf(s.path)
	size := pages * sp.pageSize
	// Pages that are only in the write-ahead log will take their space again at the next checkpoint.
	available := v.available - max(0, size-fileSize(s.path))
	sp.capacity = min(v.size, v.fileLimit)
	sp.working = min(available, v.fileLimit)
	sp.reserved = fileSize(s.reservePath())
	sp.free = min(available+sp.reserved, v.fileLimit-size) - sp.reserve()
	return sp, nil
}

// fileSize is 0 for a file that does not exist.
func fileSize(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}

func (s *Store) reservePath() string { return s.path + "-reserve" }

// fitReserve sizes the reserve's file: as large as the reserve, but so that the given working space is left.
// The file keeps other programs from taking the space, and is made only once the volume is nearly full.
func (s *Store) fitReserve(sp space, working int64) error {
	const nearlyFull = 1 << 30
	size := min(sp.reserve(), max(0, sp.reserved+sp.working-working))
	switch {
	case size < sp.reserved:
		return os.Truncate(s.reservePath(), size)
	case size == sp.reserved, sp.working > nearlyFull:
		return nil
	}
	file, err := os.OpenFile(s.reservePath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	// Zeros would take no space on a file system that compresses.
	_, err = io.CopyN(file, rand.Reader, size-sp.reserved)
	return errors.Join(err, file.Close())
}

func removeIfPresent(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
