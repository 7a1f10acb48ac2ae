package auth

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/coracle/coracle/internal/storage/view"
)

// impersonate returns the user that the headers ask for, if the caller may take on each part of that identity.
func (g *Guard) impersonate(ctx context.Context, views view.Source, caller user.Info, header http.Header) (user.Info, error) {
	wanted := user.DefaultInfo{
		Name: header.Get(authenticationv1.ImpersonateUserHeader), UID: header.Get(authenticationv1.ImpersonateUIDHeader),
		Groups: header[authenticationv1.ImpersonateGroupHeader], Extra: impersonatedExtra(header),
	}
	if wanted.Name == "" {
		if wanted.UID != "" || len(wanted.Groups)+len(wanted.Extra) > 0 {
			return nil, apierrors.NewBadRequest("a group, a UID or an extra field cannot be impersonated without impersonating a user")
		}
		return caller, nil
	}
	parts := []authorizer.AttributesRecord{{Resource: "users", Name: wanted.Name}}
	for _, group := range wanted.Groups {
		parts = append(parts, authorizer.AttributesRecord{Resource: "groups", Name: group})
	}
	if namespace, name, err := serviceaccount.SplitUsername(wanted.Name); err == nil {
		parts[0] = authorizer.AttributesRecord{Resource: "serviceaccounts", Namespace: namespace, Name: name}
		if len(wanted.Groups) == 0 {
			wanted.Groups = serviceaccount.MakeGroupNames(namespace)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(wanted.Extra)) {
		for _, value := range wanted.Extra[key] {
			parts = append(parts, authorizer.AttributesRecord{
				APIGroup: authenticationv1.GroupName, Resource: "userextras", Subresource: key, Name: value,
			})
		}
	}
	if wanted.UID != "" {
		parts = append(parts, authorizer.AttributesRecord{APIGroup: authenticationv1.GroupName, Resource: "uids", Name: wanted.UID})
	}
	for _, part := range parts {
		part.User, part.Verb, part.ResourceRequest = caller, "impersonate", true
		if err := g.Require(ctx, views, part); err != nil {
			return nil, err
		}
	}
	acting := wanted
	acting.Groups = withStanding(wanted.Name, wanted.Groups)
	return &acting, nil
}

func impersonatedExtra(header http.Header) map[string][]string {
	var extra map[string][]string
	for name, values := range header {
		key, isExtra := strings.CutPrefix(name, authenticationv1.ImpersonateUserExtraHeaderPrefix)
		if !isExtra {
			continue
		}
		key = strings.ToLower(key)
		if plain, err := url.PathUnescape(key); err == nil {
			key = plain
		}
		if extra == nil {
			extra = map[string][]string{}
		}
		extra[key] = append(extra[key], values...)
	}
	return extra
}

// withStanding adds the group that says whether a user is authenticated, unless the groups say so already.
func withStanding(name string, groups []string) []string {
	standing := user.AllAuthenticated
	if name == user.Anonymous {
		standing = user.AllUnauthenticated
	}
	if slices.Contains(groups, standing) || slices.Contains(groups, user.AllUnauthenticated) {
		return groups
	}
	return slices.Concat(groups, []string{standing})
}
