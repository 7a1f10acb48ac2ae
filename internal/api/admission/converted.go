package admission

import (
	"context"

	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	upstream "k8s.io/apiserver/pkg/admission"
	admissioncel "k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/internal/kind"
)

// UserInfo returns a user as the API shows one.
func UserInfo(u user.Info) authenticationv1.UserInfo {
	info := authenticationv1.UserInfo{
		Username: u.GetName(),
		UID:      u.GetUID(),
		Groups:   u.GetGroups(),
		Extra:    map[string]authenticationv1.ExtraValue{},
	}
	for key, values := range u.GetExtra() {
		info.Extra[key] = values
	}
	return info
}

// converted is a write in the version that a webhook or a policy asks for.
type converted struct {
	review      *Review
	as          *kind.Kind
	object, old kind.Object
}

func newConverted(ctx context.Context, review *Review, as *kind.Kind) (v converted, err error) {
	v = converted{review: review, as: as}
	if v.object, err = v.convert(ctx, review.Object, as); err == nil {
		v.old, err = v.convert(ctx, review.Old, as)
	}
	return v, err
}

// converts is false in the write's own version, and for a subresource whose type all versions share.
func (v converted) converts() bool {
	return v.as.TypeOf(v.review.Subresource) != v.review.Kind.TypeOf(v.review.Subresource)
}

func (v converted) convert(ctx context.Context, obj kind.Object, to *kind.Kind) (kind.Object, error) {
	if obj == nil || !v.converts() {
		return obj, nil
	}
	rules, err := to.Rules.Get()
	if err != nil {
		return nil, err
	}
	return rules.Convert(ctx, kind.Copy(obj))
}

// endpoint handles the objects of its version.
func (v converted) endpoint() (*kind.Endpoint, error) {
	as, subresource := v.review.Kind, v.review.Subresource
	if v.converts() {
		as, subresource = v.as, ""
	}
	rules, err := as.Rules.Get()
	if err != nil {
		return nil, err
	}
	return rules.Endpoints[subresource], nil
}

// request returns the write without its objects, and the attributes that CEL takes them from.
func (v converted) request() (*admissionv1.AdmissionRequest, *upstream.VersionedAttributes) {
	r, shown := v.review, v.as.TypeOf(v.review.Subresource)
	attributes := upstream.NewAttributesRecord(r.Object, r.Old, r.Kind.TypeOf(r.Subresource), r.namespace(), r.Name,
		r.Kind.GroupVersionResource(), r.Subresource, upstream.Operation(r.Operation), r.Options, r.DryRun, r.User)
	return admissioncel.CreateAdmissionRequest(
			attributes,
			metav1.GroupVersionResource(v.as.GroupVersionResource()),
			metav1.GroupVersionKind(shown),
		),
		&upstream.VersionedAttributes{
			Attributes:         attributes,
			VersionedKind:      shown,
			VersionedObject:    upstream.NewLazyObject(v.object),
			VersionedOldObject: upstream.NewLazyObject(v.old),
		}
}
