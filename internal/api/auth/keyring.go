package auth

import (
	"context"
	"crypto/ecdsa"
	"crypto/x509"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// Keyring follows the rotations of a store's authority and token key. The log says which generations
// are trusted. Their private keys are in store.Keys, each under a name of its own, and never change.
type Keyring struct {
	secrets  store.Keys
	original *Authority
	latest   atomic.Pointer[checkedKeys]
	// admin is the administrator's pair that was last read.
	admin atomic.Pointer[Pair]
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
	original, err := loadAuthority(ctx, secrets)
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
		next, err := r.advance(ctx, v, wanted, known)
		if err != nil {
			return nil, err
		}
		if r.latest.CompareAndSwap(known, next) {
			return next.keys, nil
		}
	}
}

func (k *Keys) outdated() bool { return !k.until.IsZero() && passed(k.until, time.Now()) }

// advance returns the keys of a view whose records last changed at a revision. It never goes back from the known keys.
func (r *Keyring) advance(ctx context.Context, v view.View, revision int64, known *checkedKeys) (*checkedKeys, error) {
	next := &checkedKeys{revision: revision}
	var authorities, tokenKeys *KeyRecord
	var err error
	if known != nil && known.revision >= revision {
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

const replaceKeysAdvice = `run "coracle user recover STORE --replace-keys"`

func readKeyRecord(ctx context.Context, v view.View, name string) (*KeyRecord, error) {
	record, err := view.Get[KeyRecord](ctx, v, KeyRecords, "", name)
	if err != nil {
		return nil, fmt.Errorf("%w; if it is damaged, %s", err, replaceKeysAdvice)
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

// Check reads every private key that a store's records name, as a start does. It leaves damaged records to its caller.
func (r *Keyring) Check(ctx context.Context, read func(store.Key) *storage.Object) error {
	var trusted [2][]Generation
	for i, name := range []string{AuthorityKey, TokenKey} {
		var record *KeyRecord
		if stored := read(kind.BuiltinKey(KeyRecords, "", name)); stored != nil {
			record, _ = storage.Parse[KeyRecord](stored)
		}
		trusted[i] = record.Trusted(time.Now())
	}
	if err := r.load(ctx, &Keys{Authorities: trusted[0], TokenKeys: trusted[1]}); err != nil {
		return fmt.Errorf("%w; %s", err, replaceKeysAdvice)
	}
	_, err := r.adminOf(ctx, parseUser(read(UserKey(AdminName))))
	return err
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
