package verbs

import (
	"context"
	"errors"

	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage/store"
)

// Seed is an object that every server starts with.
type Seed struct {
	Kind   *kind.Kind
	Object kind.Object
}

// Seed creates those of the objects that do not exist, in one commit. They are
// the server's own, so it spares its start their validation and managedFields.
func (s *Service) Seed(ctx context.Context, seeds []Seed) error {
	claimed := false
	for {
		if err := s.Cache.Sync(ctx); err != nil {
			return err
		}
		var batch store.Batch
		for _, seed := range seeds {
			current, err := s.Cache.Get(ctx, seed.Kind.Key(seed.Object.GetNamespace(), seed.Object.GetName()))
			if err != nil {
				return err
			}
			if current != nil {
				continue
			}
			change, err := s.seed(ctx, seed)
			if err != nil {
				return err
			}
			// A user's object keeps the unique value that it has taken, and the seed stays out.
			if !claimed || len(change.Claims) == 0 {
				batch = append(batch, change)
			}
		}
		if len(batch) == 0 {
			return nil
		}
		// Another server that starts at the same time may win.
		_, err := s.Cache.Commit(ctx, batch)
		if claimed = errors.Is(err, store.ErrClaimed); !lostRace(err) {
			return err
		}
	}
}

func (s *Service) seed(ctx context.Context, seed Seed) (store.Change, error) {
	w, err := s.newWrite(Request{Kind: seed.Kind, User: &user.DefaultInfo{Name: user.APIServerUser}}, "create", nil, "", "")
	if err != nil {
		return store.Change{}, err
	}
	obj := kind.Copy(seed.Object)
	obj.GetObjectKind().SetGroupVersionKind(seed.Kind.GroupVersionKind)
	obj.SetResourceVersion("0")
	stamp(obj)
	w.endpoint.Codec.Default(obj)
	if err := w.endpoint.Prepare(ctx, kind.Write{Object: obj, User: w.User}); err != nil {
		return store.Change{}, err
	}
	saved, err := w.rules.Save(ctx, obj)
	if err != nil {
		return store.Change{}, err
	}
	return w.change(obj, saved, nil)
}
