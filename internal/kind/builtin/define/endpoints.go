package define

import (
	"cmp"
	"context"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/kind/openapi"
)

func (c *compiler[T, P]) endpoints() map[string]*kind.Endpoint {
	newEndpoint := c.family().Endpoints(c.codec)
	endpoint := func(subresource string, ignored ...string) *kind.Endpoint {
		byVersion := kind.Ignored{c.Version: ignored}
		if c.OtherVersion != nil {
			byVersion[c.OtherVersion.codec.Type.GroupVersion()] = ignored
		}
		e := newEndpoint(subresource, byVersion)
		if c.Finish != nil {
			e.Finish = func(ctx context.Context, write kind.Write) error {
				return c.Finish(ctx, As[T](write.Object), As[T](write.Old))
			}
		}
		return e
	}
	main := endpoint("")
	all := map[string]*kind.Endpoint{"": main}
	if c.Status {
		status := endpoint("status")
		if !c.SharesStatus {
			main = endpoint("", append(c.Ignores, "status")...)
			status = endpoint("status", append(c.StatusIgnores, "spec")...)
		}
		status.Prepare, status.Validate = c.prepareStatus, c.statusValidator()
		status.Warnings = warningsOf(c.StatusWarnings)
		all[""], all["status"] = main, status
	}
	main.Prepare, main.Validate = c.prepareObject, c.validator(c.Validate)
	main.Warnings = warningsOf(c.Warnings)
	if c.Detach != nil {
		main.Shortcut = detachedCreate[T]{Shortcut: main.Shortcut, detach: c.Detach}
	}
	if c.Scale {
		all["scale"] = c.Scaling.Endpoint(main, openapi.BuiltinType)
	}
	for name, part := range c.Parts {
		ignored := strings.Fields(cmp.Or(part.Ignores, "status"))
		if part.IgnoresNothing {
			ignored = nil
		}
		all[name] = endpoint(name, ignored...)
		all[name].Prepare, all[name].Validate = c.preparePart(part), c.validator(part.Validate)
		all[name].Warnings = warningsOf(part.Warnings)
	}
	for name, codec := range c.Actions {
		all[name] = actionEndpoint(name, c.serving(codec))
	}
	return all
}

// actionEndpoint tracks managedFields only for a type with a status, as the other actions do not return their object.
func actionEndpoint(name string, codec kind.Typed) *kind.Endpoint {
	if _, answers := reflect.TypeOf(codec.Make()).Elem().FieldByName("Status"); !answers {
		return &kind.Endpoint{Codec: codec}
	}
	return codec.Family(func() (*typed.ParseableType, error) {
		return openapi.BuiltinType(action(name, codec).ModelName)
	}).Endpoints(codec)(name, nil)
}

// detachedCreate is the Shortcut of a kind that has Behavior.Detach.
type detachedCreate[T any] struct {
	kind.Shortcut
	detach func(obj *T) (attach func())
}

func (d detachedCreate[T]) Update(live, obj kind.Object, manager string) bool {
	if live.GetUID() == "" {
		defer d.detach(As[T](obj))()
	}
	return d.Shortcut.Update(live, obj, manager)
}

// topLevelField returns a top-level field, such as Spec, of a built-in object.
func topLevelField[T any](obj *T, name string) reflect.Value {
	return reflect.ValueOf(obj).Elem().FieldByName(name)
}

func (c *compiler[T, P]) prepareObject(ctx context.Context, write kind.Write) error {
	obj, old := As[T](write.Object), As[T](write.Old)
	keepMirroredSources(write)
	if c.GenerationCountsGated {
		c.countGeneration(obj, old)
	}
	c.dropGated(write)
	switch {
	case c.SharesStatus:
	case c.Status && old != nil:
		topLevelField(obj, "Status").Set(topLevelField(As[T](kind.Copy(write.Old)), "Status"))
	case c.Status && !c.CreateKeepsStatus:
		topLevelField(obj, "Status").SetZero()
	}
	if c.Prepare != nil {
		if err := c.Prepare(ctx, obj, old, write.User); err != nil {
			return err
		}
	}
	if c.Allocate != nil {
		if err := c.Allocate(ctx, obj, old, write.DryRun); err != nil {
			return err
		}
	}
	c.codec.Default(write.Object) // for what has been generated or reset, such as a name
	c.countGeneration(obj, old)
	return nil
}

func (c *compiler[T, P]) countGeneration(obj, old *T) {
	specOf := c.SpecOf
	if specOf == nil {
		specOf = func(obj *T) any { return topLevelField(obj, "Spec").Interface() }
	}
	switch {
	case !c.Generation:
	case old == nil:
		P(obj).SetGeneration(1)
	case !equality.Semantic.DeepEqual(specOf(obj), specOf(old)):
		P(obj).SetGeneration(P(old).GetGeneration() + 1)
	}
}

func (c *compiler[T, P]) prepareStatus(_ context.Context, write kind.Write) error {
	c.dropGated(write)
	obj, old := As[T](write.Object), As[T](kind.Copy(write.Old))
	topLevelField(obj, "Spec").Set(topLevelField(old, "Spec"))
	if c.PrepareStatus != nil {
		c.PrepareStatus(obj, old)
	}
	return nil
}

func (c *compiler[T, P]) preparePart(part Part[T]) func(context.Context, kind.Write) error {
	return func(_ context.Context, write kind.Write) error {
		c.dropGated(write)
		obj, old := As[T](write.Object), As[T](write.Old)
		if part.Prepare != nil {
			part.Prepare(obj, old)
		}
		if !part.KeepsGeneration {
			c.countGeneration(obj, old)
		}
		return nil
	}
}

// KeepMetadata restores from old all metadata that a client could have changed.
func KeepMetadata(obj, old *metav1.ObjectMeta) {
	owners := obj.ManagedFields
	old.DeepCopyInto(obj)
	obj.ManagedFields = owners
}
