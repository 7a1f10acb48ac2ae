package shake

import (
	"errors"
	"slices"

	"github.com/coracle/coracle/internal/manifest"
	"github.com/coracle/coracle/internal/shake/steps"
	"github.com/coracle/coracle/internal/shake/webhooks"
)

// scenario is what every run does. It does not change once runs are side by side.
type scenario struct {
	Config
	// setup is applied before the operator starts.
	setup []manifest.Document
	// setupPaths has exactly those documents, if any paths do. A refusal then names the user's file and line.
	setupPaths  []string
	hasWebhooks bool
	// steps begins with the operator's start, which has no documents.
	steps   []steps.Step
	ignored []ignoreRule
}

func newScenario(config Config) (s *scenario, warnings []string, err error) {
	s = &scenario{}
	if s.Config, err = config.withDefaults(); err != nil {
		return nil, nil, err
	}
	if s.ignored, err = parseIgnoreRules(s.Ignore); err != nil {
		return nil, nil, err
	}
	set := manifest.Load(s.Apply, manifest.Options{Stdin: s.Server.Stdin})
	if err := set.Err(); err != nil {
		return nil, nil, err
	}
	s.setup = set.Documents
	if s.Steps != "" {
		s.steps, warnings, err = steps.Read(s.Steps)
	} else {
		err = s.takeSamples()
	}
	if err != nil {
		return nil, nil, err
	}
	s.steps = slices.Insert(s.steps, 0, steps.Step{Name: "the start"})
	s.hasWebhooks = slices.ContainsFunc(s.setup, func(d manifest.Document) bool { return webhooks.NamesService(d.Object) })
	if s.Steps != "" && !s.hasWebhooks && !slices.Contains(s.Apply, manifest.Stdin) {
		s.setupPaths = s.Apply
	}
	return s, append(set.Warnings(), warnings...), nil
}

func (s *scenario) takeSamples() error {
	samples, rest, err := steps.SplitSamples(s.setup)
	if err != nil {
		return err
	}
	if len(samples) == 0 {
		return errors.New("there is nothing to do: name a folder of steps or of samples with --steps")
	}
	s.setup, s.steps = rest, steps.Cycle([]steps.Step{{Name: "create the samples", Documents: samples}})
	return nil
}

// hasPassingState tells whether the next step undoes or replaces what a step does. An object that is created and
// then changed has none: an operator may well keep, from the first form that it sees, what cannot be changed later.
func (s *scenario) hasPassingState(step int) bool {
	if step+1 >= len(s.steps) {
		return false
	}
	exists := map[manifest.Identity]bool{}
	for _, earlier := range s.steps[:step] {
		for _, document := range earlier.Documents {
			exists[document.Identity()] = !earlier.Deletes
		}
	}
	next, shares := s.steps[step+1], false
	for _, document := range s.steps[step].Documents {
		id := document.Identity()
		if !slices.ContainsFunc(next.Documents, func(d manifest.Document) bool { return d.Identity() == id }) {
			continue
		}
		if !exists[id] && !next.Deletes {
			return false
		}
		shares = true
	}
	return shares
}
