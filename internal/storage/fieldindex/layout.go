// Package fieldindex keeps and reads the indexes of the fields that CRDs declare.
//
// An index follows the log, and no commit touches it. So a writer need not know of an index, and a replica that has
// not heard of one cannot leave a hole in it. An index states the revision through which it is current, and a reader
// takes the few later changes from the log. Each entry has the revisions for which it holds, so that the pages of a
// query agree while writes go on.
package fieldindex

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"strconv"
	"strings"

	"github.com/coracle/coracle/internal/fieldpath"
	"github.com/coracle/coracle/internal/storage/store"
)

// Store is what indexes need of a store.
type Store interface {
	store.FieldIndexes
	Changes(ctx context.Context, span store.Span) ([]store.Record, error)
	Range(ctx context.Context, query store.Query) (store.Page, error)
}

// Spec says what an index holds: one field of a collection's objects, as one version shows them under one generation
// of their CRD. A changed default, conversion or storage version is a new generation, and so makes a new index.
type Spec struct {
	Collection store.Collection
	Version    string
	Generation int64
	Field      fieldpath.Path
}

// Name returns the name of the index in the store.
func (s Spec) Name() string {
	return fmt.Sprintf("%s %s %s %d %s", s.Collection.Resource, s.Collection.Definition, s.Version, s.Generation, s.Field)
}

// parseName returns as much of a spec as it can read, since a stored name may be damaged.
func parseName(name string) (s Spec) {
	var parts [5]string
	copy(parts[:], strings.SplitN(name, " ", len(parts)))
	s.Collection, s.Version = store.Collection{Resource: parts[0], Definition: parts[1]}, parts[2]
	s.Generation, _ = strconv.ParseInt(parts[3], 10, 64)
	s.Field, _ = fieldpath.Parse(parts[4])
	return s
}

type phase string

const (
	building phase = "building"
	ready    phase = "ready"
	dropping phase = "dropping"
)

// state is how far an index has come. The zero state is that of no index.
type state struct {
	Phase phase `json:"phase"`
	// A ready index can be read as of any revision from Floor to Through.
	Floor   int64 `json:"floor"`
	Through int64 `json:"through"`
	// Next is the path at which a build goes on.
	Next string `json:"next,omitempty"`
}

// parseState takes a state that it cannot read for that of an index to drop, which is then built again. See store.DropIndex.
func parseState(stored string) (s state) {
	if stored == "" {
		return s
	}
	content, err := verified(store.Entry{Value: stored})
	if err != nil || json.Unmarshal([]byte(content), &s) != nil {
		return state{Phase: dropping}
	}
	return s
}

func (s state) String() string {
	data, _ := json.Marshal(s) // numbers and strings cannot fail
	return withChecksum("", string(data))
}

// withChecksum returns a value as it is stored: followed by a checksum of its key and itself.
func withChecksum(key, value string) string {
	return string(binary.BigEndian.AppendUint32([]byte(value), crc32.ChecksumIEEE([]byte(key+value))))
}

// verified returns an entry's value without its checksum, or errMalformed.
func verified(entry store.Entry) (string, error) {
	value := entry.Value[:max(len(entry.Value)-crc32.Size, 0)]
	if withChecksum(entry.Key, value) != entry.Value {
		return "", errMalformed
	}
	return value, nil
}

// An index has three kinds of entry. Revisions are eight bytes, big-endian, and a value is a key of package fieldpath.
//
//	"e" scope 0 value path 0 since  →  until, length of path   an object had the value from since to before until
//	"o" path                        →  since, value            the value that an object has now
//	"r" until path                  →  since, value            a value that was replaced, in the order of purging
//
// An object has an entry of the first kind in the empty scope, and another in that of its namespace.
// Each entry, and the state, ends with a checksum.
const (
	orderedPrefix = "e"
	currentPrefix = "o"
	retiredPrefix = "r"

	revisionBytes, lengthBytes = 8, 2
	// forever is the until of a value that has not been replaced.
	forever = math.MaxInt64

	// maxValueBytes is how much of a value an index keeps. Longer ones with the same start are in order of path.
	maxValueBytes = 256
	// unknown stands for the value of an object that could not be read. Every walk yields such objects.
	unknown = "\x01"
)

var errMalformed = errors.New("an entry of the index is damaged")

func truncate(value string) string { return value[:min(len(value), maxValueBytes)] }

func formatRevision(revision int64) string {
	return string(binary.BigEndian.AppendUint64(nil, uint64(revision)))
}

func parseRevision(text string) int64 { return int64(binary.BigEndian.Uint64([]byte(text))) }

func scopePrefix(namespace string) string { return orderedPrefix + namespace + "\x00" }

// version is a value that an object has had since a revision. The zero version stands for no object.
type version struct {
	value string
	since int64
}

func (v version) String() string { return formatRevision(v.since) + v.value }

// parseVersion reads an entry of the second or the third kind.
func parseVersion(entry store.Entry) (version, error) {
	stored, err := verified(entry)
	if err != nil || len(stored) <= revisionBytes {
		return version{}, errMalformed
	}
	return version{since: parseRevision(stored[:revisionBytes]), value: stored[revisionBytes:]}, nil
}

// orderedKeys returns the keys that list the version of the object at a path, one for each scope.
func (v version) orderedKeys(path string) []string {
	rest := v.value + path + "\x00" + formatRevision(v.since)
	keys := []string{scopePrefix("") + rest}
	if namespace, _, has := strings.Cut(path, "/"); has {
		keys = append(keys, scopePrefix(namespace)+rest)
	}
	return keys
}

func orderedValue(path string, until int64) string {
	return string(binary.BigEndian.AppendUint16([]byte(formatRevision(until)), uint16(len(path))))
}

// listing is an entry of the first kind.
type listing struct {
	version
	path  string
	until int64
}

func (l listing) holdsAt(revision int64) bool { return l.since <= revision && revision < l.until }

func parseListing(entry store.Entry, scope string) (listing, error) {
	stored, err := verified(entry)
	if err != nil || len(stored) != revisionBytes+lengthBytes {
		return listing{}, errMalformed
	}
	key := strings.TrimPrefix(entry.Key, scope)
	pathEnd := len(key) - len("\x00") - revisionBytes
	pathStart := pathEnd - int(binary.BigEndian.Uint16([]byte(stored[revisionBytes:])))
	if pathStart <= 0 {
		return listing{}, errMalformed
	}
	return listing{
		version: version{value: key[:pathStart], since: parseRevision(key[len(key)-revisionBytes:])},
		path:    key[pathStart:pathEnd], until: parseRevision(stored[:revisionBytes]),
	}, nil
}
