package admission

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/utils/ptr"

	"github.com/coracle/coracle/internal/api/audit"
	"github.com/coracle/coracle/internal/bounds"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/labelmatch"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/view"
)

func (e *Environment) paramKind(ctx context.Context, review *Review, stated *registrationv1.ParamKind) (*kind.Kind, error) {
	kinds, err := e.Catalog.Current(ctx, view.Fixed(review.View))
	if err != nil {
		return nil, err
	}
	return kinds.ByType(schema.FromAPIVersionAndKind(stated.APIVersion, stated.Kind)), nil
}

// unknownParamKind is the error of a policy whose params are of a kind that is not stored here.
type unknownParamKind registrationv1.ParamKind

func (u unknownParamKind) Error() string {
	stated := schema.FromAPIVersionAndKind(u.APIVersion, u.Kind)
	return fmt.Sprintf("failed to find resource referenced by paramKind: '%v'", stated)
}

// paramsFor returns the params with which a policy is evaluated, once each. That is one nil if it takes none.
func (e *Environment) paramsFor(
	ctx context.Context,
	review *Review,
	stated *registrationv1.ParamKind,
	reference *registrationv1.ParamRef,
) (params []runtime.Object, err error) {
	if stated == nil || reference == nil {
		return []runtime.Object{nil}, nil
	}
	k, err := e.paramKind(ctx, review, stated)
	namespace := reference.Namespace
	switch {
	case err != nil:
		return nil, err
	case k == nil || !k.Stored():
		return nil, unknownParamKind(*stated)
	case !k.Namespaced && namespace != "":
		return nil, errors.New("paramRef.namespace must not be provided for a cluster-scoped `paramKind`")
	case k.Namespaced:
		namespace = cmp.Or(namespace, review.namespace())
		if namespace == "" {
			return nil, errors.New("cannot use namespaced paramRef in policy binding that matches cluster-scoped resources")
		}
	}
	stored, err := selectParams(ctx, review.View, k, namespace, reference)
	if err != nil {
		return nil, err
	}
	if len(stored) == 0 && *reference.ParameterNotFoundAction == registrationv1.DenyAction {
		return nil, errors.New("no params found for policy binding with `Deny` parameterNotFoundAction")
	}
	if k.Group == "" && k.Resource == "secrets" {
		audit.From(ctx).ReadsSecret()
	}
	rules, err := k.Rules.Get()
	params = make([]runtime.Object, len(stored))
	for i := 0; i < len(stored) && err == nil; i++ {
		if stored[i].Lost() {
			return nil, fmt.Errorf("%s %q, which may be a param, is damaged in the store", k.GroupResource(), stored[i].Name)
		}
		params[i], err = rules.Load(ctx, stored[i].Value)
	}
	return params, err
}

func selectParams(
	ctx context.Context,
	v view.View,
	k *kind.Kind,
	namespace string,
	reference *registrationv1.ParamRef,
) (stored []*storage.Object, err error) {
	if reference.Name != "" {
		obj, err := v.Get(ctx, k.Key(namespace, reference.Name))
		if obj == nil {
			return nil, err
		}
		return []*storage.Object{obj}, nil
	}
	selector, err := metav1.LabelSelectorAsSelector(reference.Selector)
	if err != nil {
		return nil, err
	}
	matcher := labelmatch.New(selector)
	for obj, err := range v.Range(ctx, view.Query{Collection: k.Collection, Namespace: namespace}) {
		if err != nil {
			return nil, err
		}
		// A damaged object has no labels, and may be the param that refuses the write.
		if obj.Lost() || matcher.Matches(obj.Labels()) {
			stored = append(stored, obj)
		}
	}
	return stored, nil
}

// guardParams is the step that keeps a policy's messages from showing params that its author may not read.
func (e *Environment) guardParams(ctx context.Context, review *Review) error {
	switch obj := review.Object.(type) {
	case *registrationv1.ValidatingAdmissionPolicy:
		old, _ := review.Old.(*registrationv1.ValidatingAdmissionPolicy)
		if obj.Spec.ParamKind != nil && (old == nil || !ptr.Equal(old.Spec.ParamKind, obj.Spec.ParamKind)) {
			return e.requireReadable(ctx, review, obj.Spec.ParamKind, nil)
		}
	case *registrationv1.MutatingAdmissionPolicy:
		old, _ := review.Old.(*registrationv1.MutatingAdmissionPolicy)
		if obj.Spec.ParamKind != nil && (old == nil || !ptr.Equal(old.Spec.ParamKind, obj.Spec.ParamKind)) {
			return e.requireReadable(ctx, review, obj.Spec.ParamKind, nil)
		}
	case *policyBinding:
		old, _ := review.Old.(*policyBinding)
		if obj.Spec.ParamRef == nil || (old != nil && equality.Semantic.DeepEqual(old.Spec, obj.Spec)) {
			return nil
		}
		p, err := view.Get[policy](ctx, review.View, policies, "", obj.Spec.PolicyName)
		if err != nil {
			return err
		}
		return e.requireReadable(ctx, review, cmp.Or(p, &policy{}).Spec.ParamKind, obj.Spec.ParamRef)
	case *mutatingBinding:
		old, _ := review.Old.(*mutatingBinding)
		if obj.Spec.ParamRef == nil || (old != nil && equality.Semantic.DeepEqual(old.Spec, obj.Spec)) {
			return nil
		}
		p, err := view.Get[mutatingPolicy](ctx, review.View, mutatingPolicies, "", obj.Spec.PolicyName)
		if err != nil {
			return err
		}
		return e.requireReadable(ctx, review, cmp.Or(p, &mutatingPolicy{}).Spec.ParamKind, obj.Spec.ParamRef)
	}
	return nil
}

// requireReadable asks for the right to every kind, if it cannot tell which one the params are of.
// The reference is that of a binding, and nil for a policy.
func (e *Environment) requireReadable(
	ctx context.Context,
	review *Review,
	stated *registrationv1.ParamKind,
	reference *registrationv1.ParamRef,
) error {
	action := authorizer.AttributesRecord{Verb: "get", APIGroup: "*", Resource: "*"}
	path := field.NewPath("spec", "paramKind")
	if reference != nil {
		action.Namespace, action.Name = reference.Namespace, reference.Name
		path = field.NewPath("spec", "paramRef")
	}
	if stated != nil {
		k, err := e.paramKind(ctx, review, stated)
		if err != nil {
			return err
		}
		if k != nil {
			action.APIGroup, action.Resource = k.Group, k.Resource
		}
	}
	if allowed, err := e.allows(ctx, review, action); allowed || err != nil {
		return err
	}
	reason := fmt.Sprintf("user %q may not get the params: resource %q in API group %q",
		review.User.GetName(), action.Resource, action.APIGroup)
	return bounds.Invalid(review.Kind.GroupKind(), review.Object.GetName(), field.ErrorList{field.Forbidden(path, reason)})
}
