package admission

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"slices"
	"strings"

	certificatesv1 "k8s.io/api/certificates/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/coracle/coracle/internal/bounds"
)

type signingRequest = certificatesv1.CertificateSigningRequest

// authorizeApproval lets only those approve or deny a request who may do so for its signer.
func (e *Environment) authorizeApproval(ctx context.Context, review *Review) error {
	_, old := written[*signingRequest](review, "approval")
	if old == nil {
		return nil
	}
	if allowed, err := e.allowsForSigner(ctx, review, "approve", old.Spec.SignerName); allowed || err != nil {
		return err
	}
	return review.Forbid(fmt.Errorf("user not permitted to approve requests with signerName %q", old.Spec.SignerName))
}

// authorizeSigning lets only a request's signer set its certificate and its conditions.
func (e *Environment) authorizeSigning(ctx context.Context, review *Review) error {
	request, old := written[*signingRequest](review, "status")
	if old == nil || equality.Semantic.DeepEqual(request.Status, old.Status) {
		return nil
	}
	if allowed, err := e.allowsForSigner(ctx, review, "sign", old.Spec.SignerName); allowed || err != nil {
		return err
	}
	return review.Forbid(fmt.Errorf("user not permitted to sign requests with signerName %q", old.Spec.SignerName))
}

// authorizePodCertificate lets only the signer of a PodCertificateRequest change its status.
func (e *Environment) authorizePodCertificate(ctx context.Context, review *Review) error {
	request, old := written[*certificatesv1.PodCertificateRequest](review, "status")
	if old == nil || equality.Semantic.DeepEqual(request.Status, old.Status) {
		return nil
	}
	if allowed, err := e.allowsForSigner(ctx, review, "sign", old.Spec.SignerName); allowed || err != nil {
		return err
	}
	reason := fmt.Sprintf("user %q is not permitted to sign for the signer %q", review.User.GetName(), old.Spec.SignerName)
	refusal := field.Forbidden(field.NewPath("spec", "signerName"), reason)
	return bounds.Invalid(review.Kind.GroupKind(), review.Name, field.ErrorList{refusal})
}

// authorizeAttestation lets only those write a signer's trust bundle who may attest for that signer.
func (e *Environment) authorizeAttestation(ctx context.Context, review *Review) error {
	bundle, _ := written[*certificatesv1.ClusterTrustBundle](review, "")
	if bundle == nil || bundle.Spec.SignerName == "" || OnlyOwnershipChanges(bundle, review.Old) {
		return nil
	}
	if allowed, err := e.allowsForSigner(ctx, review, "attest", bundle.Spec.SignerName); allowed || err != nil {
		return err
	}
	return review.Forbid(fmt.Errorf("user not permitted to attest for signerName %q", bundle.Spec.SignerName))
}

// allowsForSigner reports whether the user has a verb on a signer, or on all the signers of its domain.
func (e *Environment) allowsForSigner(ctx context.Context, review *Review, verb, signer string) (bool, error) {
	domain, _, _ := strings.Cut(signer, "/")
	onSigner := authorizer.AttributesRecord{
		Verb: verb, APIGroup: certificatesv1.GroupName, APIVersion: "*", Resource: "signers", Name: signer,
	}
	onDomain := onSigner
	onDomain.Name = domain + "/*"
	return e.allows(ctx, review, onSigner, onDomain)
}

// restrictCertificateSubject refuses a request for a client certificate that no role could restrain.
func restrictCertificateSubject(_ context.Context, review *Review) error {
	request := created[*signingRequest](review)
	if request == nil || request.Spec.SignerName != certificatesv1.KubeAPIServerClientSignerName {
		return nil
	}
	var encoded []byte
	if block, _ := pem.Decode(request.Spec.Request); block != nil {
		encoded = block.Bytes
	}
	parsed, err := x509.ParseCertificateRequest(encoded)
	switch {
	case err != nil:
		return review.Forbid(fmt.Errorf("failed to parse CSR: %w", err))
	case slices.Contains(parsed.Subject.Organization, user.SystemPrivilegedGroup):
		return review.Forbid(
			fmt.Errorf("use of %s signer with %s group is not allowed", request.Spec.SignerName, user.SystemPrivilegedGroup))
	}
	return nil
}
