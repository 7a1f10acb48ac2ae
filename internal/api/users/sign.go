package users

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/internal/api/auth"
	"github.com/coracle/coracle/internal/storage/view"
)

// The times of a signed request, which are those of kube-controller-manager's defaults.
const (
	signedLifetime = 365 * 24 * time.Hour
	// A certificate starts backdate before its signing. That counts against its lifetime, unless that is short.
	backdate      = 5 * time.Minute
	shortLifetime = 8 * time.Hour
)

// UnsignableError says why a request will never be signed.
type UnsignableError struct{ error }

func unsignable(format string, args ...any) error {
	return UnsignableError{fmt.Errorf(format, args...)}
}

// Signs reports whether the requests of a signer are for client certificates from the store's authority.
func Signs(signer string) bool {
	return signer == certificatesv1.KubeAPIServerClientSignerName || signer == certificatesv1.KubeAPIServerClientKubeletSignerName
}

// Sign returns the certificate for an approved request, in PEM, once it is listed in its user's record.
// It first calls deliverable with it, so that a certificate which cannot be handed over is not listed.
func (r *Registry) Sign(
	ctx context.Context, csr *certificatesv1.CertificateSigningRequest, deliverable func(certificate []byte) error,
) ([]byte, error) {
	block, _ := pem.Decode(csr.Spec.Request)
	if block == nil {
		return nil, unsignable("the request is not in PEM")
	}
	request, err := x509.ParseCertificateRequest(block.Bytes)
	if err != nil {
		return nil, UnsignableError{err}
	}
	usage, err := checkRequest(csr.Spec, request)
	if err != nil {
		return nil, err
	}
	from, until := validity(csr.Spec.ExpirationSeconds)
	listed := auth.Certificate{
		Groups: request.Subject.Organization, Issued: from.Add(backdate), Expires: until, IssuedBy: "csr/" + csr.Name,
		RequestKey: auth.Fingerprint(request.RawSubjectPublicKeyInfo),
	}
	var signed []byte
	sign := func(_ view.View, d *draft) (err error) {
		// An undo or a restore can bring back an approved request, which must not bring back its revoked holder.
		if slices.Contains(d.RevokedKeys, listed.RequestKey) {
			return unsignable("the key of this request has been revoked; make a new key")
		}
		if csr.CreationTimestamp.Time.Before(d.Revoked.Truncate(time.Second)) {
			return unsignable("the user %q has been revoked since this request was made", d.name)
		}
		if signed, err = d.keys.Authority().Sign(request, usage, from, until); err != nil {
			return UnsignableError{err}
		}
		listed.Authority, listed.Fingerprint = d.keys.Authority().ID, auth.Fingerprint(auth.Pair{Certificate: signed}.DER())
		if d.list(listed) != nil {
			return UnsignableError{errTooManyCertificates}
		}
		return deliverable(signed)
	}
	if request.Subject.CommonName == "" {
		return r.signNameless(ctx, request, usage, from, until)
	}
	_, err = r.edit(ctx, r.OwnRequest(), "sign", request.Subject.CommonName, sign)
	return signed, err
}

// signNameless lists nothing, as a certificate with no common name authenticates nobody.
func (r *Registry) signNameless(
	ctx context.Context, request *x509.CertificateRequest, usage x509.KeyUsage, from, until time.Time,
) ([]byte, error) {
	keys, err := r.Guard.Keyring.At(ctx, r.Resources.Cache.Latest())
	if err != nil {
		return nil, err
	}
	signed, err := keys.Authority().Sign(request, usage, from, until)
	if err != nil {
		return nil, UnsignableError{err}
	}
	return signed, nil
}

func validity(expirationSeconds *int32) (from, until time.Time) {
	lifetime := signedLifetime
	if expirationSeconds != nil {
		lifetime = min(lifetime, time.Duration(*expirationSeconds)*time.Second)
	}
	from = now().Add(-backdate)
	if lifetime < shortLifetime {
		lifetime += backdate
	}
	return from, from.Add(lifetime)
}

// checkRequest applies the rules of the request's signer, and returns the usage of its key.
func checkRequest(spec certificatesv1.CertificateSigningRequestSpec, request *x509.CertificateRequest) (usage x509.KeyUsage, _ error) {
	if len(request.Subject.CommonName) > maxRecordedName {
		return 0, unsignable("the common name is longer than %d bytes", maxRecordedName)
	}
	if spec.SignerName == certificatesv1.KubeAPIServerClientKubeletSignerName {
		if err := checkKubeletRequest(spec.Usages, request); err != nil {
			return 0, UnsignableError{err}
		}
	}
	for _, asked := range spec.Usages {
		switch asked {
		case certificatesv1.UsageDigitalSignature:
			usage |= x509.KeyUsageDigitalSignature
		case certificatesv1.UsageKeyEncipherment:
			usage |= x509.KeyUsageKeyEncipherment
		case certificatesv1.UsageClientAuth:
		default:
			return 0, unsignable("invalid usage for client certificate: %s", asked)
		}
	}
	if !slices.Contains(spec.Usages, certificatesv1.UsageClientAuth) {
		return 0, unsignable("missing required usage for client certificate: %s", certificatesv1.UsageClientAuth)
	}
	return usage, nil
}

func checkKubeletRequest(usages []certificatesv1.KeyUsage, request *x509.CertificateRequest) error {
	allowed := sets.New(certificatesv1.UsageClientAuth, certificatesv1.UsageDigitalSignature, certificatesv1.UsageKeyEncipherment)
	// Key encipherment is optional, as only RSA keys have it.
	asked := sets.New(usages...).Insert(certificatesv1.UsageKeyEncipherment)
	const alternativeNames, nodePrefix = "%s subjectAltNames are not allowed", "system:node:"
	switch {
	case !slices.Equal(request.Subject.Organization, []string{user.NodesGroup}):
		return errors.New("subject organization is not " + user.NodesGroup)
	case len(request.DNSNames) > 0:
		return fmt.Errorf(alternativeNames, "DNS")
	case len(request.EmailAddresses) > 0:
		return fmt.Errorf(alternativeNames, "Email")
	case len(request.IPAddresses) > 0:
		return fmt.Errorf(alternativeNames, "IP")
	case len(request.URIs) > 0:
		return fmt.Errorf(alternativeNames, "URI")
	case !strings.HasPrefix(request.Subject.CommonName, nodePrefix):
		return fmt.Errorf("subject common name does not begin with %s", nodePrefix)
	case !asked.Equal(allowed):
		return fmt.Errorf("usages did not match %v", sets.List(allowed))
	}
	return nil
}
