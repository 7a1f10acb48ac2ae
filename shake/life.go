package shake

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/coracle/coracle/internal/kubeconfig"
	"github.com/coracle/coracle/internal/panics"
	"github.com/coracle/coracle/internal/printable"
	"github.com/coracle/coracle/internal/shake/process"
	"github.com/coracle/coracle/internal/shake/proxy"
	"github.com/coracle/coracle/internal/shake/webhooks"
)

const (
	// startTimeout bounds the wait for an operator's first request, and stopTimeout that for a function to return.
	startTimeout = 2 * time.Minute
	stopTimeout  = time.Minute
	// crashLimit is the number of crashes in one step at which an operator keeps crashing.
	crashLimit = 5
)

// life is one call of the operator.
type life struct {
	// killed is done once kill has been called.
	killed context.Context
	kill   context.CancelFunc
	// ended is closed when the call has returned err.
	ended chan struct{}
	err   error
}

// waking is what an operator must do, after a start or a 410, before its silence means that it has settled.
type waking struct {
	since   time.Time
	watches map[string]int
}

func (t *trial) startOperator(ctx context.Context) error {
	env := Environment{WebhookHost: webhooks.Host, WebhookPort: t.webhookPort, output: &t.logs}
	var err error
	if env.TempDir, err = os.MkdirTemp(t.dir, "life-"); err != nil {
		return err
	}
	if env.Config, err = t.proxy.RESTConfig(); err != nil {
		return err
	}
	env.Kubeconfig = env.TempDir + ".kubeconfig"
	env.CertDir = filepath.Join(env.TempDir, "k8s-webhook-server", "serving-certs")
	err = errors.Join(kubeconfig.Write(env.Kubeconfig, env.Config), os.CopyFS(env.CertDir, os.DirFS(t.certificateDir())))
	if err != nil {
		return err
	}
	l := &life{ended: make(chan struct{})}
	l.killed, l.kill = context.WithCancel(context.WithoutCancel(ctx))
	env.Log = untilKilled{log: &t.logs, killed: l.killed.Done()}
	t.life.Store(l)
	t.waking = &waking{since: time.Now()}
	if t.base != nil {
		t.waking.watches = t.base.first().steps[0].watches
	}
	go func() {
		defer close(l.ended)
		l.err = panics.Catch(func() error { return t.Operator(l.killed, env) })
	}()
	return nil
}

func (t *trial) stopOperator() error {
	l := t.life.Load()
	if l == nil {
		return nil
	}
	t.proxy.Sever()
	l.kill()
	select {
	case <-l.ended:
		return nil
	case <-time.After(stopTimeout):
		return fmt.Errorf("the operator has not returned %v after its context ended", stopTimeout)
	}
}

// revive starts the operator again if it was killed or has crashed, as a kubelet would.
func (t *trial) revive(ctx context.Context) error {
	l := t.life.Load()
	select {
	case <-l.killed.Done():
	case <-l.ended:
	default:
		return nil
	}
	if l.killed.Err() == nil {
		if err := t.noteCrash(l.err); err != nil {
			return err
		}
	}
	if err := t.stopOperator(); err != nil {
		return err
	}
	// This stands for the time that the dead leader's Lease would take to run out.
	for _, lock := range t.proxy.Locks() {
		if _, err := t.admin.Delete(ctx, lock); err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	t.logs.mark("starting the operator again")
	return t.startOperator(ctx)
}

func (t *trial) noteCrash(cause error) error {
	if _, cannotRun := errors.AsType[process.StartError](cause); cannotRun {
		return fmt.Errorf("cannot run the operator: %w", cause)
	}
	if cause == nil {
		cause = errors.New("it ended without an error")
	}
	t.logs.mark("the operator has ended by itself: %v", cause)
	t.crashes++
	t.stepCrashes++
	if t.stepCrashes < crashLimit {
		return nil
	}
	return &problem{symptom: Crashes, summary: "the operator keeps crashing: " + printable.Shorten(cause.Error(), 200)}
}

// isAwake tells whether the operator has done what t.waking asks, or has had its time for that.
func (t *trial) isAwake(ctx context.Context, now proxy.Activity) (bool, error) {
	if t.waking == nil {
		return true, nil
	}
	waited := time.Since(t.waking.since)
	if !now.Connected && waited > max(startTimeout, t.Patience) {
		return false, fmt.Errorf("the operator has made no request in %v; it must use the file that KUBECONFIG names",
			waited.Round(time.Second))
	}
	if !now.Connected {
		return false, nil
	}
	ready := true
	for resource, count := range t.waking.watches {
		ready = ready && now.Watches[resource] >= count
	}
	if ready && t.hasWebhooks {
		ready = t.servesWebhooks(ctx)
	}
	// Reflectors back off for a second or two before they list again.
	const leastWait = 10 * time.Second
	if !ready && waited < max(t.Patience, leastWait) {
		return false, nil
	}
	if !ready && t.base == nil {
		return false, fmt.Errorf("the manifests have webhooks, but the operator does not serve them on port %d with the "+
			"certificate in {cert-dir}; see --webhook-port", t.webhookPort)
	}
	t.waking = nil
	return true, nil
}

func (t *trial) servesWebhooks(ctx context.Context) bool {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(t.webhookAuthority)
	dialer := tls.Dialer{
		NetDialer: &net.Dialer{Timeout: time.Second},
		Config:    &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
	}
	connection, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(webhooks.Host, strconv.Itoa(t.webhookPort)))
	if err == nil {
		_ = connection.Close() // nothing was sent
	}
	return err == nil
}
