package view

import (
	"hash/fnv"
	"math"

	"github.com/tidwall/gjson"

	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
)

// labelBits is a Bloom filter of an object's labels. It stands in the tree beside the object, so that a
// selector passes over most objects without a visit to their memory, and no commit has an index to keep.
type labelBits uint64

const anyLabels labelBits = math.MaxUint64

// bitsOfTerm sets three bits. With eight labels, a filter then lets about one in thirty of the wrong objects through.
func bitsOfTerm(term string) labelBits {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(term)) // which cannot fail
	// FNV leaves the last bytes in few bits. A multiplication spreads them over the highest.
	const goldenRatio = 0x9e3779b97f4a7c15
	mixed := hash.Sum64() * goldenRatio
	return 1<<(mixed>>58) | 1<<(mixed>>52&63) | 1<<(mixed>>46&63)
}

func bitsOfObject(obj *storage.Object) (bits labelBits) {
	if obj.Lost() {
		return anyLabels
	}
	gjson.GetBytes(obj.Value, "metadata.labels").ForEach(func(key, value gjson.Result) bool {
		bits |= bitsOfTerm(store.LabelTerm(key.Str, value.Str))
		return bits != anyLabels
	})
	return bits
}

func bitsOfQuery(query Query) (bits labelBits) {
	for _, term := range query.Terms {
		if store.IsLabelTerm(term) {
			bits |= bitsOfTerm(term)
		}
	}
	return bits
}

func (b labelBits) mayHave(wanted labelBits) bool { return b&wanted == wanted }
