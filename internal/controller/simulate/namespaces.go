package simulate

import (
	"context"
	"errors"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/controller/simulate/cluster"
	"github.com/coracle/coracle/internal/simulated"
)

func defaultAccount(namespace string) *corev1.ServiceAccount {
	return &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: simulated.DefaultAccount}}
}

func rootAuthority(namespace, authority string) *corev1.ConfigMap {
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: simulated.RootAuthority},
		Data:       map[string]string{"ca.crt": authority},
	}
}

// furnishNamespaces adds the controller that keeps in each namespace its default ServiceAccount,
// and the ConfigMap with the authority of the server's certificate.
func furnishNamespaces(c *cluster.Cluster, authority string) {
	loop := c.Loop("furnish a namespace", func(ctx context.Context, key cluster.Key) (time.Duration, error) {
		if namespace := c.Namespaces.Get(key); namespace == nil || namespace.DeletionTimestamp != nil {
			return 0, nil
		}
		return 0, errors.Join(keepAccount(ctx, c, key.Name), keepAuthority(ctx, c, rootAuthority(key.Name, authority)))
	})
	c.Namespaces.Feed(loop)
	follow := func(name string) func(cluster.Key) {
		return func(key cluster.Key) {
			if key.Name == name {
				loop.Add(cluster.Key{Name: key.Namespace})
			}
		}
	}
	c.ServiceAccounts.OnChange(follow(simulated.DefaultAccount))
	c.ConfigMaps.OnChange(follow(simulated.RootAuthority))
}

func keepAccount(ctx context.Context, c *cluster.Cluster, namespace string) error {
	wanted := defaultAccount(namespace)
	existing, err := c.ServiceAccounts.Get(ctx, cluster.KeyOf(wanted))
	if err == nil && existing == nil {
		_, err = c.ServiceAccounts.Create(ctx, wanted)
	}
	return err
}

func keepAuthority(ctx context.Context, c *cluster.Cluster, wanted *corev1.ConfigMap) error {
	existing, err := c.ConfigMaps.Get(ctx, cluster.KeyOf(wanted))
	switch {
	case err != nil:
	case existing == nil:
		_, err = c.ConfigMaps.Create(ctx, wanted)
	case !maps.Equal(existing.Data, wanted.Data):
		err = c.ConfigMaps.Update(ctx, existing, func(live *corev1.ConfigMap) { live.Data = maps.Clone(wanted.Data) })
	}
	return err
}
