package sqlite

import (
	"context"

	"github.com/coracle/coracle/internal/storage/store"
)

// The searches. ?1 is the revision to start after, ?2 the limit, and ?3 what is searched for.
const (
	selectMatches = `SELECT resource, definition, path, namespace_size, revision FROM `
	ofCollections = ` CROSS JOIN collections ON id = collection `
	firstMatches  = ` revision > ?1 ORDER BY revision LIMIT +?2`

	searchOwner = selectMatches + `owners INDEXED BY owners_by_owner CROSS JOIN log USING (revision)` + ofCollections +
		`WHERE owner = ?3 AND` + firstMatches
	searchOwned = selectMatches + `(SELECT DISTINCT revision FROM owners WHERE` + firstMatches + `)
		CROSS JOIN log USING (revision)` + ofCollections + `ORDER BY revision`
	searchTerminating = selectMatches + `objects INDEXED BY objects_terminating` + ofCollections +
		`WHERE terminating AND` + firstMatches
	searchExpired = selectMatches + `(SELECT collection, path FROM objects INDEXED BY objects_by_expiry
		WHERE expires <= ?3 AND revision > ?1 ORDER BY expires, revision LIMIT +?2)
		CROSS JOIN objects USING (collection, path)` + ofCollections + `ORDER BY revision`
)

// Search implements store.Relations.
func (s *Store) Search(ctx context.Context, filter store.Filter, after int64, limit int) (found []store.Match, err error) {
	var query string
	var wanted any
	switch {
	case filter.Owner != "":
		query, wanted = searchOwner, filter.Owner
	case filter.Owned:
		query = searchOwned
	case filter.Terminating:
		query = searchTerminating
	default:
		query, wanted = searchExpired, store.Nanoseconds(filter.ExpiredAt)
	}
	err = s.read(ctx, func(tx *transaction) {
		for r := range tx.rows(query, after, int64(limit), wanted) {
			found = append(found, store.Match{Key: r.key(), Revision: r.integer()})
		}
	})
	return found, err
}

// Owners implements store.Relations.
func (s *Store) Owners(ctx context.Context, uids []string) (owners []string, err error) {
	err = s.read(ctx, func(tx *transaction) {
		for _, uid := range uids {
			if tx.integer(`SELECT 1 FROM owners WHERE owner = ?`, uid) != 0 {
				owners = append(owners, uid)
			}
		}
	})
	return owners, err
}

// Abandoned implements store.Relations.
func (s *Store) Abandoned(ctx context.Context, after string, limit int) (found []store.Removal, err error) {
	err = s.read(ctx, func(tx *transaction) { found = tx.abandoned(after, int64(limit)) })
	return found, err
}

// abandoned takes -1 for no limit.
func (tx *transaction) abandoned(after string, limit int64) (found []store.Removal) {
	for r := range tx.rows(`SELECT uid, cause FROM abandoned
		WHERE uid > ? AND EXISTS (SELECT 1 FROM owners WHERE owner = uid) ORDER BY uid LIMIT +?`, after, limit) {
		found = append(found, store.Removal{UID: r.text(), Cause: r.text()})
	}
	return found
}

// Claimants implements store.Relations.
func (s *Store) Claimants(ctx context.Context, claims ...string) (map[string]store.Key, error) {
	holders := map[string]store.Key{}
	return holders, s.read(ctx, func(tx *transaction) {
		for _, claim := range claims {
			if key, held := tx.claimant(claim); held {
				holders[claim] = key
			}
		}
	})
}

func (tx *transaction) claimant(claim string) (store.Key, bool) {
	for r := range tx.rows(selectMatches+`claims CROSS JOIN log USING (revision)`+ofCollections+`WHERE claim = ?`, claim) {
		return r.key(), true
	}
	return store.Key{}, false
}
