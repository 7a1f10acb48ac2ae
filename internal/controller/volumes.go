package controller

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"

	"github.com/coracle/coracle/internal/api/admission"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/lazy"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

const (
	volumes = "persistentvolumes"
	claims  = "persistentvolumeclaims"
	pods    = "pods"

	// maxIndexedPods bounds the index of Pods by claim, which is outside the cache's budget.
	maxIndexedPods = 100_000
)

// volumeProtector lets a deleted volume go once it is not bound, and a deleted claim once no Pod on a node uses it.
type volumeProtector struct {
	deleted *queue[store.Key]
	sweeps  job
	api     client
	// podsByClaim has the names of Pods. It is dropped while no claim is being deleted.
	podsByClaim *lazy.Value[view.Index[string]]
}

func newVolumeProtector(r *runner, api client, find finder, cache *view.Cache) *volumeProtector {
	p := &volumeProtector{api: api}
	p.podsByClaim = lazy.New(func() (*view.Index[string], error) {
		return view.NewIndex(cache, pods, func(pod *storage.Object) ([]string, string) {
			return claimsInUse(pod), strings.Clone(pod.Name)
		}), nil
	})
	p.deleted = newQueue(r, reconciler[store.Key]{
		purpose: "release a volume", workers: 64, reconcile: p.reconcile,
		scan: func(ctx context.Context, after int64) error {
			return find.queueTerminating(ctx, p.deleted, after, volumes, claims)
		},
	})
	p.sweeps = newJob(r, "free the index of Pods", func(context.Context) (result, error) {
		p.podsByClaim.Sweep()
		return result{after: time.Minute}, nil
	})
	return p
}

func (p *volumeProtector) start() {
	p.deleted.resync()
	p.sweeps.triggerAfter(time.Minute)
}

func (p *volumeProtector) observe(change *storage.Object) {
	if isBeingDeleted(change) && (isBuiltin(change.Key, volumes) || isBuiltin(change.Key, claims)) {
		p.deleted.add(change.Key, change.Revision)
	}
}

func (p *volumeProtector) reconcile(ctx context.Context, key store.Key) (result, error) {
	obj, err := p.api.get(ctx, key)
	switch {
	case err != nil || obj == nil || !obj.Terminating:
		return result{}, err
	case key.Resource == volumes && isBound(obj):
		return result{}, nil
	case key.Resource == volumes:
		return result{}, p.api.removeFinalizer(ctx, obj, admission.VolumeProtection)
	}
	pod, err := p.userOf(ctx, key)
	switch {
	case err != nil:
		return result{}, err
	case pod != nil:
		return result{changeOf: []*storage.Object{obj, pod}}, nil
	default:
		return result{}, p.api.removeFinalizer(ctx, obj, admission.ClaimProtection)
	}
}

// userOf returns a Pod that uses a claim, or nil. With too many Pods to index, it reads those of the claim's namespace.
func (p *volumeProtector) userOf(ctx context.Context, claim store.Key) (*storage.Object, error) {
	v, query := p.api.views.Latest(), view.Query{Collection: store.Collection{Resource: pods}}
	count, err := v.Count(ctx, query)
	if err != nil {
		return nil, err
	}
	if count <= maxIndexedPods {
		return p.indexedUserOf(ctx, claim)
	}
	query.Namespace = claim.Namespace
	for pod, err := range v.Range(ctx, query) {
		if err != nil || uses(pod, claim) {
			return pod, err
		}
	}
	return nil, nil
}

func (p *volumeProtector) indexedUserOf(ctx context.Context, claim store.Key) (*storage.Object, error) {
	index, err := p.podsByClaim.Get()
	if err != nil {
		return nil, err
	}
	names, err := index.Find(ctx, p.api.views.Latest(), store.Path(claim.Namespace, claim.Name))
	if err != nil || len(names[0]) == 0 {
		return nil, err
	}
	pod, err := p.api.get(ctx, kind.BuiltinKey(pods, claim.Namespace, names[0][0]))
	if err == nil && (pod == nil || !uses(pod, claim)) {
		return nil, store.ErrConflict // the Pod has changed since the index was read
	}
	return pod, err
}

func isBound(volume *storage.Object) bool {
	return gjson.GetBytes(volume.Value, "status.phase").Str == string(corev1.VolumeBound)
}

func uses(pod *storage.Object, claim store.Key) bool {
	return slices.Contains(claimsInUse(pod), store.Path(claim.Namespace, claim.Name))
}

// claimsInUse returns the paths of the claims that a Pod mounts, if it is on a node.
func claimsInUse(pod *storage.Object) (paths []string) {
	spec := gjson.GetBytes(pod.Value, "spec")
	if spec.Get("nodeName").Str == "" {
		return nil
	}
	for _, name := range spec.Get("volumes.#.persistentVolumeClaim.claimName").Array() {
		paths = append(paths, store.Path(pod.Namespace, name.Str))
	}
	return paths
}
