package rbac

import (
	"cmp"
	"context"
	"slices"

	"github.com/tidwall/gjson"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/internal/storage/cache"
)

// bindingIndex finds the bindings of one resource by their subjects, so that the cost
// of authorizing a user does not depend on how many bindings other users have.
type bindingIndex struct {
	bySubject *cache.Index
	// reader parses ClusterRoleBindings too, as the two kinds have the same fields.
	reader cache.Reader[rbacv1.RoleBinding]
}

func newBindingIndex(objects *cache.Cache, resource string) bindingIndex {
	return bindingIndex{
		bySubject: cache.NewIndex(objects, resource, subjectTerms),
		reader:    cache.NewReader[rbacv1.RoleBinding](objects, resource),
	}
}

// of returns the bindings of a namespace that name a user or one of their groups, in order of name.
// The namespace is empty for ClusterRoleBindings.
func (b bindingIndex) of(ctx context.Context, u user.Info, namespace string) ([]*rbacv1.RoleBinding, error) {
	terms := []string{subjectTerm(namespace, rbacv1.UserKind, u.GetName())}
	for _, group := range u.GetGroups() {
		terms = append(terms, subjectTerm(namespace, rbacv1.GroupKind, group))
	}
	slices.Sort(terms)
	found, err := b.bySubject.Find(ctx, slices.Compact(terms)...)
	if err != nil {
		return nil, err
	}
	stored := slices.Concat(found...)
	slices.SortFunc(stored, cache.ByPath)
	var bindings []*rbacv1.RoleBinding
	for _, obj := range slices.Compact(stored) {
		// A request can give any text as its namespace, and so spell the term of another.
		if obj.Namespace != namespace {
			continue
		}
		// A binding that cannot be decoded grants nothing, and must not take away what the others grant.
		if binding, err := b.reader.Parse(obj); err == nil {
			bindings = append(bindings, binding)
		}
	}
	return bindings, nil
}

func subjectTerm(namespace, kind, name string) string { return namespace + "/" + kind + "/" + name }

// subjectTerms lists a service account under the user name that it authenticates as.
func subjectTerms(binding *cache.Object) []string {
	var terms []string
	for _, subject := range gjson.GetBytes(binding.Value, "subjects").Array() {
		kind, name := subject.Get("kind").Str, subject.Get("name").Str
		if kind == rbacv1.ServiceAccountKind {
			namespace := cmp.Or(subject.Get("namespace").Str, binding.Namespace)
			kind, name = rbacv1.UserKind, serviceaccount.MakeUsername(namespace, name)
		}
		terms = append(terms, subjectTerm(binding.Namespace, kind, name))
	}
	return terms
}
