package verbs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/mergepatch"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/coracle/coracle/internal/api/audit"
	"github.com/coracle/coracle/internal/bounds"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/kind/plainjson"
)

const maxPatchOperations = 10000

// Patch changes an object by the patch whose type is the body's media type. An apply may also create it.
func (s *Service) Patch(ctx context.Context, r Request, patch Body, options metav1.PatchOptions) (Result, error) {
	patchType := types.PatchType(patch.MediaType)
	if err := invalidOptions("PatchOptions", metav1validation.ValidatePatchOptions(&options, patchType)); err != nil {
		return Result{}, err
	}
	w, err := s.newWrite(r, "patch", options.DryRun, options.FieldManager, options.FieldValidation)
	if err != nil {
		return Result{}, err
	}
	applying := patchType == types.ApplyYAMLPatchType
	build := func(live kind.Object) (obj kind.Object, err error) {
		if applying {
			obj, err = w.apply(ctx, live, patch.Data, options.Force != nil && *options.Force)
		} else {
			obj, err = w.edit(ctx, live, patchType, patch.Data)
		}
		if err != nil {
			return nil, err
		}
		if uid := obj.GetUID(); uid != "" && live.GetUID() == "" {
			return nil, w.conflict(
				fmt.Errorf("uid mismatch: the provided object specified uid %s, and no existing object was found", uid),
			)
		}
		if live.GetUID() == "" {
			obj.SetResourceVersion("")
		}
		if err := w.settleNamespace(obj); err != nil {
			return nil, err
		}
		return obj, w.checkName(obj)
	}
	return w.commit(ctx, func(ctx context.Context) (Prepared, error) { return w.replace(ctx, applying, build) })
}

func (w *write) apply(ctx context.Context, live kind.Object, data []byte, force bool) (kind.Object, error) {
	wanted := &unstructured.Unstructured{}
	var repeated, more []error
	var err error
	fields, plain := w.plainObject(data)
	if !plain && !isJSON(data) {
		if data, repeated, err = w.yamlToJSON(data); err != nil {
			return nil, apierrors.NewBadRequest(fmt.Sprintf("error decoding YAML: error converting YAML to JSON: %v", err))
		}
		audit.From(ctx).Received(data)
		fields, plain = w.plainObject(data)
	}
	if err := w.checkJSON(data, nil); err != nil {
		return nil, err
	}
	if plain {
		wanted.Object = fields
	} else if more, err = kind.UnmarshalJSON(data, &wanted.Object, w.strict()); err != nil {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("error decoding YAML: %v", err))
	}
	if err := w.checkWidth(wanted, live); err != nil {
		return nil, err
	}
	applied, err := w.merge(live, wanted, data, force)
	if err != nil {
		return nil, err
	}
	if err := w.checkWidth(applied, live); err != nil {
		return nil, err
	}
	repeated = append(repeated, more...)
	if w.complain(ctx, repeated) != nil {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("error strict decoding YAML: %v", errors.Join(repeated...)))
	}
	return applied, nil
}

// merge takes the applied object also as JSON.
func (w *write) merge(live, wanted kind.Object, data []byte, force bool) (kind.Object, error) {
	if !w.service.DisableFastPaths {
		if merged, done := w.endpoint.Shortcut.Apply(live, wanted, w.manager, force); done {
			return merged, nil
		}
	}
	if err := bounds.CheckApply(data); err != nil {
		return nil, err
	}
	if err := kind.CheckMergeable(live, wanted); err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	fields, err := w.endpoint.Fields()
	if err != nil {
		return nil, err
	}
	// The field manager writes to the live object's managedFields.
	merged, err := fields.Apply(kind.Copy(live), wanted, w.manager, force)
	if err != nil {
		return nil, err
	}
	return asObject(merged)
}

// edit applies one of the patches that work on the object's JSON.
func (w *write) edit(ctx context.Context, live kind.Object, patchType types.PatchType, patch []byte) (kind.Object, error) {
	// A patch has the paths of the values that it sets, and their nesting.
	if err := bounds.MeasureJSON(patch, nil).Check(w.service.MaxObjectBytes, bounds.Cost{}); err != nil {
		return nil, err
	}
	if obj, done := w.editPart(ctx, live, patchType, patch); done {
		return w.trackFields(live, obj)
	}
	document, complaints, err := w.patched(ctx, live, patchType, patch)
	if err != nil {
		return nil, err
	}
	if err := w.checkJSON(document, live); err != nil {
		return nil, err
	}
	obj, unknown, err := w.endpoint.Codec.Decode(document, w.strict())
	if err == nil {
		err = w.complain(ctx, append(complaints, unknown...))
	}
	if err != nil {
		if patchType == types.StrategicMergePatchType {
			document = patch
		}
		fault := field.Invalid(field.NewPath("patch"), string(document), err.Error())
		return nil, bounds.Invalid(schema.GroupKind{}, "", field.ErrorList{fault})
	}
	return w.trackFields(live, obj)
}

// editPart is the fast path for a merge patch of a small Go struct. It leaves every error and warning to the rest of edit.
func (w *write) editPart(ctx context.Context, live kind.Object, patchType types.PatchType, patch []byte) (kind.Object, bool) {
	// The limits are for the whole object. One of this size can go over them only by its quantities, or by what checkNesting finds.
	const smallBytes = 32 << 10
	codec, isTyped := w.endpoint.Codec.(kind.Typed)
	// A converted object can have what its JSON would not, such as an empty list.
	converted := w.outdated || w.endpoint.Projection != nil || w.Kind.StoredAs != w.Kind.GroupVersionKind
	if !isTyped || converted || patchType == types.JSONPatchType || w.inputBytes+len(patch) > smallBytes {
		return nil, false
	}
	fields, plain := w.plainObject(patch)
	if !plain {
		return nil, false
	}
	return codec.PatchPart(live, fields, func(document []byte) ([]byte, bool) {
		document, err := w.mergeInto(ctx, document, patchType, patch, fields)
		cost := bounds.MeasureJSON(document, codec.Shape())
		return document, err == nil && cost.QuantityDigits == 0 && cost.Check(w.service.MaxObjectBytes, bounds.Cost{}) == nil
	})
}

func (w *write) patched(
	ctx context.Context, live kind.Object, patchType types.PatchType, patch []byte,
) (document []byte, complaints []error, err error) {
	if loose, isLoose := live.(*unstructured.Unstructured); isLoose && patchType == types.MergePatchType {
		if changes, plain := w.plainObject(patch); plain {
			if merged, done := plainjson.Merge(loose.Object, changes); done {
				document, err = plainjson.Append(nil, merged)
				return document, nil, err
			}
		}
	}
	if document, err = w.endpoint.Codec.Marshal(live); err != nil {
		return nil, nil, err
	}
	if patchType == types.JSONPatchType {
		return w.jsonPatch(ctx, document, patch)
	}
	fields, plain := w.plainObject(patch)
	if !plain {
		if complaints, err = kind.UnmarshalJSON(patch, &fields, w.strict()); err != nil {
			return nil, nil, apierrors.NewBadRequest(fmt.Sprintf("error decoding patch: %v", json.Unmarshal(patch, &fields)))
		}
	}
	document, err = w.mergeInto(ctx, document, patchType, patch, fields)
	return document, complaints, err
}

// mergeInto applies a merge patch of either sort, which it takes both as JSON and decoded. It may modify the latter.
func (w *write) mergeInto(
	ctx context.Context, document []byte, patchType types.PatchType, patch []byte, fields map[string]any,
) ([]byte, error) {
	if patchType == types.MergePatchType {
		merged, err := plainjson.MergePatch(ctx, document, patch, w.patchBytes(document))
		if err != nil {
			return nil, patchFailure(ctx, err, apierrors.NewBadRequest(err.Error()))
		}
		return merged, nil
	}
	merged, err := w.strategicMerge(document, fields)
	switch {
	case errors.Is(err, mergepatch.ErrBadJSONDoc), errors.Is(err, mergepatch.ErrBadPatchFormatForPrimitiveList),
		errors.Is(err, mergepatch.ErrBadPatchFormatForRetainKeys), errors.Is(err, mergepatch.ErrBadPatchFormatForSetElementOrderList):
		err = apierrors.NewBadRequest(err.Error())
	case errors.Is(err, mergepatch.ErrNoListOfLists), errors.Is(err, mergepatch.ErrPatchContentNotMatchRetainKeys):
		err = unprocessable(err)
	}
	return merged, err
}

func (w *write) jsonPatch(ctx context.Context, document, patch []byte) ([]byte, []error, error) {
	var complaints []error
	if w.strict() {
		var shapes []struct {
			Op    string `json:"op"`
			Path  string `json:"path"`
			From  string `json:"from"`
			Value any    `json:"value"`
		}
		found, err := kind.UnmarshalJSON(patch, &shapes, true)
		if err != nil {
			return nil, nil, apierrors.NewBadRequest(fmt.Sprintf("error decoding patch: %v", json.Unmarshal(patch, &shapes)))
		}
		for _, complaint := range found {
			complaints = append(complaints, fmt.Errorf("json patch %w", complaint))
		}
	}
	operations, err := jsonpatch.DecodePatch(patch)
	if err != nil {
		return nil, nil, apierrors.NewBadRequest(err.Error())
	}
	if len(operations) > maxPatchOperations {
		return nil, nil, apierrors.NewRequestEntityTooLargeError(
			fmt.Sprintf("The allowed maximum operations in a JSON patch is %d, got %d", maxPatchOperations, len(operations)))
	}
	document, err = plainjson.Patch(ctx, document, operations, w.patchBytes(document))
	if err != nil {
		return nil, nil, patchFailure(ctx, err, unprocessable(err))
	}
	return document, complaints, nil
}

// patchBytes is the size from which the limits of a patch derive. An object may be over the limit already.
func (w *write) patchBytes(document []byte) int64 {
	return max(w.service.MaxObjectBytes, int64(len(document)))
}

// patchFailure returns the answer for a patch that failed: otherwise, unless it was cut short.
func patchFailure(ctx context.Context, cause, otherwise error) error {
	if limit, over := errors.AsType[plainjson.LimitError](cause); over {
		return apierrors.NewRequestEntityTooLargeError(limit.Error())
	}
	return cmp.Or(ctx.Err(), otherwise)
}

func unprocessable(cause error) error {
	return apierrors.NewGenericServerResponse(http.StatusUnprocessableEntity, "", schema.GroupResource{}, "", cause.Error(), 0, false)
}
