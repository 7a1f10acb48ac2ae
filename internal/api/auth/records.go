package auth

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// Which credentials are valid is recorded in the store's log, so a change reaches every replica as any write does, and
// shows in history. The two collections have no kind in the catalog, so no verb, undo, transaction or restore can
// write them. They hold nothing secret: private keys are in store.Keys.
const (
	// Group is the API group by which RBAC rules name the two resources.
	Group = "coracle.dev"
	// UserRecords has a UserRecord for each name that has been added, revoked or signed for.
	UserRecords = "users." + Group
	// KeyRecords has a KeyRecord for each key that has been rotated.
	KeyRecords = "keys." + Group
)

// IsCredentials reports whether a collection is UserRecords or KeyRecords.
func IsCredentials(collection store.Collection) bool {
	return collection.Definition == "" && (collection.Resource == UserRecords || collection.Resource == KeyRecords)
}

// UserRecord says which credentials of one user name are valid. It is never deleted.
// With no record, every credential that verifies is valid.
type UserRecord struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	// Certificates are those that the authority is known to have issued, oldest first.
	Certificates []Certificate `json:"certificates,omitempty"`
	// OnlyListed refuses the authority's other certificates for the name. A revocation or a rotation sets it for good.
	OnlyListed bool `json:"onlyListed,omitempty"`
	// Barred refuses the credentials that the store did not issue: those of token files, other authorities and OIDC.
	Barred bool `json:"barred,omitempty"`
	// Revoked is the time of the last revocation.
	Revoked time.Time `json:"revoked,omitzero"`
	// RevokedKeys has the fingerprints of the keys of revoked signing requests, so that none is signed again.
	RevokedKeys []string `json:"revokedKeys,omitempty"`

	// Namespace is the default one of the user's kubeconfig.
	Namespace string `json:"namespace,omitempty"`
	// Binding is the one that was made together with the user.
	Binding *Binding `json:"binding,omitempty"`
}

// Certificate describes a client certificate.
type Certificate struct {
	Fingerprint string    `json:"fingerprint"`
	Groups      []string  `json:"groups,omitempty"`
	Issued      time.Time `json:"issued"`
	Expires     time.Time `json:"expires"`
	IssuedBy    string    `json:"issuedBy,omitempty"`
	// Authority is the ID of the generation that signed it.
	Authority string `json:"authority"`
	// RequestKey is the fingerprint of the public key, if the certificate answers a CertificateSigningRequest.
	RequestKey string `json:"requestKey,omitempty"`
	// Kept is set for an administrator's certificate whose private key the store has.
	Kept bool `json:"kept,omitempty"`
}

// Binding names a RoleBinding, or with no namespace a ClusterRoleBinding.
type Binding struct {
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	Role      string `json:"role"`
}

func (r *UserRecord) admits(fingerprint string) bool {
	listed := func(c Certificate) bool { return c.Fingerprint == fingerprint }
	return !r.OnlyListed || slices.ContainsFunc(r.Certificates, listed)
}

// revocation identifies the last revocation, or is 0. It is only compared for equality, so no two clocks need agree.
func (r *UserRecord) revocation() int64 {
	if r.Revoked.IsZero() {
		return 0
	}
	return r.Revoked.UnixMicro()
}

// Fingerprint returns the SHA-256 of a certificate or a public key, in hexadecimal.
func Fingerprint(der []byte) string { return fmt.Sprintf("%x", sha256.Sum256(der)) }

// RecordName returns the name of a user's record, which is also how URLs and RBAC rules name the user.
// It is the user's name, with percent-encoding for what cannot be in one step of a path.
func RecordName(user string) string {
	if user == "." || user == ".." {
		return strings.Repeat("%2E", len(user))
	}
	escaped := func(r rune) bool { return r == '/' || r == '%' || r == utf8.RuneError || unicode.IsControl(r) }
	if !strings.ContainsFunc(user, escaped) {
		return user
	}
	var name strings.Builder
	for len(user) > 0 {
		r, size := utf8.DecodeRuneInString(user)
		if escaped(r) {
			for _, b := range []byte(user[:size]) {
				fmt.Fprintf(&name, "%%%02X", b)
			}
		} else {
			name.WriteRune(r)
		}
		user = user[size:]
	}
	return name.String()
}

// UserKey returns where a user's record is stored.
func UserKey(user string) store.Key { return kind.BuiltinKey(UserRecords, "", RecordName(user)) }

// ReadUser returns a user's record, which must not be modified, and the object that holds it, which is nil if there is none.
func ReadUser(ctx context.Context, v view.View, user string) (*UserRecord, *storage.Object, error) {
	stored, err := v.Get(ctx, UserKey(user))
	if err != nil {
		return nil, nil, err
	}
	return parseUser(stored), stored, nil
}

// parseUser returns the record in an object, which may be nil. A damaged record may have held a revocation, so it reads as one.
func parseUser(stored *storage.Object) *UserRecord {
	if stored == nil {
		return &UserRecord{}
	}
	record, err := storage.Parse[UserRecord](stored)
	if err != nil {
		return &UserRecord{OnlyListed: true, Barred: true, Revoked: stored.Time}
	}
	return record
}

// The names of the KeyRecords.
const (
	AuthorityKey = "authority"
	TokenKey     = "token-key"
)

// Original is the ID of the generation that a store starts with.
const Original = "original"

// KeyRecord says which generations of a key are trusted. With no record, that is Original alone.
type KeyRecord struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	// Generations has the one that signs first, and then those that are only accepted.
	Generations []Generation `json:"generations"`
}

// Generation is one key in a succession.
type Generation struct {
	ID      string    `json:"id"`
	Created time.Time `json:"created,omitzero"`
	// Until is the end of the overlap of a generation that has been replaced.
	Until time.Time `json:"until,omitzero"`
}

// Trusted returns a copy of the generations whose overlap has not ended. The record may be nil.
func (r *KeyRecord) Trusted(now time.Time) []Generation {
	if r == nil {
		return []Generation{{ID: Original}}
	}
	return slices.DeleteFunc(slices.Clone(r.Generations), func(g Generation) bool { return passed(g.Until, now) })
}

// passed reports whether a deadline is set, and has come.
func passed(deadline, now time.Time) bool { return !deadline.IsZero() && !now.Before(deadline) }

// earlier returns the earlier of two deadlines, of which the zero time is none.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}
