package httpapi

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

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
	head, tail, err := envelopeAround(of, len(message))
	return slices.Concat(head, message, tail), err
}

func protobufField(number protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), value)
}

// envelopeAround returns what goes before and after a message of the given size, to make a runtime.Unknown of it.
func envelopeAround(of schema.GroupVersionKind, size int) (head, tail []byte, err error) {
	const typeField, messageField, encodingField, contentTypeField = 1, 2, 3, 4
	stated, err := (&runtime.TypeMeta{APIVersion: of.GroupVersion().String(), Kind: of.Kind}).Marshal()
	head = append([]byte(kind.ProtobufPrefix), protobufField(typeField, stated)...)
	head = protowire.AppendVarint(protowire.AppendTag(head, messageField, protowire.BytesType), uint64(size))
	return head, append(protobufField(encodingField, nil), protobufField(contentTypeField, nil)...), err
}
