// Package console serves a web page for a Kubernetes API: its timeline, objects, owner graph and requests.
//
// The page never reaches the API itself. It calls the routes of this package, which act with one caller's
// credentials and do all that needs exact numbers, YAML or a Secret's values. docs/console.md has the threat model.
package console

import (
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"k8s.io/client-go/rest"
)

//go:embed page
var page embed.FS

// Options configure a console.
type Options struct {
	// Connect returns the way to the server. It is called again after the server has refused the credentials or
	// could not be reached, so that the console takes up rotated ones.
	Connect func() (*rest.Config, error)
	// Namespace is shown first to a caller who may not list namespaces, and with ShowNamespace to any.
	Namespace     string
	ShowNamespace bool
	// Port is on 127.0.0.1. Zero picks a free one.
	Port uint16
}

// Console is a running page. It must be closed.
type Console struct {
	url     string
	options Options
	link    *link
	kinds   kindCache
	server  *http.Server
	ended   chan error
	// handlers is held shared by each request, so that Close can wait for them.
	handlers sync.RWMutex
}

// Start listens on loopback. It makes no request to the server.
func Start(ctx context.Context, options Options) (*Console, error) {
	c := &Console{options: options, link: &link{connect: options.Connect}, ended: make(chan error, 1)}
	if _, err := c.link.config(); err != nil {
		return nil, err
	}
	files, err := fs.Sub(page, "page")
	if err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprint("127.0.0.1:", options.Port))
	if err != nil {
		return nil, fmt.Errorf("start the console: %w", err)
	}
	token := rand.Text()
	c.url = fmt.Sprintf("http://%s/%s/", listener.Addr(), token)
	routes := c.routes()
	routes.Handle("GET /", serveFiles(files))
	c.server = &http.Server{
		Handler:           c.tracked(guard(token, routes)),
		ReadHeaderTimeout: time.Minute,
		IdleTimeout:       5 * time.Minute,
		MaxHeaderBytes:    128 << 10,
		// The page hears of each failure in its answer.
		ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelError),
	}
	go func() { c.ended <- c.server.Serve(listener) }()
	return c, nil
}

// URL returns the address of the page. Whoever has it can act as the caller.
func (c *Console) URL() string { return c.url }

// Close ends the console, and the requests under way.
func (c *Console) Close() error {
	err := c.server.Close()
	if served := <-c.ended; !errors.Is(served, http.ErrServerClosed) {
		err = errors.Join(err, served)
	}
	c.handlers.Lock()
	defer c.handlers.Unlock()
	c.link.reset()
	return err
}

// tracked makes Close wait for a handler's requests.
func (c *Console) tracked(next http.Handler) http.Handler {
	return http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		c.handlers.RLock()
		defer c.handlers.RUnlock()
		next.ServeHTTP(out, in)
	})
}

// BaseStyle returns the CSS of the page's colours and common parts, for other pages to look the same.
func BaseStyle() (string, error) {
	style, err := page.ReadFile("page/base.css")
	return string(style), err
}
