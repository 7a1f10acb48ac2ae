// Package bounds finds the inputs that would cost far more than their size, before the Kubernetes libraries see them.
// Those libraries take no context, so work that they have begun cannot be stopped.
package bounds

import (
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// DefaultObjectBytes is the default limit on an object's size. A lower limit does not lower those derived from it.
const DefaultObjectBytes = 3 << 20

const (
	// MaxDepth is below the 10,000 levels that JSON decoders take, because lists, watch events, tables and webhook
	// reviews wrap an object in further levels.
	MaxDepth = 9900
	// pathFactor and structFactor give the limits on PathBytes and StructBytes, as multiples of an object's size limit.
	pathFactor   = 128
	structFactor = 16
	// stepBytes is what one step of a path counts, besides its key.
	stepBytes = 8
	// What a key has beyond the length of a qualified name counts longKeyWeight times, as errors quote it repeatedly.
	usualKeyBytes = 320
	longKeyWeight = 32
)

// Cost estimates the work that a document causes, beyond what is proportional to its size.
type Cost struct {
	// Depth is the deepest nesting of objects and arrays.
	Depth int
	// PathBytes adds up the length of the path to each value. Validation and field tracking build all these paths.
	PathBytes int64
	// StructBytes is the size of the Go structs that the document decodes to. An empty container takes 400 bytes.
	StructBytes int64
	// QuantityDigits adds up the digits that the long quantities have once they are written out.
	QuantityDigits int64
	// MemberPairs adds up the square of each JSON object's number of members.
	MemberPairs int64
}

// Check refuses a cost that is over a limit. The nesting and the size of an object that is over a limit already may
// stay as they are, so that it can still be changed: before is its cost, and is zero for a new object.
func (c Cost) Check(maxObjectBytes int64, before Cost) error {
	unit := max(maxObjectBytes, DefaultObjectBytes)
	switch {
	case c.Depth > max(MaxDepth, before.Depth):
		return apierrors.NewBadRequest(fmt.Sprintf(
			"the object is nested too deeply; limit is %d levels, its managedFields included", MaxDepth))
	case c.PathBytes > max(pathFactor*unit, before.PathBytes):
		return apierrors.NewBadRequest(fmt.Sprintf(
			"the object has too many values that are nested deeply or under long keys: "+
				"their paths take %d bytes; limit is %d", c.PathBytes, pathFactor*unit))
	case c.StructBytes > max(structFactor*unit, before.StructBytes):
		return apierrors.NewRequestEntityTooLargeError(fmt.Sprintf(
			"the object would take %d bytes once decoded; limit is %d", c.StructBytes, structFactor*unit))
	case c.QuantityDigits > max(maxQuantityDigits, before.QuantityDigits):
		return apierrors.NewBadRequest(fmt.Sprintf(
			"a quantity is too long, or its exponent too large: the quantities of more than %d digits "+
				"may have %d digits together when written out", shortQuantityDigits, maxQuantityDigits))
	}
	return nil
}

// CheckApply refuses JSON that is nested too deeply for the field manager to merge, which copies every path many times:
// 24 KB that are nested 4,000 deep take it 400 MB. The limit is that of about 2,000 levels, or grows with the size.
func CheckApply(data []byte) error {
	const leastLimit = 20_000_000
	limit := max(leastLimit, pathFactor*int64(len(data)))
	if paths := MeasureJSON(data, nil).PathBytes; paths > limit {
		return apierrors.NewBadRequest(fmt.Sprintf(
			"the object is nested too deeply to apply: the paths of its values take %d bytes; limit is %d; "+
				"use another type of patch, or an update", paths, limit))
	}
	return nil
}
