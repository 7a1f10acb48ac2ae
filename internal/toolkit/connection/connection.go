// Package connection gives many clients one connection to an API server.
package connection

import (
	"cmp"
	"errors"
	"net/http"
	"net/http/httptrace"
	"sync"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"
)

// Share returns a configuration whose transport holds the address's TLS and
// credentials, so that every client built from it uses the same connection.
// It has a rate limit, for all those clients together, only if config has one.
func Share(config *rest.Config) (*rest.Config, error) {
	if config == nil {
		return nil, errors.New("the REST configuration is nil")
	}
	// rest.CopyConfig would write to the original's exec provider.
	own := *config
	own.UserAgent = cmp.Or(own.UserAgent, rest.DefaultKubernetesUserAgent())
	// The scheme of a bare host follows from the TLS settings, which the result does not have.
	address, _, err := rest.DefaultServerUrlFor(&own)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(&own)
	if err != nil {
		return nil, err
	}
	shared := &rest.Config{
		Host:                      address.String(),
		APIPath:                   own.APIPath,
		ContentConfig:             own.ContentConfig,
		UserAgent:                 own.UserAgent,
		Timeout:                   own.Timeout,
		WarningHandler:            own.WarningHandler,
		WarningHandlerWithContext: own.WarningHandlerWithContext,
		Transport:                 &firstDialGate{next: transport, dialed: make(chan struct{})},
		QPS:                       -1,
		RateLimiter:               own.RateLimiter,
	}
	if own.QPS > 0 && own.RateLimiter == nil {
		shared.RateLimiter = flowcontrol.NewTokenBucketRateLimiter(own.QPS, cmp.Or(max(own.Burst, 0), rest.DefaultBurst))
	}
	return shared, nil
}

// firstDialGate holds requests back until the first has its connection. Otherwise
// each of a concurrent start would dial its own, only to find that HTTP/2 can share.
type firstDialGate struct {
	next   http.RoundTripper
	first  sync.Once
	dialed chan struct{}
}

func (t *firstDialGate) RoundTrip(request *http.Request) (*http.Response, error) {
	isFirst := false
	t.first.Do(func() { isFirst = true })
	if isFirst {
		release := sync.OnceFunc(func() { close(t.dialed) })
		defer release()
		trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { release() }}
		return t.next.RoundTrip(request.WithContext(httptrace.WithClientTrace(request.Context(), trace)))
	}
	select {
	case <-t.dialed:
	case <-request.Context().Done(): // the transport below closes the body and reports it
	}
	return t.next.RoundTrip(request)
}

// WrappedRoundTripper lets client-go reach the connection, to close it.
func (t *firstDialGate) WrappedRoundTripper() http.RoundTripper { return t.next }
