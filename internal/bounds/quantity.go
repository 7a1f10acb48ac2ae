package bounds

import (
	"bytes"
	"math"
	"strconv"
)

// To compare or round a quantity, its library writes it out in full: 1e999999999 becomes a number of 400 MB.
const (
	// shortQuantityDigits is the length up to which a quantity is not counted.
	shortQuantityDigits = 64
	maxQuantityDigits   = 20000
)

// longQuantityDigits returns about how many digits a quantity has when written out, or 0 if that is only a few.
func longQuantityDigits(text []byte) int64 {
	text = bytes.TrimSpace(text)
	digits := int64(len(text))
	if at := bytes.LastIndexAny(text, "eE"); at >= 0 {
		// What does not parse is a suffix such as Ei, or is refused by the library at no cost.
		if exponent, err := strconv.ParseInt(string(text[at+1:]), 10, 64); err == nil {
			exponent = min(max(exponent, -math.MaxInt32), math.MaxInt32)
			digits += max(exponent, -exponent)
		}
	}
	if digits <= shortQuantityDigits {
		return 0
	}
	return digits
}
