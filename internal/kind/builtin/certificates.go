package builtin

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
)

type signingRequest = certificatesv1.CertificateSigningRequest

func certificateRequests() row {
	return define(names{
		version: certificatesv1.SchemeGroupVersion, resource: "certificatesigningrequests", short: []string{"csr"}, status: true,
		extra: []kind.Subresource{writable("approval")}, fields: map[string]string{"spec.signerName": ""},
	}, func(Environment) behavior[signingRequest] {
		return behavior[signingRequest]{
			name: pathName, prepare: recordRequester, validate: validateSigningRequest, partsIgnore: "spec",
			validateStatus: func(_ context.Context, _ *checker, request, old *signingRequest) {
				// Only the approval subresource decides.
				others := slices.DeleteFunc(request.Status.Conditions, isVerdict)
				request.Status.Conditions = append(slices.DeleteFunc(slices.Clone(old.Status.Conditions), not(isVerdict)), others...)
				dateConditions(request)
			},
			parts: map[string]func(*checker, *signingRequest, *signingRequest){"approval": func(_ *checker, request, old *signingRequest) {
				request.Spec, request.Status.Certificate = old.Spec, old.Status.Certificate
				dateConditions(request)
			}},
			columns: []column[signingRequest]{
				nameColumn[signingRequest](), ageColumn[signingRequest](),
				text("SignerName", func(r *signingRequest) string { return r.Spec.SignerName }),
				text("Requestor", func(r *signingRequest) string { return r.Spec.Username }),
				text("RequestedDuration", func(r *signingRequest) string {
					if r.Spec.ExpirationSeconds == nil {
						return none
					}
					return duration.HumanDuration(time.Duration(*r.Spec.ExpirationSeconds) * time.Second)
				}),
				text("Condition", func(r *signingRequest) string {
					state := cmp.Or(joined(r.Status.Conditions, func(c certificatesv1.CertificateSigningRequestCondition) string { return string(c.Type) }), "Pending")
					if len(r.Status.Certificate) > 0 {
						state += ",Issued"
					}
					return state
				}),
			},
		}
	})
}

func not[T any](holds func(T) bool) func(T) bool { return func(value T) bool { return !holds(value) } }

func isVerdict(condition certificatesv1.CertificateSigningRequestCondition) bool {
	return condition.Type == certificatesv1.CertificateApproved || condition.Type == certificatesv1.CertificateDenied
}

func dateConditions(request *signingRequest) {
	for i := range request.Status.Conditions {
		orDefault(&request.Status.Conditions[i].LastUpdateTime, metav1.Now())
		orDefault(&request.Status.Conditions[i].LastTransitionTime, metav1.Now())
	}
}

// recordRequester writes down who asked, which a signer relies on and a client cannot set.
func recordRequester(_ context.Context, request, old *signingRequest, by user.Info) error {
	spec := &request.Spec
	if old != nil {
		*spec = old.Spec
		return nil
	}
	spec.Username, spec.UID, spec.Groups, spec.Extra = by.GetName(), by.GetUID(), by.GetGroups(), map[string]certificatesv1.ExtraValue{}
	for key, values := range by.GetExtra() {
		spec.Extra[key] = values
	}
	return nil
}

func validateSigningRequest(_ context.Context, check *checker, request, _ *signingRequest) {
	check.at("spec", "signerName").present(request.Spec.SignerName)
	if len(request.Spec.Usages) == 0 {
		check.at("spec", "usages").required("")
	}
	if block, _ := pem.Decode(request.Spec.Request); block == nil || block.Type != "CERTIFICATE REQUEST" {
		check.at("spec", "request").invalid(request.Spec.Request, "PEM block type must be CERTIFICATE REQUEST")
	} else if _, err := x509.ParseCertificateRequest(block.Bytes); err != nil {
		check.at("spec", "request").invalid(request.Spec.Request, err.Error())
	}
}
