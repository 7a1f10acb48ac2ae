package auth

import (
	"crypto/ecdsa"
	"crypto/sha256"
	"testing"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
)

func TestAConnectionRemembersASignatureOnlyForItsTokenAndItsKeys(t *testing.T) {
	newKeys := func(id string) *Keys {
		key, _, err := newKey()
		if err != nil {
			t.Fatal(err)
		}
		return &Keys{TokenKeys: []Generation{{ID: id}}, tokenKeys: []*ecdsa.PrivateKey{key}}
	}
	sign := func(keys *Keys, subject string) string {
		signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: keys.tokenKeys[0]}, nil)
		if err != nil {
			t.Fatal(err)
		}
		token, err := jwt.Signed(signer).Claims(jwt.Claims{Subject: subject}).Serialize()
		if err != nil {
			t.Fatal(err)
		}
		return token
	}
	ctx := ConnContext(t.Context(), nil)
	verify := func(keys *Keys, token string) *signedToken {
		return verifySignature(ctx, keys, token, sha256.Sum256([]byte(token)))
	}
	trusted, rotated := newKeys("first"), newKeys("second")
	token := sign(trusted, "ann")
	first := verify(trusted, token)
	if first == nil || first.claims.Subject != "ann" || first.generation != "first" {
		t.Fatalf("a good token gave %+v", first)
	}
	if verify(trusted, token) != first {
		t.Error("the same token was verified again")
	}
	if verify(trusted, sign(rotated, "ann")) != nil {
		t.Error("a token of another key passed after a good one")
	}
	if verify(rotated, token) != nil {
		t.Error("a token passed after its key had been replaced")
	}
	if other := verify(trusted, sign(trusted, "bo")); other == nil || other.claims.Subject != "bo" {
		t.Errorf("a second good token gave %+v", other)
	}
}
