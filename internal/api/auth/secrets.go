package auth

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/internal/kubeconfig"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// This file keeps in store.Keys the private keys that rotations make. Each is stored before the record that names it.

const adminSecret = "administrator"

var errNoSecret = errors.New("the store lacks it")

func readSecret(ctx context.Context, secrets store.Keys, purpose, id string) ([]byte, error) {
	value, err := secrets.Secret(ctx, purpose+"-"+id, func() ([]byte, error) { return nil, errNoSecret })
	if err != nil {
		return nil, fmt.Errorf("read the %s %s: %w", purpose, id, err)
	}
	return value, nil
}

func (r *Keyring) keep(ctx context.Context, purpose, id string, value []byte) error {
	_, err := r.secrets.Secret(ctx, purpose+"-"+id, func() ([]byte, error) { return value, nil })
	return err
}

func (r *Keyring) readPair(ctx context.Context, purpose, id string) (Pair, error) {
	value, err := readSecret(ctx, r.secrets, purpose, id)
	if err != nil {
		return Pair{}, err
	}
	_, key := pem.Decode(value)
	pair := Pair{Certificate: slices.Clip(value[:len(value)-len(key)]), Key: key}
	if _, err := pair.TLS(); err != nil {
		return Pair{}, fmt.Errorf("the stored %s %s is damaged: %w", purpose, id, err)
	}
	return pair, nil
}

// NewGeneration stores a new AuthorityKey or TokenKey. Nothing trusts it until a KeyRecord lists it.
func (r *Keyring) NewGeneration(ctx context.Context, name string) (Generation, error) {
	const idLength = 12
	generation := Generation{ID: strings.ToLower(rand.Text()[:idLength]), Created: time.Now().UTC().Truncate(time.Second)}
	var pair Pair
	var err error
	if name == AuthorityKey {
		// Verifiers find an issuer by its name, so each generation has its own.
		pair, err = new(Authority).issueRoot(kubeconfig.AuthorityName + "-" + generation.ID)
	} else {
		_, pair.Key, err = newKey()
	}
	if err != nil {
		return Generation{}, err
	}
	return generation, r.keep(ctx, name, generation.ID, slices.Concat(pair.Certificate, pair.Key))
}

// Authority returns one generation of the authority, whether or not it is trusted.
func (r *Keyring) Authority(ctx context.Context, id string) (*Authority, error) {
	if id == Original {
		return r.original, nil
	}
	pair, err := r.readPair(ctx, AuthorityKey, id)
	if err != nil {
		return nil, err
	}
	a := &Authority{ID: id, PEM: pair.Certificate}
	var certificateErr, keyErr error
	a.certificate, certificateErr = x509.ParseCertificate(pair.DER())
	a.key, keyErr = x509.ParseECPrivateKey(decodePEM(pair.Key))
	return a, errors.Join(certificateErr, keyErr)
}

func (r *Keyring) tokenKey(ctx context.Context, id string) (*ecdsa.PrivateKey, error) {
	if id == Original {
		return r.original.tokenKey, nil
	}
	value, err := readSecret(ctx, r.secrets, TokenKey, id)
	if err != nil {
		return nil, err
	}
	key, err := x509.ParseECPrivateKey(decodePEM(value))
	if err != nil {
		return nil, fmt.Errorf("the stored %s %s is damaged: %w", TokenKey, id, err)
	}
	return key, nil
}

// KeepAdmin stores an administrator's pair, so that every server can put it into its kubeconfig.
func (r *Keyring) KeepAdmin(ctx context.Context, pair Pair) error {
	return r.keep(ctx, adminSecret, Fingerprint(pair.DER()), slices.Concat(pair.Certificate, pair.Key))
}

// Admin returns the administrator's latest pair. If that user is revoked, it is one that no longer works.
func (r *Keyring) Admin(ctx context.Context, v view.View) (Pair, error) {
	record, _, err := ReadUser(ctx, v, AdminName)
	if err != nil {
		return Pair{}, err
	}
	return r.adminOf(ctx, record)
}

func (r *Keyring) adminOf(ctx context.Context, record *UserRecord) (Pair, error) {
	for _, certificate := range slices.Backward(record.Certificates) {
		if !certificate.Kept {
			continue
		}
		if known := r.admin.Load(); known != nil && Fingerprint(known.DER()) == certificate.Fingerprint {
			return *known, nil
		}
		pair, err := r.readPair(ctx, adminSecret, certificate.Fingerprint)
		if err != nil {
			return Pair{}, fmt.Errorf(`%w; if it is damaged, run "coracle user recover STORE"`, err)
		}
		r.admin.Store(&pair)
		return pair, nil
	}
	return r.original.Admin, nil
}

// OriginalAdmin describes the administrator's certificate that a store starts with, which no record lists.
func (r *Keyring) OriginalAdmin() (Certificate, error) {
	parsed, err := x509.ParseCertificate(r.original.Admin.DER())
	if err != nil {
		return Certificate{}, fmt.Errorf("the stored credentials are damaged: %w", err)
	}
	return Certificate{
		Fingerprint: Fingerprint(parsed.Raw), Groups: []string{user.SystemPrivilegedGroup}, Authority: Original,
		Issued: parsed.NotBefore.Add(clockSkew), Expires: parsed.NotAfter,
	}, nil
}

// HasAdmin reports whether a certificate, in PEM, has ever been the administrator's in a store. It stores nothing.
func HasAdmin(ctx context.Context, secrets store.Keys, certificate []byte) (bool, error) {
	original, err := findAuthority(ctx, secrets)
	switch {
	case errors.Is(err, errNoAuthority):
		return false, nil
	case err != nil:
		return false, err
	case bytes.Equal(certificate, original.Admin.Certificate):
		return true, nil
	}
	_, err = readSecret(ctx, secrets, adminSecret, Fingerprint(decodePEM(certificate)))
	if errors.Is(err, errNoSecret) {
		return false, nil
	}
	return err == nil, err
}

// decodePEM returns the bytes of the first block, or nil.
func decodePEM(text []byte) []byte {
	if block, _ := pem.Decode(text); block != nil {
		return block.Bytes
	}
	return nil
}
