package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/coracle/coracle/backup"
)

func migrateCommand() *cobra.Command {
	var take backup.TakeOptions
	var options backup.RestoreOptions
	var to connectionFlags
	command := withServer(&cobra.Command{
		Use: "migrate --to-context NAME", Short: "Copy applications to another cluster, suspended", Args: cobra.NoArgs,
		Long: "Back up and restore in one step, with no file. The source is left as it is, and the copy is suspended\n" +
			"unless --suspend=false. The connection flags are for the source.",
		Example: "  coracle migrate -n shop --to-context new\n  coracle suspend -n shop\n  coracle activate --context new",
	}, func(ctx context.Context, r *backupRun, _ []string) error {
		if to.file == "" && to.overrides.CurrentContext == "" {
			return errors.New("name the target with --to-context or --to-kubeconfig")
		}
		if to.file == "" {
			to.file = r.connection.file
		}
		target, err := to.restConfig(r.command)
		if err != nil {
			return fmt.Errorf("the target: %w", err)
		}
		if target.Host == r.config.Host && len(options.Namespaces) == 0 {
			return fmt.Errorf("the source and the target are both %s; name another context, or pass --map-namespace",
				target.Host)
		}
		snapshot, err := r.take(ctx, take)
		if err != nil {
			return fmt.Errorf("the source: %w", err)
		}
		return errors.Join(r.restore(ctx, target, snapshot, options, take.Strict), snapshot.Close())
	})
	addTakeFlags(command, &take)
	addRestoreFlags(command, &options, true)
	command.Flags().StringVar(&to.overrides.CurrentContext, "to-context", "",
		"the kubeconfig context of the target, by `name`")
	command.Flags().StringVar(&to.file, "to-kubeconfig", "",
		"the kubeconfig `file` of the target, if it is not the source's")
	return command
}
