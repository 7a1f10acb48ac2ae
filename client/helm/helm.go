// Package helm runs Helm v4 on the connection and the discovery cache of a client bundle.
//
// It writes as the field manager "helm", so it can take turns with the helm command on one release.
// Unlike that, it also upgrades the CRDs in a chart's crds folder, after the upgrade check of package crd.
package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"helm.sh/helm/v4/pkg/action"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/kube"
	kubefake "helm.sh/helm/v4/pkg/kube/fake"
	anyrelease "helm.sh/helm/v4/pkg/release"
	release "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage/driver"

	"github.com/coracle/coracle/client"
	"github.com/coracle/coracle/crd"
)

const fieldManager = "helm"

// setFieldManager guards a variable of Helm's, which has no other way to name its writer.
var setFieldManager sync.Once

// Config describes a [Client]. The zero value keeps releases in Secrets in the bundle's namespace.
type Config struct {
	// Namespace holds the releases. The default is the bundle's.
	Namespace string
	// InMemory keeps the releases in the client, where no other program sees them. Calls then take turns.
	InMemory bool
	// MaxHistory is the number of revisions to keep of a release. The default is 10; -1 keeps all.
	MaxHistory int
	// Logger gets Helm's log. The default discards it.
	Logger *slog.Logger
}

// Client manages the releases of one namespace. It is safe for concurrent use.
type Client struct {
	bundle *client.Client
	config Config
	// memory is nil if releases are in Secrets. It returns its releases without copying them, so calls are serialized.
	memory *driver.Memory
	turns  *semaphore.Weighted
}

// New makes no request. It sets Helm's kube.ManagedFieldsManager, for the whole program, to "helm".
func New(bundle *client.Client, config Config) (*Client, error) {
	if bundle == nil {
		return nil, errors.New("the client bundle is nil")
	}
	namespace, _, err := bundle.ToRawKubeConfigLoader().Namespace()
	if err != nil {
		return nil, err
	}
	setFieldManager.Do(func() { kube.ManagedFieldsManager = fieldManager })
	config.Namespace, config.MaxHistory = cmp.Or(config.Namespace, namespace), max(0, cmp.Or(config.MaxHistory, 10))
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	c := &Client{bundle: bundle, config: config}
	if config.InMemory {
		c.memory, c.turns = driver.NewMemory(), semaphore.NewWeighted(1)
		c.memory.SetNamespace(config.Namespace)
	}
	return c, nil
}

// Spec is what a release should be.
type Spec struct {
	// Name is the release's.
	Name string
	// Chart comes from Helm's loader. It is not changed, so it can be used again.
	Chart *chart.Chart
	// Values override the chart's. An upgrade with none keeps those of the last revision, as the command does.
	Values map[string]any
}

// Options adjust a change to a release.
type Options struct {
	// Wait waits until the objects are ready, or after an uninstall until they are gone. Hooks are always waited for.
	Wait bool
	// Timeout bounds each wait. The default is 5 minutes.
	Timeout time.Duration
	// CreateNamespace makes the namespace in an install.
	CreateNamespace bool
	// RollbackOnFailure undoes an install or an upgrade that fails, other than its CRDs. It implies Wait.
	// It undoes nothing once the context has ended, so bound the action with Timeout.
	RollbackOnFailure bool
	// ForceConflicts takes fields from other managers. A release that was applied client-side stays so, and
	// its patches meet no conflicts.
	ForceConflicts bool
	// SkipHooks runs none of the chart's hooks.
	SkipHooks bool
	// SkipCRDs leaves the crds folder out of an install or an upgrade.
	SkipCRDs bool
	// CRDs says how that folder is installed. By default an update that would harm stored objects
	// fails with a [crd.UnsafeError], before anything is changed.
	CRDs crd.InstallOptions
}

func (o Options) timeout() time.Duration { return cmp.Or(o.Timeout, 5*time.Minute) }

func (o Options) strategy() kube.WaitStrategy {
	if o.Wait {
		return kube.StatusWatcherStrategy
	}
	return kube.HookOnlyStrategy
}

// Render returns the manifests and hooks of an install, as "helm template" does, but with the server's
// capabilities and a working lookup. It writes nothing.
func (c *Client) Render(ctx context.Context, spec Spec) (string, error) {
	rendered, err := c.release(ctx, "render", spec, func(s *session, spec Spec) (anyrelease.Releaser, error) {
		// Helm's real client would refuse the kinds that the chart is yet to define.
		s.KubeClient = &kubefake.PrintingKubeClient{Out: io.Discard}
		install := action.NewInstall(s.Configuration)
		install.ReleaseName, install.Namespace = spec.Name, c.config.Namespace
		install.DryRunStrategy, install.SkipCRDs = action.DryRunServer, true
		return install.RunWithContext(s.ctx, spec.Chart, spec.Values)
	})
	if err != nil {
		return "", err
	}
	var text strings.Builder
	text.WriteString(strings.TrimSpace(rendered.Manifest) + "\n")
	for _, hook := range rendered.Hooks {
		fmt.Fprintf(&text, "---\n# Source: %s\n%s\n", hook.Path, hook.Manifest)
	}
	return text.String(), nil
}

// Install makes a new release. If the context ends first, the release is recorded as failed.
func (c *Client) Install(ctx context.Context, spec Spec, options Options) (*release.Release, error) {
	return c.release(ctx, "install", spec, func(s *session, spec Spec) (anyrelease.Releaser, error) {
		if _, err := s.last(spec.Name); err == nil {
			return nil, driver.ErrReleaseExists
		} else if !errors.Is(err, driver.ErrReleaseNotFound) {
			return nil, err
		}
		if err := c.installCRDs(s.ctx, spec, options); err != nil {
			return nil, err
		}
		install := action.NewInstall(s.Configuration)
		install.ReleaseName, install.Namespace, install.SkipCRDs = spec.Name, c.config.Namespace, true
		install.WaitStrategy = options.strategy()
		install.WaitOptions = s.waitOptions()
		install.Timeout = options.timeout()
		install.CreateNamespace, install.RollbackOnFailure = options.CreateNamespace, options.RollbackOnFailure
		install.ForceConflicts, install.DisableHooks = options.ForceConflicts, options.SkipHooks
		return install.Run(spec.Chart, spec.Values)
	})
}

// Upgrade makes a new revision of a release. If there is none, the error is Helm's driver.ErrReleaseNotFound.
func (c *Client) Upgrade(ctx context.Context, spec Spec, options Options) (*release.Release, error) {
	return c.release(ctx, "upgrade", spec, func(s *session, spec Spec) (anyrelease.Releaser, error) {
		last, err := s.last(spec.Name)
		if err != nil {
			return nil, err
		}
		if last.Info.Status.IsPending() {
			return nil, fmt.Errorf("it is %s; wait for that to finish, or roll it back", last.Info.Status)
		}
		// The values decide which subcharts bring their CRDs, so they are settled here and not by Helm.
		if len(spec.Values) == 0 {
			spec.Values = s.deployedOr(last).Config
		}
		if err := c.installCRDs(s.ctx, spec, options); err != nil {
			return nil, err
		}
		upgrade := action.NewUpgrade(s.Configuration)
		upgrade.Namespace, upgrade.MaxHistory, upgrade.SkipCRDs = c.config.Namespace, c.config.MaxHistory, true
		upgrade.WaitStrategy = options.strategy()
		upgrade.WaitOptions = s.waitOptions()
		upgrade.Timeout = options.timeout()
		upgrade.RollbackOnFailure = options.RollbackOnFailure
		if options.ForceConflicts && appliedServerSide(last) {
			// Helm passes both on to the rollback after a failure, which may lead to a client-side revision.
			upgrade.ForceConflicts, upgrade.ServerSideApply = true, "true"
		}
		upgrade.DisableHooks = options.SkipHooks
		return upgrade.Run(spec.Name, spec.Chart, spec.Values)
	})
}

// Rollback makes a new revision from an earlier one; 0 is the one before the last. The crds folder is left alone.
func (c *Client) Rollback(
	ctx context.Context, name string, revision int, options Options,
) (rolledBack *release.Release, err error) {
	err = c.run(ctx, "roll back "+name, func(s *session) error {
		rollback := action.NewRollback(s.Configuration)
		rollback.Version, rollback.MaxHistory = revision, c.config.MaxHistory
		rollback.WaitStrategy = options.strategy()
		rollback.WaitOptions = s.waitOptions()
		rollback.Timeout = options.timeout()
		rollback.DisableHooks = options.SkipHooks
		rollback.ForceConflicts = options.ForceConflicts && appliedServerSide(s.rollbackTarget(name, revision))
		if err := rollback.Run(name); err != nil {
			return err
		}
		rolledBack, err = s.last(name)
		return err
	})
	return rolledBack, err
}

// Uninstall deletes a release and its objects. The CRDs from its crds folder stay, and so do their other objects.
func (c *Client) Uninstall(ctx context.Context, name string, options Options) error {
	return c.run(ctx, "uninstall "+name, func(s *session) error {
		uninstall := action.NewUninstall(s.Configuration)
		uninstall.WaitStrategy = options.strategy()
		uninstall.WaitOptions = s.waitOptions()
		uninstall.Timeout = options.timeout()
		uninstall.DisableHooks, uninstall.DeletionPropagation = options.SkipHooks, "background"
		_, err := uninstall.Run(name)
		return err
	})
}

// List returns the last revision of each release, whatever its status, by name.
func (c *Client) List(ctx context.Context) (releases []*release.Release, err error) {
	err = c.run(ctx, "list releases", func(s *session) error {
		found, err := action.NewList(s.Configuration).Run()
		for _, one := range found {
			releases = append(releases, detach(one))
		}
		return err
	})
	return releases, err
}

// release runs an action on a copy of the spec, as Helm changes the chart that it is given.
func (c *Client) release(
	ctx context.Context, verb string, spec Spec, act func(*session, Spec) (anyrelease.Releaser, error),
) (made *release.Release, err error) {
	err = c.run(ctx, verb+" "+spec.Name, func(s *session) error {
		spec, err := spec.checked()
		if err != nil {
			return err
		}
		result, err := act(s, spec)
		made = detach(result)
		return err
	})
	return made, err
}

// detach copies what later actions change in a release that is kept in memory.
func detach(stored anyrelease.Releaser) *release.Release {
	original, _ := stored.(*release.Release)
	if original == nil {
		return nil
	}
	detached := *original
	if original.Info != nil {
		detached.Info = new(*original.Info)
	}
	return &detached
}
