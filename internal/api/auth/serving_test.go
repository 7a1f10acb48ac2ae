package auth

import (
	"crypto/x509"
	"testing"
	"testing/synctest"
	"time"
)

func TestTheServingCertificateStaysValidForYears(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		authority, err := NewAuthority()
		if err != nil {
			t.Fatal(err)
		}
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(authority.PEM)
		keys := &Keys{authorities: []*Authority{authority}}
		serving := NewServingCertificate([]string{"api.example.com"})
		issued := map[string]bool{}
		const month = 30 * 24 * time.Hour
		for months := range 60 {
			certificate, err := serving.Get(keys)
			if err != nil {
				t.Fatal(err)
			}
			issued[certificate.Leaf.SerialNumber.String()] = true
			options := x509.VerifyOptions{Roots: roots, DNSName: "api.example.com", CurrentTime: time.Now().Add(month)}
			if _, err := certificate.Leaf.Verify(options); err != nil {
				t.Fatalf("after %d months: %v", months, err)
			}
			time.Sleep(month) // on the bubble's clock
		}
		if len(issued) != 4 {
			t.Errorf("%d certificates were issued in five years, want 4", len(issued))
		}
	})
}
