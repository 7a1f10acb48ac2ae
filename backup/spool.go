package backup

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
)

// spool holds the manifests of a snapshot: the first in memory, and the rest in a temporary file. As some are
// Secrets, the file has no name where the system allows that, and its key is only ever in memory.
// Once the last is added, any number of goroutines can read.
type spool struct {
	held     [][]byte
	heldSize int

	file     *os.File
	fileSize int64
	key      cipher.Block
	unlinked bool
}

// span is where a manifest is: at an index in memory, or at an offset in the file.
type span struct {
	at     int64
	size   int32
	inFile bool
}

const spoolMemory = 16 << 20

// add stores a manifest. It keeps or overwrites data, so the caller must not use that again.
func (s *spool) add(data []byte) (span, error) {
	if s.heldSize+cap(data) <= spoolMemory {
		s.held, s.heldSize = append(s.held, data), s.heldSize+cap(data)
		return span{at: int64(len(s.held) - 1)}, nil
	}
	if s.file == nil {
		if err := s.open(); err != nil {
			return span{}, fmt.Errorf("make a temporary file: %w", err)
		}
	}
	place := span{at: s.fileSize, size: int32(len(data)), inFile: true}
	s.crypt(place, data)
	if _, err := s.file.WriteAt(data, place.at); err != nil {
		return span{}, fmt.Errorf("write to a temporary file: %w", err)
	}
	s.fileSize += int64(len(data))
	return place, nil
}

func (s *spool) open() (err error) {
	key := make([]byte, 32)
	_, _ = rand.Read(key) // it never fails
	if s.key, err = aes.NewCipher(key); err != nil {
		return err
	}
	if s.file, err = os.CreateTemp("", "coracle-snapshot-"); err == nil {
		s.unlinked = os.Remove(s.file.Name()) == nil
	}
	return err
}

// crypt encrypts or decrypts in place, with AES-CTR. The offset is the upper half of the counter,
// so no two manifests share a key stream.
func (s *spool) crypt(place span, data []byte) {
	counter := make([]byte, aes.BlockSize)
	binary.BigEndian.PutUint64(counter, uint64(place.at))
	cipher.NewCTR(s.key, counter).XORKeyStream(data, data)
}

func (s *spool) get(place span) ([]byte, error) {
	switch {
	case !place.inFile && place.at < int64(len(s.held)):
		return s.held[place.at], nil
	case s.file == nil:
		return nil, errors.New("the snapshot is closed")
	}
	data := make([]byte, place.size)
	if _, err := s.file.ReadAt(data, place.at); err != nil {
		return nil, err
	}
	s.crypt(place, data)
	return data, nil
}

func (s *spool) close() (err error) {
	if s.file != nil {
		err = s.file.Close()
		if !s.unlinked {
			err = errors.Join(err, os.Remove(s.file.Name()))
		}
	}
	*s = spool{}
	return err
}
