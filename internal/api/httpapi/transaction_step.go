package httpapi

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/warning"

	"github.com/coracle/coracle/internal/api/audit"
	"github.com/coracle/coracle/internal/api/verbs"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/kind/openapi"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/transaction"
)

// stepTaker takes the steps of one try at a transaction.
type stepTaker struct {
	exchange    *exchange
	transaction *verbs.Transaction
	request     *transaction.Request
	records     *audit.Steps
	// uids has those of the objects that the steps so far have named, and that exist.
	uids map[ownerName]string
}

// ownerName is an object as an owner reference names it.
type ownerName struct {
	kind            schema.GroupKind
	namespace, name string
}

func (s *stepTaker) take(ctx context.Context, step *transaction.Step) (transaction.StepResult, error) {
	var result transaction.StepResult
	k, err := s.kindOf(ctx, step)
	if err != nil {
		return result, err
	}
	t := targetOf(step, k, s.request.Namespace)
	if ctx, err = s.records.Begin(ctx, t.attributes()); err != nil {
		return result, apierrors.NewInternalError(err)
	}
	r, err := s.route(ctx, t, k)
	if err != nil {
		return result, err
	}
	var warned warnings
	warned.AddWarning("", r.Kind.Warning)
	before, err := s.find(ctx, r, step.Name)
	if err != nil {
		return result, err
	}
	if err := checkPreconditions(step, r.Kind, before); err != nil {
		return result, err
	}
	answer, err := s.write(warning.WithWarningRecorder(ctx, &warned), r, step)
	if err != nil {
		return result, err
	}
	// The server may have generated the name, or a webhook changed it.
	name := cmp.Or(gjson.GetBytes(answer.JSON, "metadata.name").Str, step.Name)
	after, err := s.find(ctx, r, name)
	if err != nil {
		return result, err
	}
	owner := ownerName{kind: r.Kind.GroupKind(), namespace: r.Namespace, name: name}
	delete(s.uids, owner)
	if after != nil {
		s.uids[owner] = after.UID
	}
	result.Ref = transaction.Ref{APIVersion: step.APIVersion, Kind: step.Kind, Namespace: r.Namespace, Name: name}
	result.Outcome, result.Object, result.Warnings = outcomeOf(answer, before, after), answer.JSON, warned.texts
	return result, nil
}

// kindOf finds the kind of a step among those that the earlier steps have left.
func (s *stepTaker) kindOf(ctx context.Context, step *transaction.Step) (*kind.Kind, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	kinds, err := s.exchange.Catalog.Current(ctx, s.transaction)
	if err != nil {
		return nil, err
	}
	k := kinds.ByType(schema.FromAPIVersionAndKind(step.APIVersion, step.Kind))
	switch {
	case k == nil:
		missing := apierrors.NewNotFound(schema.GroupResource{}, "")
		missing.ErrStatus.Message = fmt.Sprintf(
			"the server has no kind %q in %q; check the spelling, or put its CRD first", step.Kind, step.APIVersion)
		return nil, missing
	case !k.Stored():
		return nil, apierrors.NewBadRequest(fmt.Sprintf("a %s is not stored, so it cannot be part of a transaction", k.Kind))
	}
	return k, nil
}

// route authorizes a step as the request that it stands for, by the roles that the earlier steps have left.
func (s *stepTaker) route(ctx context.Context, t target, k *kind.Kind) (r verbs.Request, err error) {
	x := s.exchange
	if k.Namespaced && t.namespace == "" {
		return r, apierrors.NewBadRequest("the step, its object or the transaction must name a namespace")
	}
	if err := checkName(t.namespace); err != nil {
		return r, err
	}
	action := t.attributes()
	action.User = x.caller.User
	if err := x.Guard.Require(ctx, s.transaction, action); err != nil {
		return r, err
	}
	r = x.request(k)
	r.Namespace, r.Name, r.Subresource, r.Views = t.namespace, t.name, t.subresource, s.transaction
	if k.Definition != nil {
		return r, checkCustomRoute(t, k)
	}
	return r, checkBuiltinRoute(t, k)
}

// targetOf returns the target of the request that a step stands for.
func targetOf(step *transaction.Step, k *kind.Kind, defaultNamespace string) target {
	t := target{
		family: resourceFamily, group: k.Group, version: k.Version, resource: k.Resource,
		name: step.Name, subresource: step.Subresource,
	}
	switch step.Verb {
	case transaction.Create:
		t.method, t.name = http.MethodPost, ""
	case transaction.Update:
		t.method = http.MethodPut
	case transaction.Patch, transaction.Apply:
		t.method = http.MethodPatch
	case transaction.Delete:
		t.method = http.MethodDelete
	case transaction.Require:
		t.method = http.MethodGet
	}
	t.verb = verbOf(t.method, t.name != "")
	t.ownNamespace = k.Group == "" && k.Resource == kind.Namespaces && t.name != ""
	if k.Namespaced {
		t.namespace = cmp.Or(step.Namespace, defaultNamespace)
	}
	return t
}

// find returns an object as the steps so far have left it, and holds the commit to that.
func (s *stepTaker) find(ctx context.Context, r verbs.Request, name string) (*storage.Object, error) {
	if name == "" {
		return nil, nil
	}
	return s.transaction.Hold(ctx, r.Kind.Key(r.Namespace, name))
}

func checkPreconditions(step *transaction.Step, k *kind.Kind, current *storage.Object) error {
	mustExist := !step.Absent && (step.Verb == transaction.Require || step.ResourceVersion != "" || step.UID != "")
	var problem string
	switch {
	case step.Absent && current != nil:
		problem = "the object exists"
	case !mustExist:
		return nil
	case current == nil:
		problem = "the object does not exist"
	case step.UID != "" && string(step.UID) != current.UID:
		problem = fmt.Sprintf("the object does not have the UID %q", step.UID)
	case step.ResourceVersion != "" && step.ResourceVersion != strconv.FormatInt(current.Revision, 10):
		problem = fmt.Sprintf("the object is not at resourceVersion %q", step.ResourceVersion)
	default:
		return nil
	}
	return apierrors.NewConflict(k.GroupResource(), step.Name, errors.New("a precondition has failed: "+problem))
}

func (s *stepTaker) write(ctx context.Context, r verbs.Request, step *transaction.Step) (verbs.Result, error) {
	resources, manager, validation := s.exchange.Resources, s.request.FieldManager, s.request.FieldValidation
	body := verbs.Body{MediaType: jsonType, Data: step.Object}
	if step.LinkOwners {
		body.Data = s.linkOwners(step.Object, r.Namespace)
	}
	patching := metav1.PatchOptions{FieldManager: manager, FieldValidation: validation}
	switch step.Verb {
	case transaction.Create:
		return resources.Create(ctx, r, body, metav1.CreateOptions{FieldManager: manager, FieldValidation: validation})
	case transaction.Update:
		return resources.Update(ctx, r, body, metav1.UpdateOptions{FieldManager: manager, FieldValidation: validation})
	case transaction.Apply:
		body.MediaType = string(types.ApplyYAMLPatchType)
		patching.FieldManager, patching.Force = cmp.Or(manager, r.Agent), &step.Force
		return resources.Patch(ctx, r, body, patching)
	case transaction.Patch:
		body = verbs.Body{MediaType: string(cmp.Or(step.PatchType, types.MergePatchType)), Data: step.Patch}
		if accepted := openapi.PatchTypes(r.Kind); !slices.Contains(accepted, body.MediaType) {
			return verbs.Result{}, unsupportedMediaType(accepted)
		}
		return resources.Patch(ctx, r, body, patching)
	case transaction.Delete:
		options := metav1.DeleteOptions{PropagationPolicy: step.PropagationPolicy, GracePeriodSeconds: step.GracePeriodSeconds}
		return resources.Delete(ctx, r, options)
	default:
		return verbs.Result{}, nil
	}
}

// linkOwners splices the UIDs of the earlier steps' objects into an object's owner references. It leaves all
// other bytes as they are, malformed ones too, for the verb to judge.
func (s *stepTaker) linkOwners(object []byte, namespace string) []byte {
	var linked []byte
	copied := 0
	gjson.GetBytes(object, "metadata.ownerReferences").ForEach(func(_, reference gjson.Result) bool {
		of := schema.FromAPIVersionAndKind(reference.Get("apiVersion").Str, reference.Get("kind").Str).GroupKind()
		name := reference.Get("name").Str
		uid := cmp.Or(s.uids[ownerName{of, namespace, name}], s.uids[ownerName{of, "", name}])
		if uid == "" || !reference.IsObject() {
			return true
		}
		quoted, _ := json.Marshal(uid) // a string cannot fail
		if stated := reference.Get("uid"); stated.Exists() {
			linked = append(append(linked, object[copied:stated.Index]...), quoted...)
			copied = stated.Index + len(stated.Raw)
		} else {
			linked = fmt.Appendf(linked, `%s"uid":%s,`, object[copied:reference.Index+1], quoted)
			copied = reference.Index + 1
		}
		return true
	})
	return append(linked, object[copied:]...)
}

func outcomeOf(answer verbs.Result, before, after *storage.Object) transaction.Outcome {
	switch {
	case answer.Created:
		return transaction.Created
	case answer.Pending:
		return transaction.Terminating
	case before != nil && after == nil:
		return transaction.Deleted
	case before != nil && after.Revision != before.Revision:
		return transaction.Updated
	}
	return transaction.Unchanged
}
