package kustomize

import "testing"

// The forms that name no port cannot be pointed at a test's listener, so they are only classified.
func TestRepositoriesAreToldFromFolders(t *testing.T) {
	for reference, want := range map[string]bool{
		"github.com/owner/name//base?ref=v1": true,
		"GitHub.com:owner/name":              true,
		"git@host.invalid:owner/name":        true,
		"deploy-1@host.invalid/owner/name":   true,
		"git::host.invalid/owner/name":       true,
		"./github.com/owner/name":            false,
		"app@v1.yaml":                        false,
		"../base":                            false,
	} {
		if got := isRepository(reference); got != want {
			t.Errorf("%q: got %v", reference, got)
		}
	}
}
