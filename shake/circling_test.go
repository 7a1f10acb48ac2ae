package shake_test

import (
	"context"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/coracle/coracle/internal/testbed/copier"
	"github.com/coracle/coracle/shake"
)

// circle makes two changes that leave no trace, as an operator does that hands a child to a dead owner.
func circle(ctx context.Context, client corev1client.CoreV1Interface) error {
	configMaps := client.ConfigMaps(metav1.NamespaceDefault)
	child := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "child"}}
	if _, err := configMaps.Create(ctx, child, metav1.CreateOptions{}); err != nil {
		return err
	}
	return configMaps.Delete(ctx, child.Name, metav1.DeleteOptions{})
}

// circleAfterEach410 keeps a watch open, and circles many times between its end and the next one.
func circleAfterEach410(ctx context.Context, client corev1client.CoreV1Interface) error {
	const rounds = 200
	for {
		watcher, err := client.ConfigMaps(metav1.NamespaceDefault).Watch(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		for range watcher.ResultChan() {
			continue
		}
		for range rounds {
			if err := circle(ctx, client); err != nil {
				return err
			}
		}
	}
}

// circleWhileStale circles from its start until its watch of Secrets shows one that it has made.
func circleWhileStale(ctx context.Context, client corev1client.CoreV1Interface) error {
	secrets := client.Secrets(metav1.NamespaceDefault)
	listed, err := secrets.List(ctx, metav1.ListOptions{ResourceVersion: "0"})
	if err != nil {
		return err
	}
	watcher, err := secrets.Watch(ctx, metav1.ListOptions{ResourceVersion: listed.ResourceVersion})
	if err != nil {
		return err
	}
	defer watcher.Stop()
	marker := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "marker"}}
	if _, err := secrets.Create(ctx, marker, metav1.CreateOptions{}); err != nil {
		return err
	}
	for {
		select {
		case <-watcher.ResultChan():
			err = secrets.Delete(ctx, marker.Name, metav1.DeleteOptions{})
			<-ctx.Done()
			return err
		default:
		}
		if err := circle(ctx, client); err != nil {
			return err
		}
	}
}

func TestCirclingUntilTheCachesAreCurrentIsNoFinding(t *testing.T) {
	t.Parallel()
	for fault, work := range map[shake.FaultKind]func(context.Context, corev1client.CoreV1Interface) error{
		shake.Hide: circleAfterEach410,
		shake.Past: circleWhileStale,
	} {
		t.Run(string(fault), func(t *testing.T) {
			t.Parallel()
			config := copying(copier.Copier{})
			config.Faults, config.Quiet = []shake.FaultKind{fault}, 500*time.Millisecond
			copyNotes := config.Operator
			config.Operator = func(ctx context.Context, env shake.Environment) error {
				client, err := corev1client.NewForConfig(env.Config)
				if err != nil {
					return err
				}
				group, ctx := errgroup.WithContext(ctx)
				group.Go(func() error { return copyNotes(ctx, env) })
				group.Go(func() error { return work(ctx, client) })
				return group.Wait()
			}
			shake.Test(t, config)
		})
	}
}
