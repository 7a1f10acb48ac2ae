package rbac

import (
	"cmp"
	"context"
	"slices"

	"github.com/tidwall/gjson"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/view"
)

// bindingIndex finds the bindings of one resource by their subjects, so that the cost
// of authorizing a user does not depend on how many bindings other users have.
type bindingIndex struct {
	bySubject *view.Index[*storage.Object]
}

func newBindingIndex(objects *view.Cache, resource string) bindingIndex {
	return bindingIndex{view.NewIndex(objects, resource, func(binding *storage.Object) ([]string, *storage.Object) {
		return subjectTerms(binding), binding
	})}
}

// of returns the bindings of a namespace that name a user or one of their groups, in order of name.
// The namespace is empty for ClusterRoleBindings.
func (b bindingIndex) of(ctx context.Context, v view.View, u user.Info, namespace string) ([]*rbacv1.RoleBinding, error) {
	terms := []string{subjectTerm(namespace, rbacv1.UserKind, u.GetName())}
	for _, group := range u.GetGroups() {
		terms = append(terms, subjectTerm(namespace, rbacv1.GroupKind, group))
	}
	slices.Sort(terms)
	found, err := b.bySubject.Find(ctx, v, slices.Compact(terms)...)
	if err != nil {
		return nil, err
	}
	stored := slices.Concat(found...)
	slices.SortFunc(stored, storage.ByPath)
	var bindings []*rbacv1.RoleBinding
	for _, obj := range slices.Compact(stored) {
		// A request can give any text as its namespace, and so spell the term of another.
		if obj.Namespace != namespace {
			continue
		}
		// A binding that cannot be decoded grants nothing, and must not take away what the others grant.
		// A ClusterRoleBinding has the same fields as a RoleBinding.
		if binding, err := storage.Parse[rbacv1.RoleBinding](obj); err == nil {
			bindings = append(bindings, binding)
		}
	}
	return bindings, nil
}

func subjectTerm(namespace, kind, name string) string { return namespace + "/" + kind + "/" + name }

// subjectTerms lists a service account under the user name that it authenticates as.
func subjectTerms(binding *storage.Object) []string {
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
