// Command coracle serves the Kubernetes API without a cluster.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/coracle/coracle/internal/envtest"
	"github.com/coracle/coracle/internal/printable"
	"github.com/coracle/coracle/internal/release"
)

func main() {
	var err error
	if program := envtest.Program(os.Args[0]); program != nil {
		surviveBrokenPipes()
		surviveHangUps()
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
		err = program(ctx, os.Args[1:], os.Stderr)
		stop()
	} else {
		err = rootCommand().ExecuteContext(context.Background())
	}
	if err == nil {
		return
	}
	exit, chosen := errors.AsType[*exitError](err)
	if !chosen {
		exit = &exitError{status: 1, cause: err}
	}
	if exit.cause != nil {
		fmt.Fprintln(os.Stderr, "coracle:", printable.Lines(exit.cause.Error()))
	}
	os.Exit(exit.status)
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use: "coracle", Short: "The Kubernetes API without a cluster",
		SilenceErrors: true, SilenceUsage: true,
	}
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, command.CommandPath())
	})
	addGroup(root, "Run a server:", serveCommand(), userCommand(), storeCommand())
	addGroup(root, "Test manifests, charts and operators:", runCommand(), validateCommand(), envtestCommand(), shakeCommand())
	addGroup(root, "Work with a Coracle server:",
		getCommand(), applyCommand(), historyCommand(), undoCommand(), atCommand(), traceCommand(), consoleCommand())
	addGroup(root, "Work with any cluster:",
		crdCommand(), registerCommand(), backupCommand(), restoreCommand(), migrateCommand(), suspendCommand(), activateCommand())
	root.AddCommand(versionCommand(), connectionTopic())
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, command := range commands {
		command.GroupID = title
	}
	root.AddCommand(commands...)
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the versions of Coracle and of its Kubernetes API", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			info := release.API{}.Info()
			_, err := fmt.Fprintf(command.OutOrStdout(), "coracle %s, Kubernetes API %s, %s %s\n",
				release.Version(), info.GitVersion, info.GoVersion, info.Platform)
			return err
		},
	}
}
