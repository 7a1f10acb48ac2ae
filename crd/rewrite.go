package crd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"

	"github.com/coracle/coracle/internal/toolkit/follow"
	"github.com/coracle/coracle/internal/toolkit/managers"
)

// rewriter patches the objects of a definition without changing what they hold.
type rewriter struct {
	*Factory
	live *Definition
	// all patches every object, which the server then stores if its version differs.
	// Otherwise only those are patched whose managed fields name a version that is gone.
	all      bool
	progress func(int)
}

func (r rewriter) run(ctx context.Context) (done int, err error) {
	objects, err := r.objects(r.live, servedVersion(r.live))
	if err != nil {
		return 0, err
	}
	const writers, mostFailures = 8, 10
	var writing errgroup.Group
	writing.SetLimit(writers)
	var mu sync.Mutex
	var failures []error
	failed := 0
	for object, listErr := range follow.Each(ctx, objects, metav1.ListOptions{}) {
		if err = errors.Join(listErr, ctx.Err()); err != nil {
			break
		}
		if !r.all && !slices.ContainsFunc(object.GetManagedFields(), r.outdated) {
			continue
		}
		writing.Go(func() error {
			err := r.patch(ctx, objects.Namespace(object.GetNamespace()), object)
			mu.Lock()
			defer mu.Unlock()
			if err == nil {
				done++
				if r.progress != nil {
					r.progress(done)
				}
			} else if !isDeleted(err, object.GetName()) {
				failed++
				if failed <= mostFailures {
					failures = append(failures,
						fmt.Errorf("%s: %w", path.Join(object.GetNamespace(), object.GetName()), err))
				}
			}
			return nil
		})
	}
	_ = writing.Wait() // the failures are collected above
	switch {
	case ctx.Err() != nil:
		return done, ctx.Err()
	case failed > 0:
		return done, errors.Join(err, fmt.Errorf("%d of the objects could not be rewritten:\n%w",
			failed, errors.Join(failures...)))
	}
	return done, err
}

// isDeleted tells a missing object from a missing version or namespace, which leave the object where it is.
func isDeleted(err error, name string) bool {
	status, isStatus := errors.AsType[*apierrors.StatusError](err)
	return isStatus && apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err) &&
		status.ErrStatus.Details != nil && status.ErrStatus.Details.Name == name
}

func (r rewriter) patch(ctx context.Context, objects dynamic.ResourceInterface, object *unstructured.Unstructured) error {
	name := object.GetName()
	return retry.RetryOnConflict(retry.DefaultBackoff, func() (err error) {
		if object == nil {
			if object, err = objects.Get(ctx, name, metav1.GetOptions{}); err != nil {
				return err
			}
		}
		var patch struct {
			Metadata metav1.ObjectMeta `json:"metadata,omitzero"`
		}
		if entries := object.GetManagedFields(); slices.ContainsFunc(entries, r.outdated) {
			patch.Metadata.ResourceVersion = object.GetResourceVersion()
			patch.Metadata.ManagedFields = r.relabel(entries)
		}
		object = nil
		data, err := json.Marshal(patch)
		if err == nil {
			_, err = objects.Patch(ctx, name, types.MergePatchType, data, metav1.PatchOptions{FieldManager: r.manager})
		}
		return err
	})
}

// outdated tells the managed fields to move to the storage version: kube-apiserver fails every apply to an object whose
// managed fields name a version that is gone. A migration moves them ahead of that, unless a webhook may rename fields.
func (r rewriter) outdated(entry metav1.ManagedFieldsEntry) bool {
	version := versionNamed(r.live, path.Base(entry.APIVersion))
	return version == nil || r.all && !version.Storage && !usesWebhook(r.live)
}

func (r rewriter) relabel(entries []metav1.ManagedFieldsEntry) []metav1.ManagedFieldsEntry {
	entries = slices.Clone(entries)
	for i, entry := range entries {
		if r.outdated(entry) {
			entries[i].APIVersion = r.live.Spec.Group + "/" + storageVersion(r.live).Name
		}
	}
	return managers.Parse(entries).Encode()
}
