package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/coracle/coracle/crd"
	"github.com/coracle/coracle/internal/manifest"
	"github.com/coracle/coracle/internal/ownerref"
	"github.com/coracle/coracle/internal/printable"
	"github.com/coracle/coracle/internal/toolkit/remote"
	"github.com/coracle/coracle/transaction"
)

// Each applies the documents in order, and tells report of each. A refusal does not stop the rest; the error joins them.
func Each(
	ctx context.Context, config *rest.Config, documents []manifest.Document, options Options, report func(Result),
) error {
	server, err := remote.New(config)
	if err != nil {
		return err
	}
	a := &applier{
		Options: options, server: server, uids: map[objectName]types.UID{},
		served: map[schema.GroupVersion][]remote.Resource{}, planned: map[schema.GroupKind]bool{},
	}
	var failures []error
	for i, document := range documents {
		obj := document.Object.DeepCopy()
		result, err := a.apply(ctx, document, obj)
		result.Ref = transaction.Ref{
			APIVersion: obj.GetAPIVersion(), Kind: obj.GetKind(), Namespace: obj.GetNamespace(), Name: obj.GetName(),
		}
		if err != nil {
			result.Outcome, result.Error = Failed, err.Error()
			failures = append(failures, document.Refused(err))
		}
		report(result)
		if left := len(documents) - i - 1; left > 0 && endsAll(err) {
			return errors.Join(append(failures, fmt.Errorf("%d more were not tried", left))...)
		}
	}
	return errors.Join(failures...)
}

// endsAll reports whether a failure is not about its object, so that every other would meet it too.
func endsAll(err error) bool {
	_, unreachable := errors.AsType[*url.Error](err)
	return unreachable || apierrors.IsUnauthorized(err) || errors.Is(err, context.Canceled)
}

// applier is one call of Each.
type applier struct {
	Options
	server *remote.Server
	// served has the discovery that has been read since the last CRD was applied.
	served map[schema.GroupVersion][]remote.Resource
	// uids has those of the objects that have been applied.
	uids map[objectName]types.UID
	// planned has the kinds whose CRDs a dry run has passed.
	planned map[schema.GroupKind]bool
}

type objectName struct {
	kind            schema.GroupKind
	namespace, name string
}

// apply sends obj, which is a copy of the document's object, and gives it the namespace that it goes to.
func (a *applier) apply(ctx context.Context, document manifest.Document, obj *unstructured.Unstructured) (Result, error) {
	of := obj.GroupVersionKind()
	resource, err := a.locate(ctx, of)
	switch {
	case err != nil:
		return Result{}, err
	case resource == nil && a.planned[of.GroupKind()]:
		return Result{Outcome: transaction.Created, Note: "not tried, as its kind is not served yet"}, nil
	case resource == nil:
		return Result{}, a.unservedError(of)
	case resource.Namespaced:
		obj.SetNamespace(cmp.Or(obj.GetNamespace(), a.Namespace))
	default:
		obj.SetNamespace("")
	}
	outcome, err := a.send(ctx, resource, obj)
	_, namespacePlanned := a.uids[objectName{kind: schema.GroupKind{Kind: "Namespace"}, name: obj.GetNamespace()}]
	if a.DryRun && namespacePlanned && apierrors.IsNotFound(err) {
		return Result{Outcome: transaction.Created, Note: "not tried, as its namespace does not exist yet"}, nil
	}
	if err == nil && document.IsDefinition() {
		err = a.awaitServed(ctx, document)
	}
	return Result{Outcome: outcome}, err
}

// locate returns nil for a kind that is not served.
func (a *applier) locate(ctx context.Context, of schema.GroupVersionKind) (*remote.Resource, error) {
	resources, known := a.served[of.GroupVersion()]
	if !known {
		var err error
		if resources, err = a.server.Resources(ctx, of.GroupVersion()); err != nil {
			return nil, err
		}
		a.served[of.GroupVersion()] = resources
	}
	if i := slices.IndexFunc(resources, func(r remote.Resource) bool { return r.Kind == of.Kind }); i >= 0 {
		return &resources[i], nil
	}
	return nil, nil
}

// unservedError tells a misspelled kind or a removed API version from a CRD that is missing.
func (a *applier) unservedError(of schema.GroupVersionKind) error {
	var served []manifest.Served
	for _, resource := range a.served[of.GroupVersion()] {
		served = append(served, manifest.Served{GroupVersionKind: of.GroupVersion().WithKind(resource.Kind)})
	}
	if cause := manifest.ExplainUnserved(of, served); cause != nil {
		return cause
	}
	return fmt.Errorf("kind: the server has no %q in %q; add its CRD to the manifests", of.Kind, of.GroupVersion())
}

func (a *applier) send(
	ctx context.Context, resource *remote.Resource, obj *unstructured.Unstructured,
) (transaction.Outcome, error) {
	objects := a.server.Dynamic.Resource(resource.GroupVersionResource()).Namespace(obj.GetNamespace())
	before, err := objects.Get(ctx, obj.GetName(), metav1.GetOptions{})
	isNew := apierrors.IsNotFound(err)
	if err != nil && !isNew {
		return "", err
	}
	// With the UID that its owner had on another server, an object would be collected at once.
	err = ownerref.Repoint(obj, func(owner metav1.OwnerReference) (*metav1.OwnerReference, error) {
		of := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind()
		owner.UID = cmp.Or(a.uids[objectName{of, obj.GetNamespace(), owner.Name}], a.uids[objectName{of, "", owner.Name}], owner.UID)
		return &owner, nil
	})
	if err != nil {
		return "", err
	}
	data, err := obj.MarshalJSON()
	if err != nil {
		return "", err
	}
	options := metav1.PatchOptions{
		FieldManager: a.FieldManager, Force: &a.ForceConflicts, FieldValidation: metav1.FieldValidationStrict,
	}
	if a.DryRun {
		options.DryRun = []string{metav1.DryRunAll}
	}
	// kube-apiserver reads the body as YAML, which allows some characters only as escapes.
	after, err := objects.Patch(ctx, obj.GetName(), types.ApplyPatchType, printable.JSON(data), options)
	if err != nil {
		return "", err
	}
	a.uids[objectName{obj.GroupVersionKind().GroupKind(), obj.GetNamespace(), obj.GetName()}] = after.GetUID()
	switch {
	case isNew:
		return transaction.Created, nil
	case sameContent(before, after):
		return transaction.Unchanged, nil
	}
	return transaction.Updated, nil
}

// sameContent compares two states of an object, after it removes from both what a controller may have changed between them.
func sameContent(a, b *unstructured.Unstructured) bool {
	for _, state := range []*unstructured.Unstructured{a, b} {
		state.SetResourceVersion("")
		state.SetManagedFields(nil)
		delete(state.Object, "status")
	}
	return reflect.DeepEqual(a.Object, b.Object)
}

func (a *applier) awaitServed(ctx context.Context, document manifest.Document) error {
	definition, err := document.Definition()
	if err != nil {
		return err
	}
	if a.DryRun {
		a.planned[schema.GroupKind{Group: definition.Spec.Group, Kind: definition.Spec.Names.Kind}] = true
		return nil
	}
	clear(a.served)
	// The CRD exists, so this only waits.
	_, err = a.server.Factory.Install(ctx, []*crd.Definition{definition}, crd.InstallOptions{CreateOnly: true})
	return err
}
