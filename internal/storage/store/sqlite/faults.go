package sqlite

import (
	"context"
	"errors"
	"hash/maphash"
	"strings"

	"github.com/coracle/coracle/internal/storage/store"
)

// mostFaults bounds what Faults returns from each of its checks.
const mostFaults int64 = 100

// Faults implements store.Durable.
func (s *Store) Faults(ctx context.Context) (faults []string, err error) {
	err = s.readers.snapshot(ctx, func(tx *transaction) {
		tx.ctx = ctx
		for _, fault := range tx.texts(`SELECT * FROM pragma_integrity_check WHERE integrity_check != 'ok' LIMIT ?`, mostFaults) {
			faults = append(faults, strings.Join(strings.Fields(fault), " "))
		}
		if len(faults) == 0 {
			faults = tx.missingRecords(s.layout)
		}
		if len(faults) > 0 || s.layout.format == 1 {
			return
		}
		if !tx.termsAgree() {
			faults = append(faults, "the index of labels does not match the objects")
		}
		if !tx.talliesAgree() {
			faults = append(faults, "the stored counts do not match the objects")
		}
	})
	if isCorrupt(err) || errors.Is(err, ErrDamaged) {
		return []string{err.Error()}, nil
	}
	if err != nil {
		return nil, s.explain(err)
	}
	return faults, nil
}

func (tx *transaction) missingRecords(l *layout) (faults []string) {
	for r := range tx.rows(`SELECT `+l.key+` FROM `+l.listed+` LEFT JOIN log ON log.revision = objects.revision
		WHERE NOT coalesce(`+l.sameObject+`, false) LIMIT ?`, mostFaults) {
		faults = append(faults, store.MissingRecord(r.key()))
	}
	return faults
}

// termsAgree compares the table terms with the terms that objects lists. A sum of hashes needs no sorting.
func (tx *transaction) termsAgree() bool {
	type entry struct {
		place
		term string
	}
	seed := maphash.MakeSeed()
	var difference uint64
	for r := range tx.rows(`SELECT collection, path, terms FROM objects`) {
		at := place{collection: r.integer(), path: r.text()}
		for _, term := range store.UnpackTerms(r.blob()) {
			difference += maphash.Comparable(seed, entry{at, term})
		}
	}
	for r := range tx.rows(`SELECT collection, path, term FROM terms`) {
		difference -= maphash.Comparable(seed, entry{place{collection: r.integer(), path: r.text()}, r.text()})
	}
	return difference == 0
}

// talliesAgree compares the counts of tallies with the objects, in the same way.
func (tx *transaction) talliesAgree() bool {
	seed := maphash.MakeSeed()
	var difference uint64
	for r := range tx.rows(`SELECT collection, path, namespace_size FROM objects`) {
		var key store.Key
		collection := r.integer()
		r.place(&key)
		difference += maphash.Comparable(seed, scope{collection: collection})
		if key.Namespace != "" {
			difference += maphash.Comparable(seed, scope{namespace: key.Namespace, collection: collection})
		}
	}
	for r := range tx.rows(`SELECT namespace, collection, objects FROM tallies`) {
		hash := maphash.Comparable(seed, scope{namespace: r.text(), collection: r.integer()})
		difference -= hash * uint64(r.integer())
	}
	return difference == 0
}
