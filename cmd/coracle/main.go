// Command coracle serves the Kubernetes API without a cluster.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/coracle/coracle/internal/release"
)

func main() {
	if err := rootCommand().ExecuteContext(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "coracle:", err)
		os.Exit(1)
	}
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use: "coracle", Short: "The Kubernetes API without a cluster",
		SilenceErrors: true, SilenceUsage: true,
	}
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, command.CommandPath())
	})
	root.AddCommand(serveCommand(), versionCommand())
	root.AddCommand(toolkitCommands()...)
	return root
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the versions of Coracle and of its Kubernetes API", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			info := release.Info()
			_, err := fmt.Fprintf(command.OutOrStdout(), "coracle %s, Kubernetes API %s, %s %s\n", release.Version(), info.GitVersion, info.GoVersion, info.Platform)
			return err
		},
	}
}
