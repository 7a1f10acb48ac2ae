package httpapi

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/coracle/coracle/internal/api/verbs"
)

// listEncoder returns the encoder whose items sendList expects. An item of a JSON list lacks its opening brace,
// so that it can be a part of the object's shared bytes even where it has to leave out the type.
func (x *exchange) listEncoder(r verbs.Request) verbs.Encoder {
	p := x.plainPresenter(r)
	switch {
	case p.as.Kind == tableKind, p.as.Kind == metadataKind:
		return func(item verbs.Item) ([]byte, error) { return item.JSON, nil }
	case p.mediaType == protobufType:
		return p.protobufItem
	case p.as.Kind == metadataListKind:
		return func(item verbs.Item) ([]byte, error) {
			data, err := p.metadataItem(item)
			return bytes.TrimPrefix(data, []byte("{")), err
		}
	case x.target.query:
		return typedItem
	}
	return jsonItemEncoder(r)
}

// typedItem encodes an item of a JSON list that states its type.
func typedItem(item verbs.Item) ([]byte, error) { return item.JSON[1:], nil }

func jsonItemEncoder(r verbs.Request) verbs.Encoder {
	if r.Kind.Definition != nil {
		return typedItem
	}
	// The items of a built-in list do not repeat their type.
	typed := fmt.Appendf(nil, `{"kind":%q,"apiVersion":%q,`, r.Kind.Kind, r.Kind.APIVersion())
	return func(item verbs.Item) ([]byte, error) {
		if members, found := bytes.CutPrefix(item.JSON, typed); found {
			return members, nil
		}
		return item.JSON[1:], nil
	}
}

// sendList streams a list that was made with listEncoder.
func (x *exchange) sendList(r verbs.Request, list *verbs.List) error {
	p, err := x.presenter(r)
	if err != nil {
		return err
	}
	// The answer has a timeout of its own, however long the work before it took.
	ctx, cancel := context.WithTimeout(x.in.Context(), x.timeout)
	defer cancel()
	x.recordList(ctx, r, list)
	of := r.Kind.GroupVersion().WithKind(r.Kind.ListKind)
	switch p.as.Kind {
	case tableKind:
		return x.sendTable(ctx, p, list)
	case metadataKind:
		return notAcceptable("you requested PartialObjectMetadata, but the requested object is a list (" + of.Kind + ")")
	case metadataListKind:
		of = p.as
	}
	if p.mediaType == protobufType {
		return x.sendProtobufList(ctx, p, of, list)
	}
	outline, err := p.listOutline(of, list.ListMeta)
	if err != nil {
		return err
	}
	outline = withPlan(outline, list)
	size := int64(unknownSize)
	if list.SizeIsFirm() {
		braces, commas := list.Count, max(list.Count-1, 0)
		size = list.Bytes + braces + commas
	}
	elements := func(add func(...[]byte) error) error {
		pieces := [][]byte{[]byte("{"), nil}
		return list.Items(ctx, func(members []byte) error {
			pieces[1] = members
			return add(pieces...)
		})
	}
	return x.sendArray(arrayDocument{outline: outline, key: "items", elements: elements, size: size})
}

// listOutline returns a list without its items, with its members in the order that Kubernetes gives them.
func (p *presenter) listOutline(of schema.GroupVersionKind, meta metav1.ListMeta) ([]byte, error) {
	metadata, err := json.Marshal(meta)
	if err != nil {
		return nil, err
	}
	apiVersion := of.GroupVersion().String()
	if !p.as.Empty() || p.request.Kind.Definition == nil {
		const layout = `{"kind":%q,"apiVersion":%q,"metadata":%s,"items":[]}`
		return fmt.Appendf(nil, layout, of.Kind, apiVersion, metadata), nil
	}
	if meta.Continue == "" {
		metadata = append([]byte(`{"continue":"",`), metadata[1:]...)
	}
	return fmt.Appendf(nil, `{"apiVersion":%q,"items":[],"kind":%q,"metadata":%s}`, apiVersion, of.Kind, metadata), nil
}

func (x *exchange) sendProtobufList(
	ctx context.Context, p *presenter, of schema.GroupVersionKind, list *verbs.List,
) error {
	metadata, err := list.Marshal()
	if err != nil {
		return err
	}
	metadataField, _ := p.listFields()
	metadata = protobufField(metadataField, metadata)
	messageSize := int64(len(metadata)) + list.Bytes
	head, tail := appendFieldHead(envelopeStart(of), messageField, messageSize), []byte(envelopeEnd)
	size := int64(len(head)+len(tail)) + messageSize
	return x.stream(http.StatusOK, protobufType, size, func(body *bodyWriter) error {
		if err := body.write(head, metadata); err != nil {
			return err
		}
		if err := list.Items(ctx, func(item []byte) error { return body.write(item) }); err != nil {
			return err
		}
		return body.write(tail)
	})
}
