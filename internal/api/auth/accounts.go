package auth

import (
	"context"
	"crypto/ecdsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"github.com/coracle/coracle/internal/storage/view"
)

// Accounts issues and checks the tokens of service accounts.
type Accounts struct {
	// Issuer is also the audience of the tokens that this server accepts.
	Issuer  string
	Keyring *Keyring
}

func (a *Accounts) keys(ctx context.Context, views view.Source) (*Keys, error) {
	v, err := views.View(ctx)
	if err != nil {
		return nil, err
	}
	return a.Keyring.At(ctx, v)
}

// KeySet returns the public keys whose tokens are accepted. The one that signs is first.
func (a *Accounts) KeySet(ctx context.Context, views view.Source) (set jose.JSONWebKeySet, _ error) {
	keys, err := a.keys(ctx, views)
	if err != nil {
		return set, err
	}
	for _, key := range keys.tokenKeys {
		private, err := webKey(key)
		if err != nil {
			return set, err
		}
		set.Keys = append(set.Keys, private.Public())
	}
	return set, nil
}

// webKey gives a key its ID, which is the hash of its public half.
func webKey(key *ecdsa.PrivateKey) (jose.JSONWebKey, error) {
	der, err := x509.MarshalPKIXPublicKey(&key.PublicKey)
	hash := sha256.Sum256(der)
	id := base64.RawURLEncoding.EncodeToString(hash[:])
	return jose.JSONWebKey{Key: key, KeyID: id, Algorithm: string(jose.ES256), Use: "sig"}, err
}

// Holder is whom a token is for. The token ends with the account, and with the Pod, Secret or Node that it is bound to.
type Holder struct {
	Namespace string     `json:"namespace"`
	Account   Reference  `json:"serviceaccount"`
	Pod       *Reference `json:"pod,omitempty"`
	Secret    *Reference `json:"secret,omitempty"`
	// Node binds the token only if Pod does not.
	Node *Reference `json:"node,omitempty"`
}

// Reference names one particular object.
type Reference struct {
	Name string `json:"name"`
	UID  string `json:"uid,omitempty"`
}

type claims struct {
	jwt.Claims
	Holder Holder `json:"kubernetes.io"`
	// Revocation names the last revocation of the account before the token was issued. The next one ends the token.
	Revocation int64 `json:"coracle.dev/revocation,omitempty"`
}

// Issue returns a token.
func (a *Accounts) Issue(
	ctx context.Context, views view.Source, holder Holder, audiences []string, expires time.Time,
) (string, error) {
	keys, err := a.keys(ctx, views)
	if err != nil {
		return "", err
	}
	key, err := webKey(keys.tokenKeys[0])
	if err != nil {
		return "", err
	}
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: key}, nil)
	if err != nil {
		return "", err
	}
	v, err := views.View(ctx)
	if err != nil {
		return "", err
	}
	name := serviceaccount.MakeUsername(holder.Namespace, holder.Account.Name)
	record, _, err := ReadUser(ctx, v, name)
	if err != nil {
		return "", err
	}
	now := jwt.NewNumericDate(time.Now())
	// The audience goes as a list even when there is one, as readers of these tokens expect.
	return jwt.Signed(signer).Claims(claims{Holder: holder, Revocation: record.revocation(), Claims: jwt.Claims{
		Issuer: a.Issuer, Subject: name, ID: string(uuid.NewUUID()),
		IssuedAt: now, NotBefore: now, Expiry: jwt.NewNumericDate(expires),
	}}).Claims(map[string]any{"aud": audiences}).Serialize()
}
