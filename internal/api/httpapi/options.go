package httpapi

import (
	"context"
	"fmt"
	"mime"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	optionsscheme "k8s.io/apimachinery/pkg/apis/meta/internalversion/scheme"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/coracle/coracle/internal/api/verbs"
	"github.com/coracle/coracle/internal/bounds"
	"github.com/coracle/coracle/internal/kind"
)

// options decodes the query into an options struct.
func (x *exchange) options(into runtime.Object) error {
	if x.in.URL.RawQuery == "" {
		return nil
	}
	query := x.in.URL.Query()
	if _, selects := into.(*internalversion.ListOptions); selects {
		if err := bounds.CheckLabelSelector(query.Get("labelSelector")); err != nil {
			return apierrors.NewBadRequest(err.Error())
		}
	}
	if err := optionsscheme.ParameterCodec.DecodeParameters(query, metav1.SchemeGroupVersion, into); err != nil {
		return bounds.Shorten(apierrors.NewBadRequest(err.Error()))
	}
	return nil
}

func bodyTypes() []string { return []string{jsonType, yamlType, protobufType} }

// body reads a body of one of the accepted media types.
func (x *exchange) body(ctx context.Context, accepted []string) (verbs.Body, error) {
	data, err := x.readBody(ctx)
	if err != nil {
		return verbs.Body{}, err
	}
	mediaType := x.in.Header.Get("Content-Type")
	if mediaType == "" || (len(data) == 0 && x.in.Method == http.MethodDelete) {
		mediaType = jsonType
	} else if !slices.Contains(accepted, mediaType) {
		mediaType, _, _ = mime.ParseMediaType(mediaType)
	}
	if !slices.Contains(accepted, mediaType) {
		return verbs.Body{}, unsupportedMediaType(accepted)
	}
	body := verbs.Body{MediaType: mediaType, Data: data}
	x.recordBody(body)
	return body, x.seatYAML(ctx, body)
}

// deleteOptions reads the options from the body, or else from the query.
func (x *exchange) deleteOptions(ctx context.Context) (options metav1.DeleteOptions, err error) {
	body, err := x.body(ctx, bodyTypes())
	switch {
	case err != nil:
		return options, err
	case len(body.Data) == 0:
		return options, x.options(&options)
	case body.MediaType == protobufType:
		_, err = kind.UnmarshalProtobuf(body.Data, &options)
	case body.MediaType == yamlType:
		aliases := bounds.Aliases{Limit: x.MaxBodyBytes}
		if err := aliases.Spend(body.Data); err != nil {
			return options, apierrors.NewBadRequest(err.Error())
		}
		err = yaml.Unmarshal(body.Data, &options)
	default:
		_, err = kind.UnmarshalJSON(body.Data, &options, false)
	}
	if err == nil && options.Kind != "" && options.Kind != "DeleteOptions" {
		err = fmt.Errorf("the body of a delete must be DeleteOptions, not %q", options.Kind)
	}
	if err == nil {
		x.recordDeleteOptions(options)
	}
	return options, bounds.Shorten(err) // a 500, as from kube-apiserver
}
