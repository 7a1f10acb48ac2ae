package users

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/coracle/coracle/internal/api/auth"
	"github.com/coracle/coracle/internal/api/auth/rbac"
	"github.com/coracle/coracle/internal/api/verbs"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// bindingKey returns the zero key for nil.
func bindingKey(binding *auth.Binding) store.Key {
	switch {
	case binding == nil:
		return store.Key{}
	case binding.Namespace == "":
		return kind.BuiltinKey(rbac.ClusterRoleBindings, "", binding.Name)
	}
	return kind.BuiltinKey(rbac.RoleBindings, binding.Namespace, binding.Name)
}

func (r *Registry) bindingRequest(by Request, binding *auth.Binding) verbs.Request {
	key := bindingKey(binding)
	return verbs.Request{
		Kind: r.Catalog.Builtin(key.Resource), Namespace: key.Namespace, Name: key.Name,
		User: by.User, Impersonator: by.Impersonator, Agent: by.Agent, Views: by.Views,
	}
}

func subjectsOf(name string) []rbacv1.Subject {
	return []rbacv1.Subject{{Kind: rbacv1.UserKind, APIGroup: rbacv1.GroupName, Name: name}}
}

// bind creates the binding of a new user's role as the caller's own write, so RBAC's check against escalation applies.
// It returns nil if no role is wanted.
func (r *Registry) bind(ctx context.Context, by Request, wanted Addition) (*auth.Binding, error) {
	if wanted.Role == "" {
		return nil, nil
	}
	binding := &auth.Binding{Namespace: wanted.Namespace, Role: wanted.Role}
	request := r.bindingRequest(by, binding)
	err := r.Guard.Require(ctx, by.Views, authorizer.AttributesRecord{
		User: by.User, Verb: "create", ResourceRequest: true,
		APIGroup: rbacv1.GroupName, Resource: request.Kind.Resource, Namespace: wanted.Namespace,
	})
	if err != nil {
		return nil, err
	}
	role, err := findRole(ctx, by.Views, wanted)
	if err != nil {
		return nil, err
	}
	meta := metav1.ObjectMeta{Namespace: wanted.Namespace, GenerateName: "coracle-user-" + nameFragment(wanted.Name) + "-"}
	var obj kind.Object = &rbacv1.RoleBinding{ObjectMeta: meta, RoleRef: role, Subjects: subjectsOf(wanted.Name)}
	if wanted.Namespace == "" {
		obj = &rbacv1.ClusterRoleBinding{ObjectMeta: meta, RoleRef: role, Subjects: subjectsOf(wanted.Name)}
	}
	created, err := r.Resources.Add(ctx, request, obj)
	if err != nil {
		return nil, err
	}
	binding.Name = gjson.GetBytes(created.JSON, "metadata.name").Str
	return binding, nil
}

// nameFragment returns the start of a user's name, with a dash for each character that is not a letter or a digit of ASCII.
func nameFragment(name string) string {
	const longest = 40
	fragment := strings.Map(func(r rune) rune {
		if ('a' <= r && r <= 'z') || ('0' <= r && r <= '9') {
			return r
		}
		return '-'
	}, strings.ToLower(name))
	return fragment[:min(len(fragment), longest)]
}

// findRole prefers a Role of the namespace to a ClusterRole.
func findRole(ctx context.Context, views view.Source, wanted Addition) (rbacv1.RoleRef, error) {
	role := rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: wanted.Role}
	v, err := views.View(ctx)
	if err != nil {
		return role, err
	}
	if wanted.Namespace != "" {
		if local, err := v.Get(ctx, kind.BuiltinKey(rbac.Roles, wanted.Namespace, wanted.Role)); local != nil || err != nil {
			return role, err
		}
	}
	role.Kind = "ClusterRole"
	if global, err := v.Get(ctx, kind.BuiltinKey(rbac.ClusterRoles, "", wanted.Role)); global != nil || err != nil {
		return role, err
	}
	missing := apierrors.NewNotFound(schema.ParseGroupResource(rbac.ClusterRoles), wanted.Role)
	if wanted.Namespace != "" {
		missing.ErrStatus.Message += fmt.Sprintf(", nor a Role of that name in the namespace %q", wanted.Namespace)
	}
	return role, missing
}

// unbind deletes a binding that bind made, unless its subjects have been changed. It returns what it did, in words.
func (r *Registry) unbind(ctx context.Context, by Request, name string, binding *auth.Binding) (string, error) {
	if binding == nil {
		return "", nil
	}
	ctx, cancel := afterCommit(ctx)
	defer cancel()
	key, request := bindingKey(binding), r.bindingRequest(by, binding)
	described := fmt.Sprintf("the %s %q", request.Kind.Kind, store.Path(key.Namespace, key.Name))
	live, err := view.Get[rbacv1.RoleBinding](ctx, r.Resources.Cache.Latest(), key.Resource, key.Namespace, key.Name)
	switch {
	case err == nil && live == nil:
		return "", nil
	case err == nil && !slices.Equal(live.Subjects, subjectsOf(name)):
		return described + " is kept, as its subjects have been changed", nil
	case err == nil:
		unchanged := &metav1.Preconditions{ResourceVersion: &live.ResourceVersion}
		_, err = r.Resources.Delete(ctx, request, metav1.DeleteOptions{Preconditions: unchanged})
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return "", fmt.Errorf("%s could not be deleted: %w", described, err)
	}
	return "deleted " + described, nil
}
