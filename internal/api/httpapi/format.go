package httpapi

import (
	"bytes"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/munnerz/goautoneg"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/coracle/coracle/internal/bounds"
	"github.com/coracle/coracle/internal/jsonyaml"
	"github.com/coracle/coracle/internal/kind"
)

const (
	jsonType     = runtime.ContentTypeJSON
	yamlType     = runtime.ContentTypeYAML
	protobufType = runtime.ContentTypeProtobuf
)

// format is how a client wants its answer.
type format struct {
	mediaType string
	// as is set if the client wants another type than the resource's own, such as a Table.
	as     schema.GroupVersionKind
	pretty bool
}

func plainFormat(in *http.Request) format {
	f := format{mediaType: jsonType}
	if strings.Contains(in.URL.RawQuery, "pretty=") {
		f.pretty, _ = strconv.ParseBool(in.URL.Query().Get("pretty"))
		return f
	}
	agent := in.UserAgent()
	f.pretty = strings.HasPrefix(agent, "curl") || strings.HasPrefix(agent, "Wget") ||
		strings.HasPrefix(agent, "Mozilla/5.0")
	return f
}

// negotiate picks the first format in the Accept header that is on offer.
func (x *exchange) negotiate(mediaTypes []string, offered func(format) bool) error {
	accept := x.in.Header.Get("Accept")
	if accept == "" || accept == jsonType {
		return nil
	}
	for _, clause := range goautoneg.ParseAccept(accept) {
		for _, mediaType := range mediaTypes {
			family, subtype, _ := strings.Cut(mediaType, "/")
			if (clause.Type != family && clause.Type != "*") || (clause.SubType != subtype && clause.SubType != "*") {
				continue
			}
			as := schema.GroupVersionKind{Group: clause.Params["g"], Version: clause.Params["v"], Kind: clause.Params["as"]}
			wanted := format{mediaType: mediaType, as: as, pretty: x.format.pretty}
			if offered(wanted) {
				x.format = wanted
				return nil
			}
		}
	}
	return notAcceptable("only the following media types are accepted: " + strings.Join(mediaTypes, ", "))
}

func failure(code int32, reason metav1.StatusReason, message string) error {
	status := metav1.Status{Status: metav1.StatusFailure, Code: code, Reason: reason, Message: message}
	return &apierrors.StatusError{ErrStatus: status}
}

func notAcceptable(message string) error {
	return failure(http.StatusNotAcceptable, metav1.StatusReasonNotAcceptable, message)
}

func unsupportedMediaType(accepted []string) error {
	return failure(http.StatusUnsupportedMediaType, metav1.StatusReasonUnsupportedMediaType,
		"the body of the request was in an unknown format - accepted media types include: "+strings.Join(accepted, ", "))
}

// negotiateFor picks the format of a resource's answer.
func (x *exchange) negotiateFor(k *kind.Kind) error {
	mediaTypes := []string{jsonType, yamlType, protobufType}
	if x.target.verb == "watch" {
		mediaTypes = []string{jsonType, protobufType}
	}
	return x.negotiate(mediaTypes, func(f format) bool {
		switch {
		case f.as.Empty():
			return f.mediaType != protobufType || k.Definition == nil
		case f.as.Group != metav1.GroupName || !slices.Contains([]string{"v1", "v1beta1"}, f.as.Version):
			return false
		case f.as.Kind == tableKind:
			return f.mediaType != protobufType && k.Stored()
		default:
			return f.as.Kind == metadataKind || f.as.Kind == metadataListKind
		}
	})
}

// encode returns a Go object in the format. The object states its type.
func (f format) encode(obj runtime.Object) ([]byte, error) {
	if f.mediaType == protobufType {
		message, err := marshalProtobuf(obj)
		if err != nil {
			return nil, err
		}
		return envelop(obj.GetObjectKind().GroupVersionKind(), message), nil
	}
	data, err := json.Marshal(obj)
	if err != nil {
		return nil, err
	}
	return f.fromJSON(data)
}

// fromJSON returns JSON in one of the text formats.
func (f format) fromJSON(data []byte) ([]byte, error) {
	var indentation indentBudget
	switch {
	case (f.mediaType == yamlType || f.pretty) && !indentation.spend(data):
		return data, nil // compact JSON is YAML too
	case f.mediaType == yamlType:
		return jsonyaml.Convert(data)
	case f.pretty:
		return indentJSON(data, "")
	default:
		return data, nil
	}
}

// indentJSON indents JSON, and starts each line but the first with a prefix.
func indentJSON(data []byte, prefix string) ([]byte, error) {
	var indented bytes.Buffer
	err := json.Indent(&indented, data, prefix, "  ")
	return indented.Bytes(), err
}

// indentBudget keeps the indentation of one answer, which grows with the square
// of its depth, from being many times the size of its JSON.
type indentBudget struct{ earned, spent int64 }

// spend reports whether a further part of the answer may be indented, and if so charges for it.
func (b *indentBudget) spend(data []byte) bool {
	const perByte, allowance = 200, 16 << 20
	b.earned += perByte * int64(len(data))
	cost := bounds.MeasureJSON(data, nil).PathBytes
	if b.spent+cost > b.earned+allowance {
		return false
	}
	b.spent += cost
	return true
}
