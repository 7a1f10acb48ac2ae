package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/dynamic"

	"github.com/coracle/coracle/crd"
	"github.com/coracle/coracle/internal/manifest"
	"github.com/coracle/coracle/internal/ownerref"
	"github.com/coracle/coracle/internal/printable"
)

// SetLabel holds [ApplyOptions.Set] on each object of the set.
const SetLabel = "coracle.dev/set"

// ApplyOptions adjust [Client.Apply].
type ApplyOptions struct {
	// FieldManager owns the applied fields. The default is "coracle".
	FieldManager string
	// Namespace is for the namespaced objects that name none. The default is the bundle's.
	Namespace string
	// Set names these objects as a whole, in the whole cluster. An object of another set is refused.
	Set string
	// Prune deletes what this field manager has applied under Set before, and is not among the objects now.
	// It does nothing if an object fails.
	Prune bool
	// ForceConflicts takes fields from other managers, and objects from other sets.
	ForceConflicts bool
	// ForceCRDs updates CRDs even if the upgrade check of package crd finds that stored objects are harmed.
	ForceCRDs bool
	// DryRun has the server try each change without storing it.
	DryRun bool
	// Wait waits until each object is ready, as kstatus judges it, and each pruned one is gone.
	Wait bool
	// Timeout bounds each of those two waits, and that for CRDs. The default is 5 minutes.
	Timeout time.Duration
}

// Apply applies objects server-side, each after those that it needs: namespaces and CRDs, which it waits for,
// then accounts and configuration, owners before their dependents, and webhooks last. One failure does not
// stop the rest. It returns an outcome for each object in that order, then for each pruned one, and an
// error that joins theirs. The given objects are not changed.
func (c *Client) Apply(
	ctx context.Context, objects []*unstructured.Unstructured, options ApplyOptions,
) ([]Outcome, error) {
	a, err := c.newApplier(options)
	if err != nil {
		return nil, err
	}
	documents, err := prepare(objects)
	if err != nil {
		return nil, err
	}
	contents := slices.IndexFunc(documents, func(d manifest.Document) bool { return d.Stage() != manifest.Containers })
	if contents < 0 {
		contents = len(documents)
	}
	a.applyAll(ctx, documents[:contents])
	a.awaitDefinitions(ctx)
	a.applyAll(ctx, documents[contents:])
	a.await(ctx, a.entries)
	if a.Prune && !slices.ContainsFunc(a.entries, func(e *entry) bool { return e.Err != nil }) {
		applied := len(a.entries)
		err = a.prune(ctx)
		a.await(ctx, a.entries[applied:])
	}
	outcomes, errs := make([]Outcome, len(a.entries)), []error{err}
	for i, e := range a.entries {
		outcomes[i] = e.Outcome
		if e.Err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", describe(e.Object), e.Err))
		}
	}
	return outcomes, errors.Join(errs...)
}

// applier is one call of Apply.
type applier struct {
	ApplyOptions
	client  *Client
	factory *crd.Factory
	dryRun  []string
	entries []*entry
	byName  map[identity]*entry
	// quiet searches for objects to prune, without warning of each deprecated kind that it looks in.
	quiet dynamic.Interface
}

type entry struct {
	Outcome
	resource dynamic.ResourceInterface
	// definition is set for a CRD.
	definition *crd.Definition
}

type identity struct {
	kind            schema.GroupKind
	namespace, name string
}

func identityOf(object *unstructured.Unstructured) identity {
	return identity{object.GroupVersionKind().GroupKind(), object.GetNamespace(), object.GetName()}
}

func (c *Client) newApplier(options ApplyOptions) (*applier, error) {
	a := &applier{ApplyOptions: options, client: c, byName: map[identity]*entry{}}
	a.FieldManager = cmp.Or(a.FieldManager, "coracle")
	a.Namespace = cmp.Or(a.Namespace, c.namespace)
	a.Timeout = cmp.Or(a.Timeout, 5*time.Minute)
	if a.DryRun {
		a.dryRun = []string{metav1.DryRunAll}
	}
	if faults := validation.IsValidLabelValue(a.Set); len(faults) > 0 {
		return nil, fmt.Errorf("the set's name %q: %s", a.Set, strings.Join(faults, "; "))
	}
	if a.Prune && a.Set == "" {
		return nil, errors.New("pruning needs the name of a set, to tell which objects were applied before")
	}
	var err error
	a.factory, err = crd.NewFactory(c.RESTConfig(), crd.WithTimeout(a.Timeout), crd.WithFieldManager(a.FieldManager))
	return a, err
}

// prepare returns copies of the objects, read as files are, in order.
func prepare(objects []*unstructured.Unstructured) ([]manifest.Document, error) {
	var documents []manifest.Document
	for i, object := range objects {
		if object == nil {
			return nil, fmt.Errorf("objects[%d] is nil", i)
		}
		data, err := object.MarshalJSON()
		if err != nil {
			return nil, fmt.Errorf("objects[%d]: %w", i, err)
		}
		read, err := manifest.Parse(fmt.Sprintf("objects[%d]", i), data)
		if err != nil {
			return nil, err
		}
		documents = append(documents, read...)
	}
	manifest.Order(documents)
	return documents, nil
}

func (a *applier) applyAll(ctx context.Context, documents []manifest.Document) {
	for _, document := range documents {
		e := &entry{Outcome: Outcome{Object: document.Object}}
		e.Err = a.apply(ctx, e, document)
		if e.Err != nil {
			e.Action = Failed
		}
		a.entries = append(a.entries, e)
	}
}

func (a *applier) apply(ctx context.Context, e *entry, document manifest.Document) error {
	object := e.Object
	if object.GetName() == "" {
		return errors.New("metadata.name: is missing; with generateName, every apply would add an object")
	}
	err := a.locate(ctx, e)
	if a.DryRun && meta.IsNoMatchError(err) && a.defines(object.GroupVersionKind()) {
		e.Action, e.Note = Created, "not tried, as its kind is not served yet"
		return nil
	} else if err != nil {
		return err
	}
	if a.byName[identityOf(object)] != nil {
		return errors.New("is given more than once")
	}
	a.byName[identityOf(object)] = e
	before, err := e.resource.Get(ctx, object.GetName(), metav1.GetOptions{})
	exists := err == nil
	if !exists && !apierrors.IsNotFound(err) {
		return err
	}
	if exists && !a.ForceConflicts && !slices.Contains([]string{"", a.Set}, before.GetLabels()[SetLabel]) {
		return fmt.Errorf("belongs to the set %q", before.GetLabels()[SetLabel])
	}
	if document.IsDefinition() {
		if err := a.checkDefinition(ctx, e, document, before); err != nil {
			return err
		}
	}
	if a.Set != "" {
		object.SetLabels(labels.Merge(object.GetLabels(), labels.Set{SetLabel: a.Set}))
	}
	if err := a.relinkOwners(object); err != nil {
		return err
	}
	return a.send(ctx, e, before)
}

// locate finds the resource of an object. A namespace on a cluster-scoped one is dropped, as kubectl drops it.
func (a *applier) locate(ctx context.Context, e *entry) error {
	kind := e.Object.GroupVersionKind()
	mapping, err := mapper{a.client.cache}.RESTMappingWithContext(ctx, kind.GroupKind(), kind.Version)
	if err != nil {
		return err
	}
	namespace := ""
	if isNamespaced(mapping) {
		namespace = cmp.Or(e.Object.GetNamespace(), a.Namespace)
	}
	e.Object.SetNamespace(namespace)
	e.resource = a.client.dynamic.Resource(mapping.Resource).Namespace(namespace)
	return nil
}

func (a *applier) send(ctx context.Context, e *entry, before *unstructured.Unstructured) error {
	data, err := e.Object.MarshalJSON()
	if err != nil {
		return err
	}
	// kube-apiserver reads the body as YAML, which allows some characters only as escapes.
	after, err := e.resource.Patch(ctx, e.Object.GetName(), types.ApplyPatchType, printable.JSON(data),
		metav1.PatchOptions{
			FieldManager:    a.FieldManager,
			Force:           &a.ForceConflicts,
			DryRun:          a.dryRun,
			FieldValidation: metav1.FieldValidationStrict,
		})
	switch {
	case a.DryRun && apierrors.IsNotFound(err) &&
		a.byName[identity{kind: namespaceKind(), name: e.Object.GetNamespace()}] != nil:
		e.Action, e.Note = Created, "not tried, as its namespace does not exist yet"
		return nil
	case err != nil:
		return err
	case before == nil:
		e.Action = Created
	case reflect.DeepEqual(content(before), content(after)):
		e.Action = Unchanged
	default:
		e.Action = Updated
	}
	e.Object = after
	return nil
}

func namespaceKind() schema.GroupKind { return schema.GroupKind{Kind: "Namespace"} }

// content leaves out what changes without being applied.
func content(object *unstructured.Unstructured) map[string]any {
	object = object.DeepCopy()
	object.SetManagedFields(nil)
	object.SetResourceVersion("")
	delete(object.Object, "status")
	return object.Object
}

// relinkOwners gives references to owners among the objects the UIDs that those have here.
// With another cluster's, the dependent would be collected at once.
func (a *applier) relinkOwners(object *unstructured.Unstructured) error {
	return ownerref.Repoint(object, func(reference metav1.OwnerReference) (*metav1.OwnerReference, error) {
		kind := schema.FromAPIVersionAndKind(reference.APIVersion, reference.Kind).GroupKind()
		namespaced := a.byName[identity{kind, object.GetNamespace(), reference.Name}]
		clusterScoped := a.byName[identity{kind, "", reference.Name}]
		if owner := cmp.Or(namespaced, clusterScoped); owner != nil {
			reference.UID = cmp.Or(owner.Object.GetUID(), reference.UID)
		}
		return &reference, nil
	})
}
