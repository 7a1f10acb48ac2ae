package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/coracle/coracle/crd"
	"github.com/coracle/coracle/internal/plural"
	"github.com/coracle/coracle/internal/printable"
)

func crdMigrateCommand() *cobra.Command {
	var options crd.MigrateOptions
	command := withFactory(&cobra.Command{
		Use: "migrate [NAME...]", Short: "Store every object in the storage version, so that older ones can be dropped",
		Long: "Store every object in the storage version, then trim status.storedVersions. With no name it migrates " +
			"all CRDs.\nIt can be stopped and run again.",
	}, func(ctx context.Context, r *crdRun, names []string) error {
		definitions, err := r.named(ctx, names)
		if err != nil {
			return err
		}
		var outcomes []crdOutcome
		for _, definition := range definitions {
			options.Progress = func(done int) {
				r.progress.show("%s: %s", printable.Text(definition.Name), plural.Count(done, "object"))
			}
			migration, err := r.factory.Migrate(ctx, definition.Name, options)
			outcome := crdOutcome{Name: definition.Name, Action: "unchanged", Migration: &migration}
			switch {
			case err != nil:
				outcome.fail(err)
			case len(migration.Trimmed) > 0:
				outcome.Action = "migrated"
				outcome.details = []string{
					fmt.Sprintf("%s in %s, none in %s",
						plural.Count(migration.Objects, "object"), migration.Version, strings.Join(migration.Trimmed, ", ")),
				}
			case migration.Objects > 0:
				outcome.Action = "migrated"
				outcome.details = []string{
					fmt.Sprintf("the managed fields of %s named a dropped version", plural.Count(migration.Objects, "object")),
				}
			}
			outcomes = append(outcomes, outcome)
			if ctx.Err() != nil {
				return errors.Join(r.report(outcomes), ctx.Err())
			}
		}
		return r.report(outcomes)
	})
	command.Flags().BoolVar(&options.Force, "force", false,
		"migrate even if the storage version has no place for some fields")
	return command
}

func crdRemoveCommand() *cobra.Command {
	var yes bool
	command := withFactory(&cobra.Command{
		Use: "remove NAME...", Short: "Delete CRDs and all their objects, after asking",
		Args: func(_ *cobra.Command, names []string) error {
			if len(names) == 0 {
				return errors.New("name the CRDs to remove; coracle crd list shows them")
			}
			return nil
		},
	}, func(ctx context.Context, r *crdRun, names []string) error {
		definitions, err := r.named(ctx, names)
		if err != nil {
			return err
		}
		outcomes := make([]crdOutcome, len(definitions))
		for i, definition := range definitions {
			outcomes[i] = r.announce(ctx, definition.Name)
		}
		if !yes && !confirm(ctx, r.command) {
			return errors.New("nothing was deleted; answer y, or pass --yes")
		}
		r.progress.show("waiting for %s to go", plural.Count(len(outcomes), "CRD"))
		var removing sync.WaitGroup
		for i := range outcomes {
			removing.Go(func() {
				if err := r.factory.Remove(ctx, outcomes[i].Name); err != nil {
					outcomes[i].fail(err)
				}
			})
		}
		removing.Wait()
		return r.report(outcomes)
	})
	command.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	return command
}

// announce says what a removal will delete. A CRD whose objects cannot be read must still be removable.
func (r *crdRun) announce(ctx context.Context, name string) crdOutcome {
	outcome := crdOutcome{Name: name, Action: "removed"}
	if count, err := r.factory.Count(ctx, name); err != nil {
		r.command.PrintErrf("This deletes %s and all its objects, which cannot be counted: %s\n",
			printable.Text(name), printable.Text(err.Error()))
	} else {
		outcome.Objects = &count
		r.command.PrintErrf("This deletes %s and its %s.\n", printable.Text(name), plural.Count(count, "object"))
	}
	return outcome
}
