package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/coracle/coracle/history"
	"github.com/coracle/coracle/internal/kubeconfig"
	"github.com/coracle/coracle/internal/moment"
	"github.com/coracle/coracle/internal/printable"
	"github.com/coracle/coracle/internal/toolkit/relay"
)

type atFlags struct {
	connection connectionFlags
	json       jsonFlag
}

func atCommand() *cobra.Command {
	var f atFlags
	command := &cobra.Command{
		Use: "at T [FLAG]... [-- COMMAND [ARG]...]", Short: "Run any client against the whole API as it was",
		DisableFlagsInUseLine: true,
		Long: "Run a command with KUBECONFIG set to the past, which is read-only. T is a revision, a time, or an age such as " +
			"10m or 2d. Signals and the exit status are passed on. Without a command, print the revision that T stands for.",
		Example: "  coracle at 2h -- kubectl get all -A\n  coracle at '2026-03-01 14:30' -- helm list\n  coracle at 1042 -- k9s",
		RunE: func(command *cobra.Command, args []string) error {
			if dash := command.ArgsLenAtDash(); dash != 1 && (dash >= 0 || len(args) != 1) {
				return errors.New("give one moment, and the command after two dashes: coracle at 2h -- kubectl get pods")
			}
			if f.json && len(args) > 1 {
				return errors.New("-o is for coracle at T without a command; the command's own flags go after the two dashes")
			}
			var at moment.Moment
			if err := at.Set(args[0]); err != nil {
				return err
			}
			return f.run(command, history.Moment(at.String()), args[1:])
		},
	}
	f.connection.add(command)
	f.json.add(command)
	command.Flags().StringVarP(&f.connection.overrides.Context.Namespace, "namespace", "n", "",
		"the command's default `namespace`, in place of the context's")
	return command
}

func (f *atFlags) run(command *cobra.Command, at history.Moment, args []string) error {
	config, err := f.connection.restConfig(command)
	if err != nil {
		return err
	}
	past, point, err := history.ConfigAt(command.Context(), config, at)
	if err != nil {
		return err
	}
	if len(point.Unavailable) > 0 {
		command.PrintErrln("Warning: history no longer has these as they were then, so reading them fails:",
			printable.Text(strings.Join(point.Unavailable, ", ")))
	}
	switch {
	case len(args) > 0:
		return f.runCommand(command, past, args)
	case bool(f.json):
		return writeIndented(command.OutOrStdout(), point)
	}
	out := newDiffWriter(command.OutOrStdout())
	line := "revision " + string(history.AtRevision(point.Revision))
	if !point.Time.IsZero() {
		line += ", of " + localTime(point.Time)
	}
	out.line(plain, line)
	return out.flush()
}

// runCommand gives the command a relay to the past. A kubeconfig with the path of the past in its
// server's URL would not do: kubectl's --raw drops that path, and would read and write the present.
func (f *atFlags) runCommand(command *cobra.Command, past *rest.Config, args []string) (err error) {
	namespace, err := f.connection.namespace()
	if err != nil {
		return err
	}
	surviveBrokenPipes()
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, passedSignals()...)
	defer signal.Stop(signals)
	dir, err := os.MkdirTemp("", "coracle-at-")
	if err != nil {
		return err
	}
	defer func() { err = withFailure(err, os.RemoveAll(dir)) }()
	path := filepath.Join(dir, "kubeconfig")
	local, err := relay.Start(context.WithoutCancel(command.Context()), past)
	if err != nil {
		return err
	}
	defer func() { err = withFailure(err, local.Close()) }()
	if err := local.WriteKubeconfig(path, "coracle-past", namespace); err != nil {
		return err
	}
	environment := append(kubeconfig.Environ(path), "KUBECACHEDIR="+filepath.Join(dir, "cache"))
	return runChild(command, args, environment, signals)
}
