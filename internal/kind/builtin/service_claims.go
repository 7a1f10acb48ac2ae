package builtin

import (
	"context"
	"maps"
	"slices"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"

	"github.com/coracle/coracle/internal/kind/builtin/services"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// storedServiceClaims is services.Claims for a Service's JSON, of which it reads only the fields that matter.
func storedServiceClaims(stored *storage.Object) []string {
	spec := gjson.GetBytes(stored.Value, "spec")
	var service corev1.Service
	for _, address := range spec.Get("clusterIPs").Array() {
		service.Spec.ClusterIPs = append(service.Spec.ClusterIPs, address.Str)
	}
	service.Spec.HealthCheckNodePort = int32(spec.Get("healthCheckNodePort").Int())
	for _, port := range spec.Get("ports.#.nodePort").Array() {
		service.Spec.Ports = append(service.Spec.Ports, corev1.ServicePort{NodePort: int32(port.Int())})
	}
	return services.Claims(&service)
}

// Claimants is the type of [Environment.Claimants].
type Claimants = func(ctx context.Context, claims ...string) (map[string]store.Key, error)

// CachedClaimants puts an index of the cached Services in front of a store's Claimants, so that
// the search of a nearly full range for a free address or node port runs in memory.
//
// The store is still asked about each value that looks free. The commit checks the claim against
// the store, so a value that only the index took for free would make the write start over forever.
func CachedClaimants(objects *view.Cache, stored Claimants) Claimants {
	index := view.NewIndex(objects, "services", func(service *storage.Object) ([]string, store.Key) {
		return storedServiceClaims(service), service.Key
	})
	return withinTransactions(func(ctx context.Context, claims ...string) (map[string]store.Key, error) {
		if !slices.ContainsFunc(claims, services.IsClaim) {
			return stored(ctx, claims...)
		}
		found, err := index.Find(ctx, objects.Latest(), claims...)
		if err != nil {
			return nil, err
		}
		holders := make(map[string]store.Key, len(claims))
		var unclaimed []string
		for i, claim := range claims {
			if len(found[i]) > 0 {
				holders[claim] = found[i][0]
			} else {
				unclaimed = append(unclaimed, claim)
			}
		}
		if len(unclaimed) == 0 {
			return holders, nil
		}
		others, err := stored(ctx, unclaimed...)
		maps.Copy(holders, others)
		return holders, err
	})
}

// withinTransactions shows a step of a transaction the values that the earlier steps have claimed and given up.
func withinTransactions(committed Claimants) Claimants {
	return func(ctx context.Context, claims ...string) (map[string]store.Key, error) {
		holders, err := committed(ctx, claims...)
		if overlay := view.OverlayOf(ctx); overlay != nil && err == nil {
			holders = overlay.CorrectClaimants(holders, claims)
		}
		return holders, err
	}
}
