package coracle

import (
	"context"

	"github.com/coracle/coracle/internal/storage/store"
)

// EncryptionReport tells how a store is encrypted.
type EncryptionReport struct {
	// Key is the ID of the key that new values are sealed with. It is empty while encryption is being turned off.
	Key string `json:"key,omitempty"`
	// Resources are those whose objects are encrypted, beside the credentials.
	Resources []string `json:"resources,omitempty"`
	// Finished is false while records from before the last change of these settings may be left.
	Finished bool `json:"finished"`
	// NeededKeys has the IDs of the keys without which the store cannot be read. Any other key can be retired.
	NeededKeys []string `json:"neededKeys"`
	// Opened is false if no key file was given. The credentials were not checked then,
	// and the encrypted records only against their checksums.
	Opened bool `json:"opened"`
}

// unlockToRead gives a store the keys of a file, if one is named. Without one, sealed values are read as they are stored.
func unlockToRead(ctx context.Context, s store.Sealable, keyFile string) (*encryption, error) {
	keys, err := loadKeys(keyFile)
	if err != nil {
		return nil, err
	}
	e := &encryption{keys: keys, store: s}
	if keys.HasFile() {
		e.sealing, err = store.Unlock(ctx, s, keys)
	} else {
		e.sealing, err = s.Sealing(ctx)
	}
	return e, err
}

// describe returns nil for a store that has nothing encrypted.
func (e *encryption) describe() *EncryptionReport {
	needed := e.sealing.NeededKeys()
	if len(needed) == 0 {
		return nil
	}
	return &EncryptionReport{
		Key: e.sealing.Key, Resources: e.sealing.Resources, Finished: !e.sealing.Rewriting, NeededKeys: needed,
		Opened: e.keys.HasFile(),
	}
}

// forCopy returns exported content as a copy is to have it: sealed with the first key of the file, or else unchanged.
func (e *encryption) forCopy(content store.Content, resources []string) (store.Content, error) {
	if !e.keys.HasFile() {
		return content, nil
	}
	source, err := store.ParseSealing(content.Secrets[store.SealingName])
	if err != nil {
		return content, err
	}
	sealing := source.With(e.keys.Writer(), resources)
	if err := checkRemovals(sealing, resources); err != nil {
		return content, err
	}
	sealer, err := store.NewSealer(e.keys, sealing)
	if err != nil {
		return content, err
	}
	return sealer.Content(content)
}

// sealRemains seals the bytes of a damaged record again, so that a repair does not save them in the clear.
func (e *encryption) sealRemains(row *store.Row) error {
	if !e.keys.HasFile() {
		return nil
	}
	sealer, err := store.NewSealer(e.keys, e.sealing)
	if err != nil {
		return err
	}
	return sealer.Row(row)
}
