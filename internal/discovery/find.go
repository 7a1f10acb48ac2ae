package discovery

import (
	"context"
	"slices"
	"strings"

	"k8s.io/client-go/rest"
)

// Find returns the resource that a person means by a plural, singular, kind or short name, alone or followed by
// .GROUP or .VERSION.GROUP. That is the first match in the order of discovery, and so the preferred version, or nil.
func Find(ctx context.Context, client rest.Interface, name string) (*Resource, error) {
	fetch := func(ctx context.Context, path string) ([]byte, error) {
		result := client.Get().AbsPath(path).SetHeader("Accept", Accept).Do(ctx)
		document, _ := result.Raw() // Error has the same failure, with the message of its Status
		return document, result.Error()
	}
	wanted, within, qualified := strings.Cut(strings.ToLower(name), ".")
	for resource, err := range all(ctx, fetch) {
		if err != nil {
			return nil, err
		}
		inGroup := !qualified || within == resource.Group || within == resource.Version+"."+resource.Group
		if inGroup && resource.isCalled(wanted) {
			return &resource, nil
		}
	}
	return nil, nil
}

func (r Resource) isCalled(name string) bool {
	return r.Resource == name || r.Singular == name || slices.Contains(r.ShortNames, name) || strings.EqualFold(r.Kind, name)
}
