package auth

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/tidwall/gjson"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage/view"
)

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

// signedToken is a service account's token whose signature has been verified. It stands as long as those keys do.
type signedToken struct {
	hash [sha256.Size]byte
	keys *Keys
	// generation is the ID of the key that signed it.
	generation string
	claims     claims
}

// verifySignature returns nil unless a trusted key has signed the token.
func verifySignature(ctx context.Context, keys *Keys, token string, hash [sha256.Size]byte) *signedToken {
	const longestRemembered = 8 << 10
	known := connectionOf(ctx)
	if last := known.token.Load(); last != nil && last.hash == hash && last.keys == keys {
		return last
	}
	parsed, err := jwt.ParseSigned(token, []jose.SignatureAlgorithm{jose.ES256})
	if err != nil {
		return nil
	}
	// Tokens of earlier releases name no key, so each is tried.
	for i, key := range keys.tokenKeys {
		signed := &signedToken{hash: hash, keys: keys, generation: keys.TokenKeys[i].ID}
		if parsed.Claims(&key.PublicKey, &signed.claims) != nil {
			continue
		}
		if len(token) <= longestRemembered {
			known.token.Store(signed)
		}
		return signed
	}
	return nil
}

// check judges a token, which comes with its SHA-256, as a service account's. It does not look for a revocation.
func (a *Accounts) check(
	ctx context.Context, views view.Source, token string, hash [sha256.Size]byte, audiences []string,
) (Verdict, error) {
	if strings.Count(token, ".") != 2 {
		return Verdict{}, nil // it is no JWT, so its refusal need not wait for the store
	}
	keys, err := a.keys(ctx, views)
	if err != nil {
		return Verdict{}, err
	}
	signed := verifySignature(ctx, keys, token, hash)
	if signed == nil || signed.claims.Issuer != a.Issuer {
		return Verdict{}, nil
	}
	stated := &signed.claims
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
	proven := proof{credential: accountToken, generation: signed.generation, revocation: stated.Revocation}
	return Verdict{Audiences: common, proof: proven, User: &user.DefaultInfo{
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
