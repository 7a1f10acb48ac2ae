package httpapi

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"net/http"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/coracle/coracle/internal/api/verbs"
)

// pieces are a body that is never joined, so that lists which are sent at once share the bytes of their items.
type pieces = iter.Seq[[]byte]

func (x *exchange) sendList(ctx context.Context, r verbs.Request, list *verbs.List) error {
	p, err := x.presenter(r)
	if err != nil {
		return err
	}
	of := r.Kind.GroupVersion().WithKind(r.Kind.ListKind)
	switch p.as.Kind {
	case tableKind:
		data, err := p.table(ctx, list.ListMeta, list.Items)
		if err == nil {
			x.sendEncoded(http.StatusOK, data)
		}
		return err
	case metadataKind:
		return notAcceptable("you requested PartialObjectMetadata, but the requested object is a list (" + of.Kind + ")")
	case metadataListKind:
		of = p.as
	}
	layOut := p.jsonList
	if p.mediaType == protobufType {
		layOut = p.protobufList
	}
	body, err := layOut(of, list)
	if err != nil {
		return err
	}
	if p.mediaType == protobufType || (p.mediaType == jsonType && !p.pretty) {
		x.sendPieces(http.StatusOK, p.mediaType, body)
		return nil
	}
	data, err := p.fromJSON(bytes.TrimSpace(bytes.Join(slices.Collect(body), nil)))
	if err == nil {
		x.sendEncoded(http.StatusOK, data)
	}
	return err
}

// jsonList lays out a list around the items' own bytes.
func (p *presenter) jsonList(of schema.GroupVersionKind, list *verbs.List) (pieces, error) {
	metadata, err := json.Marshal(list.ListMeta)
	if err != nil {
		return nil, err
	}
	apiVersion, k := of.GroupVersion().String(), p.request.Kind
	head, tail := fmt.Appendf(nil, `{"kind":%q,"apiVersion":%q,"metadata":%s,"items":[`, of.Kind, apiVersion, metadata), []byte("]}\n")
	start, open := []byte(`{`), []byte(`,{`)
	switch {
	case !p.as.Empty():
		err = list.Encode("JSON of "+of.String(), func(item []byte) ([]byte, error) { return p.metadataOf(item), nil })
	case k.Definition == nil:
		// The items of a built-in list do not repeat their type.
		start = fmt.Appendf(nil, `{"kind":%q,"apiVersion":%q,`, k.Kind, apiVersion)
	default:
		if list.Continue == "" {
			metadata = append([]byte(`{"continue":"",`), metadata[1:]...)
		}
		head, tail = fmt.Appendf(nil, `{"apiVersion":%q,"items":[`, apiVersion), fmt.Appendf(nil, `],"kind":%q,"metadata":%s}`+"\n", of.Kind, metadata)
	}
	return func(yield func([]byte) bool) {
		more, before := yield(head), open[1:]
		for i := 0; more && i < len(list.Items); i++ {
			rest, typed := bytes.CutPrefix(list.Items[i], start)
			if !typed {
				rest = rest[1:]
			}
			more, before = yield(before) && yield(rest), open
		}
		_ = more && yield(tail)
	}, err
}

// protobufList needs no list type: every one has its metadata in field 1, and its items in field 2.
func (p *presenter) protobufList(of schema.GroupVersionKind, list *verbs.List) (pieces, error) {
	metadataField, itemsField := protowire.Number(1), protowire.Number(2)
	if of.Kind == metadataListKind && of.Version == "v1beta1" {
		metadataField, itemsField = itemsField, metadataField // the one exception
	}
	err := list.Encode("protobuf of "+of.String(), func(item []byte) ([]byte, error) {
		if of.Kind == metadataListKind {
			item = p.metadataOf(item)
		}
		message, err := p.protobuf(item)
		return protobufField(itemsField, message), err
	})
	if err != nil {
		return nil, err
	}
	metadata, err := list.Marshal()
	if err != nil {
		return nil, err
	}
	metadata = protobufField(metadataField, metadata)
	size := len(metadata)
	for _, item := range list.Items {
		size += len(item)
	}
	head, tail, err := envelopeAround(of, size)
	return func(yield func([]byte) bool) {
		more := yield(head) && yield(metadata)
		for i := 0; more && i < len(list.Items); i++ {
			more = yield(list.Items[i])
		}
		_ = more && yield(tail)
	}, err
}
