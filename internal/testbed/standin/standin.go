// Package standin has cheap stand-ins for the parts of a cluster that need machines: the kubelet and a volume
// provisioner. They are ordinary clients, so the real controllers can run with them on any server.
//
// They share no code with the simulation, which is compared with them.
package standin

import (
	"context"
	"fmt"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

// workers is how many requests a stand-in has in flight at most.
const workers = 64

// newClient returns a client that uses protobuf, as that costs both sides least, and has no rate limit.
func newClient(config *rest.Config) (*kubernetes.Clientset, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.ContentType, config.DisableCompression = -1, runtime.ContentTypeProtobuf, true
	config.WarningHandler = rest.NoWarnings{}
	return kubernetes.NewForConfig(config)
}

// follow calls reconcile with each object of a core resource that the selector matches, whenever it changes.
// It returns when the context ends, or with the first error that a lost race does not explain.
func follow[T runtime.Object](
	ctx context.Context, client *kubernetes.Clientset, resource string, selector fields.Selector, example T,
	reconcile func(context.Context, T) error,
) error {
	running, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	queue := workqueue.NewTyped[string]()
	enqueue := func(object any) { queue.Add(cache.MetaObjectToName(object.(metav1.Object)).String()) }
	store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(client.CoreV1().RESTClient(), resource, "", selector),
		ObjectType:    example,
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: enqueue, UpdateFunc: func(_, now any) { enqueue(now) }},
	})
	work := func(key string) {
		defer queue.Done(key)
		object, exists, err := store.GetByKey(key)
		if exists {
			err = reconcile(running, object.(T))
		}
		// After a lost race, the watch brings the winner's change, and so another call.
		lostRace := apierrors.IsConflict(err) || apierrors.IsNotFound(err) || apierrors.IsAlreadyExists(err)
		if err != nil && !lostRace {
			fail(fmt.Errorf("stand-in for %s %s: %w", resource, key, err))
		}
	}
	var group sync.WaitGroup
	for range workers {
		group.Go(func() {
			for key, closed := queue.Get(); !closed; key, closed = queue.Get() {
				work(key)
			}
		})
	}
	informer.RunWithContext(running)
	queue.ShutDown()
	group.Wait()
	if ctx.Err() != nil {
		return nil //nolint:nilerr // The end of the context is the usual way to stop.
	}
	return context.Cause(running)
}
