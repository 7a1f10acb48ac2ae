package coracle

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"

	"k8s.io/client-go/util/cert"

	"github.com/coracle/coracle/internal/textfile"
)

// readPEM returns the text of a file whose blocks are all whole. Package pem passes over a block that is cut
// off, damaged or behind a byte order mark, which would drop an authority or a link of a chain with no error.
func readPEM(path string) ([]byte, error) {
	const maxMiB = 16
	text, err := textfile.Read(path, maxMiB)
	if err != nil {
		return nil, err
	}
	text = bytes.ReplaceAll(text, []byte("\ufeff"), nil) // files that were joined have a mark each
	begun, whole := 0, 0
	for line := range bytes.Lines(text) {
		if bytes.HasPrefix(line, []byte("-----BEGIN")) {
			begun++
		}
	}
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		whole++
	}
	if whole < begun {
		return nil, fmt.Errorf("%s has a PEM block that is cut off or damaged", path)
	}
	return text, nil
}

func readAuthorities(path string) (*x509.CertPool, error) {
	text, err := readPEM(path)
	if err != nil {
		return nil, err
	}
	roots, err := cert.NewPoolFromBytes(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return roots, nil
}

func readKeyPair(certificatePath, keyPath string) (tls.Certificate, error) {
	chain, err := readPEM(certificatePath)
	if err != nil {
		return tls.Certificate{}, err
	}
	key, err := readPEM(keyPath)
	if err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair(chain, key)
}
