// Package webhook calls the webhooks of admission and of conversion.
package webhook

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/utils/lru"

	"github.com/coracle/coracle/internal/api/fairness"
	"github.com/coracle/coracle/internal/bounds"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage/view"
)

// Config is what a Caller works with.
type Config struct {
	Cache *view.Cache
	// Addresses has the host and port of a Service, under its "namespace/name".
	Addresses map[string]string
	// Simulated is set if the server simulates a cluster, so that no Pod is real.
	Simulated bool
	// MaxCalls bounds the calls that wait for one webhook, so that a stuck one cannot take up all of the server.
	// Users share them as they do requests, so one user has at most half.
	MaxCalls int
	// MaxAnswerBytes bounds an answer.
	MaxAnswerBytes int64
}

// Caller keeps the connections to webhooks.
type Caller struct {
	Config
	metrics func() *metrics
	// findings takes a Service's port to its finding, in a simulation.
	findings *lru.Cache

	mu    sync.Mutex
	peers map[Target]*peer
}

type peer struct {
	transport *http.Transport
	// seats has a seat for each call.
	seats    *fairness.Seats
	lastUsed time.Time
}

const idleTimeout = 90 * time.Second

// New returns a caller, which must be closed.
func New(config Config) *Caller {
	const remembered = 256
	return &Caller{Config: config, peers: map[Target]*peer{}, metrics: sync.OnceValue(newMetrics), findings: lru.New(remembered)}
}

// Close closes the connections, once no call is under way.
func (c *Caller) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.peers {
		p.transport.CloseIdleConnections()
	}
	return nil
}

// Call posts a review as JSON, and decodes the answer. If too many calls wait already, its error is a 429.
// The caller is nil for a conversion, which serves all readers of an object.
func (c *Caller) Call(
	ctx context.Context, target Target, caller user.Info, timeout time.Duration, review, answer runtime.Object,
) error {
	if c.Simulated {
		if err := c.checkReal(ctx, target); err != nil {
			return err
		}
	}
	transport, done, err := c.enter(ctx, target, caller)
	if err != nil {
		return err
	}
	defer done()
	address, err := target.address()
	if err != nil {
		return err
	}
	address.RawQuery = "timeout=" + timeout.String()
	body, err := json.Marshal(review)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	data, err := c.post(ctx, transport, address.String(), body)
	if err != nil {
		return err
	}
	return decodeAnswer(c.asJSON(data), review.GetObjectKind().GroupVersionKind(), answer)
}

// asJSON converts an answer in YAML, or in JSON after a byte order mark, as kube-apiserver reads those too.
// It leaves anything else as it is, for decoding to report.
func (c *Caller) asJSON(data []byte) []byte {
	aliases := bounds.Aliases{Limit: c.MaxAnswerBytes}
	if utilyaml.IsJSONBuffer(data) || aliases.Spend(data) != nil {
		return data
	}
	converted, err := utilyaml.ToJSON(data)
	if err != nil || !utilyaml.IsJSONBuffer(converted) {
		return data
	}
	return converted
}

// decodeAnswer refuses an answer that states another type than the review's. Whether it may leave out its type
// depends on the version, and is for the caller to judge.
func decodeAnswer(data []byte, wanted schema.GroupVersionKind, answer runtime.Object) error {
	if _, err := kind.UnmarshalJSON(data, answer, false); err != nil {
		return err
	}
	stated := answer.GetObjectKind().GroupVersionKind()
	otherKind := stated.Kind != "" && stated.Kind != wanted.Kind
	otherVersion := !stated.GroupVersion().Empty() && stated.GroupVersion() != wanted.GroupVersion()
	if otherKind || otherVersion {
		return fmt.Errorf("expected webhook response of %v, got %v", wanted, stated)
	}
	return nil
}

// enter counts a call, until done is called.
func (c *Caller) enter(ctx context.Context, target Target, caller user.Info) (transport *http.Transport, done func(), err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	p := c.peers[target]
	if p == nil {
		c.forgetUnused()
		p = &peer{seats: fairness.New(c.MaxCalls)}
		if p.transport, err = c.transportFor(target); err != nil {
			return nil, nil, err
		}
		c.peers[target] = p
	}
	// All flows share one pool, which has every seat.
	flow := fairness.Flow{Priority: fairness.Administrator}
	if caller != nil {
		flow.Owner = fairness.FlowOf(caller).Owner
	}
	ticket, err := p.seats.Take(ctx, flow, 1, 0)
	if err != nil {
		return nil, nil, apierrors.NewTooManyRequests("Too many requests are waiting for a webhook, please try again later.", 1)
	}
	return p.transport, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		ticket.Release()
		p.lastUsed = time.Now()
	}, nil
}

func (c *Caller) forgetUnused() {
	for target, p := range c.peers {
		calls, _ := p.seats.Load()
		if calls == 0 && time.Since(p.lastUsed) > idleTimeout {
			p.transport.CloseIdleConnections()
			delete(c.peers, target)
		}
	}
}

func (c *Caller) transportFor(target Target) (*http.Transport, error) {
	const connectTimeout = 30 * time.Second
	dialer := &net.Dialer{Timeout: connectTimeout}
	if c.Simulated {
		dialer.Control = guardDial
	}
	transport := &http.Transport{
		TLSClientConfig: &tls.Config{MinVersion: tls.VersionTLS12}, TLSHandshakeTimeout: connectTimeout,
		IdleConnTimeout: idleTimeout, MaxIdleConnsPerHost: 32, DialContext: dialer.DialContext, Proxy: http.ProxyFromEnvironment,
		// HTTP/2 tells a connection that is closing from one that has dropped a review. Its pings find one that has died.
		ForceAttemptHTTP2: target.isLocal(), HTTP2: &http.HTTP2Config{SendPingTimeout: connectTimeout},
	}
	if target.CABundle != "" {
		transport.TLSClientConfig.RootCAs = x509.NewCertPool()
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM([]byte(target.CABundle)) {
			return nil, errors.New("its caBundle holds no certificate in PEM")
		}
	}
	if target.URL == "" {
		transport.Proxy = nil
		transport.DialContext = func(ctx context.Context, network, _ string) (net.Conn, error) {
			address, err := c.resolve(ctx, c.Cache.LatestFor(ctx), target)
			if err != nil {
				return nil, err
			}
			return dialer.DialContext(ctx, network, address)
		}
	}
	return transport, nil
}
