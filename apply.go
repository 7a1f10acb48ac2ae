package coracle

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/warning"

	"github.com/coracle/coracle/internal/api/catalog"
	"github.com/coracle/coracle/internal/api/verbs"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/kind/custom"
	"github.com/coracle/coracle/internal/manifest"
	"github.com/coracle/coracle/internal/panics"
)

// apply applies the documents server-side, in order, and stops at the first that is refused.
func (a *api) apply(ctx context.Context, documents []manifest.Document) error {
	for _, document := range documents {
		warnings := warnFunc(func(text string) { a.log.Warn(text, "manifest", document.String()) })
		for _, note := range document.Notes {
			warnings(note)
		}
		err := panics.Catch(func() error { return a.applyOne(warning.WithWarningRecorder(ctx, warnings), document) })
		if err != nil {
			return document.Refused(err)
		}
	}
	return nil
}

type warnFunc func(text string)

func (warn warnFunc) AddWarning(_, text string) { warn(text) }

func (a *api) applyOne(ctx context.Context, document manifest.Document) error {
	kinds, err := a.catalog.Current(ctx, a.resources.Cache.Fresh())
	if err != nil {
		return err
	}
	obj := document.Object
	r, served := requestFor(kinds, obj.GroupVersionKind(), obj.GetNamespace(), obj.GetName())
	switch {
	case !served:
		return fmt.Errorf("kind: there is no definition of %q in %q; add its CRD to the manifests", obj.GetKind(), obj.GetAPIVersion())
	case !r.Kind.Stored():
		return fmt.Errorf("kind: a %s is not stored, so it cannot be applied", obj.GetKind())
	case r.Name == "":
		return errors.New("metadata.name: is missing; with generateName, every start would add an object")
	}
	if err := a.relinkOwners(ctx, kinds, obj); err != nil {
		return err
	}
	data, err := obj.MarshalJSON()
	if err != nil {
		return err
	}
	const manager = "coracle-apply"
	result, err := a.resources.Patch(ctx, r, verbs.Body{MediaType: string(types.ApplyYAMLPatchType), Data: data},
		metav1.PatchOptions{FieldManager: manager, Force: new(true), FieldValidation: metav1.FieldValidationStrict})
	if _, isStatus := errors.AsType[*apierrors.StatusError](err); err != nil && !isStatus {
		// Apply reports a field of the wrong name or type in the terms of its library. A create says it better.
		_, clearer := a.resources.Create(ctx, r.Collection(), verbs.Body{MediaType: runtime.ContentTypeJSON, Data: data},
			metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}, FieldValidation: metav1.FieldValidationStrict})
		if apierrors.IsInvalid(clearer) || apierrors.IsBadRequest(clearer) {
			return clearer
		}
	}
	if err == nil && r.Kind.Collection.Resource == kind.Definitions {
		return custom.NameConflict(result.JSON)
	}
	return err
}

func requestFor(kinds *catalog.Snapshot, of schema.GroupVersionKind, namespace, name string) (verbs.Request, bool) {
	r := verbs.Request{
		Kind: kinds.ByType(of), Name: name,
		User: &user.DefaultInfo{Name: user.APIServerUser, Groups: []string{user.SystemPrivilegedGroup, user.AllAuthenticated}},
	}
	if r.Kind != nil && r.Kind.Namespaced {
		r.Namespace = cmp.Or(namespace, metav1.NamespaceDefault)
	}
	return r, r.Kind != nil
}

// relinkOwners points an exported object at its owners on this server. With the
// UIDs of another, the object would be collected as soon as it was applied.
func (a *api) relinkOwners(ctx context.Context, kinds *catalog.Snapshot, obj kind.Object) error {
	if len(obj.GetOwnerReferences()) == 0 {
		return nil
	}
	var linked []metav1.OwnerReference
	for _, owner := range obj.GetOwnerReferences() {
		var found verbs.Result
		if r, served := requestFor(
			kinds,
			schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind),
			obj.GetNamespace(),
			owner.Name,
		); served {
			var err error
			if found, err = a.resources.Get(ctx, r, ""); err != nil && !apierrors.IsNotFound(err) {
				return err
			}
		}
		owner.UID = types.UID(gjson.GetBytes(found.JSON, "metadata.uid").Str)
		if owner.UID != "" {
			linked = append(linked, owner)
		} else {
			warning.AddWarning(ctx, "", fmt.Sprintf("left out the owner %s %q, which does not exist here", owner.Kind, owner.Name))
		}
	}
	obj.SetOwnerReferences(linked)
	return nil
}
