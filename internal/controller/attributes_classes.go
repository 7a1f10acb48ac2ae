package controller

import (
	"context"

	"github.com/tidwall/gjson"

	"github.com/coracle/coracle/internal/api/admission"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

const attributesClasses = "volumeattributesclasses.storage.k8s.io"

// attributesClassProtector lets a deleted VolumeAttributesClass go once no volume and no claim names it.
type attributesClassProtector struct {
	deleted *queue[store.Key]
	api     client
}

func newAttributesClassProtector(r *runner, api client, find finder) *attributesClassProtector {
	p := &attributesClassProtector{api: api}
	p.deleted = newQueue(r, reconciler[store.Key]{
		purpose: "release a class of volume attributes", workers: 1, reconcile: p.reconcile,
		scan: func(ctx context.Context, after int64) error {
			return find.queueTerminating(ctx, p.deleted, after, attributesClasses)
		},
	})
	return p
}

func (p *attributesClassProtector) start() { p.deleted.resync() }

func (p *attributesClassProtector) observe(change *storage.Object) {
	if isBeingDeleted(change) && isBuiltin(change.Key, attributesClasses) {
		p.deleted.add(change.Key, change.Revision)
	}
}

func (p *attributesClassProtector) reconcile(ctx context.Context, key store.Key) (result, error) {
	class, err := p.api.get(ctx, key)
	if err != nil || class == nil || !class.Terminating {
		return result{}, err
	}
	v := p.api.views.Latest()
	for _, resource := range []string{volumes, claims} {
		for obj, err := range v.Range(ctx, view.Query{Collection: store.Collection{Resource: resource}}) {
			if err != nil {
				return result{}, err
			}
			if namesAttributesClass(obj, key.Name) {
				return result{changeOf: []*storage.Object{class, obj}}, nil
			}
		}
	}
	return result{}, p.api.removeFinalizer(ctx, class, admission.AttributesClassProtection)
}

func namesAttributesClass(obj *storage.Object, class string) bool {
	for _, name := range gjson.GetManyBytes(obj.Value, "spec.volumeAttributesClassName",
		"status.currentVolumeAttributesClassName", "status.modifyVolumeStatus.targetVolumeAttributesClassName") {
		if name.Str == class {
			return true
		}
	}
	return false
}
