package coracle

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/internal/api/auth"
	"github.com/coracle/coracle/internal/api/quota"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage/fieldindex"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/store/sqlite"
)

// RepairOptions are the choices of [RepairStore].
type RepairOptions struct {
	// Into is the folder for the bytes of damaged records. The default is "damaged"
	// in the data folder, or for PostgreSQL "coracle-damaged" in the working folder.
	Into string
	// EncryptionKeyFile lets the search open what is encrypted, as in [CheckOptions]. The saved bytes stay encrypted.
	EncryptionKeyFile string
	// Progress, if not nil, is told the revision that the search has reached, and the last one.
	Progress func(reached, last int64)
}

// RepairStore finds what [CheckStore] does, and sets it aside. It saves the bytes of each damaged record in a file,
// and then takes them out of the store. It deletes a damaged object, unless other objects or admission depend on it.
// A damaged store of an earlier format is migrated, so servers of an earlier release must be stopped first.
// No server may be using a data folder; servers on PostgreSQL may go on. The report tells what was done, also with an error.
func RepairStore(ctx context.Context, address string, options RepairOptions) (report *StoreReport, err error) {
	config, err := locateUsedStore(address)
	if err != nil {
		return nil, err
	}
	holder := newServer()
	defer func() { err = errors.Join(err, holder.Close()) }()
	if err := holder.lockDataDir(config.DataDir); err != nil {
		return nil, err
	}
	r := &repair{config: config, options: options, report: &StoreReport{}}
	if err := r.saveDamaged(ctx); err != nil || r.report.Sound() {
		return r.report, err
	}
	if err := r.rebuild(ctx); err != nil {
		return r.report, err
	}
	opened, err := holder.openDurable(ctx, config)
	if err != nil {
		return r.report, err
	}
	for i := range r.records {
		if err := setAside(ctx, opened, &r.records[i], &r.report.Damaged[i]); err != nil {
			return r.report, err
		}
	}
	if err := r.dropIndexes(ctx, opened); err != nil {
		return r.report, err
	}
	remaining, err := opened.Faults(ctx)
	if err != nil {
		return r.report, err
	}
	r.report.Repaired = slices.DeleteFunc(r.report.Faults, func(fault string) bool { return slices.Contains(remaining, fault) })
	r.report.Faults = append([]string{}, remaining...)
	return r.report, nil
}

// damagedFolder is where a repair puts the bytes of damaged records, in the data folder.
const damagedFolder = "damaged"

// repair is one run of RepairStore.
type repair struct {
	config  Config
	options RepairOptions
	report  *StoreReport
	// records has the record of each entry in report.Damaged.
	records []store.Record
	// indexes are those of report.Faults that lie in the indexes of declared fields.
	indexes []fieldindex.Fault
}

// saveDamaged fills in the report, and changes nothing in the store.
func (r *repair) saveDamaged(ctx context.Context) (err error) {
	holder := newServer()
	defer func() { err = errors.Join(err, holder.Close()) }()
	opened, err := holder.openToRead(ctx, r.config)
	if err != nil {
		return err
	}
	search := CheckOptions{EncryptionKeyFile: r.options.EncryptionKeyFile, Progress: r.options.Progress}
	err = r.report.inspect(ctx, opened, search, func(row *store.Row, entry *DamagedRecord) (err error) {
		r.records = append(r.records, row.Record)
		if len(row.Remains) > 0 {
			entry.File, err = r.save(row)
		}
		return err
	})
	if err == nil {
		r.indexes, err = r.report.checkFieldIndexes(ctx, opened)
	}
	return err
}

// dropIndexes removes the damaged indexes of declared fields, which a server then builds again.
func (r *repair) dropIndexes(ctx context.Context, s store.Store) (err error) {
	for _, fault := range r.indexes {
		for more := true; more; {
			more, err = store.DropIndex(ctx, s, fault.Index)
			if errors.Is(err, store.ErrConflict) {
				more = true // a server has updated the index meanwhile
			} else if err != nil {
				return err
			}
		}
	}
	return nil
}

// save writes a record's bytes durably into a new file that only its owner can read, as they may be a Secret's.
// The file is named by revision, since the other names of a damaged record are not to be trusted in a path.
func (r *repair) save(row *store.Row) (string, error) {
	dir := r.options.Into
	switch {
	case dir != "":
	case r.config.Store == SQLite:
		dir = filepath.Join(r.config.DataDir, damagedFolder)
	default:
		dir = "coracle-damaged"
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	extension := "json"
	if store.EncodingOf(row.Remains) == store.Sealed {
		extension = "sealed"
	}
	file, err := os.CreateTemp(dir, fmt.Sprintf("revision-%d-*.%s", row.Revision, extension))
	if err != nil {
		return "", err
	}
	_, err = file.Write(row.Remains)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(file.Name()))
	}
	return file.Name(), nil
}

// rebuild makes a new SQLite file, if the old one has damage that a change to its rows cannot remove.
func (r *repair) rebuild(ctx context.Context) error {
	unreadable := slices.ContainsFunc(r.records, func(record store.Record) bool { return record.Damage == store.Unreadable })
	if r.config.Store != SQLite || (len(r.report.Faults) == len(r.indexes) && !unreadable) {
		return nil
	}
	path := filepath.Join(r.config.DataDir, databaseName)
	old := sqlite.DamagedName(path)
	if err := sqlite.Rebuild(ctx, path, old); err != nil {
		return fmt.Errorf("cannot rebuild the database, which is unchanged: %w", err)
	}
	r.report.OldDatabase = old
	return nil
}

// setAside takes a damaged value out of the store, and deletes its object if that harms no other.
func setAside(ctx context.Context, s store.Durable, record *store.Record, entry *DamagedRecord) (err error) {
	if err := s.Erase(ctx, record); err != nil || !entry.Current {
		return err
	}
	if entry.Kept, err = reasonToKeep(ctx, s, record); err != nil || entry.Kept != "" {
		return err
	}
	outcomes, err := s.Commit(ctx, []store.Batch{{{
		Key: record.Key, Attributes: record.Attributes, Op: store.Deleted, Expect: record.Revision,
		Origin: store.Origin{User: user.APIServerUser, Verb: "repair"},
	}}})
	switch {
	case err != nil:
		return err
	case errors.Is(outcomes[0].Err, store.ErrConflict):
		entry.Current = false // a server has replaced or deleted it meanwhile
		return nil
	}
	entry.Deleted = outcomes[0].Err == nil
	return outcomes[0].Err
}

// reasonToKeep says why to delete a damaged object is a person's decision, or is empty.
func reasonToKeep(ctx context.Context, s store.Store, record *store.Record) (string, error) {
	switch {
	case record.Resource == kind.Namespaces:
		return "deleting it deletes the objects in it", nil
	case auth.IsCredentials(record.Collection):
		return "deleting it brings back revoked credentials; coracle user revoke, add or recover replaces it", nil
	case record.Resource == kind.Definitions:
		return "deleting it deletes the objects of its kind", nil
	case strings.HasSuffix(record.Resource, "."+registrationv1.GroupName),
		record.Resource == quota.Resource, record.Resource == "limitranges":
		return "deleting it lets through the writes that it would refuse", nil
	}
	owners, err := s.Owners(ctx, []string{record.UID})
	if len(owners) > 0 {
		return "deleting it deletes the objects that it owns", err
	}
	return "", err
}
