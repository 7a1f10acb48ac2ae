package shake

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"runtime"
	"slices"
	"time"

	"github.com/coracle/coracle"
)

// Config describes a shake. It needs an operator, and either steps or samples.
type Config struct {
	// Operator is started for each run, and again after each crash.
	Operator Operator
	// Apply lists the manifests that each server starts with: CRDs, RBAC and webhook configurations.
	// Webhooks that name a Service are pointed at [Environment.WebhookPort].
	Apply []string
	// Steps is a folder of manifests, which are applied in the order of their names, or deleted if they are
	// named *.delete.yaml. If none is, they are samples, which are then deleted and created again.
	// Without Steps, the samples are the objects in Apply whose CRDs are there too.
	Steps string
	// User is the name under which the operator works, such as "system:serviceaccount:NAMESPACE:NAME".
	// It then has only what the manifests grant it. By default it may do everything.
	User string
	// WebhookPort is set for an operator that serves webhooks on a fixed port. By default each run has a free one.
	WebhookPort int
	// Server has further settings for the servers. They are always in memory, on a free port, and simulate a cluster.
	Server coracle.Config

	// Faults chooses the kinds of fault. The default is all but [Skew].
	Faults []FaultKind
	// Replay is the ID of the one fault to try.
	Replay string
	// Ignore lists differences that are no findings, each as RESOURCE[/NAME][:FIELD],
	// such as "sites:status.lastAction" or "configmaps/lock-*".
	Ignore []string

	// MaxFaults, if not 0, is the number of faults to take up. The kinds take turns, so a few have each kind.
	MaxFaults int
	// Budget is the time after which no further fault is tried. By default there is no limit.
	Budget time.Duration
	// Parallel bounds the runs at one time. The default is twice the number of processors, and at most 8.
	// It is 1 if several copies of the operator turn out not to work side by side.
	Parallel int
	// Quiet is how long nothing must change before a state that is as expected counts as settled. The default is 250 ms.
	Quiet time.Duration
	// Patience is how long nothing must change before a state that differs is a finding.
	// It should outlast the operator's back-off. The default is 35 s, and the most is 24 h.
	Patience time.Duration

	// Progress, if set, is called after each run, by one goroutine at a time.
	Progress func(Progress)
}

// Progress is how far a shake has come. Possible is 0 while it learns.
type Progress struct{ Runs, Done, Possible, Findings int }

// longestWait bounds the patience, so that the multiples of it and of the quiet time do not overflow.
const longestWait = 24 * time.Hour

func (c Config) withDefaults() (Config, error) {
	c.Parallel = cmp.Or(c.Parallel, min(2*runtime.GOMAXPROCS(0), 8))
	c.Quiet = cmp.Or(c.Quiet, 250*time.Millisecond)
	c.Patience = cmp.Or(c.Patience, max(35*time.Second, 2*c.Quiet))
	if len(c.Faults) == 0 {
		c.Faults = defaultKinds()
		if c.Replay != "" {
			c.Faults = faultKinds()
		}
	}
	for _, kind := range c.Faults {
		if !slices.Contains(faultKinds(), kind) {
			return c, fmt.Errorf("there is no kind of fault %q; use one of %v", kind, faultKinds())
		}
	}
	switch {
	case c.Operator == nil:
		return c, errors.New("a shake needs an operator")
	case c.Parallel < 0 || c.MaxFaults < 0 || c.Budget < 0 || c.Quiet < 0:
		return c, errors.New("the numbers of parallel runs and of faults, the budget and the quiet time cannot be negative")
	case c.Patience > longestWait || c.Quiet > longestWait/2:
		return c, fmt.Errorf("the patience can be at most %v, and the quiet time half of that", longestWait)
	case c.Patience < c.Quiet:
		return c, fmt.Errorf("the patience of %v must be at least the quiet time of %v", c.Patience, c.Quiet)
	case c.WebhookPort < 0 || c.WebhookPort > 65535:
		return c, fmt.Errorf("the webhook port must lie within 1-65535, which %d does not", c.WebhookPort)
	case c.Server.DataDir != "" || c.Server.Listen != "" || cmp.Or(c.Server.Store, coracle.Memory) != coracle.Memory:
		return c, errors.New("each run has a fresh server in memory, so it takes no folder, store or address")
	}
	c.Apply, c.Server.Apply = slices.Concat(c.Server.Apply, c.Apply), nil
	c.Server.Simulate = true
	c.Server.SimulateWithout = slices.Clone(c.Server.SimulateWithout)
	c.Server.Logger = cmp.Or(c.Server.Logger, slog.New(slog.DiscardHandler))
	c.Server.ServiceRange = cmp.Or(c.Server.ServiceRange, netip.MustParsePrefix("10.0.0.0/16"))
	// A view of the past can be of any moment of the run.
	c.Server.WatchWindow = 24 * time.Hour
	return c, nil
}

// learningQuiet is how long the first run waits after each step, as it has no state to expect.
func (c Config) learningQuiet() time.Duration { return max(c.Quiet, c.Patience/12) }

// firstPatience is how long a fault's first run waits for a difference to heal. Only the run that confirms it waits in full.
func (c Config) firstPatience() time.Duration { return max(c.Quiet, c.Patience/6) }
