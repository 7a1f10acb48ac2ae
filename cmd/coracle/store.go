package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/coracle/coracle"
)

func storeCommand() *cobra.Command {
	command := &cobra.Command{Use: "store", Short: "Work on a server's store itself", Args: cobra.NoArgs, RunE: func(command *cobra.Command, _ []string) error { return command.Help() }}
	command.AddCommand(&cobra.Command{
		Use: "copy FROM TO", Short: "Copy everything between SQLite and PostgreSQL", Args: cobra.ExactArgs(2),
		Long: "Copy objects, with their UIDs and resourceVersions, history and credentials into a store that has never been used.\n" +
			"FROM and TO are data folders or postgres:// URLs. A server may be running on FROM: the copy is of one moment.",
		Example: "  coracle store copy ./coracle-data postgres://coracle@db.example.com/coracle\n  coracle store copy ./coracle-data ./copy-of-today",
		RunE:    copyStore,
	})
	return command
}

func copyStore(command *cobra.Command, args []string) error {
	ctx, stop := interruptible(command.Context())
	defer stop()
	var revision, shown int64
	progress := newProgressLine(command)
	err := coracle.CopyStore(ctx, args[0], args[1], func(reached, last int64) {
		if revision = last; 100*reached/last > shown {
			shown = 100 * reached / last
			progress.show("copying: %d%%", shown)
		}
	})
	progress.clear()
	if err == nil {
		_, err = fmt.Fprintf(command.OutOrStdout(), "Copied everything up to resourceVersion %d.\n", revision)
	}
	return err
}
