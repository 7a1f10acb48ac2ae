package users

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/coracle/coracle/internal/api/auth"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// Add makes a user, and the binding of their role.
func (r *Registry) Add(ctx context.Context, by Request, wanted Addition) (*Outcome, error) {
	if err := wanted.validate(); err != nil {
		return nil, err
	}
	wanted.Groups = slices.Compact(slices.Sorted(slices.Values(wanted.Groups)))
	// The binding is made first, so a refusal of it leaves no user. This check keeps most refusals from making one.
	if err := r.checkAdditionNow(ctx, by, wanted); err != nil {
		return nil, err
	}
	binding, err := r.bind(ctx, by, wanted)
	if err != nil {
		return nil, err
	}
	outcome := &Outcome{}
	lifetime := cmp.Or(time.Duration(wanted.TTLSeconds)*time.Second, defaultLifetime)
	outcome.User, err = r.edit(ctx, by, "add", wanted.Name, func(v view.View, d *draft) (err error) {
		if err := r.checkAddition(ctx, v, by, d, wanted, bindingKey(binding)); err != nil {
			return err
		}
		d.Barred, d.Namespace, d.Binding = false, wanted.Namespace, binding
		outcome.Credential, err = r.issue(ctx, by, d,
			issuance{authority: d.keys.Authority(), groups: wanted.Groups, lifetime: lifetime})
		return err
	})
	// If the user may have been stored, the binding stays for their revocation to delete.
	if err != nil && !errors.Is(err, store.ErrUnknownOutcome) {
		if _, unbindErr := r.unbind(ctx, by, wanted.Name, binding); unbindErr != nil {
			return nil, fmt.Errorf("%w; and %w", err, unbindErr)
		}
	}
	return outcome, err
}

func (r *Registry) checkAdditionNow(ctx context.Context, by Request, wanted Addition) error {
	v, err := by.Views.View(ctx)
	if err != nil {
		return err
	}
	d, err := r.draft(ctx, v, wanted.Name)
	if err != nil {
		return err
	}
	return r.checkAddition(ctx, v, by, d, wanted, store.Key{})
}

func (r *Registry) checkAddition(ctx context.Context, v view.View, by Request, d *draft, wanted Addition, binding store.Key) error {
	switch {
	case d.latest() != nil || d.name == auth.AdminName:
		return exists(d.name, "rotate that user for a new kubeconfig, or revoke them first")
	case r.Guard.HasStaticToken(d.name):
		return exists(d.name, "the name is in the server's token file")
	case d.Barred:
		// To lift a revocation lets in the name's other credentials too, so it takes more than a new name does.
		err := r.Guard.Require(ctx, view.Fixed(v), authorizer.AttributesRecord{
			User: by.User, Verb: "update", ResourceRequest: true,
			APIGroup: auth.Group, Resource: userResource().Resource, Name: auth.RecordName(d.name),
		})
		if err != nil {
			return err
		}
	}
	return r.requireIdentity(ctx, v, by, d.name, wanted.Groups, binding)
}

func exists(name, advice string) error {
	refusal := apierrors.NewAlreadyExists(userResource(), name)
	refusal.ErrStatus.Message += "; " + advice
	return refusal
}

// Rotate ends a user's certificates, and issues one with the same groups. It also brings back a revoked administrator.
func (r *Registry) Rotate(ctx context.Context, by Request, name string, wanted Rotation) (*Outcome, error) {
	if err := invalid("User", name, validateSeconds("ttlSeconds", wanted.TTLSeconds)); err != nil {
		return nil, err
	}
	outcome := &Outcome{}
	var err error
	outcome.User, err = r.edit(ctx, by, "rotate", name, func(v view.View, d *draft) error {
		next, err := d.successor()
		if err != nil {
			return err
		}
		if err := r.requireIdentity(ctx, v, by, name, next.groups, store.Key{}); err != nil {
			return err
		}
		if err := r.requireMayEnd(ctx, v, by, d); err != nil {
			return err
		}
		next.lifetime = cmp.Or(time.Duration(wanted.TTLSeconds)*time.Second, next.lifetime)
		d.endCertificates()
		outcome.Credential, err = r.issue(ctx, by, d, next)
		return err
	})
	return outcome, err
}

func adminIssuance(authority *auth.Authority) issuance {
	return issuance{authority: authority, groups: []string{user.SystemPrivilegedGroup}, lifetime: auth.Lifetime, kept: true}
}

// successor returns the certificate that is to replace the user's latest.
func (d *draft) successor() (issuance, error) {
	latest := d.latest()
	switch {
	case d.name == auth.AdminName:
		return adminIssuance(d.keys.Authority()), nil
	case latest != nil:
		return issuance{authority: d.keys.Authority(), groups: latest.Groups, lifetime: latest.Expires.Sub(latest.Issued)}, nil
	case d.current != nil:
		return issuance{}, apierrors.NewConflict(userResource(), d.name, errors.New("the user is revoked; add them again"))
	}
	refusal := apierrors.NewNotFound(userResource(), d.name)
	refusal.ErrStatus.Message += "; to replace a certificate that is not listed, revoke the name and then add it"
	return issuance{}, refusal
}

// Revoke ends every credential of a name, and deletes the binding that Add made. It takes a name that
// has no record too, as certificates of earlier releases and of Server.RESTConfigFor have none.
func (r *Registry) Revoke(ctx context.Context, by Request, name string) (*Outcome, error) {
	if len(name) > maxRecordedName {
		return nil, invalid("User", name, field.ErrorList{field.TooLong(field.NewPath("name"), "", maxRecordedName)})
	}
	if name == user.Anonymous {
		problem := field.Invalid(field.NewPath("name"), name, "has no credentials to revoke; delete its bindings")
		return nil, invalid("User", name, field.ErrorList{problem})
	}
	var binding *auth.Binding
	var unknown bool
	revoked, err := r.edit(ctx, by, "revoke", name, func(v view.View, d *draft) error {
		if err := r.requireMayEnd(ctx, v, by, d); err != nil {
			return err
		}
		binding, unknown = d.Binding, d.current == nil && d.latest() == nil
		d.endCertificates()
		d.Barred, d.Revoked = true, time.Now().UTC()
		return nil
	})
	if err != nil {
		return nil, err
	}
	outcome := &Outcome{User: revoked}
	switch _, _, notAccount := serviceaccount.SplitUsername(name); {
	case notAccount == nil:
		outcome.Notes = append(outcome.Notes, "the ServiceAccount's tokens have ended; any that it is issued from now on will work")
	case name == auth.AdminName:
		outcome.Notes = append(outcome.Notes, `to bring the administrator back, rotate that user, or run "coracle user recover STORE"`)
	case unknown && !r.Guard.HasStaticToken(name):
		outcome.Notes = append(outcome.Notes,
			"no user of that name was listed, so check its spelling; the name is refused from now on")
	}
	note, err := r.unbind(ctx, by, name, binding)
	if err != nil {
		return nil, fmt.Errorf("the user is revoked, but %w", err)
	}
	if note != "" {
		outcome.Notes = append(outcome.Notes, note)
	}
	return outcome, nil
}
