package store

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A term is a string by which a store indexes current objects, in byte order. Its first byte tells its kind.
// Terms are stored, so their spelling is part of the format.
const (
	// Protected is the term of an object that has ProtectAnnotation set to "true".
	Protected = "p"
	// Unindexed stands for all the label terms of an object that has too many. Every query with terms finds it.
	Unindexed = "*"

	// ProtectAnnotation keeps an object from being deleted.
	ProtectAnnotation = "coracle.dev/protect"

	// maxLabelTerms bounds the index entries that one write can cost, while all other writers wait for its commit.
	maxLabelTerms = 64
)

// LabelTerm returns the term of the objects that have a label with a value.
func LabelTerm(key, value string) string { return "l" + key + "=" + value }

// IsLabelTerm reports whether LabelTerm has made a term.
func IsLabelTerm(term string) bool { return strings.HasPrefix(term, "l") }

// TermsIn returns the terms of an object's JSON, sorted.
func TermsIn(value []byte) []string {
	var terms []string
	gjson.GetBytes(value, "metadata.labels").ForEach(func(key, value gjson.Result) bool {
		terms = append(terms, LabelTerm(key.Str, value.Str))
		return len(terms) <= maxLabelTerms
	})
	if len(terms) > maxLabelTerms {
		terms = []string{Unindexed}
	}
	if HasProtectAnnotation(value) {
		terms = append(terms, Protected)
	}
	slices.Sort(terms)
	return slices.Compact(terms)
}

// HasProtectAnnotation reports whether an object's JSON asks for protection.
func HasProtectAnnotation(value []byte) bool {
	return bytes.Contains(value, []byte(ProtectAnnotation)) &&
		gjson.GetBytes(value, "metadata.annotations."+gjson.Escape(ProtectAnnotation)).Str == "true"
}

// PackTerms returns terms as the durable stores keep them with an object: each after its length, as a varint.
func PackTerms(terms []string) []byte {
	size := 0
	for _, term := range terms {
		size += 2 + len(term)
	}
	packed := make([]byte, 0, size)
	for _, term := range terms {
		packed = append(binary.AppendUvarint(packed, uint64(len(term))), term...)
	}
	return packed
}

// UnpackTerms is the reverse of PackTerms. Of a damaged list it returns the start.
func UnpackTerms(packed []byte) (terms []string) {
	for len(packed) > 0 {
		size, read := binary.Uvarint(packed)
		if read <= 0 || size > uint64(len(packed)-read) {
			break
		}
		end := read + int(size)
		terms = append(terms, string(packed[read:end]))
		packed = packed[end:]
	}
	return terms
}
