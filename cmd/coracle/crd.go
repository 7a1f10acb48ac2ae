package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/coracle/coracle/crd"
	"github.com/coracle/coracle/internal/plural"
	"github.com/coracle/coracle/internal/printable"
)

func crdCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "crd", Short: "Install, check, migrate and remove CRDs on any cluster", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(crdInstallCommand(), crdCheckCommand(),
		crdConvertCommand(), crdListCommand(), crdMigrateCommand(), crdRemoveCommand())
	return command
}

// crdRun is one run of a crd command that reaches a server.
type crdRun struct {
	command  *cobra.Command
	factory  *crd.Factory
	json     jsonFlag
	progress progressLine
}

// withFactory gives a command the flags to reach a server, and runs it there.
func withFactory(command *cobra.Command, run func(ctx context.Context, r *crdRun, args []string) error) *cobra.Command {
	r := &crdRun{command: command}
	var connection connectionFlags
	connection.add(command)
	r.json.add(command)
	timeout := command.Flags().Duration("timeout", time.Minute, "how long to wait for a CRD to be served, or to be gone")
	command.RunE = func(_ *cobra.Command, args []string) error {
		if *timeout <= 0 {
			return fmt.Errorf("--timeout must be positive, not %v", *timeout)
		}
		config, err := connection.restConfig(command)
		if err != nil {
			return err
		}
		if r.factory, err = crd.NewFactory(config, crd.WithTimeout(*timeout)); err != nil {
			return err
		}
		r.progress = newProgressLine(command)
		ctx, stop := interruptible(command.Context())
		defer stop()
		return run(ctx, r, args)
	}
	return command
}

// named returns the installed definitions with the given names, or with none all.
func (r *crdRun) named(ctx context.Context, names []string) ([]*crd.Definition, error) {
	if len(names) == 0 {
		return r.factory.List(ctx)
	}
	var definitions []*crd.Definition
	seen := map[string]bool{}
	for _, name := range names {
		definition, err := r.factory.Get(ctx, name)
		if err != nil && !strings.Contains(name, ".") {
			err = fmt.Errorf("%w; a CRD's name is its plural and its group, such as boats.example.com", err)
		}
		if err != nil {
			return nil, err
		}
		if !seen[name] {
			definitions, seen[name] = append(definitions, definition), true
		}
	}
	return definitions, nil
}

// crdOutcome is what a command did with one CRD.
type crdOutcome struct {
	Name   string `json:"name"`
	Action string `json:"action"`
	Error  string `json:"error,omitempty"`
	crd.Report
	Migration *crd.Migration `json:"migration,omitempty"`
	Objects   *int           `json:"objects,omitempty"`
	// details are further lines of text.
	details []string
}

func (o *crdOutcome) fail(err error) {
	o.Action, o.Error = "failed", err.Error()
	if unsafe, refused := errors.AsType[*crd.UnsafeError](err); refused {
		// The report is printed in full, so only the first line of the error is wanted.
		headline, _, _ := strings.Cut(o.Error, "\n")
		o.Action, o.Error, o.Report = "refused", headline, unsafe.Report
	}
}

func (o crdOutcome) lines() []string {
	lines := o.details
	if o.Error != "" {
		lines = append(lines, strings.Split(o.Error, "\n")...)
	}
	for _, change := range o.Changes {
		lines = append(lines, change.String())
	}
	const mostImpacts = 20
	for _, impact := range o.Impacts[:min(len(o.Impacts), mostImpacts)] {
		lines = append(lines, impact.String())
	}
	if more := len(o.Impacts) - mostImpacts; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more; -o json lists all", more))
	}
	return lines
}

// report prints the outcomes, and returns an error if any is a failure.
func (r *crdRun) report(outcomes []crdOutcome) (err error) {
	r.progress.clear()
	var text strings.Builder
	failed := 0
	for _, outcome := range outcomes {
		fmt.Fprintln(&text, printable.Text(outcome.Name), outcome.Action)
		for _, line := range outcome.lines() {
			fmt.Fprintln(&text, " ", printable.Text(strings.TrimSpace(line)))
		}
		if outcome.Error != "" {
			failed++
		}
	}
	if r.json {
		err = writeIndented(r.command.OutOrStdout(), append([]crdOutcome{}, outcomes...))
	} else {
		_, err = fmt.Fprint(r.command.OutOrStdout(), text.String())
	}
	if err == nil && failed > 0 {
		err = fmt.Errorf("%d of %s did not succeed", failed, plural.Count(len(outcomes), "CRD"))
	}
	return err
}
