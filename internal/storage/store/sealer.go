package store

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/coracle/coracle/internal/storage/seal"
)

// Sealer puts values into the form that one Sealing asks for.
type Sealer struct {
	Sealing
	stored []byte
	// keys is nil for an opaque Codec. key is nil then too, and if encryption is off.
	keys *seal.Keyring
	key  *seal.Key
}

// NewSealer fails unless the keyring has the key that writes. With a nil keyring, only sealing a value fails.
func NewSealer(keys *seal.Keyring, sealing Sealing) (_ *Sealer, err error) {
	s := &Sealer{Sealing: sealing, keys: keys}
	if keys != nil && sealing.Key != "" {
		s.key, err = keys.Find(sealing.Key)
	}
	return s, err
}

// seal leaves alone a value that is empty or already sealed.
func (s *Sealer) seal(value, place []byte) ([]byte, error) {
	switch {
	case len(value) == 0 || seal.Is(value):
		return value, nil
	case s.key == nil:
		return nil, fmt.Errorf("%w with the key %s, which a write needs", seal.ErrMissingKey, s.Key)
	}
	return s.key.Seal(value, place), nil
}

// Row seals a row that is about to be written, if its resource is covered: its value, or the remains of that, and its terms.
func (s *Sealer) Row(row *Row) error {
	if !s.Covers(row.Resource) {
		return nil
	}
	var valueErr, remainsErr error
	place := row.place()
	row.Value, valueErr = s.seal(row.Value, place)
	row.Remains, remainsErr = s.seal(row.Remains, place)
	row.Terms = ConcealTerms(row.Terms)
	return errors.Join(valueErr, remainsErr)
}

// ConcealTerms returns the terms of a sealed object. Unindexed takes the place of all that spell out a part of its value.
func ConcealTerms(terms []string) (concealed []string) {
	if slices.ContainsFunc(terms, func(term string) bool { return term != Protected }) {
		concealed = append(concealed, Unindexed)
	}
	if slices.Contains(terms, Protected) {
		concealed = append(concealed, Protected)
	}
	return concealed
}

// Credential returns a value of Keys as it is to be stored.
func (s *Sealer) Credential(name string, value []byte) ([]byte, error) {
	if s.Key == "" || name == SealingName {
		return value, nil
	}
	return s.seal(value, credentialPlace(name))
}

// Content returns exported content, which must be in the clear, as a store with this Sealing is to import it.
func (s *Sealer) Content(content Content) (_ Content, err error) {
	// An upgrade derives terms from the values, so it comes first.
	content = Upgrade(content)
	credentials := map[string][]byte{}
	for name, value := range content.Secrets {
		if credentials[name], err = s.Credential(name, value); err != nil {
			return content, err
		}
	}
	credentials[SealingName] = s.Finished(time.Now()).Stored()
	rows := content.Rows
	content.Secrets = credentials
	content.Rows = func(yield func(Row, error) bool) {
		rows(func(row Row, err error) bool {
			if err == nil {
				err = s.Row(&row)
			}
			return yield(row, err)
		})
	}
	return content, nil
}

// Reseal brings the stored value of a record into line with the Sealing. intact says whether it passes its checksum,
// and the result whether it is to pass it afterwards: damage is never made to look sound.
//
// A damaged value in the clear is sealed like any other. A damaged sealed one stays as it is, and one that fails
// authentication is to fail its checksum from now on, so that it is still known as damage when its key has gone.
func (s *Sealer) Reseal(r *Record, intact bool) (stillIntact bool, err error) {
	if r.IsSealed() && !intact {
		return false, nil
	}
	value, err := open(s.keys, r.Value, r.place())
	if errors.Is(err, seal.ErrNotAuthentic) {
		return false, nil
	}
	if err == nil && s.Covers(r.Resource) {
		value, err = s.seal(value, r.place())
	}
	r.Value = value
	return intact, err
}

// ResealCredential is Reseal for a value of Keys.
func (s *Sealer) ResealCredential(name string, stored []byte) ([]byte, error) {
	var codec Codec
	codec.Unlock(s.keys)
	value, err := codec.ExportCredential(name, EncodingOf(stored), stored)
	if err != nil {
		return nil, err
	}
	return s.Credential(name, value)
}
