package main

import (
	"context"
	"maps"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// variant has what a planted bug needs besides the correct reconciler.
type variant struct {
	reconciler
	// live reads past the cache.
	live client.Reader
	// reported is a set of Sites' UIDs and generations.
	reported sync.Map
}

// step is one half of a reconciler.
type step func(v *variant, ctx context.Context, site *Site) error

// plant returns the operator with other ways to publish a Site that has its finalizer, and to withdraw one.
func plant(publish, withdraw step) reconcilerFactory {
	return func(manager ctrl.Manager) reconcile.Reconciler {
		v := &variant{reconciler: reconciler{manager.GetClient()}, live: manager.GetAPIReader()}
		return reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
			site := &Site{}
			err := v.Get(ctx, request.NamespacedName, site)
			switch {
			case err != nil:
				err = client.IgnoreNotFound(err)
			case site.DeletionTimestamp != nil:
				err = withdraw(v, ctx, site)
			case controllerutil.AddFinalizer(site, finalizer):
				err = v.Update(ctx, site)
			default:
				err = publish(v, ctx, site)
			}
			return reconcile.Result{}, err
		})
	}
}

// listOnlyNewPages takes a page that exists as proof that its host is listed.
func (v *variant) listOnlyNewPages(ctx context.Context, site *Site) error {
	result, err := v.writePage(ctx, site)
	if err == nil && result == controllerutil.OperationResultCreated {
		err = v.listHost(ctx, site)
	}
	if err != nil {
		return err
	}
	return v.writeStatus(ctx, site)
}

// reportOnce remembers that it has written a status before it knows whether it has.
func (v *variant) reportOnce(ctx context.Context, site *Site) error {
	if _, err := v.writePage(ctx, site); err != nil {
		return err
	}
	if err := v.listHost(ctx, site); err != nil {
		return err
	}
	if _, done := v.reported.LoadOrStore([2]any{site.UID, site.Generation}, true); done {
		return nil
	}
	patch := client.MergeFrom(site.DeepCopyObject().(*Site))
	site.Status.ObservedGeneration = site.Generation
	return v.Status().Patch(ctx, site, patch)
}

// retryCreate takes an error as proof that nothing was created.
func (v *variant) retryCreate(ctx context.Context, site *Site) error {
	if !hasAccessLog(ctx, v.live, site) {
		err := retry.OnError(retry.DefaultRetry, apierrors.IsTimeout, func() error { return v.createAccessLog(ctx, site) })
		if err != nil {
			return err
		}
	}
	return v.publish(ctx, site)
}

// trustCache believes that a cache has any write within 100 ms.
func (v *variant) trustCache(ctx context.Context, site *Site) error {
	if hasAccessLog(ctx, v, site) {
		return v.publish(ctx, site)
	}
	if err := v.createAccessLog(ctx, site); err != nil {
		return err
	}
	return wait.PollUntilContextTimeout(ctx, 5*time.Millisecond, 100*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		return hasAccessLog(ctx, v, site), nil
	})
}

func hasAccessLog(ctx context.Context, reader client.Reader, site *Site) bool {
	var logs corev1.ConfigMapList
	return reader.List(ctx, &logs, client.MatchingLabels{"log-of": string(site.UID)}) == nil && len(logs.Items) > 0
}

func (v *variant) createAccessLog(ctx context.Context, site *Site) error {
	log := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
		Namespace: site.Namespace, GenerateName: site.Name + "-log-", Labels: map[string]string{"log-of": string(site.UID)},
	}}
	if err := controllerutil.SetControllerReference(site, log, v.Scheme()); err != nil {
		return err
	}
	return v.Create(ctx, log)
}

// pruneLongerPage deletes a page that has more than the Site in its cache asks for, though that may be the older of the two.
func (v *variant) pruneLongerPage(ctx context.Context, site *Site) error {
	page := pageOf(site)
	if v.Get(ctx, client.ObjectKeyFromObject(page), page) == nil && len(page.Data["index.html"]) > len(site.Spec.Page) {
		return v.Delete(ctx, page, client.Preconditions{UID: &page.UID})
	}
	return v.publish(ctx, site)
}

// ignoreConflict takes a conflict as proof that someone else has made the same change.
func (v *variant) ignoreConflict(ctx context.Context, site *Site) error {
	err := v.editDirectory(ctx, func(hosts map[string]string) { delete(hosts, site.Spec.Host) })
	if err != nil && !apierrors.IsConflict(err) {
		return err
	}
	controllerutil.RemoveFinalizer(site, finalizer)
	return v.Update(ctx, site)
}

// deleteByName deletes whichever page has the name, with no precondition on its UID.
func (v *variant) deleteByName(ctx context.Context, site *Site) error {
	if err := v.Delete(ctx, pageOf(site)); client.IgnoreNotFound(err) != nil {
		return err
	}
	return v.withdraw(ctx, site)
}

// emptyBeforeDelete relies on a conflict to keep it from a later Site's page, which a current cache of pages does not cause.
func (v *variant) emptyBeforeDelete(ctx context.Context, site *Site) error {
	page := pageOf(site)
	err := v.Get(ctx, client.ObjectKeyFromObject(page), page)
	if err == nil {
		page.Data = nil
		err = v.Update(ctx, page)
	}
	if err == nil {
		err = v.Delete(ctx, page, client.Preconditions{UID: &page.UID})
	}
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	return v.withdraw(ctx, site)
}

// insistOnPage cannot be run twice: it fails if the page has already gone.
func (v *variant) insistOnPage(ctx context.Context, site *Site) error {
	if err := v.Delete(ctx, pageOf(site)); err != nil {
		return err
	}
	return v.withdraw(ctx, site)
}

// withoutFinalizer frees a host when it finds that the Site has gone, and so relies on seeing that.
func withoutFinalizer(manager ctrl.Manager) reconcile.Reconciler {
	r := reconciler{manager.GetClient()}
	return reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		site := &Site{}
		err := r.Get(ctx, request.NamespacedName, site)
		if apierrors.IsNotFound(err) {
			return reconcile.Result{}, r.editDirectory(ctx, func(hosts map[string]string) {
				maps.DeleteFunc(hosts, func(_, holder string) bool { return holder == request.String() })
			})
		}
		if err == nil {
			_, err = r.writePage(ctx, site)
		}
		if err == nil {
			err = r.listHost(ctx, site)
		}
		if err == nil {
			err = r.writeStatus(ctx, site)
		}
		return reconcile.Result{}, err
	})
}
