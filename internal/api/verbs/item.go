package verbs

import (
	"bytes"
	"context"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage"
)

// Item is an object as a list or a watch shows it.
type Item struct {
	// JSON is in the request's version. It is shared, and must not be modified.
	JSON []byte
	// stored memoizes the item's encodings under key. It is nil for an item that was made up, such as a bookmark.
	stored *storage.Object
	key    storage.EncodingKey
}

func itemOf(ctx context.Context, k *kind.Kind, stored *storage.Object) (Item, error) {
	data, err := JSONOf(ctx, k, stored)
	return Item{JSON: data, stored: stored, key: encodingKey(k)}, err
}

// Encoded returns what encode makes of the item's JSON. All lists and watches that name the same form share the result.
func (i Item) Encoded(form string, encode func(data []byte) ([]byte, error)) ([]byte, error) {
	if i.stored == nil {
		return encode(i.JSON)
	}
	key := i.key
	key.Form += form
	return i.stored.Encoded(key, func() ([]byte, error) { return encode(i.JSON) })
}

// IsStored reports whether the item's JSON is the stored bytes. Any other is a conversion, which may differ the next time.
func (i Item) IsStored() bool {
	return i.stored != nil && len(i.JSON) > 0 && len(i.JSON) == len(i.stored.Value) && &i.JSON[0] == &i.stored.Value[0]
}

// Item returns the result's object, which is of a kind. It shares its encodings with lists and watches if it can.
func (r Result) Item(k *kind.Kind) Item {
	if r.stored == nil || !settled(k, r.stored) || !bytes.Equal(r.JSON, r.stored.Value) {
		return Item{JSON: r.JSON}
	}
	return Item{JSON: r.JSON, stored: r.stored, key: encodingKey(k)}
}

// costOfHolding estimates the memory that a request takes by keeping an object and an encoding of it.
func costOfHolding(obj *storage.Object, encoded []byte) int {
	const reference = 32
	if obj.Cached() {
		return reference // the cache is charged with the object and its encodings
	}
	return reference + storage.ObjectOverhead + len(obj.Value) + len(encoded)
}
