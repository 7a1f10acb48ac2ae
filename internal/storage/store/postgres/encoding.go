package postgres

import (
	"crypto/sha256"
	"hash/crc32"
	"strings"

	"github.com/coracle/coracle/internal/storage/store"
)

// keyPrefix is how much of a value its key keeps. Two keys fit in an index entry, which can have 2,704 bytes.
const keyPrefix = 1024

// keyOf returns the form in which a value is indexed: itself or, if it is long, its start and its hash.
// Keys sort as their values do, except among long values that have the same start.
func keyOf(value string) []byte {
	if len(value) <= keyPrefix {
		return []byte(value)
	}
	hash := sha256.Sum256([]byte(value))
	return append([]byte(value[:keyPrefix]), hash[:]...)
}

func keysOf(values []string) [][]byte {
	keys := make([][]byte, len(values))
	for i, value := range values {
		keys[i] = keyOf(value)
	}
	return keys
}

func pathOf(key store.Key) string { return store.Path(key.Namespace, key.Name) }

// splitPath is the reverse of store.Path, given the length of the namespace.
func splitPath(path string, split int32) (namespace, name string) {
	if split <= 0 || int(split) >= len(path) {
		return "", path
	}
	return path[:split], path[split+1:]
}

// afterPrefix returns the first string that sorts after all those with a prefix. It is empty if there is none.
func afterPrefix(prefix string) string {
	for strings.HasSuffix(prefix, "\xff") {
		prefix = prefix[:len(prefix)-1]
	}
	if prefix == "" {
		return ""
	}
	after := []byte(prefix)
	after[len(after)-1]++
	return string(after)
}

// keyAfterPrefix returns a bound that is above the key of every value with a prefix.
func keyAfterPrefix(prefix string) []byte {
	after := afterPrefix(prefix[:min(len(prefix), keyPrefix)])
	if after == "" {
		after = strings.Repeat("\xff", keyPrefix+sha256.Size+1)
	}
	return []byte(after)
}

// checksum guards a value, as PostgreSQL's own page checksums are optional.
func checksum(value []byte) int32 {
	return int32(crc32.Checksum(value, crc32.MakeTable(crc32.Castagnoli)))
}

// encodingOf returns the column encoding for a value as it is stored.
func encodingOf(stored []byte) int16 { return int16(store.EncodingOf(stored)) }

// text scans a bytea into a string.
type text struct{ into *string }

// ScanBytes implements pgtype.BytesScanner.
func (t text) ScanBytes(data []byte) error {
	*t.into = string(data)
	return nil
}
