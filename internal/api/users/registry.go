// Package users adds, lists, revokes and rotates users, signs their certificate requests, and rotates the keys that
// vouch for them. Each change is one commit to the records of package auth. The routes authorize it.
package users

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/internal/api/auth"
	"github.com/coracle/coracle/internal/api/catalog"
	"github.com/coracle/coracle/internal/api/verbs"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// Registry is a store's users and keys.
type Registry struct {
	Resources *verbs.Service
	Catalog   *catalog.Catalog
	Guard     *auth.Guard
	// Changed, if set, is called after each change, before its answer.
	Changed func(context.Context)
}

// Request is who asks for a change.
type Request struct {
	User         user.Info
	Impersonator string
	// Agent is the client's program.
	Agent string
	Views view.Source
}

// OwnRequest returns a request of the server itself, which may do everything.
func (r *Registry) OwnRequest() Request {
	return Request{
		User:  &user.DefaultInfo{Name: user.APIServerUser, Groups: []string{user.SystemPrivilegedGroup}},
		Agent: "coracle", Views: r.Resources.Cache.Fresh(),
	}
}

func userResource() schema.GroupResource { return schema.ParseGroupResource(auth.UserRecords) }

// now is precise to the second, as the times of a certificate are.
func now() time.Time { return time.Now().UTC().Truncate(time.Second) }

// commit stores the changes that prepare returns, and calls it again if another write gets in between.
func (r *Registry) commit(ctx context.Context, by Request, key store.Key, prepare func(view.View) (store.Batch, error)) error {
	_, err := r.Resources.Commit(ctx, by.Views, key, func(_ context.Context, v view.View) (verbs.Prepared, error) {
		changes, err := prepare(v)
		return verbs.Prepared{Changes: changes}, err
	})
	if err == nil && r.Changed != nil {
		ctx, cancel := afterCommit(ctx)
		defer cancel()
		r.Changed(ctx)
	}
	return err
}

// afterCommit returns the context for the rest of a change, which may have ended its own caller's credential.
func afterCommit(ctx context.Context) (context.Context, context.CancelFunc) {
	const patience = 15 * time.Second
	return context.WithTimeout(context.WithoutCancel(ctx), patience)
}

// record is an auth.UserRecord or an auth.KeyRecord.
type record interface {
	metav1.Object
	GetObjectKind() schema.ObjectKind
}

// change returns the write of a record in place of current, which is nil if there is none.
func (by Request) change(verb string, key store.Key, current *storage.Object, value record) (store.Change, error) {
	change := store.Change{
		Key: key, Op: store.Created, Attributes: store.Attributes{UID: string(uuid.NewUUID())},
		Origin: store.Origin{User: by.User.GetName(), Impersonator: by.Impersonator, Verb: verb, Manager: by.Agent},
	}
	if current != nil {
		change.Op, change.Expect, change.UID = store.Updated, current.Revision, current.UID
	}
	typeName := "User"
	if key.Resource == auth.KeyRecords {
		typeName = "Key"
	}
	value.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{Group: auth.Group, Version: "v1", Kind: typeName})
	value.SetName(key.Name)
	value.SetUID(types.UID(change.UID))
	value.SetResourceVersion("0")
	data, err := json.Marshal(value)
	if err != nil {
		return store.Change{}, err
	}
	const field = `"resourceVersion":"`
	gap := bytes.Index(data, []byte(field)) + len(field)
	change.Value = store.Template{Before: data[:gap], After: data[gap+len("0"):]}
	return change, nil
}

// draft is a user's record as one attempt at a commit reads and changes it.
type draft struct {
	auth.UserRecord
	name    string
	current *storage.Object
	keys    *auth.Keys
}

func (r *Registry) draft(ctx context.Context, v view.View, name string) (*draft, error) {
	keys, err := r.Guard.Keyring.At(ctx, v)
	if err != nil {
		return nil, err
	}
	return r.draftUnder(ctx, v, keys, name)
}

func (r *Registry) draftUnder(ctx context.Context, v view.View, keys *auth.Keys, name string) (*draft, error) {
	stored, current, err := auth.ReadUser(ctx, v, name)
	if err != nil {
		return nil, err
	}
	d := &draft{UserRecord: *stored, name: name, current: current, keys: keys}
	d.Certificates, d.RevokedKeys = slices.Clone(d.Certificates), slices.Clone(d.RevokedKeys)
	if name == auth.AdminName && current == nil {
		original, err := r.Guard.Keyring.OriginalAdmin()
		d.Certificates = []auth.Certificate{original}
		return d, err
	}
	return d, nil
}

// edit commits a change to one user, and describes the user afterwards.
func (r *Registry) edit(ctx context.Context, by Request, verb, name string, edit func(view.View, *draft) error) (*User, error) {
	var edited *draft
	err := r.commit(ctx, by, auth.UserKey(name), func(v view.View) (_ store.Batch, err error) {
		if edited, err = r.draft(ctx, v, name); err != nil {
			return nil, err
		}
		if err := edit(v, edited); err != nil {
			return nil, err
		}
		change, err := by.change(verb, auth.UserKey(name), edited.current, &edited.UserRecord)
		return store.Batch{change}, err
	})
	if err != nil {
		return nil, err
	}
	return new(edited.describe()), nil
}
