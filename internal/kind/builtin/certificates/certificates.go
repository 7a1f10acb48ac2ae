// Package certificates defines the kinds of the API group certificates.k8s.io.
package certificates

import (
	"cmp"
	"context"
	"crypto/x509"
	"encoding/pem"
	"slices"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/kind/builtin/define"
)

type signingRequest = certificatesv1.CertificateSigningRequest

// Kinds returns the group's kinds.
func Kinds() []define.Row {
	return []define.Row{certificateRequests()}
}

func certificateRequests() define.Row {
	return define.Kind(define.Names{
		Version:      certificatesv1.SchemeGroupVersion,
		Resource:     "certificatesigningrequests",
		ShortNames:   []string{"csr"},
		Status:       true,
		Subresources: []kind.Subresource{define.WritableSubresource("approval")},
		Fields:       map[string]string{"spec.signerName": ""},
	}, func(define.Environment) define.Behavior[signingRequest] {
		return define.Behavior[signingRequest]{
			ValidateName:  define.PathSegmentName,
			Prepare:       recordRequester,
			Validate:      validateSigningRequest,
			PrepareStatus: prepareStatus,
			Parts: map[string]define.Part[signingRequest]{
				"approval": {Prepare: prepareApproval, Ignores: "spec"},
			},
			Columns: []define.Column[signingRequest]{
				define.NameColumn[signingRequest](), define.AgeColumn[signingRequest](),
				define.TextColumn("SignerName", func(r *signingRequest) string { return r.Spec.SignerName }),
				define.TextColumn("Requestor", func(r *signingRequest) string { return r.Spec.Username }),
				define.TextColumn("RequestedDuration", func(r *signingRequest) string {
					if r.Spec.ExpirationSeconds == nil {
						return define.None
					}
					return duration.HumanDuration(time.Duration(*r.Spec.ExpirationSeconds) * time.Second)
				}),
				define.TextColumn("Condition", func(r *signingRequest) string {
					state := cmp.Or(define.JoinFunc(r.Status.Conditions,
						func(c certificatesv1.CertificateSigningRequestCondition) string { return string(c.Type) }),
						"Pending")
					if len(r.Status.Certificate) > 0 {
						state += ",Issued"
					}
					return state
				}),
			},
		}
	})
}

// prepareStatus keeps the old Approved and Denied conditions, which only the approval subresource may change.
func prepareStatus(request, old *signingRequest) {
	decisions := slices.DeleteFunc(slices.Clone(old.Status.Conditions), not(isApprovalOrDenial))
	request.Status.Conditions = slices.Concat(decisions, slices.DeleteFunc(request.Status.Conditions, isApprovalOrDenial))
	defaultConditionTimes(request)
}

func prepareApproval(request, old *signingRequest) {
	request.Spec, request.Status.Certificate = old.Spec, old.Status.Certificate
	defaultConditionTimes(request)
}

func not[T any](holds func(T) bool) func(T) bool { return func(value T) bool { return !holds(value) } }

func isApprovalOrDenial(condition certificatesv1.CertificateSigningRequestCondition) bool {
	return condition.Type == certificatesv1.CertificateApproved || condition.Type == certificatesv1.CertificateDenied
}

func defaultConditionTimes(request *signingRequest) {
	for i := range request.Status.Conditions {
		define.OrDefault(&request.Status.Conditions[i].LastUpdateTime, metav1.Now())
		define.OrDefault(&request.Status.Conditions[i].LastTransitionTime, metav1.Now())
	}
}

// recordRequester copies the authenticated user into the spec. Signers rely on it, so a client cannot set it.
func recordRequester(_ context.Context, request, old *signingRequest, by user.Info) error {
	spec := &request.Spec
	if old != nil {
		*spec = old.Spec
		return nil
	}
	spec.Username = by.GetName()
	spec.UID = by.GetUID()
	spec.Groups = by.GetGroups()
	spec.Extra = map[string]certificatesv1.ExtraValue{}
	for key, values := range by.GetExtra() {
		spec.Extra[key] = values
	}
	return nil
}

func validateSigningRequest(_ context.Context, check *define.Checker, request, _ *signingRequest) {
	check.At("spec", "signerName").NotEmpty(request.Spec.SignerName)
	if len(request.Spec.Usages) == 0 {
		check.At("spec", "usages").Required("")
	}
	if block, _ := pem.Decode(request.Spec.Request); block == nil || block.Type != "CERTIFICATE REQUEST" {
		check.At("spec", "request").Invalid(request.Spec.Request, "PEM block type must be CERTIFICATE REQUEST")
	} else if _, err := x509.ParseCertificateRequest(block.Bytes); err != nil {
		check.At("spec", "request").Invalid(request.Spec.Request, err.Error())
	}
}
