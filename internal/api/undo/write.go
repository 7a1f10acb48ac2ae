package undo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"
	batchv1 "k8s.io/api/batch/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/coracle/coracle/history"
	"github.com/coracle/coracle/internal/api/catalog"
	"github.com/coracle/coracle/internal/api/users"
	"github.com/coracle/coracle/internal/api/verbs"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/ownerref"
	"github.com/coracle/coracle/internal/simulated"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
)

// agent is the manager of an undo's writes.
const agent = "coracle-undo"

// address returns the request for an item under today's definition of its kind, in the version that is stored.
func (r *run) address(ctx context.Context, i *item) (verbs.Request, *catalog.Snapshot, error) {
	kinds, err := r.Catalog.Current(ctx, r.request.Views)
	if err != nil {
		return verbs.Request{}, nil, err
	}
	collection := store.Collection{Resource: i.Resource}
	if i.definition != "" {
		crd, err := r.get(ctx, kind.BuiltinKey(kind.Definitions, "", i.Resource))
		if err != nil {
			return verbs.Request{}, nil, err
		}
		if crd != nil {
			collection.Definition = crd.UID
		}
	}
	k := kinds.ByCollection(collection)
	if k == nil {
		return verbs.Request{}, nil, conflict(i.Ref, "its CRD has gone; undo crd/"+i.Resource+" first")
	}
	if k.Namespaced != (i.Namespace != "") {
		return verbs.Request{}, nil, conflict(i.Ref, "its CRD now has another scope")
	}
	return verbs.Request{
		Kind: k, Namespace: i.Namespace, Name: i.Name,
		User: r.request.User, Impersonator: r.request.Impersonator, Views: r.request.Views, Agent: agent,
	}, kinds, nil
}

// write takes a step other than a relink.
func (r *run) write(ctx context.Context, i *item) error {
	if slices.ContainsFunc(i.parents(), func(parent string) bool { return r.failed[parent] }) {
		return errors.New("what it belongs to has not been restored")
	}
	request, kinds, err := r.address(ctx, i)
	if err != nil {
		return err
	}
	if i.Action == history.Restore {
		return r.writeOver(ctx, request, kinds, i, nil)
	}
	// A controller may write the status between the read and the write, again and again.
	const tries = 16
	var tried int64
	for range tries {
		current, readErr := r.stillAsPlanned(ctx, request, i)
		if readErr != nil {
			return readErr
		}
		if current.Revision == tried {
			break
		}
		tried, i.Notes = current.Revision, nil
		err = r.writeOver(ctx, request, kinds, i, current)
		if !apierrors.IsConflict(err) {
			break
		}
	}
	return err
}

// stillAsPlanned returns the object that a revert or a delete is for, unless that has changed since the plan.
func (r *run) stillAsPlanned(ctx context.Context, request verbs.Request, i *item) (*storage.Object, error) {
	current, err := r.get(ctx, request.Kind.Key(i.Namespace, i.Name))
	switch {
	case err != nil:
		return nil, err
	case i.Action == history.Delete && i != r.root && (current == nil || current.Terminating):
		return nil, errNothingToDo // it has gone with its owner
	case current == nil:
	case current.Revision == i.live.revision:
		return current, nil
	case i.live.content != nil && !current.Lost():
		now := digestOf(current.Value).content()
		if i.Action == history.Delete && isServer(current.User) {
			now.owners = i.live.content.owners // the collector takes off the owners that earlier steps have deleted
		}
		if now == *i.live.content {
			return current, nil
		}
	}
	return nil, conflict(i.Ref, "the object has changed since the undo was planned")
}

// writeOver makes one attempt at a step. current is nil for a restore.
func (r *run) writeOver(
	ctx context.Context, request verbs.Request, kinds *catalog.Snapshot, i *item, current *storage.Object,
) error {
	if i.Action == history.Delete {
		_, err := r.Resources.Delete(ctx, request, metav1.DeleteOptions{
			PropagationPolicy: new(metav1.DeletePropagationBackground),
			Preconditions:     &metav1.Preconditions{ResourceVersion: new(versionOf(current))},
		})
		return err
	}
	obj, err := r.earlierState(ctx, kinds, request.Kind, i, current)
	if err != nil {
		return err
	}
	result, err := r.restore(ctx, request, obj)
	switch {
	case r.root == nil && apierrors.IsAlreadyExists(err):
		return conflict(i.Ref, "its name has been taken since the undo was planned")
	case i == r.root && (apierrors.IsAlreadyExists(err) || (apierrors.IsNotFound(err) && i.Action == history.Revert)):
		return conflict(i.Ref, "the object has changed since the undo was planned")
	case i == r.root && apierrors.IsNotFound(err):
		return conflict(i.Ref, fmt.Sprintf("%v; undo that first", err))
	case apierrors.IsAlreadyExists(err):
		i.Action, i.Notes = history.Keep, nil
		result.Result, err = r.Resources.Get(ctx, request, "")
	case err == nil && result.StatusRefused != nil && !i.keepStatus: // a kept status is as any update would leave it
		if gjson.GetBytes(result.JSON, "metadata.resourceVersion").Str == obj.GetResourceVersion() {
			return result.StatusRefused // the status was all that there was to undo
		}
		i.Notes = append(i.Notes, "left out the status, or a part of it: "+result.StatusRefused.Error())
	}
	if err == nil {
		r.succeed(i.uid, gjson.GetBytes(result.JSON, "metadata.uid").Str)
	}
	return err
}

// restore writes an earlier state. The simulation gives a namespace a bare default ServiceAccount
// as soon as it is back, and the one that people had changed takes the place of that.
func (r *run) restore(ctx context.Context, request verbs.Request, obj kind.Object) (verbs.Restored, error) {
	result, err := r.Resources.Restore(ctx, request, obj)
	if !r.Simulated || !apierrors.IsAlreadyExists(err) || request.Kind.Collection.Resource != "serviceaccounts" {
		return result, err
	}
	current, readErr := r.get(ctx, request.Kind.Key(request.Namespace, request.Name))
	if readErr != nil || current == nil || current.User != simulated.User {
		return result, err
	}
	obj.SetResourceVersion(versionOf(current))
	return r.Resources.Restore(ctx, request, obj)
}

func versionOf(obj *storage.Object) string { return strconv.FormatInt(obj.Revision, 10) }

// earlierState returns the object to write.
func (r *run) earlierState(
	ctx context.Context, kinds *catalog.Snapshot, k *kind.Kind, i *item, current *storage.Object,
) (kind.Object, error) {
	record, err := r.load(ctx, i)
	if err != nil {
		return nil, err
	}
	if record.Lost() {
		return nil, fmt.Errorf("its state at revision %d is damaged in the store", i.revision)
	}
	rules, err := k.Rules.Get()
	if err != nil {
		return nil, err
	}
	value := record.Value
	if current != nil {
		if value, err = i.merge(value, current.Value); err != nil {
			return nil, err
		}
	}
	obj, err := rules.Load(ctx, value)
	if err != nil {
		return nil, err
	}
	obj.SetUID("")
	obj.SetResourceVersion("")
	if i.Action == history.Revert {
		obj.SetResourceVersion(versionOf(current))
	} else if job, isJob := obj.(*batchv1.Job); isJob && !*job.Spec.ManualSelector {
		forgetUID(job)
	}
	if csr, isRequest := obj.(*certificatesv1.CertificateSigningRequest); isRequest && i.Action == history.Restore {
		forgetApproval(csr, i)
	}
	obj.SetOwnerReferences(slices.Clone(i.owners))
	return obj, ownerref.Repoint(obj, func(owner metav1.OwnerReference) (*metav1.OwnerReference, error) {
		uid, err := r.ownerToday(ctx, kinds, i, owner)
		return withUID(owner, uid), err
	})
}

// forgetApproval keeps the server from signing a restored request. That is new by its
// creationTimestamp, so the signer could not tell that its user has been revoked since the approval.
func forgetApproval(csr *certificatesv1.CertificateSigningRequest, i *item) {
	if !users.Signs(csr.Spec.SignerName) || len(csr.Status.Certificate) > 0 {
		return
	}
	// A request that has been denied, or has failed, is never signed.
	isFinal := func(c certificatesv1.CertificateSigningRequestCondition) bool {
		return c.Type == certificatesv1.CertificateDenied || c.Type == certificatesv1.CertificateFailed
	}
	if len(csr.Status.Conditions) > 0 && !slices.ContainsFunc(csr.Status.Conditions, isFinal) {
		csr.Status.Conditions = nil
		i.Notes = append(i.Notes, "left out the approval, as no undo issues a certificate; approve the request again")
	}
}

// forgetUID lets a Job's selector be made anew, as that holds its UID.
func forgetUID(job *batchv1.Job) {
	job.Spec.Selector = nil
	if maps.Equal(job.Labels, job.Spec.Template.Labels) {
		job.Labels = nil // so that it takes its template's again, with the new UID
	}
	for _, label := range []string{"controller-uid", batchv1.ControllerUidLabel} {
		delete(job.Labels, label)
		delete(job.Spec.Template.Labels, label)
	}
}

// ownerToday returns the UID to link to, or none. With that of a deleted owner, the object would be collected at once.
func (r *run) ownerToday(
	ctx context.Context, kinds *catalog.Snapshot, i *item, owner metav1.OwnerReference,
) (string, error) {
	if uid := r.successor(string(owner.UID)); uid != "" || r.order.due[string(owner.UID)] {
		return uid, nil
	}
	if k := kinds.ByType(schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind)); k != nil {
		key := k.Key("", owner.Name)
		if k.Namespaced {
			key.Namespace = i.Namespace
		}
		found, err := r.get(ctx, key)
		if err != nil {
			return "", err
		}
		if found != nil && !found.Terminating {
			return found.UID, nil
		}
	}
	i.Notes = append(i.Notes, fmt.Sprintf("left out the owner %s %q, which no longer exists", owner.Kind, owner.Name))
	return "", nil
}

// withUID returns the reference with another UID, or nil for an empty one.
func withUID(owner metav1.OwnerReference, uid string) *metav1.OwnerReference {
	if uid == "" {
		return nil
	}
	owner.UID = types.UID(uid)
	return &owner
}

// relink gives an object back those of its owners that have been restored.
func (r *run) relink(ctx context.Context, i *item) error {
	request, _, err := r.address(ctx, i)
	if err != nil {
		return err
	}
	_, err = r.Resources.Modify(ctx, request, false, func(obj kind.Object) error {
		if string(obj.GetUID()) != cmp.Or(r.successor(i.uid), i.uid) {
			return errNothingToDo
		}
		_, err := ownerref.Relink(obj, i.owners, func(owner metav1.OwnerReference) (*metav1.OwnerReference, error) {
			return withUID(owner, r.successor(string(owner.UID))), nil
		})
		if err != nil {
			return err
		}
		owners := obj.GetOwnerReferences()
		// Each goes back to its old place in the list.
		place := func(owner metav1.OwnerReference) int {
			return slices.IndexFunc(i.owners, func(was metav1.OwnerReference) bool {
				return was.Kind == owner.Kind && was.Name == owner.Name
			})
		}
		slices.SortStableFunc(owners, func(a, b metav1.OwnerReference) int {
			return cmp.Compare(uint(place(a)), uint(place(b))) // as unsigned numbers, a new owner's -1 sorts last
		})
		obj.SetOwnerReferences(owners)
		return nil
	})
	if apierrors.IsNotFound(err) {
		return errNothingToDo // if the collector has just taken it, the next round restores it
	}
	return err
}
