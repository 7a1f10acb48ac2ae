package coracle

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/api/auth/rbac"
	"github.com/coracle/coracle/internal/api/verbs"
	"github.com/coracle/coracle/internal/kind"
)

// seed creates the objects that clients expect of every cluster, where they are missing.
func (a *api) seed(ctx context.Context, config Config) error {
	var seeds []verbs.Seed
	add := func(resourceName string, obj kind.Object) {
		seeds = append(seeds, verbs.Seed{Kind: a.catalog.Builtin(resourceName), Object: obj})
	}
	for _, name := range []string{metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic, corev1.NamespaceNodeLease} {
		add(kind.Namespaces, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
	}
	add("services", &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: metav1.NamespaceDefault,
			Name:      "kubernetes",
			Labels:    map[string]string{"component": "apiserver", "provider": "kubernetes"},
		},
		Spec: corev1.ServiceSpec{
			ClusterIP: config.ServiceRange.Addr().Next().String(),
			Ports:     []corev1.ServicePort{{Name: "https", Port: 443}},
		},
	})
	const priorityClasses = "priorityclasses.scheduling.k8s.io"
	add(
		priorityClasses,
		&schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: "system-cluster-critical"}, Value: 2_000_000_000},
	)
	add(
		priorityClasses,
		&schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: "system-node-critical"}, Value: 2_000_001_000},
	)
	roles, err := rbac.DefaultRoles(a.catalog.API())
	if err != nil {
		return err
	}
	for _, role := range roles {
		add(rbac.ClusterRoles, role)
	}
	for _, binding := range rbac.DefaultBindings(a.catalog.API()) {
		add(rbac.ClusterRoleBindings, binding)
	}
	if a.simulation != nil {
		more, err := a.simulation.Seeds(ctx)
		if err != nil {
			return err
		}
		seeds = append(seeds, more...)
	}
	return a.resources.Seed(ctx, seeds)
}
