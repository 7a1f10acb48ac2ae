package httpapi

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/coracle/coracle/internal/api/verbs"
	"github.com/coracle/coracle/internal/kind"
)

// A row's template is what is kept with an object for all Tables, so that only the first decodes it.
//
// It begins with the two offsets of the metadata in the object's JSON. The row's JSON follows, up to the value of its
// last member, which is the object. Each age in it is left as ageMark, which JSON cannot contain, and a moment.
const (
	rowForm     = "table row"
	offsetsSize = 8
	ageMark     = 0
	momentSize  = 12
)

// errOutsized keeps a template from being memoized.
var errOutsized = errors.New("the row is too large to keep")

// appendRow appends the pieces of an object's row as of now. It keeps a template of up to keepBytes with the object.
func (p *presenter) appendRow(ctx context.Context, pieces [][]byte, item verbs.Item, keepBytes int) ([][]byte, error) {
	if p.disableFastPaths {
		row, err := p.marshalRow(ctx, item.JSON)
		return append(pieces, row), err
	}
	var made []byte
	template, err := item.Encoded(rowForm, func(data []byte) ([]byte, error) {
		row, err := p.row(ctx, p.shownInCells(data))
		if err == nil {
			made, err = rowTemplate(row, data)
		}
		if len(made) > keepBytes {
			return nil, errOutsized
		}
		return made, err
	})
	if errors.Is(err, errOutsized) {
		template, err = made, nil
	}
	if err != nil {
		return nil, err
	}
	return p.fillRow(pieces, template, item), nil
}

// shownInCells spares the decoder a built-in kind's managedFields, which are much of its JSON and in no column.
func (p *presenter) shownInCells(data []byte) []byte {
	if p.request.Kind.Definition != nil {
		return data
	}
	managed := gjson.GetBytes(data, "metadata.managedFields")
	if managed.Index == 0 {
		return data
	}
	return slices.Concat(data[:managed.Index], []byte("null"), data[managed.Index+len(managed.Raw):])
}

func (p *presenter) row(ctx context.Context, data []byte) (metav1.TableRow, error) {
	obj, err := p.decode(data)
	if err != nil {
		return metav1.TableRow{}, err
	}
	table, err := p.tabulate(ctx, obj)
	if err != nil {
		return metav1.TableRow{}, err
	}
	return table.Rows[0], nil
}

// marshalRow is the way without a template.
func (p *presenter) marshalRow(ctx context.Context, data []byte) ([]byte, error) {
	row, err := p.row(ctx, data)
	if err != nil {
		return nil, err
	}
	switch p.include {
	case metav1.IncludeNone:
		row.Object = runtime.RawExtension{}
	case metav1.IncludeObject:
		row.Object = runtime.RawExtension{Raw: data}
	default:
		row.Object = runtime.RawExtension{Raw: p.metadataOf(data)}
	}
	return json.Marshal(&row)
}

func rowTemplate(row metav1.TableRow, data []byte) (template []byte, err error) {
	metadata := gjson.GetBytes(data, "metadata")
	template = binary.BigEndian.AppendUint32(make([]byte, 0, 256), uint32(metadata.Index))
	template = binary.BigEndian.AppendUint32(template, uint32(metadata.Index+len(metadata.Raw)))
	template = append(template, `{"cells":[`...)
	for i, cell := range row.Cells {
		if i > 0 {
			template = append(template, ',')
		}
		if template, err = appendCell(template, cell); err != nil {
			return nil, err
		}
	}
	template = append(template, ']')
	if len(row.Conditions) > 0 {
		if template, err = appendJSON(append(template, `,"conditions":`...), row.Conditions); err != nil {
			return nil, err
		}
	}
	return bytes.Clone(append(template, `,"object":`...)), nil
}

func appendCell(template []byte, cell any) ([]byte, error) {
	age, isAge := cell.(kind.Age)
	if !isAge {
		return appendJSON(template, cell)
	}
	template = append(append(template, '"'), escaped(age.Before)...)
	template = append(template, ageMark)
	template = binary.BigEndian.AppendUint64(template, uint64(age.Since.Unix()))
	template = binary.BigEndian.AppendUint32(template, uint32(age.Since.Nanosecond()))
	return append(append(template, escaped(age.After)...), '"'), nil
}

func appendJSON(text []byte, value any) ([]byte, error) {
	encoded, err := json.Marshal(value)
	return append(text, encoded...), err
}

// escaped returns text as it stands between the quotes of a JSON string.
func escaped(text string) []byte {
	if !strings.ContainsFunc(text, func(r rune) bool { return (r < '0' || r > '9') && (r < 'a' || r > 'z') }) {
		return []byte(text) // as most ages are
	}
	quoted, _ := json.Marshal(text) // which takes any string
	return quoted[1 : len(quoted)-1]
}

// fillRow appends pieces that share the template and the object's JSON.
func (p *presenter) fillRow(pieces [][]byte, template []byte, item verbs.Item) [][]byte {
	for rest := template[offsetsSize:]; ; rest = rest[momentSize:] {
		text, after, found := bytes.Cut(rest, []byte{ageMark})
		pieces, rest = append(pieces, text), after
		if !found {
			break
		}
		since := time.Unix(int64(binary.BigEndian.Uint64(rest)), int64(binary.BigEndian.Uint32(rest[8:])))
		pieces = append(pieces, escaped(kind.Age{Since: metav1.NewTime(since)}.String()))
	}
	switch p.include {
	case metav1.IncludeNone:
		return append(pieces, []byte("null}"))
	case metav1.IncludeObject:
		return append(pieces, item.JSON, []byte("}"))
	}
	if !item.IsStored() {
		return append(pieces, p.metadataOf(item.JSON), []byte("}"))
	}
	metadata := item.JSON[binary.BigEndian.Uint32(template):binary.BigEndian.Uint32(template[4:])]
	return append(pieces, p.metadataHead(), metadata, []byte("}}"))
}

// metadataHead returns a PartialObjectMetadata up to the value of its metadata.
func (p *presenter) metadataHead() []byte {
	if p.head == nil {
		p.head = fmt.Appendf(nil, `{"kind":%q,"apiVersion":%q,"metadata":`, metadataKind, p.as.GroupVersion().String())
	}
	return p.head
}
