package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	// SealingName is the name under which a store keeps its Sealing among the credentials, always in the clear.
	SealingName = "encryption"
	// AllResources covers every resource, if it is among those of a Sealing.
	AllResources = "*"

	secrets = "secrets"
)

// ErrSealedIndex refuses an index that would hold the fields of encrypted objects in the clear.
var ErrSealedIndex = errors.New("the resource is encrypted, so its fields are not indexed")

// Sealing is a store's own record of how it encrypts. The zero value is a store that never has.
type Sealing struct {
	// Generation counts the changes of Key and Resources.
	Generation int64 `json:"generation"`
	// Key is the ID of the key that seals new values, and all credentials. It is empty if encryption is off.
	Key string `json:"key,omitempty"`
	// Resources are those whose records are sealed, in order.
	Resources []string `json:"resources,omitempty"`
	// Since is when the last rewrite finished. Files from before may hold values in the clear, or under an earlier key.
	Since time.Time `json:"since,omitzero"`
	// Rewriting is set until every earlier record has been brought into line. Retiring has the keys that those may need.
	Rewriting bool     `json:"rewriting,omitempty"`
	Retiring  []string `json:"retiring,omitempty"`
}

// ParseSealing reads a Sealing as it is stored. nil gives the zero value.
func ParseSealing(stored []byte) (sealing Sealing, err error) {
	if stored == nil {
		return sealing, nil
	}
	if err := json.Unmarshal(stored, &sealing); err != nil {
		return sealing, fmt.Errorf("%w: the settings of encryption cannot be read: %w", ErrDamagedCredentials, err)
	}
	return sealing, nil
}

// Stored returns the Sealing as it is stored.
func (s Sealing) Stored() []byte {
	stored, _ := json.Marshal(s) // none of its fields can fail
	return stored
}

// Covers reports whether the records of a resource are sealed.
func (s Sealing) Covers(resource string) bool {
	return s.Key != "" && (slices.Contains(s.Resources, resource) || slices.Contains(s.Resources, AllResources))
}

// CoversIndex reports whether an index of FieldIndexes is of a resource that is sealed.
func (s Sealing) CoversIndex(name string) bool {
	resource, _, _ := strings.Cut(name, " ")
	return s.Covers(resource)
}

// NeededKeys returns the IDs of the keys without which the store cannot be read.
func (s Sealing) NeededKeys() []string {
	if s.Key == "" {
		return s.Retiring
	}
	return append([]string{s.Key}, s.Retiring...)
}

// With returns the Sealing that writes with a key, or in the clear if that is empty. It adds the given resources, and
// takes away those that have a minus sign. All others stay, so a server that is started without them unseals nothing.
func (s Sealing) With(key string, resources []string) Sealing {
	next := Sealing{Generation: s.Generation + 1, Key: key, Since: s.Since, Rewriting: true}
	if key != "" {
		next.Resources = changeResources(s.Resources, resources)
	}
	if next.Key == s.Key && slices.Equal(next.Resources, s.Resources) {
		return s
	}
	next.Retiring = slices.DeleteFunc(slices.Clone(s.NeededKeys()), func(id string) bool { return id == key })
	return next
}

func changeResources(current, changes []string) []string {
	resources := slices.Clone(current)
	for _, change := range changes {
		if removed, is := strings.CutPrefix(change, "-"); is {
			resources = slices.DeleteFunc(resources, func(resource string) bool { return resource == removed })
		} else {
			resources = append(resources, change)
		}
	}
	resources = append(resources, secrets)
	slices.Sort(resources)
	return slices.Compact(resources)
}

// Finished returns the Sealing once no record is left to rewrite.
func (s Sealing) Finished(now time.Time) Sealing {
	s.Rewriting, s.Retiring, s.Since = false, nil, now.UTC()
	return s
}
