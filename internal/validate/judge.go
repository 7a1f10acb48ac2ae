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
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/internal/kind/custom"
	"github.com/coracle/coracle/internal/manifest"
)

const admissionGroup = "admissionregistration.k8s.io"

// judge is a throwaway server, with a client.
type judge struct {
	Options
	server *coracle.Server
	client *http.Client
	host   string
	// namespaces and definitions have the names of those that the server has.
	namespaces, definitions map[string]bool
	// types caches the result of served, until a CRD is added.
	types     []manifest.Served
	addresses addressBook
}

func startJudge(ctx context.Context, options Options, nodePorts utilnet.PortRange) (*judge, error) {
	config := options.Config
	config.KeepGarbage = true
	config.ServiceRange, config.SecondaryServiceRange = serviceRanges()
	config.NodePortRange = cmp.Or(config.NodePortRange, nodePorts)
	server, err := coracle.Start(ctx, config)
	if err != nil {
		return nil, err
	}
	client, err := rest.HTTPClientFor(server.RESTConfig())
	if err != nil {
		return nil, errors.Join(err, server.Close())
	}
	return &judge{
		Options: options, server: server, client: client, host: server.RESTConfig().Host,
		namespaces: map[string]bool{}, definitions: map[string]bool{}, addresses: addressBook{},
	}, nil
}

func (j *judge) close() error {
	j.client.CloseIdleConnections()
	return j.server.Close()
}

// missingSchema is the error for a kind that a cluster may have, and this server has not.
type missingSchema struct{ error }

func (m missingSchema) Unwrap() error { return m.error }

// judge creates the object. If again is set it has been created before, and this is a dry run.
func (j *judge) judge(ctx context.Context, document manifest.Document, again bool) Verdict {
	verdict := Verdict{Document: document}
	obj := document.Object.DeepCopy()
	var hidden ciphertexts
	if document.IsEncrypted() {
		if manifest.IsCiphertext(obj.GetAPIVersion()) || manifest.IsCiphertext(obj.GetKind()) {
			verdict.Outcome, verdict.Excuse = NotChecked, "SOPS has encrypted all of it, even its kind"
			return verdict
		}
		hidden = replaceCiphertexts(obj)
		document.Object = obj // in which the faults are sought
	}
	warnings, err := j.submit(ctx, obj, again)
	verdict.Warnings = slices.Concat(document.Notes, j.nodePortWarnings(document), warnings)
	if err != nil {
		verdict.Faults = document.Faults(err)
	}
	for i, fault := range verdict.Faults {
		verdict.Faults[i].Message = j.addresses.restore(fault.Message)
	}
	if _, missing := errors.AsType[missingSchema](err); missing {
		verdict.Outcome = NotChecked
		if j.IgnoreMissingSchemas {
			verdict.Faults = nil
			verdict.Excuse = fmt.Sprintf("there is no definition of %q in %q", obj.GetKind(), obj.GetAPIVersion())
		}
		return verdict
	}
	verdict.Faults = slices.DeleteFunc(verdict.Faults, hidden.mayCause)
	switch {
	case len(verdict.Faults) > 0:
		verdict.Outcome = Invalid
	case hidden.removed && err != nil:
		verdict.Outcome, verdict.Excuse = NotChecked, "its verdict depends on values that SOPS has encrypted"
	case len(hidden.paths) > 0:
		verdict.Outcome, verdict.Excuse = NotChecked, "SOPS has encrypted some values; the rest is valid"
	}
	return verdict
}

func (j *judge) submit(ctx context.Context, obj *unstructured.Unstructured, again bool) ([]string, error) {
	path, err := j.collectionOf(ctx, obj)
	if err != nil {
		return nil, err
	}
	own := path + "/" + url.PathEscape(obj.GetName())
	kind := obj.GroupVersionKind().GroupKind().String()
	switch kind {
	case "Pod":
		return j.submitPod(ctx, path, obj, again)
	case "Service":
		j.addresses.translate(obj)
		if obj.GetName() != "" {
			// An earlier Service of this name would hold its cluster IP and its node ports.
			_, _, _ = j.send(ctx, http.MethodDelete, own, nil)
		}
	}
	_, converts, _ := unstructured.NestedFieldNoCopy(obj.Object, "spec", "conversion", "webhook")
	isCRD := kind == "CustomResourceDefinition.apiextensions.k8s.io"
	calls := (isCRD && converts) || (obj.GroupVersionKind().Group == admissionGroup && obj.Object["webhooks"] != nil)
	// The server checks for an existing name after validation, so AlreadyExists means that the object is valid.
	stored, warnings, err := j.create(ctx, path, obj, again || calls)
	// Other objects are judged by a CRD's schema and by a namespace's labels, so those must be stored.
	if (isCRD || kind == "Namespace") && !again && (apierrors.IsAlreadyExists(err) || (err == nil && calls)) {
		unstructured.RemoveNestedField(obj.Object, "spec", "conversion")
		stored, _, err = j.send(ctx, http.MethodPatch, own+"?force=true&fieldManager=validate", obj)
	}
	switch {
	case apierrors.IsAlreadyExists(err):
		return warnings, nil
	case err == nil && isCRD:
		j.definitions[obj.GetName()], j.types = true, nil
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
		return "", j.unservedError(ctx, obj)
	case !served.Namespaced:
		return path + "/" + served.Name, nil
	}
	name := cmp.Or(obj.GetNamespace(), metav1.NamespaceDefault)
	if !j.namespaces[name] {
		if err := j.addNamespace(ctx, name); err != nil {
			return "", fmt.Errorf("metadata.namespace: %v", err) //nolint:errorlint // its causes are not this object's
		}
		j.namespaces[name] = true
	}
	return path + "/namespaces/" + name + "/" + served.Name, nil
}

func (j *judge) unservedError(ctx context.Context, obj *unstructured.Unstructured) error {
	served, err := j.served(ctx)
	if err != nil {
		return err
	}
	switch cause := manifest.ExplainUnserved(obj.GroupVersionKind(), served); {
	case cause == nil:
		return missingSchema{fmt.Errorf("there is no definition of %q in %q; add its CRD to the paths or to --schemas",
			obj.GetKind(), obj.GetAPIVersion())}
	case cause.MayExist:
		return missingSchema{cause}
	default:
		return cause
	}
}
