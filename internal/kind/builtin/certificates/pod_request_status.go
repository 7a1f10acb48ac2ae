package certificates

import (
	"context"
	"crypto"
	"crypto/x509"
	"fmt"
	"net/mail"
	"slices"
	"strings"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

const (
	maxChainBytes = 100 * 1024
	// maxClockSkew is how far from now a new certificate may begin.
	maxClockSkew = 5 * time.Minute
	// refreshMargin is the least time between the refresh of a certificate and either end of its lifetime.
	refreshMargin = 10 * time.Minute
)

// outcomes are the conditions that end a request.
func outcomes() []string {
	return []string{
		certificatesv1.PodCertificateRequestConditionTypeIssued,
		certificatesv1.PodCertificateRequestConditionTypeDenied,
		certificatesv1.PodCertificateRequestConditionTypeFailed,
	}
}

// outcomeOf returns the condition that has ended a request, or "" while it is pending.
func outcomeOf(request *podRequest) string {
	for _, condition := range request.Status.Conditions {
		if slices.Contains(outcomes(), condition.Type) && condition.Status == metav1.ConditionTrue {
			return condition.Type
		}
	}
	return ""
}

// validatePodRequestStatus allows one change to the status: from pending to an outcome.
func validatePodRequestStatus(_ context.Context, check *define.Checker, request, old *podRequest) {
	check, status := check.At("status"), request.Status
	validateOutcomeConditions(check.At("conditions"), status.Conditions)
	if len(check.Errors()) > 0 || define.Equal(status, old.Status) {
		return
	}
	switch outcome := outcomeOf(request); {
	case outcomeOf(old) != "":
		check.Invalid(omitted, "field is immutable once the request is issued, denied or failed")
	case outcome == "":
		check.Invalid(omitted, "may change only together with a condition that issues, denies or fails the request")
	case outcome == certificatesv1.PodCertificateRequestConditionTypeIssued:
		validateIssued(check, request)
	case !define.Equal(status, certificatesv1.PodCertificateRequestStatus{Conditions: status.Conditions}):
		check.Invalid(omitted, "must have nothing but conditions when the request is denied or failed")
	}
}

func validateOutcomeConditions(check *define.Checker, conditions []metav1.Condition) {
	ended := false
	for i, condition := range conditions {
		at := check.At(fmt.Sprintf("[%d]", i)) // Kubernetes has a dot before the index here
		at.Add(metav1validation.ValidateCondition(condition, at.Path)...)
		define.OneOf(at.At("type"), condition.Type, outcomes()...)
		if !slices.Contains(outcomes(), condition.Type) {
			continue
		}
		if ended {
			at.At("type").Invalid(condition.Type, "there may be only one of the conditions Issued, Denied and Failed")
		}
		ended = true
		define.OneOf(at.At("status"), condition.Status, metav1.ConditionTrue)
	}
}

func validateIssued(check *define.Checker, request *podRequest) {
	at := check.At("certificateChain")
	if !at.MaxBytes(request.Status.CertificateChain, maxChainBytes) {
		return
	}
	chain, err := parseCertificates([]byte(request.Status.CertificateChain))
	if err != nil {
		at.Invalid(omitted, err.Error())
		return
	}
	leaf := chain[0]
	validateSubjectNames(at, leaf)
	if !certifiesStub(leaf, request.Spec.StubPKCS10Request) {
		at.Invalid(omitted, "the first certificate is not for the public key of spec.stubPKCS10Request")
	}
	lifetime, longest := leaf.NotAfter.Sub(leaf.NotBefore), time.Duration(*request.Spec.MaxExpirationSeconds)*time.Second
	if lifetime < minPodLifetime*time.Second || lifetime > longest {
		at.Invalid(lifetime.String(), fmt.Sprintf("the certificate's lifetime must be from 1h to %s", longest))
	}
	validateIssuedTimes(check, request, leaf)
}

func validateSubjectNames(check *define.Checker, leaf *x509.Certificate) {
	for _, name := range leaf.DNSNames {
		if slices.Contains(strings.Split(name, "."), "") {
			check.Invalid(name, "the certificate has a DNS name with an empty label")
		}
	}
	for _, address := range leaf.EmailAddresses {
		if _, err := mail.ParseAddress(address); err != nil {
			check.Invalid(address, "the certificate has a malformed email address")
		}
	}
}

func certifiesStub(leaf *x509.Certificate, stub []byte) bool {
	request, err := x509.ParseCertificateRequest(stub)
	if err != nil {
		return false
	}
	key, canCompare := request.PublicKey.(interface{ Equal(crypto.PublicKey) bool })
	return canCompare && key.Equal(leaf.PublicKey)
}

func validateIssuedTimes(check *define.Checker, request *podRequest, leaf *x509.Certificate) {
	status := &request.Status
	validateCertificateTime(check.At("notBefore"), status.NotBefore, leaf.NotBefore)
	validateCertificateTime(check.At("notAfter"), status.NotAfter, leaf.NotAfter)
	if time.Since(leaf.NotBefore).Abs() > maxClockSkew {
		check.At("notBefore").Invalid(leaf.NotBefore, fmt.Sprintf("must be within %s of now", maxClockSkew))
	}
	switch at, refresh := check.At("beginRefreshAt"), status.BeginRefreshAt; {
	case refresh == nil:
		at.Required("")
	case refresh.Sub(leaf.NotBefore) < refreshMargin || leaf.NotAfter.Sub(refresh.Time) < refreshMargin:
		at.Invalid(refresh.Time, fmt.Sprintf("must be at least %s after notBefore and before notAfter", refreshMargin))
	}
}

func validateCertificateTime(check *define.Checker, stated *metav1.Time, actual time.Time) {
	if stated == nil {
		check.Required("")
	} else if !stated.Time.Equal(actual) {
		check.Invalid(stated.Time, "must be the time in the first certificate, "+actual.Format(time.RFC3339))
	}
}
