package httpapi

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	"github.com/coracle/coracle/internal/jsonyaml"
)

// convertBytes is how much JSON is converted at a time. YAML takes about a hundred times that meanwhile.
const convertBytes = 32 << 10

// arrayDocument is a JSON object with one member that is an array of any length, such as a list or a Table.
type arrayDocument struct {
	// outline is the object as compact JSON, with the array empty.
	outline []byte
	// key names the array. Nothing after it in the outline may have a member of that name.
	key string
	// elements calls add with each element of the array, as JSON in any number of pieces.
	elements func(add func(pieces ...[]byte) error) error
	// size is that of the elements and the commas between them, or unknownSize.
	size int64
}

// split returns the outline up to the array's first element, and from its end.
func (d arrayDocument) split() (head, tail []byte) {
	opening := fmt.Appendf(nil, "%q:[", d.key)
	end := bytes.LastIndex(d.outline, opening) + len(opening)
	return d.outline[:end], d.outline[end:]
}

// sendArray sends a document in the negotiated text format, with the bytes that format.fromJSON would give for it,
// but holds only a few of its elements at a time.
func (x *exchange) sendArray(document arrayDocument) error {
	if x.format.mediaType == jsonType && !x.format.pretty {
		return x.sendCompactArray(document)
	}
	return x.stream(http.StatusOK, x.format.mediaType, unknownSize, func(body *bodyWriter) error {
		converter := &arrayConverter{format: x.format, document: document, body: body}
		if err := document.elements(converter.add); err != nil {
			return err
		}
		return converter.finish()
	})
}

func (x *exchange) sendCompactArray(document arrayDocument) error {
	head, tail := document.split()
	size := document.size
	if size != unknownSize {
		size += int64(len(document.outline) + len("\n"))
	}
	return x.stream(http.StatusOK, jsonType, size, func(body *bodyWriter) error {
		if err := body.write(head); err != nil {
			return err
		}
		var separator []byte
		comma := []byte(",")
		err := document.elements(func(pieces ...[]byte) error {
			if err := body.write(separator); err != nil {
				return err
			}
			separator = comma
			return body.write(pieces...)
		})
		if err != nil {
			return err
		}
		return body.write(tail, []byte("\n"))
	})
}

// sendValues sends a document whose array holds Go values. outline is the document with that array empty, and not nil.
func sendValues[T any](ctx context.Context, x *exchange, outline any, key string, values []T) error {
	encoded, err := json.Marshal(outline)
	if err != nil {
		return err
	}
	elements := func(add func(...[]byte) error) error { return addValues(ctx, values, add) }
	return x.sendArray(arrayDocument{outline: encoded, key: key, elements: elements, size: unknownSize})
}

func addValues[T any](ctx context.Context, values []T, add func(...[]byte) error) error {
	for i := range values {
		if err := ctx.Err(); err != nil {
			return err
		}
		element, err := json.Marshal(&values[i])
		if err != nil {
			return err
		}
		if err := add(element); err != nil {
			return err
		}
	}
	return nil
}

// arrayConverter writes an arrayDocument as YAML or as indented JSON, one batch of elements at a time.
type arrayConverter struct {
	format
	document arrayDocument
	body     *bodyWriter
	// batch has the elements that are not yet converted, with commas, and ends has the offset of each one's end.
	batch []byte
	ends  []int
	// tail is the converted text after the array. It is set once the text before the array has been written.
	tail []byte
	// indentation is spent over the whole document, so that many deep elements cost no more than one.
	indentation indentBudget
}

func (c *arrayConverter) add(pieces ...[]byte) error {
	if len(c.batch) >= convertBytes {
		if err := c.writeBatch(); err != nil {
			return err
		}
	}
	if len(c.ends) > 0 {
		c.batch = append(c.batch, ',')
	}
	for _, piece := range pieces {
		c.batch = append(c.batch, piece...)
	}
	c.ends = append(c.ends, len(c.batch))
	return nil
}

func (c *arrayConverter) finish() error {
	var end []byte
	if c.mediaType == jsonType {
		end = []byte("\n")
	}
	if c.tail != nil {
		if err := c.writeBatch(); err != nil {
			return err
		}
		return c.body.write(c.tail, end)
	}
	// The document has one batch at most, and is converted whole.
	head, tail := c.document.split()
	whole, err := c.fromJSON(slices.Concat(head, c.batch, tail))
	if err != nil {
		return err
	}
	return c.body.write(whole, end)
}

func (c *arrayConverter) writeBatch() (err error) {
	var lead []byte
	switch {
	case c.tail == nil:
		lead, c.tail, err = c.convertOutline()
	case c.mediaType == jsonType:
		lead = []byte(",")
	}
	if err != nil {
		return err
	}
	text, err := c.convertBatch()
	if err != nil {
		return err
	}
	c.batch, c.ends = c.batch[:0], c.ends[:0]
	return c.body.write(lead, text)
}

// convertOutline returns the converted text before the array's elements, and after them. It finds the array by the
// start of its line, which no text within a string can imitate: JSON escapes line breaks, and YAML indents after them.
func (c *arrayConverter) convertOutline() (head, tail []byte, err error) {
	empty, opening, closing := "\n  %q: []", "\n  %q: [", "\n  ]"
	text, err := indentJSON(c.document.outline, "")
	if c.mediaType == yamlType {
		empty, opening, closing = "\n%s: []\n", "\n%s:\n", ""
		text, err = jsonyaml.Convert(c.document.outline)
	}
	if err != nil {
		return nil, nil, err
	}
	before, after, found := bytes.Cut(text, fmt.Appendf(nil, empty, c.document.key))
	if !found {
		return nil, nil, fmt.Errorf("the outline of the answer has no array %q", c.document.key)
	}
	return append(slices.Clip(before), fmt.Sprintf(opening, c.document.key)...), append([]byte(closing), after...), nil
}

// convertBatch returns the batch's elements as they appear in the converted document.
func (c *arrayConverter) convertBatch() ([]byte, error) {
	array := slices.Concat([]byte("["), c.batch, []byte("]"))
	affordable := c.indentation.spend(array)
	switch {
	case c.mediaType == yamlType && affordable:
		return jsonyaml.Convert(array) // a sequence is not indented below its key
	case c.mediaType == yamlType:
		var text []byte
		start := 0
		for _, end := range c.ends {
			text = fmt.Appendf(text, "- %s\n", c.batch[start:end]) // compact JSON is YAML too
			start = end + len(",")
		}
		return text, nil
	case affordable:
		text, err := indentJSON(array, "  ")
		return bytes.TrimSuffix(bytes.TrimPrefix(text, []byte("[")), []byte("\n  ]")), err
	default:
		return array[1 : len(array)-1], nil
	}
}
