package coracle

import (
	"context"
	"errors"
	"fmt"

	"github.com/coracle/coracle/internal/storage/store"
)

// CopyStore copies all of one store into another that has never been used: objects with their
// UIDs and resourceVersions, history and credentials. Each is a data folder or a postgres:// URL.
// Servers may go on using the source, and the copy is of one moment. It is made whole or not at all.
// The source keeps its format, and the copy has the current one.
// A damaged record is copied without its value, and so stays damaged.
// The copy is then made, and the error is a [*DamageError].
// What is encrypted stays so, under the same keys.
// If progress is not nil, it is told the revision that the copy has reached, and the last one.
func CopyStore(ctx context.Context, from, to string, progress func(reached, last int64)) error {
	return CopyStoreWith(ctx, from, to, CopyOptions{Progress: progress})
}

// CopyOptions are the choices of [CopyStoreWith].
type CopyOptions struct {
	// EncryptionKeyFile and EncryptedResources, if set, encrypt the copy as those of [Config] would.
	// The file must have the source's keys too. Nothing that is to be encrypted reaches the target in the clear.
	EncryptionKeyFile  string
	EncryptedResources []string
	// Progress, if not nil, is told the revision that the copy has reached, and the last one.
	Progress func(reached, last int64)
}

// CopyStoreWith is [CopyStore] with options.
func CopyStoreWith(ctx context.Context, from, to string, options CopyOptions) (err error) {
	if err := checkEncryptedResources(options.EncryptionKeyFile, options.EncryptedResources); err != nil {
		return err
	}
	source, err := locateStore(from)
	if err != nil {
		return err
	}
	target, err := locateStore(to)
	if err != nil {
		return err
	}
	if err := requireDatabase(source); err != nil {
		return fmt.Errorf("there is no store to copy: %w", err)
	}
	holder := newServer()
	defer func() { err = errors.Join(err, holder.Close()) }()
	reading, err := holder.openToRead(ctx, source)
	if err != nil {
		return err
	}
	if reading.Heard() == store.FirstRevision {
		return errors.New("there is nothing to copy: no server has used the source")
	}
	faults, err := reading.Faults(ctx)
	if err != nil {
		return err
	}
	if len(faults) > 0 {
		return fmt.Errorf("the source is damaged so that a copy could miss objects (%s); run coracle store repair first", faults[0])
	}
	atRest, err := unlockToRead(ctx, reading, options.EncryptionKeyFile)
	if err != nil {
		return err
	}
	if err := holder.lockDataDir(target.DataDir); err != nil {
		return err
	}
	if err := requireUnused(ctx, target); err != nil {
		return err
	}
	writing, err := holder.openDurable(ctx, target)
	if err != nil {
		return err
	}
	var damaged []DamagedRecord
	err = reading.Export(ctx, func(content store.Content) error {
		rows := content.Rows
		content.Rows = func(yield func(store.Row, error) bool) {
			rows(func(row store.Row, err error) bool {
				if err == nil && isDamaged(&row) {
					damaged = append(damaged, damagedRecord(&row))
				}
				if options.Progress != nil {
					options.Progress(row.Revision, content.Position.Revision)
				}
				return yield(row, err)
			})
		}
		content, err := atRest.forCopy(content, options.EncryptedResources)
		if err != nil {
			return err
		}
		return writing.Import(ctx, content)
	})
	if err == nil && len(damaged) > 0 {
		return &DamageError{Records: damaged}
	}
	return err
}

// DamageError says that [CopyStore] has made its copy, but without the values of some records.
type DamageError struct {
	Records []DamagedRecord
}

func (e *DamageError) Error() string {
	return fmt.Sprintf("the copy was made without the values of damaged records (%d)", len(e.Records))
}
