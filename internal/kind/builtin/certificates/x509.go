package certificates

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
)

// omitted is what an error shows in place of PEM or DER, which may be long, or a private key sent by mistake.
const omitted = "<value omitted>"

// parseCertificates reads PEM blocks that must all be certificates without headers, and skips the text around them.
func parseCertificates(data []byte) ([]*x509.Certificate, error) {
	var certificates []*x509.Certificate
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		position := len(certificates)
		if block.Type != "CERTIFICATE" {
			return nil, fmt.Errorf("PEM block %d is a %q, and not a CERTIFICATE", position, block.Type)
		}
		if len(block.Headers) > 0 {
			return nil, fmt.Errorf("PEM block %d has headers", position)
		}
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, fmt.Errorf("PEM block %d: %w", position, err)
		}
		certificates = append(certificates, certificate)
	}
	if len(certificates) == 0 {
		return nil, errors.New("must contain at least one CERTIFICATE PEM block")
	}
	return certificates, nil
}
