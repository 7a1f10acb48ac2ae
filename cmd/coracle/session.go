package main

import (
	"crypto/rand"
	"net/http"

	"k8s.io/client-go/rest"

	"github.com/coracle/coracle/internal/api/audit"
)

// nameSession marks all requests as those of one run, as kubectl does, so that undo -f can tell it from the run before.
func nameSession(config *rest.Config) {
	session := rand.Text()
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return sessionTransport{next: next, session: session} })
}

type sessionTransport struct {
	next    http.RoundTripper
	session string
}

func (t sessionTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set(audit.SessionHeader, t.session)
	return t.next.RoundTrip(request)
}
