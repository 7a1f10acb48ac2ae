package auth

import (
	"context"
	"crypto/ecdsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"slices"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/internal/kind"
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

// Verdict is what a bearer token proves.
type Verdict struct {
	// User is nil unless the token is good.
	User user.Info
	// Audiences are those that were asked for and that the token has.
	Audiences []string
	// Problem, if set, is why a token of this server or of an OIDC provider is no good.
	Problem string

	proof proof
}

func (a *Accounts) check(ctx context.Context, views view.Source, token string, audiences []string) (Verdict, error) {
	var stated claims
	parsed, err := jwt.ParseSigned(token, []jose.SignatureAlgorithm{jose.ES256})
	if err != nil {
		return Verdict{}, nil //nolint:nilerr // it is not one of ours
	}
	keys, err := a.keys(ctx, views)
	if err != nil {
		return Verdict{}, err
	}
	// Tokens of earlier releases name no key, so each is tried.
	signer := slices.IndexFunc(keys.tokenKeys, func(key *ecdsa.PrivateKey) bool {
		return parsed.Claims(&key.PublicKey, &stated) == nil
	})
	if signer < 0 || stated.Issuer != a.Issuer {
		return Verdict{}, nil
	}
	common := slices.DeleteFunc(slices.Clone(audiences), func(audience string) bool { return !stated.Audience.Contains(audience) })
	if len(common) == 0 {
		return Verdict{
			Problem: fmt.Sprintf("token audiences %q is invalid for the target audiences %q", []string(stated.Audience), audiences),
		}, nil
	}
	if stated.Validate(jwt.Expected{}) != nil {
		return Verdict{Problem: "service account token has expired"}, nil //nolint:nilerr // the verdict says so
	}
	holder := stated.Holder
	if problem, err := checkHolder(ctx, views, holder); err != nil || problem != "" {
		return Verdict{Problem: problem}, err
	}
	info := serviceaccount.ServiceAccountInfo{
		Name:         holder.Account.Name,
		Namespace:    holder.Namespace,
		UID:          holder.Account.UID,
		CredentialID: "JTI=" + stated.ID,
	}
	if holder.Pod != nil {
		info.PodName, info.PodUID = holder.Pod.Name, holder.Pod.UID
	}
	if holder.Node != nil {
		info.NodeName, info.NodeUID = holder.Node.Name, holder.Node.UID
	}
	account := info.UserInfo()
	signed := proof{credential: accountToken, generation: keys.TokenKeys[signer].ID, revocation: stated.Revocation}
	return Verdict{Audiences: common, proof: signed, User: &user.DefaultInfo{
		Name:   account.GetName(),
		UID:    account.GetUID(),
		Groups: withStanding(account.GetName(), account.GetGroups()),
		Extra:  account.GetExtra(),
	}}, nil
}

func checkHolder(ctx context.Context, views view.Source, holder Holder) (problem string, err error) {
	v, err := views.View(ctx)
	if err != nil {
		return "", err
	}
	if problem, err := checkAlive(ctx, v, "serviceaccounts", holder.Namespace, holder.Account); err != nil || problem != "" {
		return problem, err
	}
	switch {
	case holder.Pod != nil:
		return checkAlive(ctx, v, "pods", holder.Namespace, *holder.Pod)
	case holder.Secret != nil:
		return checkAlive(ctx, v, "secrets", holder.Namespace, *holder.Secret)
	case holder.Node != nil:
		return checkAlive(ctx, v, "nodes", "", *holder.Node)
	}
	return "", nil
}

func checkAlive(ctx context.Context, v view.View, resource, namespace string, wanted Reference) (problem string, err error) {
	const afterDeletion = time.Minute
	obj, err := v.Get(ctx, kind.BuiltinKey(resource, namespace, wanted.Name))
	switch {
	case err != nil:
		return "", err
	case obj == nil && resource == "serviceaccounts":
		return fmt.Sprintf("%s %q not found", resource, wanted.Name), nil
	case obj == nil || obj.UID != wanted.UID,
		obj.Terminating && time.Since(gjson.GetBytes(obj.Value, "metadata.deletionTimestamp").Time()) > afterDeletion:
		return "service account token has been invalidated", nil
	}
	return "", nil
}
