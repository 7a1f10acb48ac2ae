package sqlite

import (
	"strings"

	"github.com/coracle/coracle/internal/storage/store"
)

// A memo is dropped once it has more entries than mostMemoized, and holds no key that is longer than longestMemoized.
const (
	mostMemoized    = 256
	longestMemoized = 1024
)

// memo is what one commit has read that the next is likely to need too. It passes only from a commit that
// has succeeded to the very next transaction, so nothing else that writes has to keep it true.
type memo struct {
	// sealing is the stored store.Sealing.
	sealing []byte
	ids     map[store.Collection]int64
	// required has objects that changes have depended on, such as their namespace and their CRD.
	required map[store.Key]store.Head
}

// recall takes the memo of the previous transaction, or else starts one.
func (s *Store) recall(tx *transaction) *memo {
	if m := tx.memo; m != nil && len(m.ids)+len(m.required) <= mostMemoized {
		return m
	}
	return &memo{
		sealing: tx.storedSealing(s.layout), ids: map[store.Collection]int64{}, required: map[store.Key]store.Head{},
	}
}

// require copies the key, whose strings may be parts of a large request.
func (m *memo) require(key store.Key, head store.Head) {
	if len(key.Namespace)+len(key.Name) > longestMemoized {
		return
	}
	key.Namespace, key.Name = strings.Clone(key.Namespace), strings.Clone(key.Name)
	m.required[key] = head
}
