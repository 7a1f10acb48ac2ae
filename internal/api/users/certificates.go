package users

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/coracle/coracle/internal/api/auth"
	"github.com/coracle/coracle/internal/storage/view"
)

// These bound a user's record.
const (
	maxCertificateBytes = 256 << 10
	maxRevokedKeys      = 1000
)

var errTooManyCertificates = errors.New("the user has too many certificates that are still valid; rotate or revoke the user")

// latest returns the user's latest certificate, or nil for one who is revoked or unknown.
func (d *draft) latest() *auth.Certificate {
	if len(d.Certificates) == 0 {
		return nil
	}
	return &d.Certificates[len(d.Certificates)-1]
}

// end returns when a certificate stops working. It is zero if its authority is no longer trusted.
func (d *draft) end(c auth.Certificate) time.Time {
	until, trusted := auth.Overlaps(d.keys.Authorities, c.Authority)
	switch {
	case !trusted:
		return time.Time{}
	case !until.IsZero() && until.Before(c.Expires):
		return until
	}
	return c.Expires
}

func (d *draft) hasEnded(c auth.Certificate) bool { return !time.Now().Before(d.end(c)) }

// list adds a certificate, and drops those that have ended.
func (d *draft) list(c auth.Certificate) error {
	d.Certificates = append(slices.DeleteFunc(d.Certificates, d.hasEnded), c)
	data, err := json.Marshal(d.Certificates)
	if err == nil && len(data) > maxCertificateBytes {
		return apierrors.NewForbidden(userResource(), d.name, errTooManyCertificates)
	}
	return err
}

// endCertificates ends every certificate that the authority has issued for the name, whether listed or not.
func (d *draft) endCertificates() {
	for _, c := range d.Certificates {
		if c.RequestKey != "" && !slices.Contains(d.RevokedKeys, c.RequestKey) {
			d.RevokedKeys = append(d.RevokedKeys, c.RequestKey)
		}
	}
	d.RevokedKeys = d.RevokedKeys[max(0, len(d.RevokedKeys)-maxRevokedKeys):]
	d.Certificates, d.OnlyListed = nil, true
}

// issuance is a certificate that is to be made for a new key.
type issuance struct {
	authority *auth.Authority
	groups    []string
	lifetime  time.Duration
	// kept has the store keep the pair, as the administrator's.
	kept bool
}

// issue makes a certificate, and lists it in the draft.
func (r *Registry) issue(ctx context.Context, by Request, d *draft, wanted issuance) (*Credential, error) {
	listed := auth.Certificate{
		Groups: wanted.groups, Issued: now(), IssuedBy: by.User.GetName(), Authority: wanted.authority.ID, Kept: wanted.kept,
	}
	listed.Expires = listed.Issued.Add(wanted.lifetime)
	pair, err := wanted.authority.ClientUntil(d.name, wanted.groups, listed.Expires)
	if err != nil {
		return nil, fmt.Errorf("issue a certificate: %w", err)
	}
	listed.Fingerprint = auth.Fingerprint(pair.DER())
	if err := d.list(listed); err != nil {
		return nil, err
	}
	if wanted.kept {
		if err := r.Guard.Keyring.KeepAdmin(ctx, pair); err != nil {
			return nil, err
		}
	}
	return &Credential{
		Certificate: string(pair.Certificate), PrivateKey: string(pair.Key), Authority: string(wanted.authority.PEM),
	}, nil
}

// Certify issues a lasting certificate to the program that runs the server. It writes
// to the store only for a name that has been revoked or rotated, whose certificates must be listed.
func (r *Registry) Certify(ctx context.Context, name string, groups []string) (auth.Pair, error) {
	by := r.OwnRequest()
	v, err := r.Resources.Cache.Recent().View(ctx)
	if err != nil {
		return auth.Pair{}, err
	}
	known, err := r.draft(ctx, v, name)
	if err != nil {
		return auth.Pair{}, err
	}
	if !known.OnlyListed {
		return known.keys.Authority().Client(name, groups...)
	}
	var issued *Credential
	_, err = r.edit(ctx, by, "add", name, func(_ view.View, d *draft) (err error) {
		issued, err = r.issue(ctx, by, d, issuance{authority: d.keys.Authority(), groups: groups, lifetime: auth.Lifetime})
		return err
	})
	if err != nil {
		return auth.Pair{}, err
	}
	return auth.Pair{Certificate: []byte(issued.Certificate), Key: []byte(issued.PrivateKey)}, nil
}
