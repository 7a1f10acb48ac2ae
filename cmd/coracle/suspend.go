package main

import (
	"context"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/coracle/coracle/backup"
)

func suspendCommand() *cobra.Command {
	return sweepCommand(backup.Suspend, &cobra.Command{
		Use: "suspend", Short: "Pause applications, so that coracle activate can put them back",
		Long: "Pause workloads and custom resources by their kinds' rules. Without -n it pauses those of every " +
			"namespace but the system's.",
		Example: "  coracle suspend -n shop",
	})
}

func activateCommand() *cobra.Command {
	return sweepCommand(backup.Activate, &cobra.Command{
		Use: "activate", Short: "Put suspended applications back as they were", Example: "  coracle activate -n shop",
	})
}

func sweepCommand(
	sweep func(context.Context, *rest.Config, backup.Selection) ([]backup.Outcome, error), command *cobra.Command,
) *cobra.Command {
	var selection backup.Selection
	addSelectionFlags(command, &selection)
	command.Args = cobra.NoArgs
	return withServer(command, func(ctx context.Context, r *backupRun, _ []string) error {
		r.progress.show("looking for objects to %s", command.Name())
		return r.newOutcomePrinter(false).print(sweep(ctx, r.config, selection))
	})
}
