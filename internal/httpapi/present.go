package httpapi

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/encoding/protowire"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/resource"
)

// The types that a client can ask for in place of a resource's own.
const (
	tableKind        = "Table"
	metadataKind     = "PartialObjectMetadata"
	metadataListKind = "PartialObjectMetadataList"
)

// presenter turns the JSON of a resource's objects into the negotiated format.
type presenter struct {
	format
	request resource.Request
	// include is what the rows of a Table carry of their objects.
	include metav1.IncludeObjectPolicy
	// headerSent makes a Table leave out its columns, as all of a watch but the first do.
	headerSent bool
}

func (x *exchange) presenter(r resource.Request) (*presenter, error) {
	p := &presenter{format: x.format, request: r}
	if p.as.Kind != tableKind {
		return p, nil
	}
	switch p.include = metav1.IncludeObjectPolicy(x.in.URL.Query().Get("includeObject")); p.include {
	case "", metav1.IncludeMetadata, metav1.IncludeNone, metav1.IncludeObject:
		return p, nil
	default:
		return nil, apierrors.NewBadRequest(fmt.Sprintf(
			"Unable to convert to Table as requested: includeObject: Invalid value: %q: must be 'Metadata', 'Object', 'None', or empty", p.include))
	}
}

func (x *exchange) sendResult(ctx context.Context, r resource.Request, code int, result resource.Result) error {
	if result.Status != nil {
		return x.sendStatus(code, *result.Status)
	}
	p, err := x.presenter(r)
	if err != nil {
		return err
	}
	data, err := p.object(ctx, result.JSON)
	if err == nil {
		x.sendEncoded(code, data)
	}
	return err
}

func (x *exchange) sendList(ctx context.Context, r resource.Request, list *resource.List) error {
	p, err := x.presenter(r)
	if err != nil {
		return err
	}
	chunks, err := p.list(ctx, list)
	if err == nil {
		x.sendEncoded(http.StatusOK, chunks...)
	}
	return err
}

func (p *presenter) object(ctx context.Context, data []byte) ([]byte, error) {
	of := p.request.Kind.TypeOf(p.request.Subresource)
	switch p.as.Kind {
	case tableKind:
		return p.table(ctx, metav1.ListMeta{ResourceVersion: gjson.GetBytes(data, "metadata.resourceVersion").Str}, [][]byte{data})
	case metadataListKind:
		return nil, notAcceptable("you requested PartialObjectMetadataList, but the requested object is not a list (" + of.Kind + ")")
	case metadataKind:
		of, data = p.as, p.metadataOf(data)
	}
	if p.mediaType != protobufType {
		return p.fromJSON(data)
	}
	message, err := p.protobuf(data)
	if err != nil {
		return nil, err
	}
	return envelop(of, message)
}

func (p *presenter) metadataOf(object []byte) []byte {
	return fmt.Appendf(nil, `{"kind":%q,"apiVersion":%q,"metadata":%s}`, metadataKind, p.as.GroupVersion().String(), gjson.GetBytes(object, "metadata").Raw)
}

// decode returns the Go object of JSON that this presenter has been given, or has made.
func (p *presenter) decode(data []byte) (kind.Object, error) {
	var obj kind.Object = &metav1.PartialObjectMetadata{}
	if p.as.Kind != metadataKind && p.as.Kind != metadataListKind {
		rules, err := p.request.Kind.Rules.Get()
		if err != nil {
			return nil, err
		}
		obj = rules.Endpoints[p.request.Subresource].Codec.New()
	}
	_, err := kind.UnmarshalJSON(data, obj, false)
	return obj, err
}

func (p *presenter) protobuf(data []byte) ([]byte, error) {
	obj, err := p.decode(data)
	if err != nil {
		return nil, err
	}
	return marshalProtobuf(obj)
}

func (p *presenter) list(ctx context.Context, list *resource.List) ([][]byte, error) {
	k, items := p.request.Kind, list.Items
	of := k.GroupVersion().WithKind(k.ListKind)
	switch p.as.Kind {
	case tableKind:
		data, err := p.table(ctx, list.ListMeta, items)
		return [][]byte{data}, err
	case metadataKind:
		return nil, notAcceptable("you requested PartialObjectMetadata, but the requested object is a list (" + k.ListKind + ")")
	case metadataListKind:
		of = p.as
		for i, item := range items {
			items[i] = p.metadataOf(item)
		}
	}
	if p.mediaType == protobufType {
		data, err := p.protobufList(of, list.ListMeta, items)
		return [][]byte{data}, err
	}
	chunks, err := p.jsonList(of, list.ListMeta, items)
	if err != nil || (p.mediaType == jsonType && !p.pretty) {
		return chunks, err
	}
	data, err := p.fromJSON(bytes.Join(chunks, nil))
	return [][]byte{data}, err
}

// jsonList lays out a list around the items' own bytes.
func (p *presenter) jsonList(of schema.GroupVersionKind, meta metav1.ListMeta, items [][]byte) ([][]byte, error) {
	metadata, err := json.Marshal(meta)
	if err != nil {
		return nil, err
	}
	apiVersion, k := of.GroupVersion().String(), p.request.Kind
	head, tail := fmt.Appendf(nil, `{"kind":%q,"apiVersion":%q,"metadata":%s,"items":[`, of.Kind, apiVersion, metadata), []byte(`]}`)
	open := []byte(`,{`)
	// The items of a built-in list do not repeat their type.
	start := []byte(`{`)
	if p.as.Empty() && k.Definition == nil {
		start = fmt.Appendf(nil, `{"kind":%q,"apiVersion":%q,`, k.Kind, apiVersion)
	} else if p.as.Empty() {
		if meta.Continue == "" {
			metadata = append([]byte(`{"continue":"",`), metadata[1:]...)
		}
		head, tail = fmt.Appendf(nil, `{"apiVersion":%q,"items":[`, apiVersion), fmt.Appendf(nil, `],"kind":%q,"metadata":%s}`, of.Kind, metadata)
	}
	chunks := append(make([][]byte, 0, 2*len(items)+3), head)
	for i, item := range items {
		rest, typed := bytes.CutPrefix(item, start)
		if !typed {
			rest = item[1:]
		}
		if i == 0 {
			chunks = append(chunks, open[1:], rest)
		} else {
			chunks = append(chunks, open, rest)
		}
	}
	return append(chunks, tail), nil
}

// protobufList needs no list type: every one has its metadata in field 1, and its items in field 2.
func (p *presenter) protobufList(of schema.GroupVersionKind, meta metav1.ListMeta, items [][]byte) ([]byte, error) {
	metadataField, itemsField := protowire.Number(1), protowire.Number(2)
	if of.Kind == metadataListKind && of.Version == "v1beta1" {
		metadataField, itemsField = itemsField, metadataField // the one exception
	}
	metadata, err := meta.Marshal()
	if err != nil {
		return nil, err
	}
	message := protowire.AppendBytes(protowire.AppendTag(nil, metadataField, protowire.BytesType), metadata)
	for _, item := range items {
		encoded, err := p.protobuf(item)
		if err != nil {
			return nil, err
		}
		message = protowire.AppendBytes(protowire.AppendTag(message, itemsField, protowire.BytesType), encoded)
	}
	return envelop(of, message)
}

func (p *presenter) table(ctx context.Context, meta metav1.ListMeta, items [][]byte) ([]byte, error) {
	rules, err := p.request.Kind.Rules.Get()
	if err != nil {
		return nil, err
	}
	objects := make([]kind.Object, len(items))
	for i, item := range items {
		if objects[i], err = p.decode(item); err != nil {
			return nil, err
		}
	}
	tabulate := rules.Table
	if p.request.Kind.TypeOf(p.request.Subresource) != p.request.Kind.GroupVersionKind {
		tabulate = kind.ScaleTable
	}
	table, err := tabulate(ctx, objects)
	if err != nil {
		return nil, err
	}
	table.SetGroupVersionKind(p.as)
	table.ListMeta = meta
	if table.Rows == nil {
		table.Rows = []metav1.TableRow{}
	}
	if p.headerSent {
		table.ColumnDefinitions = nil
	}
	p.headerSent = true
	for i := range table.Rows {
		row := &table.Rows[i].Object
		switch row.Object = nil; p.include {
		case metav1.IncludeNone:
		case metav1.IncludeObject:
			row.Raw = items[i]
		default:
			row.Raw = p.metadataOf(items[i])
		}
	}
	return p.encode(table)
}
