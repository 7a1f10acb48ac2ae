package fieldpath

import (
	"encoding/binary"
	"math"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// A key's first byte tells the type of its value, and so orders the types. No key is the start of another, so a key
// with an object's name after it still sorts by the value first. Keys are stored, so their spelling must not change.
const (
	// Missing is the key of a field that is absent or null.
	Missing = "\x10"

	falseKey  = "\x20"
	trueKey   = "\x21"
	numberTag = "\x30"
	stringTag = "\x40"
	// compositeKey is that of every list and every object.
	compositeKey = "\x50"

	numberKeyBytes = len(numberTag) + 8 + 2
	// stringEnd sorts before any character, as a zero byte within the string is written as escapedZero.
	stringEnd, escapedZero = "\x00\x01", "\x00\xff"
)

// Key returns the key of the field's value in an object's JSON.
func (p Path) Key(object []byte) string {
	switch value := gjson.GetBytes(object, p.lookup); value.Type {
	case gjson.Null:
		return Missing
	case gjson.False:
		return falseKey
	case gjson.True:
		return trueKey
	case gjson.String:
		return stringPrefix(value.Str) + stringEnd
	case gjson.Number:
		if whole, err := strconv.ParseInt(value.Raw, 10, 64); err == nil {
			return integerKey(whole)
		}
		return numberKey(value.Num, 0)
	default:
		return compositeKey
	}
}

func stringPrefix(text string) string {
	return stringTag + strings.ReplaceAll(text, "\x00", escapedZero)
}

// integerKey is exact also where a float64 is not, as it keeps what the rounding has lost.
func integerKey(whole int64) string {
	nearest := float64(whole)
	if nearest >= math.MaxInt64 {
		return numberKey(nearest, whole-math.MaxInt64-1) // nearest is 2^63, which no int64 holds
	}
	return numberKey(nearest, whole-int64(nearest))
}

// numberKey returns the key of nearest+remainder. Rounding an int64 leaves a remainder of at most 512.
func numberKey(nearest float64, remainder int64) string {
	const sign = 1 << 63
	// The bits of a positive float sort as its value does, and those of a negative one the other way.
	bits := math.Float64bits(nearest) | sign
	if nearest < 0 {
		bits = ^bits
	}
	key := append(make([]byte, 0, numberKeyBytes), numberTag...)
	key = binary.BigEndian.AppendUint64(key, bits)
	return string(binary.BigEndian.AppendUint16(key, uint16(remainder+1<<15)))
}

// IsScalar reports whether a key is that of a boolean, a number or a string.
func IsScalar(key string) bool { return key > Missing && key < compositeKey }
