package users

import (
	"time"

	"github.com/coracle/coracle/internal/api/auth"
)

// This file has the JSON of the routes. docs/users.md lists them.

// Addition is the body that adds a user.
type Addition struct {
	Name   string   `json:"name"`
	Groups []string `json:"groups,omitempty"`
	// Role is bound in Namespace, or in all namespaces if that is empty.
	Role      string `json:"role,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	// TTLSeconds is the certificate's lifetime. The default is a year.
	TTLSeconds int64 `json:"ttlSeconds,omitempty"`
}

// Rotation is the body that replaces a user's certificates.
type Rotation struct {
	// TTLSeconds is the new certificate's lifetime. The default is that of the last one.
	TTLSeconds int64 `json:"ttlSeconds,omitempty"`
}

// State says whether a user has a certificate that works.
type State string

// The states.
const (
	Active  State = "Active"
	Expired State = "Expired"
	Revoked State = "Revoked"
)

// User describes a user by their latest certificate.
type User struct {
	Name   string   `json:"name"`
	State  State    `json:"state"`
	Groups []string `json:"groups,omitempty"`
	// Role is the one that was bound when the user was added.
	Role      string    `json:"role,omitempty"`
	Namespace string    `json:"namespace,omitempty"`
	Issued    time.Time `json:"issued,omitzero"`
	IssuedBy  string    `json:"issuedBy,omitempty"`
	// Expires is the end of the certificate, or of its authority's overlap if that is sooner.
	Expires time.Time `json:"expires,omitzero"`
	// OldAuthority is set if the authority has been rotated since the certificate was issued.
	OldAuthority bool      `json:"oldAuthority,omitempty"`
	Revoked      time.Time `json:"revoked,omitzero"`
}

// Page is a part of the list of users.
type Page struct {
	Users []User `json:"users"`
	// Continue, if set, is the parameter of that name for the next page.
	Continue string `json:"continue,omitempty"`
}

// Outcome is the answer to a change.
type Outcome struct {
	User       *User       `json:"user,omitempty"`
	Key        *Key        `json:"key,omitempty"`
	Credential *Credential `json:"credential,omitempty"`
	// Notes say what else the change has done, or has not.
	Notes []string `json:"notes,omitempty"`
}

// Credential is a new certificate, its private key and the authority that signed it, all in PEM.
type Credential struct {
	Certificate string `json:"certificate"`
	PrivateKey  string `json:"privateKey"`
	Authority   string `json:"authority"`
}

// KeyRotation is the body that replaces the authority or the token key.
type KeyRotation struct {
	// OverlapSeconds is how long all earlier generations stay trusted, at most.
	OverlapSeconds int64 `json:"overlapSeconds"`
	// Finish makes no new key, and only ends the overlap.
	Finish bool `json:"finish,omitempty"`
}

// Key lists the trusted generations of the authority or of the token key. The first one signs.
type Key struct {
	Name        string            `json:"name"`
	Generations []auth.Generation `json:"generations"`
}

// KeyList is the answer that lists both keys.
type KeyList struct {
	Keys []Key `json:"keys"`
}
