package httpapi

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"k8s.io/apimachinery/pkg/runtime"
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

// envelop wraps a protobuf message in the envelope that states its type.
func envelop(of schema.GroupVersionKind, message []byte) ([]byte, error) {
	head, tail, err := envelopeAround(of, int64(len(message)))
	return slices.Concat(head, message, tail), err
}

func protobufField(number protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), value)
}

// appendFieldHead appends the tag and the length of a field whose value has the given size.
func appendFieldHead(message []byte, number protowire.Number, size int64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(message, number, protowire.BytesType), uint64(size))
}

// envelopeAround returns what goes before and after a message of the given size, to make a runtime.Unknown of it.
func envelopeAround(of schema.GroupVersionKind, size int64) (head, tail []byte, err error) {
	const typeField, messageField, encodingField, contentTypeField = 1, 2, 3, 4
	stated, err := (&runtime.TypeMeta{APIVersion: of.GroupVersion().String(), Kind: of.Kind}).Marshal()
	head = append([]byte(kind.ProtobufPrefix), protobufField(typeField, stated)...)
	head = appendFieldHead(head, messageField, size)
	return head, append(protobufField(encodingField, nil), protobufField(contentTypeField, nil)...), err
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

// protobufEvent returns the pieces of the object in a watch's event: the message of protobufItem, in an envelope.
func (p *presenter) protobufEvent(item verbs.Item) ([][]byte, error) {
	field, err := p.protobufItem(item)
	if err != nil {
		return nil, err
	}
	_, _, tagSize := protowire.ConsumeTag(field)
	message, _ := protowire.ConsumeBytes(field[tagSize:])
	of := p.as
	if of.Empty() {
		of = p.request.Kind.GroupVersionKind
	}
	head, tail, err := envelopeAround(of, int64(len(message)))
	return [][]byte{head, message, tail}, err
}
