package action

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tidwall/gjson"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/coracle/coracle/internal/api/admission"
	"github.com/coracle/coracle/internal/api/auth"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage"
)

func reviewSelf(_ context.Context, c call, review *authenticationv1.SelfSubjectReview) (kind.Object, error) {
	review.ObjectMeta = metav1.ObjectMeta{CreationTimestamp: metav1.Now()}
	review.Status.UserInfo = admission.UserInfo(c.User)
	return review, nil
}

func (a *Actions) reviewToken(ctx context.Context, c call, review *authenticationv1.TokenReview) (kind.Object, error) {
	if review.Spec.Token == "" {
		return nil, apierrors.NewBadRequest("token is required for TokenReview in authentication")
	}
	verdict, err := a.Guard.CheckToken(ctx, c.Views, review.Spec.Token, review.Spec.Audiences)
	switch {
	case verdict.User != nil:
		review.Status = authenticationv1.TokenReviewStatus{
			Authenticated: true,
			User:          admission.UserInfo(verdict.User),
			Audiences:     verdict.Audiences,
		}
	case verdict.Problem != "":
		review.Status.Authenticated, review.Status.Error = false, "[invalid bearer token, "+verdict.Problem+"]"
	default:
		review.Status.Authenticated, review.Status.Error = false, "invalid bearer token"
	}
	return review, err
}

func (a *Actions) issueToken(ctx context.Context, c call, request *authenticationv1.TokenRequest) (kind.Object, error) {
	account, err := c.existing(ctx, "serviceaccounts", c.Namespace, c.Name)
	if err != nil {
		return nil, err
	}
	if request.Name != "" && request.Name != c.Name {
		const problem = "must match the service account name if specified"
		return nil, c.invalid(field.ErrorList{field.Invalid(field.NewPath("metadata", "name"), request.Name, problem)})
	}
	if request.UID != "" && string(request.UID) != account.UID {
		return nil, apierrors.NewConflict(schema.GroupResource{Group: authenticationv1.GroupName, Resource: "TokenRequest"}, c.Name,
			errors.New("the UID in the token request does not match the UID of the service account"))
	}
	spec, lifetime := &request.Spec, field.NewPath("spec", "expirationSeconds")
	switch seconds := *spec.ExpirationSeconds; {
	case seconds < 600:
		return nil, c.invalid(field.ErrorList{field.Invalid(lifetime, seconds, "may not specify a duration less than 10 minutes")})
	case seconds > 1<<32:
		return nil, c.invalid(field.ErrorList{field.Invalid(lifetime, seconds, "may not specify a duration larger than 2^32 seconds")})
	}
	if len(spec.Audiences) == 0 {
		spec.Audiences = []string{a.Guard.Accounts.Issuer}
	}
	holder := auth.Holder{Namespace: c.Namespace, Account: auth.Reference{Name: c.Name, UID: account.UID}}
	if spec.BoundObjectRef != nil {
		if err := a.bindToken(ctx, c, &holder, spec.BoundObjectRef); err != nil {
			return nil, err
		}
	}
	request.Name, request.UID, request.CreationTimestamp = c.Name, types.UID(account.UID), metav1.Now()
	request.Status.ExpirationTimestamp.Time = request.CreationTimestamp.Add(time.Duration(*spec.ExpirationSeconds) * time.Second)
	request.Status.Token, err = a.Guard.Accounts.Issue(
		ctx, c.Views, holder, spec.Audiences, request.Status.ExpirationTimestamp.Time,
	)
	return request, err
}

func (a *Actions) bindToken(ctx context.Context, c call, holder *auth.Holder, to *authenticationv1.BoundObjectReference) error {
	resource, namespace := map[string]string{"Pod": "pods", "Secret": "secrets", "Node": "nodes"}[to.Kind], holder.Namespace
	if stated := schema.FromAPIVersionAndKind(to.APIVersion, to.Kind); resource == "" || stated.Group != "" {
		return apierrors.NewBadRequest(fmt.Sprintf("cannot bind token to object of type %s", stated))
	}
	if to.Kind == "Node" {
		namespace = ""
	}
	if to.Name == "" || len(content.IsPathSegmentName(to.Name)) > 0 {
		return apierrors.NewBadRequest(fmt.Sprintf("cannot bind token to %q, which is not a valid name", to.Name))
	}
	obj, err := c.existing(ctx, resource, namespace, to.Name)
	if err != nil {
		return err
	}
	if to.UID != "" && string(to.UID) != obj.UID {
		return apierrors.NewConflict(schema.GroupResource{Resource: to.Kind}, to.Name, fmt.Errorf(
			"the UID in the bound object reference (%s) does not match the UID in record. The object might have been deleted and then recreated",
			to.UID,
		))
	}
	bound := &auth.Reference{Name: obj.Name, UID: obj.UID}
	switch to.Kind {
	case "Secret":
		holder.Secret = bound
	case "Node":
		holder.Node = bound
	default:
		holder.Pod = bound
		return a.checkPodOf(ctx, c, holder, gjson.GetBytes(obj.Value, "spec"))
	}
	return nil
}

// checkPodOf requires that a Pod runs as the holder's account, and notes the node that it is on.
func (a *Actions) checkPodOf(ctx context.Context, c call, holder *auth.Holder, spec gjson.Result) error {
	if runsAs := spec.Get("serviceAccountName").Str; runsAs != holder.Account.Name {
		return apierrors.NewBadRequest(
			fmt.Sprintf(
				"cannot bind token for serviceaccount %q to pod running with different serviceaccount name.",
				holder.Account.Name,
			),
		)
	}
	name := spec.Get("nodeName").Str
	if name == "" {
		return nil
	}
	holder.Node = &auth.Reference{Name: name}
	node, err := c.view.Get(ctx, kind.BuiltinKey("nodes", "", name))
	if node != nil {
		holder.Node.UID = node.UID
	}
	return err
}

// existing returns an object of the core group, or the answer that there is none.
func (c call) existing(ctx context.Context, resource, namespace, name string) (*storage.Object, error) {
	obj, err := c.view.Get(ctx, kind.BuiltinKey(resource, namespace, name))
	if err == nil && obj == nil {
		err = apierrors.NewNotFound(corev1.Resource(resource), name)
	}
	return obj, err
}
