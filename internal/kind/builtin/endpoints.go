package builtin

import (
	"cmp"
	"context"
	"reflect"

	"k8s.io/apimachinery/pkg/api/equality"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/coracle/coracle/internal/api/openapi"
	"github.com/coracle/coracle/internal/kind"
)

func (c *compiler[T, P]) endpoints() map[string]*kind.Endpoint {
	family := c.family()
	endpoint := func(subresource string, ignored ...string) *kind.Endpoint {
		byVersion := map[schema.GroupVersion][]string{c.version: ignored}
		if c.twin != nil {
			byVersion[c.twin.codec.Type.GroupVersion()] = ignored
		}
		e := &kind.Endpoint{Codec: c.codec, Fields: family.FieldManager(c.codec, subresource, byVersion)}
		e.Types = func() (*typed.ParseableType, error) { return family.Types(c.version) }
		if c.finish != nil {
			e.Finish = func(ctx context.Context, write kind.Write) error {
				return c.finish(ctx, as[T](write.Object), as[T](write.Old))
			}
		}
		return e
	}
	main := endpoint("")
	all := map[string]*kind.Endpoint{"": main}
	if c.status {
		*main = *endpoint("", "status")
		status := endpoint("status", append(c.statusIgnores, "spec")...)
		status.Prepare, status.Validate = c.prepareStatus, c.validator(c.validateStatus)
		all["status"] = status
	}
	main.Prepare, main.Validate = c.prepareObject, c.validator(c.validate)
	if c.detach != nil {
		main.Shortcut = lightCreate[T]{detach: c.detach, fields: main.Fields}
	}
	if c.scale {
		all["scale"] = c.scaling.Endpoint(main, openapi.BuiltinType)
	}
	for name, restore := range c.parts {
		part := endpoint(name, cmp.Or(c.partsIgnore, "status"))
		part.Prepare = func(context.Context, kind.Write) error { return nil }
		part.Validate = c.validator(func(_ context.Context, check *checker, obj, old *T) {
			if restore(check, obj, old); name != Scheduling {
				c.countGeneration(obj, old)
			}
		})
		all[name] = part
	}
	for name, codec := range c.actions {
		all[name] = &kind.Endpoint{Codec: codec}
	}
	return all
}

// lightCreate implements kind.Shortcut for a kind that has behavior.detach.
type lightCreate[T any] struct {
	detach func(obj *T) (attach func())
	fields func() (*managedfields.FieldManager, error)
}

func (l lightCreate[T]) Update(live, obj kind.Object, manager string) bool {
	fields, err := l.fields()
	if err != nil || live.GetUID() != "" || obj.GetManagedFields() != nil {
		return false
	}
	defer l.detach(as[T](obj))()
	_, err = fields.Update(live, obj, manager) // which sets them in obj
	return err == nil
}

func (lightCreate[T]) Apply(_, _ kind.Object, _ string) (kind.Object, bool) { return nil, false }

// part returns a top-level field, such as Spec, of a built-in object.
func part[T any](obj *T, name string) reflect.Value {
	return reflect.ValueOf(obj).Elem().FieldByName(name)
}

func (c *compiler[T, P]) prepareObject(ctx context.Context, write kind.Write) error {
	obj, old := as[T](write.Object), as[T](write.Old)
	switch {
	case c.status && old != nil:
		part(obj, "Status").Set(part(as[T](kind.Copy(write.Old)), "Status"))
	case c.status && !c.keepsNewStatus:
		part(obj, "Status").SetZero()
	}
	if c.prepare != nil {
		if err := c.prepare(ctx, obj, old, write.User); err != nil {
			return err
		}
	}
	c.codec.Default(write.Object) // for what has been generated or reset, such as a name
	c.countGeneration(obj, old)
	return nil
}

func (c *compiler[T, P]) countGeneration(obj, old *T) {
	specOf := c.specOf
	if specOf == nil {
		specOf = func(obj *T) any { return part(obj, "Spec").Interface() }
	}
	switch {
	case !c.generation:
	case old == nil:
		P(obj).SetGeneration(1)
	case !equality.Semantic.DeepEqual(specOf(obj), specOf(old)):
		P(obj).SetGeneration(P(old).GetGeneration() + 1)
	}
}

func (c *compiler[T, P]) prepareStatus(_ context.Context, write kind.Write) error {
	part(as[T](write.Object), "Spec").Set(part(as[T](kind.Copy(write.Old)), "Spec"))
	return nil
}

// validator checks metadata, and then whatever the kind adds.
func (c *compiler[T, P]) validator(validate func(context.Context, *checker, *T, *T)) func(context.Context, kind.Write) (field.ErrorList, error) {
	name := c.name
	if name == nil {
		name = metavalidation.NameIsDNSSubdomain
	}
	return func(ctx context.Context, write kind.Write) (field.ErrorList, error) {
		check := newChecker()
		if write.Old == nil && !c.ownMetadataCheck {
			check.add(metavalidation.ValidateObjectMetaAccessor(write.Object, c.namespaced, name, field.NewPath("metadata"))...)
		}
		if validate != nil {
			validate(ctx, check, as[T](write.Object), as[T](write.Old))
		}
		return *check.errs, nil
	}
}

// keepMetadata restores from old all metadata that a client could have changed.
func keepMetadata(obj, old *metav1.ObjectMeta) {
	owners := obj.ManagedFields
	old.DeepCopyInto(obj)
	obj.ManagedFields = owners
}
