package main

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/coracle/coracle/coracletest"
)

const operatorAccount = "system:serviceaccount:default:site-operator"

func TestMain(m *testing.M) {
	ctrl.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	m.Run()
}

// startOperator runs an operator as the user of a configuration, and returns an admin's client.
func startOperator(t *testing.T, server *coracletest.Server, user *rest.Config, factory reconcilerFactory) client.Client {
	hooks := server.ApplyWebhooks("config")
	serving := webhook.Options{Host: hooks.Host, Port: hooks.Port, CertDir: hooks.CertDir}
	manager, err := newManager(user, logr.Discard(), serving, factory)
	check(t, err)
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() {
		if err := manager.Start(t.Context()); err != nil {
			t.Error(err)
		}
	})
	eventually(t, "the webhook is served", func() bool { return manager.GetWebhookServer().StartedChecker()(nil) == nil })
	admin, err := client.New(server.RESTConfig(), client.Options{Scheme: manager.GetScheme()})
	check(t, err)
	return admin
}

func newSite(name string) *Site {
	site := &Site{}
	site.Namespace, site.Name, site.Spec.Host, site.Spec.Page = "default", name, "www.example.com", "Hello"
	return site
}

func TestSiteFromCreationToDeletion(t *testing.T) {
	server := coracletest.Start(t)
	// The operator has only the rights that config/rbac.yaml gives it.
	createAndDeleteSite(t, startOperator(t, server, server.User(operatorAccount), newReconciler))
}

func createAndDeleteSite(t *testing.T, admin client.Client) {
	ctx, site := t.Context(), newSite("home")
	check(t, admin.Create(ctx, site))
	eventually(t, "the Site is published", func() bool {
		return admin.Get(ctx, client.ObjectKeyFromObject(site), site) == nil && site.Status.ObservedGeneration == 1
	})
	page, pageKey := &corev1.ConfigMap{}, client.ObjectKey{Namespace: "default", Name: "home-page"}
	check(t, admin.Get(ctx, pageKey, page))
	check(t, admin.Delete(ctx, page))
	eventually(t, "the page is made again", func() bool { return admin.Get(ctx, pageKey, page) == nil && page.Data["index.html"] == "Hello" })

	if err := admin.Create(ctx, newSite("rival")); err == nil || !strings.Contains(err.Error(), "belongs to default/home") {
		t.Fatalf("want the webhook's refusal, got %v", err)
	}

	check(t, admin.Delete(ctx, site))
	eventually(t, "the collector has taken the page", func() bool { return apierrors.IsNotFound(admin.Get(ctx, pageKey, page)) })
	eventually(t, "the host is free", func() bool { return admin.Create(ctx, newSite("rival")) == nil })
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	if wait.PollUntilContextTimeout(t.Context(), 5*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) { return holds(), nil }) != nil {
		t.Fatalf("gave up waiting until %s", what)
	}
}
