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

func (c Config) checkSimulation() error {
	if len(c.SimulateRules) > 0 && !c.Simulate {
		return errors.New("the simulation has rules, but is off; turn it on with --simulate")
	}
	for _, resource := range c.SimulateWithout {
		if !slices.Contains(simulated.Workloads(), resource) {
			return fmt.Errorf("the simulation can leave out %s, but not %q", strings.Join(simulated.Workloads(), ", "), resource)
		}
	}
	_, err := outcome.ParseRules(c.SimulateRules)
	return err
}

// newSimulation returns the simulation of a server whose verbs are ready, and adds its check to their admission.
func (a *api) newSimulation(config Config, authority func() string) (*simulate.Simulation, error) {
	rules, err := outcome.ParseRules(config.SimulateRules)
	if err != nil {
		return nil, err
	}
	server := cluster.Server{
		Cache: a.resources.Cache, Catalog: a.catalog, Verbs: a.resources,
		Version: a.catalog.API().Info().GitVersion, IPv6: []bool{config.ServiceRange.Addr().Is6()},
	}
	if config.SecondaryServiceRange.IsValid() {
		server.IPv6 = append(server.IPv6, config.SecondaryServiceRange.Addr().Is6())
	}
	chain := a.resources.Admission
	chain.Guards = append(chain.Guards, simulate.CheckAnnotation)
	return &simulate.Simulation{
		Server: server, Rules: rules, Authority: authority, Without: slices.Clone(config.SimulateWithout),
	}, nil
}
