package auth

import (
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"time"
)

// ClientUntil returns the credentials of a user, which expire at a given time.
func (a *Authority) ClientUntil(name string, groups []string, expires time.Time) (Pair, error) {
	return a.issue(&x509.Certificate{
		Subject:     pkix.Name{CommonName: name, Organization: groups},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}, expires)
}

// Sign returns, in PEM, a client certificate with the subject, the names and the key of a request.
func (a *Authority) Sign(request *x509.CertificateRequest, usage x509.KeyUsage, from, until time.Time) ([]byte, error) {
	der, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		Subject: request.Subject, NotBefore: from, NotAfter: until,
		DNSNames: request.DNSNames, IPAddresses: request.IPAddresses, EmailAddresses: request.EmailAddresses, URIs: request.URIs,
		KeyUsage: usage, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}, BasicConstraintsValid: true,
	}, a.certificate, request.PublicKey, a.key)
	if err != nil {
		return nil, err
	}
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), nil
}

// endorse cross-signs a later authority, so that a client which trusts only a accepts its certificates until a time.
func (a *Authority) endorse(successor *Authority, until time.Time) ([]byte, error) {
	root := successor.certificate
	return x509.CreateCertificate(rand.Reader, &x509.Certificate{
		RawSubject: root.RawSubject, SubjectKeyId: root.SubjectKeyId, NotBefore: root.NotBefore, NotAfter: until,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: root.KeyUsage,
	}, a.certificate, root.PublicKey, a.key)
}
