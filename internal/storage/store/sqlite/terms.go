package sqlite

import "encoding/binary"

// packTerms returns the column objects.terms.
func packTerms(terms []string) []byte {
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

// unpackTerms is the reverse of packTerms. Of a damaged list it returns the start, and Faults finds the rest missing.
func unpackTerms(packed []byte) (terms []string) {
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
