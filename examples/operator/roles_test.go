package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/coracle/coracle/coracletest"
	"github.com/coracle/coracle/internal/toolkit/leastrole"
	"github.com/coracle/coracle/trace"
)

// exercise takes the operator through all its work as a user, and returns that user's requests.
func exercise(t *testing.T, server *coracletest.Server, user string) []trace.Request {
	admin, ctx, site := startOperator(t, server, server.User(user), newReconciler), t.Context(), newSite("home")
	page, pageKey := &corev1.ConfigMap{}, client.ObjectKey{Namespace: "default", Name: "home-page"}
	check(t, admin.Create(ctx, site))
	eventually(t, "the Site is published", func() bool {
		return admin.Get(ctx, client.ObjectKeyFromObject(site), site) == nil && site.Status.ObservedGeneration == 1
	})
	check(t, admin.Patch(ctx, site, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"page":"Goodbye"}}`))))
	eventually(t, "the page is changed", func() bool { return admin.Get(ctx, pageKey, page) == nil && page.Data["index.html"] == "Goodbye" })
	check(t, admin.Delete(ctx, site))
	eventually(t, "the page has gone", func() bool { return apierrors.IsNotFound(admin.Get(ctx, pageKey, page)) })
	own := func() []trace.Request {
		return slices.DeleteFunc(server.Requests(), func(r trace.Request) bool { return r.User != user })
	}
	// Leader election goes on beside the work.
	for resource, verb := range map[string]string{"leases": "update", "events": "create"} {
		eventually(t, "the operator has written "+resource, func() bool {
			return slices.ContainsFunc(own(), func(r trace.Request) bool { return r.Resource == resource && r.Verb == verb })
		})
	}
	return own()
}

func TestTheRolesFromItsTraceDenyItNothing(t *testing.T) {
	var needs leastrole.Needs
	for _, request := range exercise(t, coracletest.Start(t), operatorAccount) {
		check(t, needs.Add(request))
	}
	const newcomer = "system:serviceaccount:default:newcomer"
	objects := leastrole.Objects(needs.ByUser[operatorAccount].Rules(leastrole.Options{}), "least", newcomer)
	data, err := json.Marshal(map[string]any{"apiVersion": "v1", "kind": "List", "items": objects})
	check(t, err)
	roles := filepath.Join(t.TempDir(), "roles.json")
	check(t, os.WriteFile(roles, data, 0o600))

	for _, request := range exercise(t, coracletest.Start(t, coracletest.WithManifests(roles)), newcomer) {
		if request.Missing != nil {
			t.Error(request)
		}
	}
}
