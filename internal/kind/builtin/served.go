package builtin

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/coracle/coracle/internal/kind"
)

// Switch withdraws the kinds that a runtime configuration turns off. Its keys are those of
// kube-apiserver's --runtime-config. It fails if the configuration turns on what is not served,
// or names an unknown API.
func Switch(kinds []*kind.Kind, config map[string]bool) error {
	for _, key := range slices.Sorted(maps.Keys(config)) {
		if config[key] && !Offers(kinds, key) {
			return fmt.Errorf("the API %q cannot be turned on: only the generally available kinds of this version are served", key)
		}
		if !isKnown(kinds, key) {
			return fmt.Errorf("the API %q cannot be turned off: there is no such built-in group and version", key)
		}
	}
	if len(config) == 0 {
		return nil
	}
	for _, k := range kinds {
		on := true
		for _, key := range keysOf(k) {
			if set, has := config[key]; has {
				on = set
			}
		}
		k.Withdrawn = k.Withdrawn || !on
	}
	return nil
}

// Offers reports whether a key of a runtime configuration names some kind that is served.
func Offers(kinds []*kind.Kind, key string) bool {
	return slices.ContainsFunc(kinds, func(k *kind.Kind) bool { return !k.Withdrawn && slices.Contains(keysOf(k), key) })
}

// isKnown reports whether a key is within some built-in version, or names alpha or beta ones, which are always off.
func isKnown(kinds []*kind.Kind, key string) bool {
	if strings.Contains(key, "alpha") || strings.Contains(key, "beta") {
		return true
	}
	covers := func(known string) bool { return key == known || strings.HasPrefix(key, known+"/") }
	return slices.ContainsFunc(kinds, func(k *kind.Kind) bool { return slices.ContainsFunc(keysOf(k), covers) })
}

// keysOf returns the keys that name a kind, from the widest to the narrowest, which decides.
func keysOf(k *kind.Kind) []string {
	versions := []string{k.APIVersion()}
	if k.Group == "" {
		versions = append(versions, "/v1", "api/v1")
	}
	keys := append([]string{"api/all", "api/ga"}, versions...)
	for _, version := range versions {
		keys = append(keys, version+"/"+k.Resource)
	}
	return keys
}
