package fieldindex

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/coracle/coracle/internal/storage/store"
)

// edit gathers the changes of one step to an index's entries.
type edit struct {
	store Store
	index string
	// current has the versions of the objects that have been loaded, with the changes so far.
	current map[string]version
	// written has the new value of each changed entry, which is empty for a deleted one.
	written map[string]string
}

func newEdit(s Store, index string) *edit {
	return &edit{store: s, index: index, current: map[string]version{}, written: map[string]string{}}
}

func pathOf(record *store.Record) string { return store.Path(record.Namespace, record.Name) }

// load reads the current versions of the records' objects.
func (e *edit) load(ctx context.Context, records []store.Record) error {
	var keys []string
	for i := range records {
		path := pathOf(&records[i])
		if _, loaded := e.current[path]; !loaded {
			e.current[path] = version{}
			keys = append(keys, currentPrefix+path)
		}
	}
	if len(keys) == 0 {
		return nil
	}
	found, err := e.store.GetEntries(ctx, e.index, keys)
	if err != nil {
		return err
	}
	for key, stored := range found {
		e.current[strings.TrimPrefix(key, currentPrefix)], err = parseVersion(store.Entry{Key: key, Value: stored})
		if err != nil {
			return err
		}
	}
	return nil
}

// set gives a loaded object a value as of a revision. The empty value deletes it.
func (e *edit) set(path, value string, revision int64) {
	old := e.current[path]
	if old.value == value {
		return
	}
	if old.value != "" {
		e.list(path, old, orderedValue(path, revision))
		e.written[retiredPrefix+formatRevision(revision)+path] = old.String()
	}
	if value == "" {
		e.current[path], e.written[currentPrefix+path] = version{}, ""
		return
	}
	added := version{value: value, since: revision}
	e.list(path, added, orderedValue(path, forever))
	e.current[path], e.written[currentPrefix+path] = added, added.String()
}

func (e *edit) list(path string, listed version, value string) {
	for _, key := range listed.orderedKeys(path) {
		e.written[key] = value
	}
}

// purge deletes the version that a retired entry names, and returns the revision at which it was replaced.
func (e *edit) purge(retired store.Entry) (until int64, err error) {
	key := strings.TrimPrefix(retired.Key, retiredPrefix)
	replaced, err := parseVersion(retired)
	if err != nil || len(key) <= revisionBytes {
		return 0, errMalformed
	}
	e.list(key[revisionBytes:], replaced, "")
	e.written[retired.Key] = ""
	return parseRevision(key[:revisionBytes]), nil
}

// commit writes the entries in order of key, so that each page of the store is visited once.
func (e *edit) commit(ctx context.Context, expect string, next state) error {
	change := store.IndexEdit{Index: e.index, Expect: expect, State: next.String()}
	for _, key := range slices.Sorted(maps.Keys(e.written)) {
		if value := e.written[key]; value == "" {
			change.Delete = append(change.Delete, key)
		} else {
			change.Put = append(change.Put, store.Entry{Key: key, Value: withChecksum(key, value)})
		}
	}
	return e.store.EditIndex(ctx, change)
}
