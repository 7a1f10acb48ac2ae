package certificates

import (
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rsa"
	"crypto/x509"
	"fmt"
	"strings"

	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// The bounds on the lifetime of a Pod's certificate, in seconds.
const (
	hour               = 3600
	day                = 24 * hour
	minPodLifetime     = hour
	maxPodLifetime     = 91 * day
	maxBuiltinLifetime = day
)

const (
	maxUIDBytes  = 128
	maxStubBytes = 10 * 1024
)

func podRequests(define.Environment) define.Behavior[podRequest] {
	return define.Behavior[podRequest]{
		RequiresResourceVersion: true,
		Defaults:                func(r *podRequest) { define.OrNew(&r.Spec.MaxExpirationSeconds, day) },
		Validate:                validatePodRequest,
		PrepareStatus:           func(r, old *podRequest) { metav1.ResetObjectMetaForStatus(r, old) },
		ValidateStatus:          validatePodRequestStatus,
		Columns: []define.Column[podRequest]{
			define.NameColumn[podRequest](),
			define.TextColumn("PodName", func(r *podRequest) string { return r.Spec.PodName }),
			define.TextColumn("ServiceAccountName", func(r *podRequest) string { return r.Spec.ServiceAccountName }),
			define.TextColumn("NodeName", func(r *podRequest) string { return string(r.Spec.NodeName) }),
			define.TextColumn("SignerName", func(r *podRequest) string { return r.Spec.SignerName }),
			define.TextColumn("State", func(r *podRequest) string { return cmp.Or(outcomeOf(r), "Pending") }),
			define.TextColumn("UnverifiedUserAnnotations", func(r *podRequest) string {
				return labels.FormatLabels(r.Spec.UnverifiedUserAnnotations)
			}).Wide(),
		},
	}
}

func validatePodRequest(_ context.Context, check *define.Checker, request, old *podRequest) {
	check, spec := check.At("spec"), &request.Spec
	if old != nil {
		check.Immutable(*spec, old.Spec)
		return
	}
	check.At("signerName").SignerName(spec.SignerName)
	validateReference(check, "pod", spec.PodName, spec.PodUID)
	validateReference(check, "serviceAccount", spec.ServiceAccountName, spec.ServiceAccountUID)
	validateReference(check, "node", string(spec.NodeName), spec.NodeUID)
	longest := int32(maxPodLifetime)
	if isBuiltinSigner(spec.SignerName) {
		longest = maxBuiltinLifetime
	}
	if seconds := *spec.MaxExpirationSeconds; seconds < minPodLifetime || seconds > longest {
		check.At("maxExpirationSeconds").Invalid(seconds, fmt.Sprintf("must be from %d to %d", minPodLifetime, longest))
	}
	validateStub(check.At("stubPKCS10Request"), spec.StubPKCS10Request)
	validateUserAnnotations(check.At("unverifiedUserAnnotations"), spec.UnverifiedUserAnnotations)
}

// validateReference checks the two fields, such as podName and podUID, that identify an object.
func validateReference(check *define.Checker, of, name string, uid types.UID) {
	check.At(of + "Name").NameIfSet(&name)
	if uid == "" {
		check.At(of+"UID").Invalid(uid, "must not be empty")
	}
	check.At(of+"UID").MaxBytes(string(uid), maxUIDBytes)
}

func isBuiltinSigner(signer string) bool {
	domain, _, _ := strings.Cut(signer, "/")
	return domain == "kubernetes.io" || strings.HasSuffix(domain, ".kubernetes.io")
}

func validateStub(check *define.Checker, stub []byte) {
	if !check.NotEmpty(string(stub)) || !check.MaxBytes(string(stub), maxStubBytes) {
		return
	}
	request, err := x509.ParseCertificateRequest(stub)
	switch {
	case err != nil:
		check.Invalid(omitted, "must be a PKCS#10 request in DER: "+err.Error())
	case !isSupportedKey(request.PublicKey):
		check.Invalid(omitted, "the key must be RSA of 3072 or 4096 bits, ECDSA on P-256, P-384 or P-521, or Ed25519")
	case request.CheckSignature() != nil:
		check.Invalid(omitted, "the signature does not match the key")
	}
}

func isSupportedKey(key any) bool {
	switch key := key.(type) {
	case *rsa.PublicKey:
		return key.Size()*8 == 3072 || key.Size()*8 == 4096
	case *ecdsa.PublicKey:
		return key.Curve == elliptic.P256() || key.Curve == elliptic.P384() || key.Curve == elliptic.P521()
	case ed25519.PublicKey:
		return true
	}
	return false
}

func validateUserAnnotations(check *define.Checker, annotations map[string]string) {
	for key := range annotations {
		check.Add(validation.IsDomainPrefixedKey(check.Path, strings.ToLower(key))...)
	}
	if metavalidation.ValidateAnnotationsSize(annotations) != nil {
		check.Add(field.TooLong(check.Path, "", metavalidation.TotalAnnotationSizeLimitB))
	}
}
