// Package copier is a tiny operator for the tests of a shake. It polls, and has no cache.
package copier

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
)

// Copier gives each ConfigMap NAME with the label "copy" two that it owns: NAME-first and NAME-second.
type Copier struct {
	// Hasty plants a bug: the first copy is taken as proof of the second.
	Hasty bool
	// Edit, if set, changes each copy before it is created.
	Edit func(*corev1.ConfigMap)
	// AfterPass, if set, is called after each pass over the ConfigMaps. An error ends the operator.
	AfterPass func(context.Context, corev1client.ConfigMapInterface) error
}

// Run works in the namespace default until the context ends.
func (c Copier) Run(ctx context.Context, config *rest.Config) error {
	client, err := corev1client.NewForConfig(config)
	if err != nil {
		return err
	}
	configMaps := client.ConfigMaps(metav1.NamespaceDefault)
	for {
		// The next pass is the retry.
		if c.pass(ctx, configMaps) == nil && c.AfterPass != nil {
			if err := c.AfterPass(ctx, configMaps); err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(40 * time.Millisecond):
		}
	}
}

func (c Copier) pass(ctx context.Context, configMaps corev1client.ConfigMapInterface) error {
	sources, err := configMaps.List(ctx, metav1.ListOptions{LabelSelector: "copy"})
	if err != nil {
		return err
	}
	for _, source := range sources.Items {
		for _, suffix := range []string{"-first", "-second"} {
			_, err := configMaps.Get(ctx, source.Name+suffix, metav1.GetOptions{})
			if err == nil && c.Hasty {
				break
			}
			if apierrors.IsNotFound(err) {
				_, err = configMaps.Create(ctx, c.copyOf(&source, suffix), metav1.CreateOptions{})
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (c Copier) copyOf(source *corev1.ConfigMap, suffix string) *corev1.ConfigMap {
	copied := &corev1.ConfigMap{Data: source.Data}
	copied.Name = source.Name + suffix
	copied.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: source.Name, UID: source.UID}}
	if c.Edit != nil {
		c.Edit(copied)
	}
	return copied
}
