package registration

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/coracle/coracle/internal/toolkit/follow"
	"github.com/coracle/coracle/internal/toolkit/remote"
)

// DefaultSkipGroups returns the groups that are not registered unless [Options.SkipGroups] is set.
// They are those of backup and storage tools, whose objects describe one cluster.
func DefaultSkipGroups() []string {
	return []string{
		Group, "autopilot.libopenstorage.org", "core.libopenstorage.org", "stork.libopenstorage.org",
		"volumesnapshot.external-storage.k8s.io", "kdmp.portworx.com",
	}
}

// Options adjust a [Controller].
type Options struct {
	// SkipGroups are the API groups to leave out. Nil stands for [DefaultSkipGroups]; an empty list skips none.
	SkipGroups []string
	// Logger gets the changes and the failures of [Controller.Run]. The default discards them.
	Logger *slog.Logger
}

// Controller keeps a registration for every CRD of a cluster. Several can run at once, if they skip the same groups.
//
// A registration is named by its kind in lower case, or kind.group if that name is taken. Its entries follow the
// CRD's versions and go with the CRD, other than those that a user has edited.
type Controller struct {
	server *remote.Server
	skip   []string
	logger *slog.Logger
}

// NewController makes no request.
func NewController(config *rest.Config, options Options) (*Controller, error) {
	server, err := remote.New(config)
	if err != nil {
		return nil, err
	}
	c := &Controller{
		server: server,
		skip:   slices.Clone(options.SkipGroups),
		logger: cmp.Or(options.Logger, slog.New(slog.DiscardHandler)),
	}
	if c.skip == nil {
		c.skip = DefaultSkipGroups()
	}
	return c, nil
}

// Sync installs the kind, and brings the registrations up to date once. It returns an outcome for each,
// and an error that joins theirs.
func (c *Controller) Sync(ctx context.Context) ([]Outcome, error) {
	return (&syncer{Controller: c}).sync(ctx)
}

// Run keeps the registrations up to date until the context ends. Whatever fails is logged and tried again.
func (c *Controller) Run(ctx context.Context) {
	// The loop is level-triggered: a watch event only starts a pass, and each pass reads the current state.
	due := make(chan struct{}, 1)
	var watching sync.WaitGroup
	defer watching.Wait()
	watching.Go(func() { c.watch(ctx, due, c.server.Definitions) })
	watching.Go(func() {
		c.watch(ctx, due, func(context.Context) (schema.GroupVersionResource, error) { return address(), nil })
	})
	s := &syncer{Controller: c}
	for retry := shortestPause; ; {
		outcomes, err := s.sync(ctx)
		for _, outcome := range outcomes {
			if outcome.Action != Unchanged && outcome.Action != Failed {
				c.logger.InfoContext(ctx, "registration "+string(outcome.Action), "name",
					outcome.Name, "group", outcome.Group, "kind", outcome.Kind)
			}
		}
		// A server that comes back with another store can leave a watch silent.
		pause := time.Minute
		if err == nil {
			retry = shortestPause
		} else if ctx.Err() == nil {
			pause, retry = retry, min(2*retry, longestPause)
			c.logger.WarnContext(ctx, "registration failed, and will be tried again", "error", err)
		}
		select {
		case <-due:
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
	}
}

const shortestPause, longestPause = 50 * time.Millisecond, 10 * time.Second

// watch signals each change to a collection. It starts again after a refusal, of which the next pass tells.
func (c *Controller) watch(
	ctx context.Context, due chan<- struct{}, find func(context.Context) (schema.GroupVersionResource, error),
) {
	for pause := shortestPause; ; pause = min(2*pause, longestPause) {
		if resource, err := find(ctx); err == nil {
			for _, err := range follow.Changes(ctx, c.server.Metadata.Resource(resource), metav1.ListOptions{}) {
				if err == nil {
					pause = shortestPause
				}
				select {
				case due <- struct{}{}:
				default:
				}
			}
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
	}
}

func address() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: Group, Version: Version, Resource: Plural}
}
