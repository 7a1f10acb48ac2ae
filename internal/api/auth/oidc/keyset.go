package oidc

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"
	"golang.org/x/time/rate"
	upstream "k8s.io/apiserver/plugin/pkg/authenticator/token/oidc"

	"github.com/coracle/coracle/internal/panics"
)

const (
	// refreshInterval is how long a key that its provider has withdrawn stays trusted. retryInterval follows a failure.
	refreshInterval = 5 * time.Minute
	retryInterval   = 10 * time.Second
	// patience bounds a token's wait for its provider's keys.
	patience = 5 * time.Second
	// Anyone can send a token with an unknown key, so the fetches that such tokens cause are paced.
	fetchInterval, fetchBurst = time.Second, 3
)

// keySet has the signing keys of one provider. One goroutine fetches them, and keeps the last ones while the provider is down.
type keySet struct {
	source     source
	client     *http.Client
	algorithms []jose.SignatureAlgorithm
	log        *slog.Logger

	latest atomic.Pointer[fetch]
	// begun counts the fetches that have begun, and wanted asks for another.
	begun  atomic.Int64
	wanted chan struct{}

	stop    context.CancelFunc
	running sync.WaitGroup
}

// fetch is what is known after one attempt to get the keys.
type fetch struct {
	number int64
	// url is that of the key set, once discovery has found it.
	url  string
	keys []jose.JSONWebKey
	err  error
	// superseded is closed when the next attempt has ended.
	superseded chan struct{}
}

func newKeySet(from source, log *slog.Logger) (*keySet, error) {
	client, err := from.newClient()
	if err != nil {
		return nil, err
	}
	k := &keySet{source: from, client: client, log: log, wanted: make(chan struct{}, 1)}
	for _, name := range upstream.AllValidSigningAlgorithms() {
		k.algorithms = append(k.algorithms, jose.SignatureAlgorithm(name))
	}
	k.latest.Store(&fetch{superseded: make(chan struct{})})
	return k, nil
}

func (k *keySet) start(ctx context.Context) {
	ctx, k.stop = context.WithCancel(ctx)
	k.running.Go(func() { k.follow(ctx) })
}

func (k *keySet) close() {
	k.stop()
	k.running.Wait()
}

func (k *keySet) follow(ctx context.Context) {
	pace := rate.NewLimiter(rate.Every(fetchInterval), fetchBurst)
	for pace.Wait(ctx) == nil {
		last := k.latest.Load()
		next := &fetch{number: k.begun.Add(1), url: last.url, keys: last.keys, superseded: make(chan struct{})}
		next.err = panics.Catch(func() error { return k.refresh(ctx, next) })
		k.latest.Store(next)
		close(last.superseded)
		if ctx.Err() == nil {
			k.logChange(last, next)
		}
		interval := refreshInterval
		if next.err != nil {
			interval = retryInterval
		}
		select {
		case <-k.wanted:
		case <-time.After(interval):
		case <-ctx.Done():
		}
	}
}

// refresh repeats discovery only after a failure, as the key set may have moved.
func (k *keySet) refresh(ctx context.Context, into *fetch) error {
	if into.url == "" || k.latest.Load().err != nil {
		url, err := k.source.discover(ctx, k.client)
		if err != nil {
			return err
		}
		into.url = url
	}
	keys, err := fetchKeys(ctx, k.client, into.url)
	if err == nil {
		into.keys = keys
	}
	return err
}

func (k *keySet) logChange(last, next *fetch) {
	switch {
	case next.err != nil && last.err == nil:
		k.log.Warn("cannot get an OIDC provider's keys; will keep trying",
			"issuer", k.source.issuer, "known keys", len(next.keys), "error", next.err)
	case next.err == nil && last.err != nil:
		k.log.Info("the OIDC provider is back", "issuer", k.source.issuer)
	}
}

// VerifySignature returns the payload of a token that one of the provider's keys has signed. The library has checked its
// algorithm. The provider may have rotated, so a token is refused only after a fetch that began later than this call.
func (k *keySet) VerifySignature(ctx context.Context, token string) ([]byte, error) {
	signed, err := jose.ParseSignedCompact(token, k.algorithms)
	if err != nil {
		return nil, err
	}
	begun := k.begun.Load()
	var expired <-chan time.Time
	for {
		known := k.latest.Load()
		switch payload, verified := known.verify(signed); {
		case verified:
			return payload, nil
		case known.number > begun && known.err != nil:
			// The cause is in the log. It can name internal addresses, and a TokenReview shows this error.
			return nil, errors.New("the provider's keys cannot be fetched")
		case known.number > begun:
			return nil, errors.New("failed to verify id token signature")
		case expired == nil:
			expired = time.After(patience)
			k.askForFetch()
		}
		select {
		case <-known.superseded:
		case <-expired:
			return nil, fmt.Errorf("the provider has not sent its keys within %v", patience)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (k *keySet) askForFetch() {
	select {
	case k.wanted <- struct{}{}:
	default:
	}
}

// verify tries the key that the token names, or else each.
func (f *fetch) verify(signed *jose.JSONWebSignature) (payload []byte, verified bool) {
	id := signed.Signatures[0].Header.KeyID
	for i := range f.keys {
		if id != "" && f.keys[i].KeyID != id {
			continue
		}
		if payload, err := signed.Verify(&f.keys[i]); err == nil {
			return payload, true
		}
	}
	return nil, false
}
