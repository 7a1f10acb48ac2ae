package certificates

import (
	"context"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

const (
	minSigningSeconds = 600
	// maxRSABits bounds the work of checking a signature, which grows with the square of the key's size.
	maxRSABits = 16384
)

func signingRequests(define.Environment) define.Behavior[signingRequest] {
	return define.Behavior[signingRequest]{
		ValidateName:   define.PathSegmentName,
		Prepare:        recordRequester,
		Validate:       validateSigningRequest,
		PrepareStatus:  prepareSigningStatus,
		ValidateStatus: validateSigningStatus,
		Ignores:        []string{"spec"},
		StatusIgnores:  []string{"status.conditions"},
		Parts: map[string]define.Part[signingRequest]{
			"approval": {Prepare: prepareApproval, Validate: validateConditions, Ignores: "spec status.certificate"},
		},
		Columns: []define.Column[signingRequest]{
			define.NameColumn[signingRequest](),
			define.AgeColumn[signingRequest](),
			define.TextColumn("SignerName", func(r *signingRequest) string { return r.Spec.SignerName }),
			define.TextColumn("Requestor", func(r *signingRequest) string { return r.Spec.Username }),
			define.TextColumn("RequestedDuration", requestedDurationCell),
			define.TextColumn("Condition", conditionCell),
		},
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
	check, spec := check.At("spec"), &request.Spec
	if err := checkRequestPEM(spec.Request); err != nil {
		check.At("request").Invalid(omitted, err.Error())
	}
	validateUsages(check.At("usages"), spec.Usages)
	check.At("signerName").SignerName(spec.SignerName)
	if spec.SignerName == "kubernetes.io/legacy-unknown" {
		check.At("signerName").Invalid(spec.SignerName, "the legacy signer cannot be requested in certificates.k8s.io/v1")
	}
	if seconds := spec.ExpirationSeconds; seconds != nil && *seconds < minSigningSeconds {
		check.At("expirationSeconds").Invalid(*seconds, fmt.Sprintf("must be at least %d seconds", minSigningSeconds))
	}
}

func checkRequestPEM(data []byte) error {
	block, _ := pem.Decode(data)
	if block == nil || block.Type != "CERTIFICATE REQUEST" {
		return errors.New("PEM block type must be CERTIFICATE REQUEST")
	}
	request, err := x509.ParseCertificateRequest(block.Bytes)
	if err != nil {
		return err
	}
	if key, isRSA := request.PublicKey.(*rsa.PublicKey); isRSA && key.N.BitLen() > maxRSABits {
		return fmt.Errorf("the RSA key has %d bits; limit is %d", key.N.BitLen(), maxRSABits)
	}
	return request.CheckSignature()
}

func validateUsages(check *define.Checker, usages []certificatesv1.KeyUsage) {
	if len(usages) == 0 {
		check.Required("")
	}
	known := []certificatesv1.KeyUsage{
		certificatesv1.UsageAny, certificatesv1.UsageCertSign, certificatesv1.UsageClientAuth,
		certificatesv1.UsageCodeSigning, certificatesv1.UsageContentCommitment, certificatesv1.UsageCRLSign,
		certificatesv1.UsageDataEncipherment, certificatesv1.UsageDecipherOnly, certificatesv1.UsageDigitalSignature,
		certificatesv1.UsageEmailProtection, certificatesv1.UsageEncipherOnly, certificatesv1.UsageIPsecEndSystem,
		certificatesv1.UsageIPsecTunnel, certificatesv1.UsageIPsecUser, certificatesv1.UsageKeyAgreement,
		certificatesv1.UsageKeyEncipherment, certificatesv1.UsageMicrosoftSGC, certificatesv1.UsageNetscapeSGC,
		certificatesv1.UsageOCSPSigning, certificatesv1.UsageSMIME, certificatesv1.UsageServerAuth,
		certificatesv1.UsageSigning, certificatesv1.UsageTimestamping,
	}
	seen := map[certificatesv1.KeyUsage]bool{}
	for i, usage := range usages {
		define.OneOf(check.Index(i), usage, known...)
		define.Unique(check.Index(i), seen, usage)
	}
}

func requestedDurationCell(request *signingRequest) string {
	if request.Spec.ExpirationSeconds == nil {
		return define.None
	}
	return duration.HumanDuration(time.Duration(*request.Spec.ExpirationSeconds) * time.Second)
}

func conditionCell(request *signingRequest) string {
	cell := "Pending"
	switch {
	case hasCondition(request, certificatesv1.CertificateDenied):
		cell = "Denied"
	case hasCondition(request, certificatesv1.CertificateApproved):
		cell = "Approved"
	}
	if hasCondition(request, certificatesv1.CertificateFailed) {
		cell += ",Failed"
	}
	if len(request.Status.Certificate) > 0 {
		cell += ",Issued"
	}
	return cell
}
