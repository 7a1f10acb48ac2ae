package verbs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/warning"

	"github.com/coracle/coracle/internal/api/admission"
	"github.com/coracle/coracle/internal/bounds"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// write is a request that may change an object, with its options.
type write struct {
	Request
	service  *Service
	rules    *kind.Rules
	endpoint *kind.Endpoint
	// view is what the attempt in hand reads.
	view    view.View
	verb    string
	dryRun  bool
	manager string
	// validation is the fieldValidation directive.
	validation string
	// outdated is set if the object was stored under an earlier schema.
	outdated bool
	// restoring is set for an undo.
	restoring *restoration
	// inputBytes is the size of the largest document that the write has read: its body, or the object.
	inputBytes int
	// saved is the object that the attempt in hand is to store, if any.
	saved kind.Object
	// deleteOptions are those of a delete.
	deleteOptions *metav1.DeleteOptions
}

func (s *Service) newWrite(r Request, verb string, dryRun []string, manager, validation string) (*write, error) {
	rules, err := r.Kind.Rules.Get()
	if err != nil {
		return nil, err
	}
	w := &write{
		Request: r, service: s, rules: rules, endpoint: rules.Endpoints[r.Subresource],
		verb: verb, dryRun: len(dryRun) > 0, manager: manager, validation: validation,
	}
	if w.endpoint == nil {
		return nil, r.notFound()
	}
	if w.manager == "" {
		w.manager = r.Agent
	}
	return w, nil
}

// authorize asks for a right that the write turns out to need, beyond the one that its URL asked for.
func (w *write) authorize(ctx context.Context, verb, subresource, name string) error {
	return w.service.Authorize(ctx, view.Fixed(w.view), authorizer.AttributesRecord{
		User: w.User, Verb: verb, ResourceRequest: true, APIGroup: w.Kind.Group, APIVersion: w.Kind.Version,
		Resource: w.Kind.Resource, Subresource: subresource, Namespace: w.Namespace, Name: name,
	})
}

// commit is Service.Commit for a prepare that reads w.view. It must use the context that it is given, which within a
// transaction has the overlay.
func (w *write) commit(ctx context.Context, prepare func(context.Context) (Prepared, error)) (Result, error) {
	var kept []store.Key
	result, err := w.service.Commit(ctx, w.service.viewsOf(w.Request), w.key(), func(ctx context.Context, v view.View) (Prepared, error) {
		w.view, w.saved = v, nil
		prepared, err := prepare(ctx)
		if w.Decoded != nil && w.saved != nil && err == nil {
			change := prepared.Changes[0]
			kept = append(kept, change.Key)
			w.Decoded.Keep(w.saved, change.Value)
		}
		return prepared, err
	})
	// All attempts but the last have failed, and a generated name differs between them.
	for i, key := range kept {
		if err != nil || i < len(kept)-1 || w.saved == nil {
			w.Decoded.Discard(key)
		}
	}
	return result, err
}

func (w *write) load(ctx context.Context, stored *storage.Object) (kind.Object, error) {
	if w.Decoded != nil {
		if obj := w.Decoded.Lookup(stored); obj != nil {
			return obj, nil
		}
	}
	if w.rules.LoadSettled != nil && settled(w.Kind, stored) {
		return w.rules.LoadSettled(stored.Value)
	}
	return w.rules.Load(ctx, stored.Value)
}

// trackFields records the manager as the owner of what changed from live to obj.
func (w *write) trackFields(live, obj kind.Object) (kind.Object, error) {
	if w.Untracked {
		return obj, nil
	}
	if err := w.checkWidth(obj, live); err != nil {
		return nil, err
	}
	if !w.service.DisableFastPaths && w.endpoint.Shortcut.Update(live, obj, w.manager) {
		return obj, nil
	}
	fields, err := w.endpoint.Fields()
	if err != nil {
		return nil, err
	}
	tracked, err := fields.Update(live, obj, w.manager)
	if err != nil {
		// The object does not fit its schema. Validation says so better, or allows it as unchanged.
		obj.SetManagedFields(live.GetManagedFields())
		return obj, nil //nolint:nilerr // as above
	}
	return asObject(tracked)
}

// checkWidth spares small objects the count, and never stands in the way of the server's own writes.
func (w *write) checkWidth(obj, live kind.Object) error {
	if w.inputBytes < kind.WideBytes || w.Trusted {
		return nil
	}
	return w.endpoint.CheckWidth(obj, live, w.inputBytes)
}

func asObject(obj runtime.Object) (kind.Object, error) {
	if object, ok := obj.(kind.Object); ok {
		return object, nil
	}
	return nil, fmt.Errorf("a %T has no metadata", obj)
}

func (w *write) review(operation admissionv1.Operation, obj, old kind.Object) *admission.Review {
	review := &admission.Review{
		Kind: w.Kind, Subresource: w.Subresource, Namespace: w.Namespace, Name: w.Name, Operation: operation,
		Object: obj, Old: old, DryRun: w.dryRun, User: w.User, View: w.view,
		MaxObjectBytes: w.service.MaxObjectBytes,
	}
	review.Verb = w.verb
	// A step of a transaction's dry run is staged as a real write is, but admission must be told.
	if transaction, within := w.Views.(*Transaction); within && transaction.dryRun {
		review.DryRun = true
	}
	// An undo names the object that it creates, but stands for a POST, which does not.
	review.NameInURL = w.Name != "" && (w.restoring == nil || operation != admissionv1.Create)
	var dryRun []string
	if review.DryRun {
		dryRun = []string{metav1.DryRunAll}
	}
	manager := w.manager
	if manager == w.Agent {
		manager = ""
	}
	typeOf := func(name string) metav1.TypeMeta {
		return metav1.TypeMeta{APIVersion: metav1.SchemeGroupVersion.String(), Kind: name}
	}
	switch operation {
	case admissionv1.Create:
		review.Options = &metav1.CreateOptions{
			TypeMeta:        typeOf("CreateOptions"),
			DryRun:          dryRun,
			FieldManager:    manager,
			FieldValidation: w.validation,
		}
		if review.Name == "" {
			review.Name = obj.GetName()
		}
	case admissionv1.Update:
		review.Options = &metav1.UpdateOptions{
			TypeMeta:        typeOf("UpdateOptions"),
			DryRun:          dryRun,
			FieldManager:    manager,
			FieldValidation: w.validation,
		}
	default:
		options := *w.deleteOptions
		options.TypeMeta, options.DryRun = typeOf("DeleteOptions"), dryRun
		review.Options = &options
	}
	return review
}

// mutate runs mutating admission, and returns the object that it leaves.
func (w *write) mutate(ctx context.Context, operation admissionv1.Operation, obj, old kind.Object) (kind.Object, error) {
	// The libraries cannot be interrupted, so each stage of a write first looks whether its caller has left.
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	dropRepeatedOwners(ctx, obj)
	if w.Trusted {
		return obj, nil
	}
	review := w.review(operation, obj, old)
	if err := w.service.Admission.Mutate(ctx, review); err != nil {
		return nil, err
	}
	if review.Object != obj {
		dropRepeatedOwners(ctx, review.Object)
		if err := managedfields.ValidateManagedFields(review.Object.GetManagedFields()); err != nil {
			review.Object.SetManagedFields(obj.GetManagedFields())
			warning.AddWarning(
				ctx,
				"",
				fmt.Sprintf(".metadata.managedFields was in an invalid state after admission, and was restored: %v", err),
			)
		}
	}
	return review.Object, nil
}

func (w *write) admit(ctx context.Context, operation admissionv1.Operation, obj, old kind.Object) error {
	if err := ctx.Err(); err != nil || w.Trusted {
		return err
	}
	return w.service.Admission.Validate(ctx, w.review(operation, obj, old))
}

func dropRepeatedOwners(ctx context.Context, obj kind.Object) {
	if obj == nil || len(obj.GetOwnerReferences()) < 2 {
		return
	}
	var kept []metav1.OwnerReference
	var repeated []string
	seen := map[string]bool{}
	for _, owner := range obj.GetOwnerReferences() {
		if seen[owner.String()] {
			repeated = append(repeated, string(owner.UID))
		} else {
			seen[owner.String()], kept = true, append(kept, owner)
		}
	}
	if len(repeated) > 0 {
		obj.SetOwnerReferences(kept)
		warning.AddWarning(
			ctx,
			"",
			".metadata.ownerReferences contains duplicate entries; API server dedups owner references in 1.20+, "+
				"and may reject such requests as early as 1.24; please fix your requests; duplicate UID(s) observed: "+strings.Join(repeated, ", "),
		)
	}
}

// prepareAndValidate gives an object what the server owns of it, and then judges it.
func (w *write) prepareAndValidate(ctx context.Context, obj, old kind.Object) error {
	// Defaults that are too large have been left out. Only an object that is stored without them may go on so.
	codec := w.endpoint.Codec
	if err := codec.CheckDefaults(obj); err != nil && (old == nil || codec.CheckDefaults(old) == nil) {
		return err
	}
	change := kind.Write{Object: obj, Old: old, User: w.User, DryRun: w.dryRun, Outdated: w.outdated}
	if err := w.prepare(ctx, change); err != nil {
		return err
	}
	return w.validate(ctx, change)
}

// validate judges an object by the rules of its kind and by those of all metadata. It changes nothing.
func (w *write) validate(ctx context.Context, change kind.Write) error {
	obj, old := change.Object, change.Old
	change.ValidLabels = !w.service.DisableFastPaths && kind.AreLabels(obj.GetLabels()) && kind.AreAnnotations(obj.GetAnnotations())
	path := field.NewPath("metadata")
	if old != nil {
		change.MetadataErrors = metavalidation.ValidateObjectMetaAccessorUpdate(change.Metadata(), old, path)
	}
	errs, err := w.endpoint.Validate(ctx, change)
	// A CEL rule that is interrupted reports that as a fault of the object.
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	switch {
	case old != nil:
		errs = slices.Concat(
			metavalidation.ValidateObjectMetaAccessor(change.Metadata(), w.Kind.Namespaced, fitsInPath, path),
			change.MetadataErrors, errs)
	case len(errs) == 0 && len(content.IsPathSegmentName(obj.GetName())) > 0:
		errs = metavalidation.ValidateObjectMetaAccessor(obj, w.Kind.Namespaced, fitsInPath, path)
	}
	if len(errs) > 0 {
		return bounds.Invalid(obj.GetObjectKind().GroupVersionKind().GroupKind(), obj.GetName(), errs)
	}
	if w.endpoint.Warnings != nil {
		for _, text := range w.endpoint.Warnings(change) {
			warning.AddWarning(ctx, "", text)
		}
	}
	return nil
}

func fitsInPath(name string, prefix bool) []string {
	if prefix {
		return content.IsPathSegmentPrefix(name)
	}
	return content.IsPathSegmentName(name)
}

func (w *write) finish(ctx context.Context, obj, old kind.Object) error {
	if w.restoring != nil {
		if err := w.restoreStatus(ctx, obj); err != nil {
			return err
		}
	}
	if w.endpoint.Finish == nil {
		return nil
	}
	return w.endpoint.Finish(ctx, kind.Write{Object: obj, Old: old, User: w.User})
}

// change describes the storing of obj in place of current, which is nil for a create.
func (w *write) change(obj kind.Object, saved kind.Saved, current *storage.Object) (store.Change, error) {
	w.saved = obj
	template, err := templateOf(saved.JSON)
	// The record keeps these strings, which may be parts of the request's whole text.
	change := store.Change{
		Key: w.Kind.Key(
			strings.Clone(obj.GetNamespace()),
			strings.Clone(obj.GetName()),
		),
		Op:          store.Created,
		Value:       template,
		Claims:      saved.Claims,
		Attributes:  store.Attributes{UID: strings.Clone(string(obj.GetUID())), Terminating: obj.GetDeletionTimestamp() != nil},
		Origin:      w.origin(current),
		Terms:       store.TermsIn(saved.JSON),
		Subresource: w.Subresource,
	}
	if current != nil {
		change.Op, change.Expect = store.Updated, current.Revision
	}
	staysOutdated := saved.Lenient && current != nil && current.Schema != w.Kind.Schema
	if saved.Settled && !staysOutdated {
		change.Schema = w.Kind.Schema
	}
	if saved.Lifetime > 0 {
		change.Expires = time.Now().Add(saved.Lifetime)
	}
	for _, owner := range obj.GetOwnerReferences() {
		change.Owners = append(change.Owners, strings.Clone(string(owner.UID)))
	}
	return change, err
}

// origin keeps the cause of a deletion with its object, up to the write that removes the last finalizer.
func (w *write) origin(current *storage.Object) store.Origin {
	origin := store.Origin{
		User:         w.User.GetName(),
		Verb:         w.verb,
		Cause:        w.Cause,
		Impersonator: w.Impersonator,
		Manager:      strings.Clone(w.manager),
	}
	if current != nil && current.Terminating {
		origin.Cause = current.Cause
	}
	return origin
}

// checkSize lets an object that is over a limit already be changed, as long as it does not grow.
func (w *write) checkSize(saved kind.Saved, current *storage.Object) error {
	size, limit := int64(len(saved.JSON))+saved.DefaultBytes, w.service.MaxObjectBytes
	switch {
	case size <= limit || (current != nil && len(saved.JSON) <= len(current.Value)):
		return checkNesting(saved.JSON, current, limit)
	case saved.DefaultBytes > 0:
		return apierrors.NewRequestEntityTooLargeError(
			fmt.Sprintf("the defaults of its storage version would make the object too large; limit is %d", limit))
	}
	return apierrors.NewRequestEntityTooLargeError(fmt.Sprintf("the object would take %d bytes; limit is %d", size, limit))
}

// checkNesting judges an object as it is stored. That can be nested further than the request was: by its managedFields,
// by defaults and webhooks, and by the JSON that a protobuf message carries as bytes.
func checkNesting(stored []byte, current *storage.Object, maxObjectBytes int64) error {
	cost := bounds.MeasureJSON(stored, nil)
	refusal := cost.Check(maxObjectBytes, bounds.Cost{})
	if refusal == nil || current == nil {
		return refusal
	}
	return cost.Check(maxObjectBytes, bounds.MeasureJSON(current.Value, nil))
}

// storing returns the write of one change, which is answered with the object as it was stored.
func (w *write) storing(change store.Change) Prepared {
	return Prepared{Changes: store.Batch{change}, answer: func(ctx context.Context, last store.Record) ([]byte, error) {
		result, err := answer(ctx, w.Request, storage.NewObject(last))
		return result.JSON, err
	}}
}
