package httpapi

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/coracle/coracle/internal/api/verbs"
	"github.com/coracle/coracle/internal/kind"
)

func marshalProtobuf(obj any) ([]byte, error) {
	message, supported := obj.(interface{ Marshal() ([]byte, error) })
	if !supported {
		return nil, notAcceptable(fmt.Sprintf("a %T has no protobuf form", obj))
	}
	return message.Marshal()
}

// The fields of the envelope, which is a runtime.Unknown.
const (
	typeField, messageField = 1, 2
	// envelopeEnd is fields 3 and 4, the encoding and the content type, which are empty.
	envelopeEnd = "\x1a\x00\x22\x00"
)

// envelop wraps a protobuf message in the envelope that states its type.
func envelop(of schema.GroupVersionKind, message []byte) []byte {
	return slices.Concat(appendFieldHead(envelopeStart(of), messageField, int64(len(message))), message, []byte(envelopeEnd))
}

func protobufField(number protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), value)
}

// appendFieldHead appends the tag and the length of a field whose value has the given size.
func appendFieldHead(message []byte, number protowire.Number, size int64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(message, number, protowire.BytesType), uint64(size))
}

// envelopeStart returns an envelope up to the field of its message.
func envelopeStart(of schema.GroupVersionKind) []byte {
	const apiVersionField, kindField = 1, 2
	stated := append(protobufField(apiVersionField, []byte(of.GroupVersion().String())), protobufField(kindField, []byte(of.Kind))...)
	return append([]byte(kind.ProtobufPrefix), protobufField(typeField, stated)...)
}

// listFields returns the numbers of a list's two fields. All list types but one agree on them.
func (p *presenter) listFields() (metadata, items protowire.Number) {
	if p.as.Version == "v1beta1" {
		return 2, 1 // the old PartialObjectMetadataList
	}
	return 1, 2
}

// protobufItem returns an item as a field of its list, memoized for all lists and watches.
func (p *presenter) protobufItem(item verbs.Item) ([]byte, error) {
	form := "protobuf"
	if !p.as.Empty() {
		form = "protobuf metadata in " + p.as.Version
	}
	return item.Encoded(form, func(data []byte) ([]byte, error) {
		if !p.as.Empty() {
			data = p.metadataOf(data)
		}
		message, err := p.protobuf(data)
		_, itemsField := p.listFields()
		return protobufField(itemsField, message), err
	})
}

// protobufObject returns the pieces of a single object: the message of protobufItem, in an envelope.
func (p *presenter) protobufObject(item verbs.Item) ([][]byte, error) {
	field, err := p.protobufItem(item)
	if err != nil {
		return nil, err
	}
	_, _, tagSize := protowire.ConsumeTag(field)
	message, _ := protowire.ConsumeBytes(field[tagSize:])
	if p.typed == nil {
		of := p.as
		if of.Empty() {
			of = p.request.Kind.TypeOf(p.request.Subresource)
		}
		p.typed = envelopeStart(of)
	}
	head := appendFieldHead(slices.Clip(p.typed), messageField, int64(len(message)))
	return [][]byte{head, message, []byte(envelopeEnd)}, nil
}
