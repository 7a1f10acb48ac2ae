package coracle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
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

// readManifests logs what it skips, and the objects that are defined twice.
func readManifests(paths []string, stdin io.Reader, log *slog.Logger) ([]manifest.Document, error) {
	set := manifest.Load(paths, manifest.Options{Stdin: stdin})
	if err := set.Err(); err != nil {
		return nil, err
	}
	for _, document := range set.Documents {
		if err := document.CheckDecrypted(); err != nil {
			return nil, err
		}
	}
	for _, text := range set.Warnings() {
		log.Warn(text)
	}
	return set.Documents, nil
}

// apply applies the documents server-side, in order, and stops at the first that is refused.
func (a *api) apply(ctx context.Context, documents []manifest.Document) error {
	for _, document := range documents {
		// An object may be written twice, and get the same warnings each time.
		logged := map[string]bool{}
		warnings := warnFunc(func(text string) {
			if !logged[text] {
				a.log.Warn(text, "manifest", document.String())
			}
			logged[text] = true
		})
		for _, note := range document.Notes {
			warnings(note)
		}
		err := panics.Catch(func() error { return a.applyOne(warning.WithWarningRecorder(ctx, warnings), document) })
		if err != nil && document.IsEncrypted() {
			return fmt.Errorf("%w\n%s", document.Refused(err), manifest.DecryptAdvice)
		} else if err != nil {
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
		return unservedError(kinds, obj.GroupVersionKind())
	case !r.Kind.Stored():
		return fmt.Errorf("kind: a %s is not stored, so it cannot be applied", obj.GetKind())
	case r.Name == "":
		return errors.New("metadata.name: is missing; with generateName, every start would add an object")
	}
	if err := a.relinkOwners(ctx, kinds, obj); err != nil {
		return err
	}
	isExportedService := document.Exported && document.Is("", "Service")
	if isExportedService {
		a.dropForeignNodePorts(ctx, obj)
	}
	result, err := a.applyObject(ctx, r, obj)
	if isExportedService && refusesAddresses(err) {
		for _, field := range []string{"clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy"} {
			if value, _, _ := unstructured.NestedString(obj.Object, "spec", field); value != corev1.ClusterIPNone {
				unstructured.RemoveNestedField(obj.Object, "spec", field)
			}
		}
		warning.AddWarning(ctx, "", "left out the addresses that the Service had in the cluster that it is from")
		result, err = a.applyObject(ctx, r, obj)
	}
	if err == nil && r.Kind.Collection.Resource == kind.Definitions {
		return custom.NameConflict(result.JSON)
	}
	return err
}

func (a *api) applyObject(ctx context.Context, r verbs.Request, obj *unstructured.Unstructured) (verbs.Result, error) {
	data, err := obj.MarshalJSON()
	if err != nil {
		return verbs.Result{}, err
	}
	const manager, strict = "coracle-apply", metav1.FieldValidationStrict
	result, err := a.resources.Patch(ctx, r, verbs.Body{MediaType: string(types.ApplyYAMLPatchType), Data: data},
		metav1.PatchOptions{FieldManager: manager, Force: new(true), FieldValidation: strict})
	if err == nil {
		return result, nil
	}
	body := verbs.Body{MediaType: runtime.ContentTypeJSON, Data: data}
	options := metav1.CreateOptions{FieldManager: manager, FieldValidation: strict}
	if needsWholeWrite(err) {
		result, err = a.resources.Create(ctx, r.Collection(), body, options)
		if !apierrors.IsAlreadyExists(err) {
			return result, err
		}
		return a.resources.Patch(ctx, r, verbs.Body{MediaType: string(types.MergePatchType), Data: data},
			metav1.PatchOptions{FieldManager: manager, FieldValidation: strict})
	}
	if _, isStatus := errors.AsType[*apierrors.StatusError](err); isStatus {
		return result, err
	}
	// Apply reports a field of the wrong name or type in the terms of its library. A create says it better.
	options.DryRun = []string{metav1.DryRunAll}
	_, clearer := a.resources.Create(ctx, r.Collection(), body, options)
	if apierrors.IsInvalid(clearer) || apierrors.IsBadRequest(clearer) {
		return result, clearer
	}
	return result, err
}

// needsWholeWrite tells whether server-side apply has refused what a create and a merge patch may take: a list that
// repeats a key, as when a container port has two names, or a field of a custom object that is left empty.
func needsWholeWrite(refusal error) bool {
	return strings.Contains(refusal.Error(), "duplicate entries for key") ||
		(apierrors.IsInvalid(refusal) && strings.Contains(refusal.Error(), `Invalid value: "null"`))
}

func unservedError(kinds *catalog.Snapshot, of schema.GroupVersionKind) error {
	var served []manifest.Served
	for _, group := range kinds.Groups() {
		for _, version := range group.Versions {
			for _, k := range version.Kinds {
				served = append(served, manifest.Served{GroupVersionKind: k.GroupVersionKind, Builtin: k.Definition == nil})
			}
		}
	}
	if cause := manifest.ExplainUnserved(of, served); cause != nil {
		return cause
	}
	return fmt.Errorf("kind: there is no definition of %q in %q; add its CRD to the manifests", of.Kind, of.GroupVersion())
}

func requestFor(kinds *catalog.Snapshot, of schema.GroupVersionKind, namespace, name string) (verbs.Request, bool) {
	r := verbs.Request{
		Kind: kinds.ByType(of), Name: name,
		User: &user.DefaultInfo{
			Name: user.APIServerUser, Groups: []string{user.SystemPrivilegedGroup, user.AllAuthenticated},
		},
	}
	if r.Kind != nil && r.Kind.Namespaced {
		r.Namespace = cmp.Or(namespace, metav1.NamespaceDefault)
	}
	return r, r.Kind != nil
}
