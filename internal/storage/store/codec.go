package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/coracle/coracle/internal/storage/seal"
)

// Encoding says how a value is stored. The numbers are stored too.
type Encoding int16

// The encodings.
const (
	Plain  Encoding = 0
	Sealed Encoding = 1
)

// EncodingOf returns the mark that goes with a value as it is stored.
func EncodingOf(stored []byte) Encoding {
	if seal.Is(stored) {
		return Sealed
	}
	return Plain
}

// check refuses an unknown encoding. That is not taken for damage, which a repair would erase.
func (e Encoding) check() error {
	if e == Plain || e == Sealed {
		return nil
	}
	return fmt.Errorf("%w (a value has the encoding %d, which this build cannot read); upgrade Coracle", ErrTooNew, e)
}

// IsSealed reports whether the record's value is ciphertext. Only a store that has not been unlocked gives such records.
func (r *Record) IsSealed() bool { return seal.Is(r.Value) }

// ValueSize returns the length of the value in the clear. Tallies and history count that, so sealing changes neither.
func (r *Record) ValueSize() int {
	if r.IsSealed() {
		return max(len(r.Value)-seal.Overhead, 0)
	}
	return len(r.Value)
}

// place is what a sealed value is bound to. With the revision in it, not even an earlier state of the same object opens.
func (r *Record) place() []byte {
	place := binary.BigEndian.AppendUint64(append(make([]byte, 0, 128), 'r'), uint64(r.Revision))
	for _, part := range [...]string{r.Resource, r.Definition, r.Namespace, r.Name} {
		place = append(binary.AppendUvarint(place, uint64(len(part))), part...)
	}
	return place
}

func credentialPlace(name string) []byte { return []byte("c" + name) }

// Codec turns the values that a durable store reads into the clear, and gives it a Sealer for those that it writes.
//
// Until Unlock it is opaque: sealed values pass through as they are, which is all that a copy, a rebuild or a check
// of checksums needs. A nil Codec is opaque for good.
type Codec struct {
	keys atomic.Pointer[seal.Keyring]
	// latest spares each commit the parsing of a Sealing that has not changed.
	latest atomic.Pointer[Sealer]
}

// Unlock makes reads open sealed values, and fail with seal.ErrMissingKey if the keyring lacks their key.
func (c *Codec) Unlock(keys *seal.Keyring) {
	c.keys.Store(keys)
	c.latest.Store(nil)
}

func (c *Codec) keyring() *seal.Keyring {
	if c == nil {
		return nil
	}
	return c.keys.Load()
}

// Decode finishes the read of a record that has its key, its revision and its stored value.
// intact says whether that value has passed its checksum. A damaged value is withheld, and returned.
func (c *Codec) Decode(r *Record, encoding Encoding, intact bool) (remains []byte, err error) {
	switch err := encoding.check(); {
	case err != nil:
		return nil, err
	case !intact:
		return r.Withhold(BadChecksum), nil
	case encoding != EncodingOf(r.Value):
		return r.Withhold(NotAuthentic), nil
	case encoding == Plain || c.keyring() == nil:
		return r.Withhold(Sound), nil
	}
	value, err := open(c.keyring(), r.Value, r.place())
	switch {
	case errors.Is(err, seal.ErrNotAuthentic):
		return r.Withhold(NotAuthentic), nil
	case err != nil:
		return nil, err
	}
	r.Value = value
	return nil, nil
}

func open(keys *seal.Keyring, stored, place []byte) ([]byte, error) {
	if !seal.Is(stored) {
		return stored, nil
	}
	if keys == nil {
		keys = &seal.Keyring{}
	}
	key, err := keys.Find(seal.KeyOf(stored))
	if err != nil {
		return nil, err
	}
	return key.Open(stored, place)
}

// ErrDamagedCredentials refuses a stored credential that fails authentication.
var ErrDamagedCredentials = errors.New("the stored credentials are damaged")

// DecodeCredential returns a value of Keys in the clear. An opaque Codec fails on a sealed one.
func (c *Codec) DecodeCredential(name string, encoding Encoding, stored []byte) ([]byte, error) {
	if err := encoding.check(); err != nil {
		return nil, err
	}
	value, err := open(c.keyring(), stored, credentialPlace(name))
	if errors.Is(err, seal.ErrNotAuthentic) {
		return nil, fmt.Errorf("%w: %q: %w", ErrDamagedCredentials, name, err)
	}
	return value, err
}

// ExportCredential is DecodeCredential for Content.Secrets, which an opaque Codec fills with the values as they are stored.
//
// A damaged credential must stop no copy and no rotation, as it may have been replaced long ago. It loses its header,
// so that it is sealed again like any other value, needs its old key no more, and still fails to parse.
func (c *Codec) ExportCredential(name string, encoding Encoding, stored []byte) ([]byte, error) {
	if c.keyring() == nil {
		return stored, encoding.check()
	}
	value, err := c.DecodeCredential(name, encoding, stored)
	if errors.Is(err, ErrDamagedCredentials) {
		return stored[seal.HeaderSize:], nil
	}
	return value, err
}

// Sealer returns the way to write under a Sealing, as it is stored; nil stands for none. A store reads that inside the
// transaction that writes, so that all servers seal alike. An unlocked Codec fails if it lacks the Sealing's key.
func (c *Codec) Sealer(stored []byte) (*Sealer, error) {
	if latest := c.latest.Load(); latest != nil && bytes.Equal(latest.stored, stored) {
		return latest, nil
	}
	sealing, err := ParseSealing(stored)
	if err != nil {
		return nil, err
	}
	sealer, err := NewSealer(c.keyring(), sealing)
	if err != nil {
		return nil, err
	}
	sealer.stored = bytes.Clone(stored)
	c.latest.Store(sealer)
	return sealer, nil
}
