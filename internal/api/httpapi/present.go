package httpapi

import (
	"context"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/api/verbs"
	"github.com/coracle/coracle/internal/kind"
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
	request          verbs.Request
	disableFastPaths bool
	metadataCodec    kind.Codec
	// include is what the rows of a Table carry of their objects.
	include metav1.IncludeObjectPolicy
	// columnsSent is set once a watch has sent the columns of its Table, which only its first event has.
	columnsSent bool
	// head memoizes metadataHead, and typed the start of the protobuf envelope.
	head, typed []byte
}

// newMetadataCodec returns the codec of PartialObjectMetadata, which controllers list and watch in protobuf.
func newMetadataCodec(disableFastPaths bool) kind.Codec {
	codec := kind.NewTyped(metav1.SchemeGroupVersion.WithKind(metadataKind), func() kind.Object { return &metav1.PartialObjectMetadata{} })
	if disableFastPaths {
		return codec
	}
	return codec.WithFastPaths()
}

// plainPresenter is a presenter that has not read the options of a Table.
func (x *exchange) plainPresenter(r verbs.Request) *presenter {
	return &presenter{format: x.format, request: r, disableFastPaths: x.DisableFastPaths, metadataCodec: x.metadataCodec}
}

func (x *exchange) presenter(r verbs.Request) (*presenter, error) {
	p := x.plainPresenter(r)
	if p.as.Kind != tableKind {
		return p, nil
	}
	p.include = metav1.IncludeObjectPolicy(x.in.URL.Query().Get("includeObject"))
	switch p.include {
	case "", metav1.IncludeMetadata, metav1.IncludeNone, metav1.IncludeObject:
		return p, nil
	default:
		return nil, apierrors.NewBadRequest(fmt.Sprintf("Unable to convert to Table as requested: "+
			"includeObject: Invalid value: %q: must be 'Metadata', 'Object', 'None', or empty", p.include))
	}
}

func (x *exchange) sendResult(ctx context.Context, r verbs.Request, code int, result verbs.Result) error {
	if result.Status != nil {
		return x.sendStatus(code, *result.Status)
	}
	p, err := x.presenter(r)
	if err != nil {
		return err
	}
	data, err := p.object(ctx, result.Item(r.Kind))
	if err == nil {
		x.record.Returned(result.JSON)
		x.sendEncoded(code, data)
	}
	return err
}

func (p *presenter) object(ctx context.Context, item verbs.Item) ([]byte, error) {
	switch {
	case p.as.Kind == metadataListKind:
		of := p.request.Kind.TypeOf(p.request.Subresource)
		return nil, notAcceptable(
			"you requested PartialObjectMetadataList, but the requested object is not a list (" + of.Kind + ")")
	case p.as.Empty() && p.mediaType != protobufType:
		return p.fromJSON(item.JSON)
	}
	pieces, err := p.pieces(ctx, item)
	if err != nil {
		return nil, err
	}
	if p.mediaType == protobufType {
		return slices.Concat(pieces...), nil
	}
	return p.fromJSON(slices.Concat(pieces...))
}

// pieces returns one object in protobuf, or as JSON of another type than its own.
func (p *presenter) pieces(ctx context.Context, item verbs.Item) ([][]byte, error) {
	switch {
	case p.as.Kind == tableKind:
		return p.tableOfOne(ctx, item)
	case p.mediaType == protobufType:
		return p.protobufObject(item)
	default:
		metadata, err := p.metadataItem(item)
		return [][]byte{metadata}, err
	}
}

func (p *presenter) metadataOf(object []byte) []byte {
	return slices.Concat(p.metadataHead(), []byte(gjson.GetBytes(object, "metadata").Raw), []byte("}"))
}

// metadataItem is metadataOf, memoized for all lists and watches.
func (p *presenter) metadataItem(item verbs.Item) ([]byte, error) {
	return item.Encoded("metadata in "+p.as.Version, func(data []byte) ([]byte, error) { return p.metadataOf(data), nil })
}

// decode returns the Go object of JSON that this presenter has been given, or has made.
func (p *presenter) decode(data []byte) (kind.Object, error) {
	if p.as.Kind == metadataKind || p.as.Kind == metadataListKind {
		return p.metadataCodec.Unmarshal(data)
	}
	rules, err := p.request.Kind.Rules.Get()
	if err != nil {
		return nil, err
	}
	return rules.Endpoints[p.request.Subresource].Codec.Unmarshal(data)
}

func (p *presenter) protobuf(data []byte) ([]byte, error) {
	obj, err := p.decode(data)
	if err != nil {
		return nil, err
	}
	return marshalProtobuf(obj)
}
