// Package proxy stands between an operator and a server, on loopback. It records what the operator does, and
// injects the faults that a cluster can have. No fault is in the server, so no ordinary server can show one.
package proxy

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/coracle/coracle/internal/api/auth"
	"github.com/coracle/coracle/internal/shake/admin"
)

// Proxy serves one operator, through all its restarts.
type Proxy struct {
	admin     *admin.Client
	target    *url.URL
	authority *auth.Authority
	address   string
	server    *http.Server
	// asUser has the operator's certificate. asNobody has none, and is for a request with a token of its own.
	asUser, asNobody *http.Transport
	// handlers is held for reading by each request, so that Close can wait for them all.
	handlers sync.RWMutex
	serving  sync.WaitGroup

	mu sync.Mutex
	// session counts the calls of Sever. A client's certificate has the number of its session.
	session int
	// sessionCtx ends with the session.
	sessionCtx context.Context
	endSession context.CancelFunc
	traps      []*Trap
	holds      []*Hold
	record     record
}

// Start runs a proxy whose clients reach the server as the user of a configuration.
func Start(ctx context.Context, user *rest.Config, client *admin.Client) (*Proxy, error) {
	p := &Proxy{admin: client, record: newRecord()}
	var targetErr, authorityErr, userErr, nobodyErr error
	p.target, targetErr = url.Parse(user.Host)
	p.authority, authorityErr = auth.NewAuthority()
	p.asUser, userErr = admin.NewTransport(user)
	p.asNobody, nobodyErr = admin.NewTransport(rest.AnonymousClientConfig(user))
	if err := errors.Join(targetErr, authorityErr, userErr, nobodyErr); err != nil {
		return nil, err
	}
	settings, err := p.tlsConfig()
	if err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p.address = listener.Addr().String()
	p.sessionCtx, p.endSession = context.WithCancel(context.Background())
	p.server = &http.Server{Handler: http.HandlerFunc(p.serve), TLSConfig: settings, ErrorLog: silence()}
	p.serving.Go(func() { _ = p.server.ServeTLS(listener, "", "") }) // it ends with Close
	return p, nil
}

// silence is the log for broken connections, of which a killed operator leaves many.
func silence() *log.Logger { return log.New(io.Discard, "", 0) }

func (p *Proxy) tlsConfig() (*tls.Config, error) {
	pair, err := p.authority.Serving(nil)
	if err != nil {
		return nil, err
	}
	certificate, err := pair.TLS()
	if err != nil {
		return nil, err
	}
	clients := x509.NewCertPool()
	clients.AppendCertsFromPEM(p.authority.PEM)
	return &tls.Config{
		Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12,
		ClientCAs: clients, ClientAuth: tls.VerifyClientCertIfGiven,
	}, nil
}

// RESTConfig returns a configuration that works until the next call of Sever.
func (p *Proxy) RESTConfig() (*rest.Config, error) {
	p.mu.Lock()
	session := p.session
	p.mu.Unlock()
	pair, err := p.authority.Client(strconv.Itoa(session))
	if err != nil {
		return nil, err
	}
	return &rest.Config{
		Host: "https://" + p.address, QPS: -1, DisableCompression: true,
		TLSClientConfig: rest.TLSClientConfig{CAData: p.authority.PEM, CertData: pair.Certificate, KeyData: pair.Key},
	}, nil
}

// Sever cuts off the clients of all earlier configurations. To the server that is the death of their
// process, also where they are goroutines that take a while to stop.
func (p *Proxy) Sever() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.endSession()
	p.session++
	p.sessionCtx, p.endSession = context.WithCancel(context.Background())
	p.record.restart()
}

// Close ends all requests, and waits for them.
func (p *Proxy) Close() {
	p.mu.Lock()
	p.endSession()
	p.mu.Unlock()
	_ = p.server.Close() // only a listener's error, which leaves nothing to do
	p.serving.Wait()
	p.handlers.Lock()
	defer p.handlers.Unlock()
	p.asUser.CloseIdleConnections()
	p.asNobody.CloseIdleConnections()
}

func (p *Proxy) serve(out http.ResponseWriter, in *http.Request) {
	p.handlers.RLock()
	defer p.handlers.RUnlock()
	x := &exchange{proxy: p, out: out, request: parse(in), upstream: p.asNobody}
	p.mu.Lock()
	session, sessionCtx := p.session, p.sessionCtx
	p.mu.Unlock()
	if certificates := in.TLS.PeerCertificates; len(certificates) > 0 {
		if certificates[0].Subject.CommonName != strconv.Itoa(session) {
			x.refuse(errSevered())
			return
		}
		x.upstream = p.asUser
	}
	p.changeRecord(func(r *record) {
		r.Connected, r.EverConnected = r.Connected || p.session == session, true
	})
	ctx, cancel := context.WithCancel(in.Context())
	defer cancel()
	defer context.AfterFunc(sessionCtx, cancel)()
	x.in = in.WithContext(ctx)
	// The proxy reads the answers, so it wants them plain.
	x.in.Header.Del("Accept-Encoding")
	// HTTP/2 cannot carry an upgrade to SPDY. The server has no use for one, and says so without it.
	if !strings.EqualFold(in.Header.Get("Upgrade"), "websocket") {
		x.in.Header.Del("Upgrade")
	}
	if x.request.verb == "watch" {
		x.watch()
		return
	}
	began := time.Now()
	if x.request.isWrite() {
		x.write()
	} else {
		x.read()
	}
	p.changeRecord(func(r *record) { r.Serving += time.Since(began) })
}

func errSevered() *apierrors.StatusError {
	return apierrors.NewServiceUnavailable("this client has been cut off, as if its process had been killed")
}

// exchange is one request and its answer.
type exchange struct {
	proxy    *Proxy
	in       *http.Request
	out      http.ResponseWriter
	request  request
	upstream *http.Transport
}

// forward sends the request on. inspect sees the answer first, and can replace its body. If it
// returns an error with a status, the client gets that.
func (x *exchange) forward(inspect func(*http.Response) error) {
	relay := httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(x.proxy.target) },
		Transport: x.upstream, ModifyResponse: inspect, ErrorLog: silence(),
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, err error) {
			refusal, hasStatus := errors.AsType[*apierrors.StatusError](err)
			if !hasStatus {
				refusal = apierrors.NewServiceUnavailable(err.Error())
			}
			x.refuse(refusal)
		},
	}
	relay.ServeHTTP(x.out, x.in)
}

func (x *exchange) refuse(refusal *apierrors.StatusError) {
	x.out.Header().Set("Content-Type", "application/json")
	x.out.WriteHeader(int(refusal.ErrStatus.Code))
	_, _ = x.out.Write(statusJSON(refusal)) // the client may have gone
}
