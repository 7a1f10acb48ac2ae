package coracle

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/coracle/coracle/internal/api/auth"
	"github.com/coracle/coracle/internal/api/verbs"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/kind/builtin"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/fieldindex"
	"github.com/coracle/coracle/internal/storage/seal"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/store/sqlite"
)

// StoreReport is what [CheckStore] or [RepairStore] has found.
type StoreReport struct {
	// Records counts the records that were read: the current objects, and the earlier states that history keeps.
	Records int64 `json:"records"`
	// Checksums is false for PostgreSQL in format 1, whose records have none. A change that leaves well-formed JSON goes unseen there.
	Checksums bool            `json:"checksums"`
	Damaged   []DamagedRecord `json:"damaged"`
	// Faults describes the damage that lies outside the records, as in pages and indexes.
	Faults []string `json:"faults"`
	// Credentials describes the damage to the store's private keys, if they have any. No repair can mend that.
	Credentials string `json:"credentials,omitempty"`
	// Repaired describes the faults that RepairStore has removed.
	Repaired []string `json:"repaired,omitempty"`
	// OldDatabase is where RepairStore has kept a SQLite file that it had to rebuild.
	OldDatabase string `json:"oldDatabase,omitempty"`
	// Encryption is nil unless the store has encrypted values.
	Encryption *EncryptionReport `json:"encryption,omitempty"`
}

// Sound reports whether nothing was found.
func (r *StoreReport) Sound() bool {
	return len(r.Damaged)+len(r.Faults)+len(r.Repaired) == 0 && r.Credentials == ""
}

// DamagedRecord is one state of an object that cannot be read.
type DamagedRecord struct {
	// Resource is the plural name with its group, such as "widgets.example.com".
	Resource  string `json:"resource"`
	Namespace string `json:"namespace,omitempty"`
	// Name is empty for a record of history whose whole row is lost.
	Name     string `json:"name"`
	UID      string `json:"uid,omitempty"`
	Revision int64  `json:"revision"`
	// Current is set if the record is the object's present state, and not a part of its history.
	Current bool   `json:"current"`
	Damage  string `json:"damage"`

	// File is where RepairStore has put the record's bytes, if there were any.
	File string `json:"file,omitempty"`
	// Deleted is set if RepairStore has deleted the object. If it has left a current one in place, Kept says why.
	Deleted bool   `json:"deleted,omitempty"`
	Kept    string `json:"kept,omitempty"`
}

func damagedRecord(row *store.Row) DamagedRecord {
	return DamagedRecord{
		Resource: row.Resource, Namespace: row.Namespace, Name: row.Name, UID: row.UID, Revision: row.Revision,
		Current: row.Current, Damage: cmp.Or(row.Damage, store.Erased).String(),
	}
}

// isDamaged verifies a row, and reports whether it is damaged. A gap in history that was left on purpose is not.
func isDamaged(row *store.Row) bool {
	if !row.Lost() {
		row.Remains = row.Withhold(store.Verify(&row.Record))
	}
	return row.Damage != store.Sound || (row.Current && row.Lost())
}

// CheckOptions are the choices of [CheckStore].
type CheckOptions struct {
	// EncryptionKeyFile lets the check open what is encrypted. See [EncryptionReport.Opened].
	EncryptionKeyFile string
	// Progress, if not nil, is told the revision that the check has reached, and the last one.
	Progress func(reached, last int64)
}

// CheckStore reads every record of a store, and changes none. The store is a data folder or a postgres:// URL.
// Servers may go on using it. Damage is not an error: see [StoreReport.Sound].
func CheckStore(ctx context.Context, address string, options CheckOptions) (report *StoreReport, err error) {
	config, err := locateUsedStore(address)
	if err != nil {
		return nil, err
	}
	holder := newServer()
	defer func() { err = errors.Join(err, holder.Close()) }()
	opened, err := holder.openToRead(ctx, config)
	if err != nil {
		return nil, err
	}
	report = &StoreReport{}
	if err := report.inspect(ctx, opened, options, func(*store.Row, *DamagedRecord) error { return nil }); err != nil {
		return report, err
	}
	_, err = report.checkFieldIndexes(ctx, opened)
	return report, err
}

// checkFieldIndexes adds the damaged indexes of declared fields to the report's faults, and returns them.
func (r *StoreReport) checkFieldIndexes(ctx context.Context, s store.Durable) ([]fieldindex.Fault, error) {
	faults, err := fieldindex.Check(ctx, s)
	if err != nil && (len(r.Faults) == 0 || ctx.Err() != nil) {
		return nil, err
	}
	// Any other error comes of the broken pages that the report already has.
	for _, fault := range faults {
		r.Faults = append(r.Faults, fault.String())
	}
	return faults, nil
}

// inspect fills in the report. It calls found for each damaged record, which may add to its entry.
func (r *StoreReport) inspect(
	ctx context.Context, s store.Durable, options CheckOptions, found func(*store.Row, *DamagedRecord) error,
) error {
	if s.Heard() == store.FirstRevision {
		return errors.New("there is nothing to check: no server has used the store")
	}
	faults, err := s.Faults(ctx)
	if err != nil {
		return err
	}
	if r.Checksums, err = hasChecksums(ctx, s); err != nil {
		return err
	}
	r.Faults, r.Damaged = append([]string{}, faults...), []DamagedRecord{}
	atRest, err := r.unlock(ctx, s, options.EncryptionKeyFile)
	if err != nil {
		return err
	}
	kinds, last := storedKinds(), s.Heard()
	return s.Inspect(ctx, func(row *store.Row) error {
		r.Records++
		if options.Progress != nil {
			options.Progress(min(row.Revision, last), last)
		}
		if !isDamaged(row) {
			if !row.Current || row.IsSealed() || !verbs.Unreadable(ctx, kinds[row.Collection], &row.Record) {
				return ctx.Err()
			}
			row.Remains = row.Withhold(store.Undecodable)
		}
		entry := damagedRecord(row)
		if err := atRest.sealRemains(row); err != nil {
			return err
		}
		err := found(row, &entry)
		r.Damaged = append(r.Damaged, entry)
		return err
	})
}

// unlock reports on the store's encryption, and on its credentials if they can be read with the given key file.
func (r *StoreReport) unlock(ctx context.Context, s store.Durable, keyFile string) (*encryption, error) {
	atRest, err := unlockToRead(ctx, s, keyFile)
	if errors.Is(err, store.ErrDamagedCredentials) || errors.Is(err, sqlite.ErrDamaged) {
		r.Credentials = err.Error()
		return &encryption{keys: &seal.Keyring{}}, nil
	}
	if err != nil {
		return nil, err
	}
	r.Encryption = atRest.describe()
	if atRest.sealing.Key != "" && keyFile == "" {
		return atRest, nil
	}
	return atRest, r.checkCredentials(ctx, s)
}

func (r *StoreReport) checkCredentials(ctx context.Context, s store.Durable) error {
	secrets := &existingSecrets{Store: s}
	keyring, err := auth.OpenKeyring(ctx, secrets)
	if err == nil {
		err = keyring.Check(ctx, secrets.record(ctx))
	}
	if err != nil && secrets.failure == nil {
		r.Credentials = err.Error()
	}
	return secrets.failure
}

func hasChecksums(ctx context.Context, s store.Durable) (has bool, err error) {
	if _, isSQLite := s.(*sqlite.Store); isSQLite {
		return true, nil
	}
	err = s.Export(ctx, func(content store.Content) error {
		has = content.Format > 1
		return nil
	})
	return has, err
}

// storedKinds returns the built-in kinds, each in the version in which it is stored.
func storedKinds() map[store.Collection]*kind.Kind {
	kinds := map[store.Collection]*kind.Kind{}
	for _, k := range builtin.Kinds(builtin.Environment{}) {
		if k.Stored() && k.StoredAs == k.GroupVersionKind {
			kinds[k.Collection] = k
		}
	}
	return kinds
}

// existingSecrets is a store that makes no secret that it lacks.
type existingSecrets struct {
	store.Store
	// failure is an error of the store that is no sign of damage.
	failure error
}

// record returns a function that reads a current record. One that cannot be read is left to the check of the records.
func (s *existingSecrets) record(ctx context.Context) func(store.Key) *storage.Object {
	return func(key store.Key) *storage.Object {
		found, err := s.Get(ctx, key, s.Heard())
		if err != nil || found == nil {
			return nil
		}
		return storage.NewObject(*found)
	}
}

func (s *existingSecrets) Secret(ctx context.Context, name string, _ func() ([]byte, error)) ([]byte, error) {
	missing := fmt.Errorf("the stored secret %q is missing", name)
	value, err := s.Store.Secret(ctx, name, func() ([]byte, error) { return nil, missing })
	if !errors.Is(err, missing) && !errors.Is(err, sqlite.ErrDamaged) && !errors.Is(err, store.ErrDamagedCredentials) {
		s.failure = err
	}
	return value, err
}
