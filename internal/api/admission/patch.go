package admission

import (
	"context"
	"encoding/json"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/coracle/coracle/internal/bounds"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/kind/plainjson"
)

// patched returns the object with a JSON patch, in the version of the request.
// If strict, the patch may not give a built-in kind a field that it does not have.
func (v converted) patched(ctx context.Context, patch jsonpatch.Patch, strict bool) (kind.Object, error) {
	return v.rewritten(ctx, strict, func(data []byte) ([]byte, error) {
		return plainjson.Patch(ctx, data, patch, max(v.review.MaxObjectBytes, int64(len(data))))
	})
}

// rewritten returns the object that a function makes of its JSON, with its defaults and in the version of the request.
// The result is held to the limits on a request before it is decoded.
func (v converted) rewritten(ctx context.Context, strict bool, rewrite func([]byte) ([]byte, error)) (kind.Object, error) {
	endpoint, err := v.endpoint()
	if err != nil {
		return nil, err
	}
	data, err := json.Marshal(v.object)
	if err != nil {
		return nil, err
	}
	codec := endpoint.Codec
	before := bounds.MeasureJSON(data, codec.Shape())
	if data, err = rewrite(data); err != nil {
		return nil, err
	}
	if err := bounds.MeasureJSON(data, codec.Shape()).Check(v.review.MaxObjectBytes, before); err != nil {
		return nil, err
	}
	_, builtin := codec.(kind.Typed)
	obj, complaints, err := codec.Decode(data, strict && builtin)
	if err == nil && len(complaints) > 0 {
		err = runtime.NewStrictDecodingError(complaints)
	}
	if err != nil {
		return nil, undecodable{err}
	}
	return v.convert(ctx, obj, v.review.Kind)
}

// undecodable is the error of a patch that has applied, and has left something other than an object of its kind.
type undecodable struct{ error }

func (u undecodable) status() error { return apierrors.NewInternalError(u.error) }
