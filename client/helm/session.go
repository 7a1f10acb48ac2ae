package helm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"time"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/kube"
	release "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage"
	"helm.sh/helm/v4/pkg/storage/driver"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/coracle/coracle/client"
	"github.com/coracle/coracle/internal/printable"
)

// grace is how long after its context has ended an action may still record that it failed.
const grace = 5 * time.Second

// session is Helm's configuration for one action. Helm's own cancellation returns while the action goes on
// writing, and some actions have none. So here the context ends their requests and waits, and they fail by themselves.
type session struct {
	*action.Configuration
	ctx context.Context
}

func (c *Client) run(ctx context.Context, what string, act func(*session) error) error {
	err := ctx.Err()
	if err == nil {
		err = c.runSession(ctx, act)
	}
	if err == nil {
		return nil
	}
	if !errors.Is(err, ctx.Err()) {
		err = errors.Join(err, ctx.Err())
	}
	return fmt.Errorf("%s: %w", printable.Text(what), err)
}

func (c *Client) runSession(ctx context.Context, act func(*session) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	recording, stopRecording := context.WithCancel(context.WithoutCancel(ctx))
	defer stopRecording()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, stopRecording) })()

	var releases driver.Driver
	if c.memory != nil {
		if err := c.turns.Acquire(ctx, 1); err != nil {
			return err
		}
		defer c.turns.Release(1)
		releases = c.memory
	} else {
		core, err := corev1.NewForConfig(boundGetter{c.bundle, recording}.config())
		if err != nil {
			return err
		}
		releases = driver.NewSecrets(core.Secrets(c.config.Namespace))
	}
	log := c.config.Logger.Handler()
	if logging, can := releases.(interface{ SetLogger(slog.Handler) }); can {
		logging.SetLogger(log)
	}
	getter := boundGetter{c.bundle, ctx}
	objects := kube.New(getter)
	objects.Namespace = c.config.Namespace
	objects.SetLogger(log)
	s := &session{Configuration: action.NewConfiguration(action.ConfigurationSetLogger(log)), ctx: ctx}
	s.RESTClientGetter, s.KubeClient, s.Releases = getter, objects, storage.Init(releases)
	s.HookOutputFunc = func(_, _, _ string) io.Writer { return io.Discard }
	return act(s)
}

func (s *session) waitOptions() []kube.WaitOption {
	return []kube.WaitOption{kube.WithWaitContext(s.ctx)}
}

func (s *session) last(name string) (*release.Release, error) {
	stored, err := s.Releases.Last(name)
	if err != nil {
		return nil, err
	}
	if last := detach(stored); last != nil && last.Info != nil {
		return last, nil
	}
	return nil, errors.New("its record is in a form that this version of Helm does not know")
}

func (s *session) deployedOr(last *release.Release) *release.Release {
	stored, err := s.Releases.Deployed(last.Name)
	if deployed := detach(stored); err == nil && deployed != nil {
		return deployed
	}
	return last
}

// rollbackTarget returns the revision that a rollback leads to. If there is none it is nil, and Helm says why.
func (s *session) rollbackTarget(name string, revision int) *release.Release {
	if revision == 0 {
		last, err := s.last(name)
		if err != nil {
			return nil
		}
		revision = last.Version - 1
	}
	stored, err := s.Releases.Get(name, revision)
	if err != nil {
		return nil
	}
	return detach(stored)
}

// appliedServerSide tells how Helm applies what follows from a revision. It refuses to force a client-side apply.
func appliedServerSide(revision *release.Release) bool {
	return revision != nil && revision.ApplyMethod == string(release.ApplyMethodServerSideApply)
}

// boundGetter is the bundle, with requests that end when a context does.
type boundGetter struct {
	*client.Client
	ctx context.Context
}

func (g boundGetter) config() *rest.Config {
	config := g.RESTConfig()
	config.Transport = boundTransport{config.Transport, g.ctx}
	return config
}

func (g boundGetter) ToRESTConfig() (*rest.Config, error) { return g.config(), nil }

type boundTransport struct {
	next http.RoundTripper
	ctx  context.Context
}

func (t boundTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	// The session ends the context, which releases this one.
	ctx, cancel := context.WithCancel(t.ctx)
	context.AfterFunc(request.Context(), cancel)
	return t.next.RoundTrip(request.WithContext(ctx))
}
