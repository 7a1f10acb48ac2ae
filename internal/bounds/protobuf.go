package bounds

import (
	"fmt"
	"reflect"

	"google.golang.org/protobuf/encoding/protowire"
)

// MeasureProtobuf returns the cost of decoding a protobuf message into a type. It refuses a malformed message,
// because the generated decoders accept some, and would then read what was not measured.
func MeasureProtobuf(message []byte, shape *Shape) (Cost, error) {
	var s protobufScanner
	err := s.message(message, shape, 1)
	return s.cost, err
}

type protobufScanner struct{ cost Cost }

// The numbers of a quantity's text, and of the parts of a map's entry.
const (
	quantityText = 1
	entryKey     = 1
	entryValue   = 2
)

func (s *protobufScanner) message(data []byte, shape *Shape, depth int) error {
	s.cost.Depth = max(s.cost.Depth, depth)
	s.cost.PathBytes += int64(depth) * stepBytes
	s.cost.StructBytes += shape.size
	if depth > MaxDepth {
		return nil
	}
	// The decoder allocates a value for a map's entry even if the entry has none.
	lacksValue := shape.kind == reflect.Map
	for len(data) > 0 {
		number, wireType, length := protowire.ConsumeField(data)
		if length < 0 {
			return fmt.Errorf("malformed protobuf: %w", protowire.ParseError(length))
		}
		field := data[:length]
		data = data[length:]
		inner := shape.byNumber[number]
		inEntry := shape.kind == reflect.Map && (number == entryKey || number == entryValue)
		isText := shape.quantity && number == quantityText
		if inner == nil && !inEntry && !isText {
			continue
		}
		if wireType != protowire.BytesType {
			return fmt.Errorf("malformed protobuf: field %d has the wire type %d", number, wireType)
		}
		_, _, tagLength := protowire.ConsumeTag(field)
		content, _ := protowire.ConsumeBytes(field[tagLength:])
		if isText {
			s.cost.QuantityDigits += longQuantityDigits(content)
			continue
		}
		if inEntry && number == entryKey {
			continue
		}
		if inEntry {
			inner, lacksValue = shape.element, false
		}
		// A slice is its field repeated, once for each element.
		if inner.kind == reflect.Slice {
			inner = inner.element
		}
		if err := s.message(content, inner, depth+1); err != nil {
			return err
		}
	}
	if lacksValue {
		s.cost.StructBytes += shape.element.size
	}
	return nil
}
