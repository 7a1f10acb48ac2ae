package bounds

import (
	"bytes"
	"encoding/json"
	"reflect"
)

// decoderDepth is the nesting at which JSON decoders give up, so that nothing below it has to be measured.
const decoderDepth = 10000

// MeasureJSON returns the cost of decoding JSON into a type. It reads as far as the text is well formed,
// as the decoders refuse malformed text before they build anything.
func MeasureJSON(data []byte, shape *Shape) Cost {
	// Untyped text of this size is far within every limit, and most objects are this small.
	const harmlessBytes = 8 << 10
	if shape == nil && len(data) <= harmlessBytes {
		return Cost{}
	}
	s := jsonScanner{data: data}
	s.value(shape, 0, 0)
	return s.cost
}

type jsonScanner struct {
	data []byte
	at   int
	cost Cost
}

// peek moves to the next token, and returns its first byte, or 0 at the end.
func (s *jsonScanner) peek() byte {
	for ; s.at < len(s.data); s.at++ {
		if c := s.data[s.at]; c > ' ' {
			return c
		}
	}
	return 0
}

func (s *jsonScanner) take(token byte) bool {
	found := s.peek() == token
	if found {
		s.at++
	}
	return found
}

func (s *jsonScanner) value(shape *Shape, depth int, path int64) {
	first := s.peek()
	start := s.at
	if shape != nil {
		s.cost.StructBytes += shape.size
		if first == '{' && shape.asObject != nil {
			s.union(shape.asObject, depth, path)
			return
		}
		if first == '[' && shape.asArray != nil {
			s.union(shape.asArray, depth, path)
			return
		}
	}
	s.cost.PathBytes += path
	switch first {
	case '{', '[':
		s.container(shape, depth+1, path+stepBytes)
	case '"':
		s.skipString()
	default:
		for s.at < len(s.data) && !endsLiteral(s.data[s.at]) {
			s.at++
		}
	}
	if shape != nil && shape.quantity {
		s.cost.QuantityDigits += longQuantityDigits(unquoted(s.data[start:s.at]))
	}
}

// unquoted returns the text of a JSON string or number. An apply decodes escapes before a quantity is parsed.
func unquoted(value []byte) []byte {
	var text string
	if bytes.IndexByte(value, '\\') >= 0 && json.Unmarshal(value, &text) == nil {
		return []byte(text)
	}
	return bytes.Trim(value, `"`)
}

func endsLiteral(c byte) bool { return c <= ' ' || c == ',' || c == '}' || c == ']' }

// union measures a value that its type parses once more, so that nested unions cost their depth times their size.
func (s *jsonScanner) union(shape *Shape, depth int, path int64) {
	start := s.at
	s.value(shape, depth, path)
	s.cost.PathBytes += stepBytes * int64(s.at-start)
}

func (s *jsonScanner) container(shape *Shape, depth int, path int64) {
	s.cost.Depth = max(s.cost.Depth, depth)
	isObject := s.data[s.at] == '{'
	s.at++
	var members int64
	for more := true; more && depth <= decoderDepth; more = s.take(',') {
		if next := s.peek(); next == '}' || next == ']' || (isObject && next != '"') {
			break
		}
		if !isObject {
			s.value(shape.item(), depth, path)
			continue
		}
		start := s.at
		s.skipString()
		key := s.data[start:s.at]
		if !s.take(':') {
			break
		}
		members++
		length := int64(len(key) - len(`""`))
		s.value(shape.member(key), depth, path+length+(longKeyWeight-1)*max(0, length-usualKeyBytes))
	}
	s.cost.MemberPairs += members * members
	if !s.take('}') && !s.take(']') {
		s.at = len(s.data)
	}
}

func (s *jsonScanner) skipString() {
	for s.at++; ; {
		quote := bytes.IndexByte(s.data[s.at:], '"')
		if quote < 0 {
			s.at = len(s.data)
			return
		}
		backslashes := 0
		for backslashes < quote && s.data[s.at+quote-backslashes-1] == '\\' {
			backslashes++
		}
		s.at += quote + 1
		if backslashes%2 == 0 {
			return
		}
	}
}

func (s *Shape) item() *Shape {
	if s == nil || s.kind != reflect.Slice {
		return nil
	}
	return s.element
}

// member returns the shape of the value under a key, which is given with its quotes.
func (s *Shape) member(key []byte) *Shape {
	switch {
	case s == nil:
		return nil
	case s.kind == reflect.Map:
		return s.element
	case bytes.IndexByte(key, '\\') < 0:
		return s.byName[string(key[1:len(key)-1])]
	}
	var name string
	if json.Unmarshal(key, &name) != nil {
		return nil
	}
	return s.byName[name]
}
