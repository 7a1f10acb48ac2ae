package users

import (
	"context"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/internal/api/auth"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// maxGenerations bounds the keys that a token is tried against, and the chain of the serving certificate.
const maxGenerations = 8

func keyResource() schema.GroupResource { return schema.ParseGroupResource(auth.KeyRecords) }

// Keys lists the trusted generations of both keys.
func (r *Registry) Keys(ctx context.Context, by Request) (*KeyList, error) {
	v, err := by.Views.View(ctx)
	if err != nil {
		return nil, err
	}
	keys, err := r.Guard.Keyring.At(ctx, v)
	if err != nil {
		return nil, err
	}
	return &KeyList{Keys: []Key{{auth.AuthorityKey, keys.Authorities}, {auth.TokenKey, keys.TokenKeys}}}, nil
}

// RotateKey replaces the authority or the token key. A new authority comes with a new certificate for the administrator.
// It does not need the keys that it replaces, so it also mends a store in which those are damaged.
func (r *Registry) RotateKey(ctx context.Context, by Request, name string, wanted KeyRotation) (*Outcome, error) {
	if err := r.checkKeyRotation(ctx, by, name, wanted); err != nil {
		return nil, err
	}
	var successor []auth.Generation
	var outcome *Outcome
	key := kind.BuiltinKey(auth.KeyRecords, "", name)
	err := r.commit(ctx, by, key, func(v view.View) (store.Batch, error) {
		current, err := v.Get(ctx, key)
		if err != nil {
			return nil, err
		}
		kept, err := overlap(name, current, wanted)
		if err != nil {
			return nil, err
		}
		if !wanted.Finish && successor == nil {
			generation, err := r.Guard.Keyring.NewGeneration(ctx, name)
			if err != nil {
				return nil, err
			}
			successor = []auth.Generation{generation}
		}
		record := &auth.KeyRecord{Generations: slices.Concat(successor, kept)}
		outcome = &Outcome{Key: &Key{Name: name, Generations: record.Generations}}
		change, err := by.change("rotate", key, current, record)
		if err != nil || name != auth.AuthorityKey || wanted.Finish {
			return store.Batch{change}, err
		}
		admin, err := r.followAuthority(ctx, v, by, outcome)
		return append(admin, change), err
	})
	return outcome, err
}

func (r *Registry) checkKeyRotation(ctx context.Context, by Request, name string, wanted KeyRotation) error {
	if name != auth.AuthorityKey && name != auth.TokenKey {
		return apierrors.NewNotFound(keyResource(), name)
	}
	if err := invalid("Key", name, validateSeconds("overlapSeconds", wanted.OverlapSeconds)); err != nil || name == auth.TokenKey {
		return err
	}
	v, err := by.Views.View(ctx)
	if err != nil {
		return err
	}
	return r.requireGroup(ctx, v, by, auth.AdminName, user.SystemPrivilegedGroup)
}

// overlap returns the existing generations that stay trusted, each with its end.
func overlap(name string, current *storage.Object, wanted KeyRotation) ([]auth.Generation, error) {
	var record *auth.KeyRecord
	if current != nil {
		var err error
		record, err = storage.Parse[auth.KeyRecord](current)
		if err != nil && wanted.Finish {
			return nil, err
		}
		if err != nil {
			return nil, nil //nolint:nilerr // which generations were trusted is lost, so none stays
		}
	}
	kept := record.Trusted(time.Now())
	switch {
	case wanted.Finish:
		return kept[:1], nil
	case wanted.OverlapSeconds == 0:
		return nil, nil
	case len(kept) >= maxGenerations:
		return nil, apierrors.NewConflict(keyResource(), name,
			errors.New("too many earlier keys are still trusted; finish the overlap first"))
	}
	until := now().Add(time.Duration(wanted.OverlapSeconds+1) * time.Second) // rounded up
	for i := range kept {
		if kept[i].Until.IsZero() || kept[i].Until.After(until) {
			kept[i].Until = until
		}
	}
	return kept, nil
}

// followAuthority returns the change that gives the administrator a certificate
// from the outcome's new authority. The earlier ones last as long as the overlap.
func (r *Registry) followAuthority(ctx context.Context, v view.View, by Request, outcome *Outcome) (store.Batch, error) {
	generations := outcome.Key.Generations
	authority, err := r.Guard.Keyring.Authority(ctx, generations[0].ID)
	if err != nil {
		return nil, err
	}
	admin, err := r.draftUnder(ctx, v, &auth.Keys{Authorities: generations}, auth.AdminName)
	if err != nil {
		return nil, err
	}
	if admin.latest() == nil {
		outcome.Notes = []string{auth.AdminName + " is revoked, and so gets no new certificate"}
		return nil, nil
	}
	if outcome.Credential, err = r.issue(ctx, by, admin, adminIssuance(authority)); err != nil {
		return nil, err
	}
	outcome.User = new(admin.describe())
	change, err := by.change("rotate", auth.UserKey(auth.AdminName), admin.current, &admin.UserRecord)
	return store.Batch{change}, err
}
