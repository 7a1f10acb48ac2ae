// Package validate puts manifests to a server of their own, and reports its verdict on each.
package validate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/internal/kind/custom"
	"github.com/coracle/coracle/internal/manifest"
)

// Verdict is what the server says of one document. It is valid if it has no faults.
type Verdict struct {
	manifest.Document
	Faults   []manifest.Fault
	Warnings []string
}

// Documents judges the documents, which must be in the order of manifest.Read. Their policies apply to
// them, and a namespace that they lack is taken to exist. No webhook is called.
func Documents(ctx context.Context, config coracle.Config, documents []manifest.Document) (verdicts []Verdict, err error) {
	has := func(kind string) bool {
		return slices.ContainsFunc(documents, func(d manifest.Document) bool { return d.Object.GetKind() == kind })
	}
	config.KeepGarbage = true
	// RuntimeClasses come with a cluster, so a Pod's is taken to exist unless the documents bring their own.
	const runtimeClass = "RuntimeClass"
	if !has(runtimeClass) && !slices.Contains(config.EnableAdmissionPlugins, runtimeClass) {
		config.DisableAdmissionPlugins = append(slices.Clip(config.DisableAdmissionPlugins), runtimeClass)
	}
	server, err := coracle.Start(ctx, config)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, server.Close()) }()
	j := &judge{host: server.RESTConfig().Host, namespaces: map[string]bool{}}
	if j.client, err = rest.HTTPClientFor(server.RESTConfig()); err != nil {
		return nil, err
	}
	defer j.client.CloseIdleConnections()
	verdicts = make([]Verdict, len(documents))
	for i, document := range documents {
		verdicts[i] = j.judge(ctx, document, false)
	}
	// Policies come last, after their params. Once they exist, the documents that passed are
	// validated again. So are those that failed, if a mutating policy might have mended them.
	mutates := has("MutatingAdmissionPolicyBinding")
	if mutates || has("ValidatingAdmissionPolicyBinding") {
		for i, verdict := range verdicts {
			mendable := mutates && verdict.Stage() == manifest.Contents
			if (len(verdict.Faults) == 0 || mendable) && verdict.Stage() != manifest.Guards {
				verdicts[i] = j.judge(ctx, verdict.Document, true)
			}
		}
	}
	slices.SortStableFunc(verdicts, func(a, b Verdict) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	return verdicts, ctx.Err()
}

type judge struct {
	client     *http.Client
	host       string
	namespaces map[string]bool
}

func (j *judge) judge(ctx context.Context, document manifest.Document, again bool) Verdict {
	warnings, err := j.submit(ctx, document.Object.DeepCopy(), again)
	verdict := Verdict{Document: document, Warnings: slices.Concat(document.Notes, warnings)}
	if err != nil {
		verdict.Faults = document.Faults(err)
	}
	return verdict
}

func (j *judge) submit(ctx context.Context, obj *unstructured.Unstructured, again bool) ([]string, error) {
	path, err := j.collectionOf(ctx, obj)
	if err != nil {
		return nil, err
	}
	of := obj.GroupVersionKind()
	_, converts, _ := unstructured.NestedFieldNoCopy(obj.Object, "spec", "conversion", "webhook")
	isCRD := of.Group == "apiextensions.k8s.io"
	calls := (isCRD && converts) || (of.Group == "admissionregistration.k8s.io" && obj.Object["webhooks"] != nil)
	if of.Group == "" && of.Kind == "Service" && obj.GetName() != "" {
		// An earlier Service of this name would hold its cluster IP and its node ports.
		_, _, _ = j.send(ctx, http.MethodDelete, path+"/"+url.PathEscape(obj.GetName()), nil)
	}
	// The server checks for an existing name after validation, so AlreadyExists means that the object is valid.
	stored, warnings, err := j.create(ctx, path, obj, again || calls)
	if isCRD && !again && (apierrors.IsAlreadyExists(err) || (err == nil && calls)) {
		unstructured.RemoveNestedField(obj.Object, "spec", "conversion")
		stored, _, err = j.send(ctx, http.MethodPatch, path+"/"+obj.GetName()+"?force=true&fieldManager=validate", obj)
	}
	switch {
	case apierrors.IsAlreadyExists(err):
		return warnings, nil
	case err == nil && isCRD:
		return warnings, custom.NameConflict(stored)
	}
	return warnings, err
}

// collectionOf returns the path at which an object is created, and sees to it that its namespace is there.
func (j *judge) collectionOf(ctx context.Context, obj *unstructured.Unstructured) (string, error) {
	path, served, err := j.discover(ctx, obj.GroupVersionKind())
	switch {
	case err != nil:
		return "", err
	case served == nil:
		return "", fmt.Errorf("there is no definition of %q in %q; add its CRD to the paths",
			obj.GetKind(), obj.GetAPIVersion())
	case !served.Namespaced:
		return path + "/" + served.Name, nil
	}
	name := cmp.Or(obj.GetNamespace(), metav1.NamespaceDefault)
	if !j.namespaces[name] {
		namespace := &unstructured.Unstructured{}
		namespace.SetName(name)
		if _, _, err := j.create(ctx, "/api/v1/namespaces", namespace, false); err != nil &&
			!apierrors.IsAlreadyExists(err) {
			return "", fmt.Errorf("metadata.namespace: %v", err) //nolint:errorlint // its causes are not this object's
		}
		j.namespaces[name] = true
	}
	return path + "/namespaces/" + name + "/" + served.Name, nil
}
