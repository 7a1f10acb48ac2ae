package main

import (
	"errors"
	"os"
	"os/signal"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/internal/kubeconfig"
)

func runCommand() *cobra.Command {
	options := &serverOptions{config: coracle.Config{Store: coracle.Memory}}
	var tracePath string
	command := &cobra.Command{
		Use:                   "run [--apply PATH]... [FLAG]... -- COMMAND [ARG]...",
		Short:                 "Run a command against a throwaway server",
		DisableFlagsInUseLine: true,
		Long: "Run a command with KUBECONFIG set to a server of its own, which ends with it. " +
			"Signals and the exit status are passed on.",
		Example: "  coracle run --apply config/crd -- pytest\n" +
			"  coracle run --apply examples/quickstart -- kubectl get boats",
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name the command to run: coracle run -- COMMAND")
			}
			return run(command, options, tracePath, args)
		},
	}
	command.Flags().SetInterspersed(false)
	command.Flags().StringVar(&options.config.Listen, "listen", "127.0.0.1:0", "the `address` to serve on; port 0 picks a free one")
	command.Flags().StringVar(&tracePath, "trace", "", "write every request into this `file`, for coracle trace rbac")
	options.add(command)
	command.SetUsageFunc(serverUsage)
	return command
}

func run(command *cobra.Command, options *serverOptions, tracePath string, args []string) (err error) {
	config := &options.config
	surviveBrokenPipes()
	// A signal that comes while the server starts waits here for the command.
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, passedSignals()...)
	defer signal.Stop(signals)
	if config.DataDir, err = os.MkdirTemp("", "coracle-run-"); err != nil {
		return err
	}
	defer func() { err = withFailure(err, os.RemoveAll(config.DataDir)) }()
	if tracePath != "" {
		file, failure := createTraceFile(tracePath)
		if failure != nil {
			return failure
		}
		defer func() { err = withFailure(err, file.close()) }()
		config.Trace = file.add
	}
	_, stop, err := options.start(command.Context(), command)
	if err != nil {
		return err
	}
	defer func() { err = withFailure(err, stop()) }()

	return runChild(command, args, kubeconfig.Environ(filepath.Join(config.DataDir, "kubeconfig")), signals)
}
