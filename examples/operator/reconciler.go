package main

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// finalizer holds a Site until its host is out of the directory, which it does not own.
const finalizer = "example.coracle.dev/directory"

// directory is the ConfigMap that takes each host to its Site.
func directory() *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "site-directory"}}
}

type reconciler struct{ client.Client }

func (r reconciler) Reconcile(ctx context.Context, site *Site) (reconcile.Result, error) {
	if site.DeletionTimestamp != nil {
		return reconcile.Result{}, r.withdraw(ctx, site)
	}
	return reconcile.Result{}, r.publish(ctx, site)
}

func (r reconciler) publish(ctx context.Context, site *Site) error {
	if controllerutil.AddFinalizer(site, finalizer) {
		return r.Update(ctx, site) // which brings the Site back
	}
	if _, err := r.writePage(ctx, site); err != nil {
		return err
	}
	if err := r.listHost(ctx, site); err != nil {
		return err
	}
	return r.writeStatus(ctx, site)
}

func pageOf(site *Site) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: site.Namespace, Name: site.Name + "-page"}}
}

func (r reconciler) writePage(ctx context.Context, site *Site) (controllerutil.OperationResult, error) {
	page := pageOf(site)
	return controllerutil.CreateOrUpdate(ctx, r, page, func() error {
		page.Data = map[string]string{"index.html": site.Spec.Page}
		return controllerutil.SetControllerReference(site, page, r.Scheme())
	})
}

func (r reconciler) listHost(ctx context.Context, site *Site) error {
	return r.editDirectory(ctx, func(hosts map[string]string) { hosts[site.Spec.Host] = client.ObjectKeyFromObject(site).String() })
}

func (r reconciler) writeStatus(ctx context.Context, site *Site) error {
	if site.Status.ObservedGeneration == site.Generation {
		return nil
	}
	site.Status.ObservedGeneration = site.Generation
	return r.Status().Update(ctx, site)
}

// withdraw leaves the page to the garbage collector.
func (r reconciler) withdraw(ctx context.Context, site *Site) error {
	err := r.editDirectory(ctx, func(hosts map[string]string) { delete(hosts, site.Spec.Host) })
	if err != nil || !controllerutil.RemoveFinalizer(site, finalizer) {
		return err
	}
	return r.Update(ctx, site)
}

func (r reconciler) editDirectory(ctx context.Context, edit func(hosts map[string]string)) error {
	hosts := directory()
	_, err := controllerutil.CreateOrUpdate(ctx, r, hosts, func() error {
		if hosts.Data == nil {
			hosts.Data = map[string]string{}
		}
		edit(hosts.Data)
		return nil
	})
	return err
}
