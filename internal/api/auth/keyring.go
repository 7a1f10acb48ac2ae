package auth

import (
	"context"
	"crypto/ecdsa"
	"crypto/x509"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// Keyring follows the rotations of a store's authority and token key. The log says which generations
// are trusted. Their private keys are in store.Keys, each under a name of its own, and never change.
type Keyring struct {
	secrets  store.Keys
	original *Authority
	latest   atomic.Pointer[checkedKeys]
}

// checkedKeys are keys that are known to be current up to a revision.
type checkedKeys struct {
	keys     *Keys
	revision int64
}

// Keys are the generations that are trusted at one time. A Keyring returns the same pointer until they change.
type Keys struct {
	// Authorities and TokenKeys have the generation that signs first.
	Authorities, TokenKeys []Generation

	authorities []*Authority
	tokenKeys   []*ecdsa.PrivateKey
	roots       *x509.CertPool
	// until is when the first overlap ends, or zero.
	until time.Time
}

// OpenKeyring returns a store's keyring. The first server on a store makes the original keys.
func OpenKeyring(ctx context.Context, secrets store.Keys) (*Keyring, error) {
	original, err := LoadAuthority(ctx, secrets)
	if err != nil {
		return nil, err
	}
	return &Keyring{secrets: secrets, original: original}, nil
}

// At returns the keys as of a view, or of a later one.
func (r *Keyring) At(ctx context.Context, v view.View) (*Keys, error) {
	wanted, err := v.LastChange(ctx, store.Collection{Resource: KeyRecords})
	if err != nil {
		return nil, err
	}
	for {
		known := r.latest.Load()
		if known != nil && known.revision >= wanted && !known.keys.outdated() {
			return known.keys, nil
		}
		next, err := r.advance(ctx, v, known)
		if err != nil {
			return nil, err
		}
		if r.latest.CompareAndSwap(known, next) {
			return next.keys, nil
		}
	}
}

func (k *Keys) outdated() bool { return !k.until.IsZero() && passed(k.until, time.Now()) }

// advance never goes back to the records of a view that is older than the known keys.
func (r *Keyring) advance(ctx context.Context, v view.View, known *checkedKeys) (*checkedKeys, error) {
	next := &checkedKeys{revision: v.Revision()}
	var authorities, tokenKeys *KeyRecord
	var err error
	if known != nil && known.revision >= v.Revision() {
		next.revision = known.revision
		authorities = &KeyRecord{Generations: known.keys.Authorities}
		tokenKeys = &KeyRecord{Generations: known.keys.TokenKeys}
	} else {
		if authorities, err = readKeyRecord(ctx, v, AuthorityKey); err != nil {
			return nil, err
		}
		if tokenKeys, err = readKeyRecord(ctx, v, TokenKey); err != nil {
			return nil, err
		}
	}
	now := time.Now()
	next.keys = &Keys{Authorities: authorities.Trusted(now), TokenKeys: tokenKeys.Trusted(now)}
	if known != nil && next.keys.sameAs(known.keys) {
		next.keys = known.keys
		return next, nil
	}
	return next, r.load(ctx, next.keys)
}

func readKeyRecord(ctx context.Context, v view.View, name string) (*KeyRecord, error) {
	record, err := view.Get[KeyRecord](ctx, v, KeyRecords, "", name)
	if err != nil {
		return nil, fmt.Errorf("%w; if it is damaged, run \"coracle user recover --replace-keys\"", err)
	}
	return record, nil
}

func (k *Keys) sameAs(other *Keys) bool {
	same := func(a, b Generation) bool { return a.ID == b.ID && a.Until.Equal(b.Until) }
	return slices.EqualFunc(k.Authorities, other.Authorities, same) && slices.EqualFunc(k.TokenKeys, other.TokenKeys, same)
}

// load reads the private keys of the generations.
func (r *Keyring) load(ctx context.Context, keys *Keys) error {
	keys.roots = x509.NewCertPool()
	for _, generation := range keys.Authorities {
		authority, err := r.Authority(ctx, generation.ID)
		if err != nil {
			return err
		}
		keys.authorities = append(keys.authorities, authority)
		keys.roots.AddCert(authority.certificate)
		keys.until = earlier(keys.until, generation.Until)
	}
	for _, generation := range keys.TokenKeys {
		key, err := r.tokenKey(ctx, generation.ID)
		if err != nil {
			return err
		}
		keys.tokenKeys = append(keys.tokenKeys, key)
		keys.until = earlier(keys.until, generation.Until)
	}
	return nil
}

// Authority returns the one that signs.
func (k *Keys) Authority() *Authority { return k.authorities[0] }

// OverlapEnd returns when the first of the earlier generations stops being trusted, or zero if there is none.
func (k *Keys) OverlapEnd() time.Time { return k.until }

// Overlaps returns the end of a generation's overlap, which is zero for the one that signs, and whether it is trusted.
func Overlaps(generations []Generation, id string) (until time.Time, trusted bool) {
	i := slices.IndexFunc(generations, func(g Generation) bool { return g.ID == id })
	if i < 0 {
		return time.Time{}, false
	}
	return generations[i].Until, true
}
