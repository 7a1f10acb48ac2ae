package verbs

import (
	"context"

	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// Seed is an object that every server starts with.
type Seed struct {
	Kind   *kind.Kind
	Object kind.Object
}

// Seed creates those of the objects that do not exist, in one commit. They are
// the server's own, so it spares its start their validation.
func (s *Service) Seed(ctx context.Context, seeds []Seed) error {
	// Another server that starts at the same time may win the race.
	_, err := s.Commit(ctx, s.Cache.Fresh(), store.Key{}, func(ctx context.Context, v view.View) (prepared Prepared, err error) {
		for _, seed := range seeds {
			change, wanted, err := s.missing(ctx, v, seed)
			if err != nil {
				return Prepared{}, err
			}
			if wanted {
				prepared.Changes = append(prepared.Changes, change)
			}
		}
		return prepared, nil
	})
	return err
}

// missing returns the create of a seed, unless it exists, or a user's object has taken one of its unique values.
func (s *Service) missing(ctx context.Context, v view.View, seed Seed) (change store.Change, wanted bool, err error) {
	current, err := v.Get(ctx, seed.Kind.Key(seed.Object.GetNamespace(), seed.Object.GetName()))
	if err != nil || current != nil {
		return change, false, err
	}
	if change, err = s.seed(ctx, seed); err != nil || len(change.Claims) == 0 {
		return change, true, err
	}
	holders, err := s.Claimants(ctx, change.Claims...)
	return change, len(holders) == 0, err
}

func (s *Service) seed(ctx context.Context, seed Seed) (store.Change, error) {
	w, err := s.newWrite(Request{Kind: seed.Kind, User: &user.DefaultInfo{Name: user.APIServerUser}}, "create", nil, "", "")
	if err != nil {
		return store.Change{}, err
	}
	obj := kind.Copy(seed.Object)
	obj.GetObjectKind().SetGroupVersionKind(seed.Kind.GroupVersionKind)
	w.endpoint.Codec.Default(obj)
	if err := ownSeed(obj); err != nil {
		return store.Change{}, err
	}
	obj.SetResourceVersion("0")
	stamp(obj)
	if err := w.endpoint.Prepare(ctx, kind.Write{Object: obj, User: w.User}); err != nil {
		return store.Change{}, err
	}
	saved, err := w.rules.Save(ctx, obj)
	if err != nil {
		return store.Change{}, err
	}
	return w.change(obj, saved, nil)
}
