package verbs

import (
	"bytes"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	yamlv2 "go.yaml.in/yaml/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	jsonserializer "k8s.io/apimachinery/pkg/runtime/serializer/json"
	"k8s.io/apiserver/pkg/warning"
	"sigs.k8s.io/yaml"

	"github.com/coracle/coracle/internal/api/audit"
	"github.com/coracle/coracle/internal/bounds"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/kind/plainjson"
	"github.com/coracle/coracle/internal/kind/plainyaml"
)

// Body is an object or a patch as a client sent it.
type Body struct {
	MediaType string
	Data      []byte
}

func (w *write) strict() bool { return w.validation != metav1.FieldValidationIgnore }

// decode reads the object of a create or an update, and checks that it belongs at the request's URL.
func (w *write) decode(ctx context.Context, body Body) (kind.Object, error) {
	w.inputBytes = len(body.Data)
	data := body.Data
	var obj kind.Object
	var complaints, more []error
	var err error
	if body.MediaType == runtime.ContentTypeYAML {
		data, complaints, err = w.yamlToJSON(data)
	}
	if err == nil {
		obj, more, err = w.read(body.MediaType, data)
	}
	if err == nil {
		err = w.complain(ctx, append(complaints, more...))
	}
	if isOverLimit(err) {
		return nil, err
	}
	if err != nil {
		return nil, w.undecodable(body, data, err)
	}
	wanted := w.Kind.TypeOf(w.Subresource).GroupVersion()
	if stated := obj.GetObjectKind().GroupVersionKind().GroupVersion(); stated != wanted {
		return nil, apierrors.NewBadRequest(
			fmt.Sprintf("the API version in the data (%s) does not match the expected API version (%s)", stated, wanted),
		)
	}
	audit.From(ctx).Decoded(obj)
	return obj, w.settleNamespace(obj)
}

// isOverLimit tells the errors of decoding that are answers already, which are those of the limits.
func isOverLimit(err error) bool {
	_, isStatus := errors.AsType[*apierrors.StatusError](err)
	return isStatus
}

// read decodes protobuf, or else JSON.
func (w *write) read(mediaType string, data []byte) (kind.Object, []error, error) {
	if mediaType != runtime.ContentTypeProtobuf {
		if err := w.checkJSON(data, nil); err != nil {
			return nil, nil, err
		}
		return w.endpoint.Codec.Decode(data, w.strict())
	}
	typed, isTyped := w.endpoint.Codec.(kind.Typed)
	if !isTyped {
		return nil, nil, errors.New("a custom resource has no protobuf form")
	}
	obj, err := typed.DecodeProtobuf(data, func(cost bounds.Cost) error {
		return cost.Check(w.service.MaxObjectBytes, bounds.Cost{})
	})
	return obj, nil, err
}

// checkJSON refuses JSON that would cost too much as an object of the endpoint. live is nil unless it is a patched one.
func (w *write) checkJSON(data []byte, live kind.Object) error {
	w.inputBytes = max(w.inputBytes, len(data))
	shape := w.endpoint.Codec.Shape()
	cost := bounds.MeasureJSON(data, shape)
	refusal := cost.Check(w.service.MaxObjectBytes, bounds.Cost{})
	if refusal == nil || live == nil {
		return refusal
	}
	before, err := kind.MarshalJSON(live)
	if err != nil {
		return refusal
	}
	return cost.Check(w.service.MaxObjectBytes, bounds.MeasureJSON(before, shape))
}

// yamlToJSON converts YAML. If the request is strict, it also complains of repeated keys.
func (w *write) yamlToJSON(data []byte) (converted []byte, complaints []error, err error) {
	if !w.service.DisableFastPaths {
		if fields, plain := plainyaml.Decode(data); plain {
			converted, err = plainjson.Append(make([]byte, 0, len(data)), fields)
			return converted, nil, err
		}
	}
	aliases := bounds.Aliases{Limit: w.service.MaxObjectBytes}
	if err := aliases.Spend(data); err != nil {
		return nil, nil, err
	}
	if w.strict() {
		converted, err = yaml.YAMLToJSONStrict(data)
		// Only repeated keys give a TypeError. Any other error would just come again.
		if _, repeats := errors.AsType[*yamlv2.TypeError](err); !repeats {
			return converted, nil, err
		}
		complaints = []error{err}
	}
	converted, err = yaml.YAMLToJSON(data)
	return converted, complaints, err
}

// plainObject is the fast path for a JSON object of unknown shape. If it reports false, the library has to read that.
func (w *write) plainObject(data []byte) (map[string]any, bool) {
	if w.service.DisableFastPaths {
		return nil, false
	}
	return plainjson.Decode(data)
}

// isJSON reports whether YAML is a JSON object, which is far quicker to read as such.
func isJSON(data []byte) bool {
	return bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) && json.Valid(data)
}

// complain turns unknown and repeated fields into an error or into warnings, as fieldValidation says.
func (w *write) complain(ctx context.Context, complaints []error) error {
	if len(complaints) > kind.MaxComplaints {
		complaints = append(complaints[:kind.MaxComplaints], errors.New("and more"))
	}
	if len(complaints) > 0 && w.validation == metav1.FieldValidationStrict {
		return runtime.NewStrictDecodingError(complaints)
	}
	for _, complaint := range complaints {
		// YAML lists its repeated keys on the lines after a heading.
		lines := strings.Split(complaint.Error(), "\n")
		if len(lines) > 1 {
			lines = lines[1:min(len(lines), kind.MaxComplaints)]
		}
		for _, line := range lines {
			warning.AddWarning(ctx, "", strings.TrimSpace(line))
		}
	}
	return nil
}

// undecodable words the refusal of a body. data is the body as JSON, if it was YAML.
func (w *write) undecodable(body Body, data []byte, cause error) error {
	wanted := w.Kind.TypeOf(w.Subresource)
	stated := wanted
	found, err := jsonserializer.DefaultMetaFactory.Interpret(data)
	_, typed := w.endpoint.Codec.(kind.Typed)
	if err == nil && (found.Kind != "" || !typed) {
		stated.Kind = found.Kind
	}
	if err == nil && found.Version != "" {
		stated.Version = found.Version
	}
	if err == nil && stated.Kind != "" {
		return apierrors.NewBadRequest(
			fmt.Sprintf("%s in version %q cannot be handled as a %s: %v", stated.Kind, stated.Version, wanted.Kind, cause),
		)
	}
	return apierrors.NewBadRequest(
		fmt.Sprintf("the object provided is unrecognized (must be of type %s): %v (%s)", wanted.Kind, cause, excerpt(body.Data)),
	)
}

// excerpt returns the start of a body, in a form that is safe to show.
func excerpt(data []byte) string {
	const shown = 30
	if len(data) == 0 {
		return "<empty>"
	}
	text := string(data[:min(len(data), shown)])
	if data[0] != '{' {
		text = hex.EncodeToString([]byte(text))
	}
	if len(data) > shown {
		text += " ..."
	}
	return text
}

func (w *write) settleNamespace(obj kind.Object) error {
	if stated := obj.GetNamespace(); stated != w.Namespace {
		if stated != "" && w.Kind.Namespaced {
			return apierrors.NewBadRequest("the namespace of the provided object does not match the namespace sent on the request")
		}
		obj.SetNamespace(w.Namespace)
	}
	return nil
}

func (w *write) checkName(obj kind.Object) error {
	switch name := obj.GetName(); name {
	case w.Name:
		return nil
	case "":
		return apierrors.NewBadRequest(
			fmt.Sprintf("the name of the object (%s based on URL) was undeterminable: name must be provided", w.Name),
		)
	default:
		return apierrors.NewBadRequest(
			fmt.Sprintf("the name of the object (%s) does not match the name on the URL (%s)", name, w.Name),
		)
	}
}
