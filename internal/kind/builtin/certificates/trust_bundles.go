package certificates

import (
	"context"
	"fmt"
	"strings"

	certificatesv1 "k8s.io/api/certificates/v1"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

const maxTrustBundleBytes = 1 << 20

func trustBundles(define.Environment) define.Behavior[trustBundle] {
	return define.Behavior[trustBundle]{
		ValidateName:            define.PathSegmentName, // and what validateBundleName requires
		RequiresResourceVersion: true,
		Validate:                validateTrustBundle,
		Columns: []define.Column[trustBundle]{
			define.NameColumn[trustBundle](),
			define.TextColumn("SignerName", func(b *trustBundle) string { return define.OrNone(b.Spec.SignerName) }),
		},
	}
}

func validateTrustBundle(_ context.Context, check *define.Checker, bundle, old *trustBundle) {
	signer := bundle.Spec.SignerName
	if bundle.Name != "" {
		validateBundleName(check.At("metadata", "name"), bundle.Name, signer)
	}
	if signer != "" {
		check.At("spec", "signerName").SignerName(signer)
	}
	if old != nil {
		check.At("spec", "signerName").Immutable(signer, old.Spec.SignerName)
	}
	validateAnchors(check.At("spec", "trustBundle"), &bundle.Spec)
}

// validateBundleName keeps each signer's bundles under its own prefix, which for example.com/a is example.com:a:.
func validateBundleName(check *define.Checker, name, signer string) {
	prefix := ""
	if signer != "" {
		prefix = strings.ReplaceAll(signer, "/", ":") + ":"
	}
	if rest, found := strings.CutPrefix(name, prefix); found {
		check.Invalid(name, metavalidation.NameIsDNSSubdomain(rest, false)...)
	} else {
		check.Invalid(name, fmt.Sprintf("must start with %q, as the signer is %q", prefix, signer))
	}
}

func validateAnchors(check *define.Checker, spec *certificatesv1.ClusterTrustBundleSpec) {
	if !check.MaxBytes(spec.TrustBundle, maxTrustBundleBytes) {
		return
	}
	anchors, err := parseCertificates([]byte(spec.TrustBundle))
	if err != nil {
		check.Invalid(omitted, err.Error())
	}
	seen := map[string]bool{}
	for i, anchor := range anchors {
		if !anchor.BasicConstraintsValid || !anchor.IsCA {
			check.Invalid(omitted, fmt.Sprintf("certificate %d is not that of a CA", i))
		}
		if seen[string(anchor.Raw)] {
			check.Invalid(omitted, fmt.Sprintf("certificate %d repeats an earlier one", i))
		}
		seen[string(anchor.Raw)] = true
	}
}
