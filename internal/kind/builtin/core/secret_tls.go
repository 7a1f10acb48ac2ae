package core

import (
	"crypto/tls"
	"encoding/asn1"
	"encoding/pem"
	"math/big"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Parsing an RSA key can take a time that grows with the cube of its first prime's size, and with the square
// of its other numbers'. These limits leave room for a key of 8,192 bits.
const (
	maxCheckedKeyBytes  = 8 << 10
	maxCheckedPrimeBits = 4096
)

// secretWarnings tells of a TLS Secret that does not hold a certificate with its key.
func secretWarnings(secret, _ *corev1.Secret) []string {
	key := secret.Data[corev1.TLSPrivateKeyKey]
	if secret.Type != corev1.SecretTypeTLS || isCostlyKey(key) {
		return nil
	}
	if _, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], key); err != nil {
		return []string{err.Error()}
	}
	return nil
}

// isCostlyKey looks at the first private key in PEM, which is the one that package tls parses.
func isCostlyKey(text []byte) bool {
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "PRIVATE KEY" || strings.HasSuffix(block.Type, " PRIVATE KEY") {
			return len(block.Bytes) > maxCheckedKeyBytes || rsaPrimeBits(block.Bytes) > maxCheckedPrimeBits
		}
	}
	return false
}

// rsaPrimeBits returns the size of the first prime of a key in PKCS #1 or #8, or 0 if it is not an RSA key.
func rsaPrimeBits(der []byte) int {
	var pkcs8 struct {
		Version   int
		Algorithm asn1.RawValue
		Key       []byte
	}
	if _, err := asn1.Unmarshal(der, &pkcs8); err == nil {
		der = pkcs8.Key
	}
	var pkcs1 struct{ Version, N, E, D, P *big.Int }
	if _, err := asn1.Unmarshal(der, &pkcs1); err != nil {
		return 0
	}
	return pkcs1.P.BitLen()
}
