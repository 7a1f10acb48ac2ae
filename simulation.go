package coracle

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/coracle/coracle/internal/controller/simulate"
	"github.com/coracle/coracle/internal/controller/simulate/cluster"
	"github.com/coracle/coracle/internal/controller/simulate/outcome"
	"github.com/coracle/coracle/internal/simulated"
)

// simulation returns nil if that is off. The result has its settings, and connectSimulation gives it its server.
func (c Config) simulation() (*simulate.Simulation, error) {
	if len(c.SimulateRules) > 0 && !c.Simulate {
		return nil, errors.New("the simulation has rules, but is off; turn it on with --simulate")
	}
	for _, resource := range c.SimulateWithout {
		if !slices.Contains(simulated.Workloads(), resource) {
			return nil, fmt.Errorf("the simulation can leave out %s, but not %q", strings.Join(simulated.Workloads(), ", "), resource)
		}
	}
	rules, err := outcome.ParseRules(c.SimulateRules)
	if err != nil || !c.Simulate {
		return nil, err
	}
	return &simulate.Simulation{Rules: rules, Without: slices.Clone(c.SimulateWithout)}, nil
}

// connectSimulation gives the simulation a server whose verbs are ready, and adds its check to their admission.
func (a *api) connectSimulation(config Config, authority func() string) {
	server := cluster.Server{
		Cache: a.resources.Cache, Catalog: a.catalog, Verbs: a.resources,
		Version: a.catalog.API().Info().GitVersion, IPv6: []bool{config.ServiceRange.Addr().Is6()},
	}
	if config.SecondaryServiceRange.IsValid() {
		server.IPv6 = append(server.IPv6, config.SecondaryServiceRange.Addr().Is6())
	}
	a.simulation.Server, a.simulation.Authority = server, authority
	chain := a.resources.Admission
	chain.Guards = append(chain.Guards, simulate.CheckAnnotation)
}
