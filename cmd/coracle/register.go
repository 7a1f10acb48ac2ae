package main

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"github.com/coracle/coracle/internal/printable"
	"github.com/coracle/coracle/registration"
)

func registerCommand() *cobra.Command {
	var (
		connection connectionFlags
		asJSON     jsonFlag
		options    registration.Options
		once       bool
	)
	command := &cobra.Command{
		Use: "register", Short: "Register every custom kind for backups, and follow the CRDs", Args: cobra.NoArgs,
		Long: "Keep an ApplicationRegistration for every CRD, until interrupted. Your edits and your own " +
			"registrations stay as they are.",
		Example: "  coracle register --once\n  kubectl get appreg",
	}
	connection.add(command)
	asJSON.add(command)
	addSkipGroupsFlag(command, "skip-groups", &options)
	command.Flags().BoolVar(&once, "once", false, "register the CRDs that are there now, and exit")
	command.RunE = func(*cobra.Command, []string) error {
		config, err := connection.restConfig(command)
		if err != nil {
			return err
		}
		options.Logger = slog.New(slog.NewTextHandler(command.ErrOrStderr(), nil))
		if asJSON {
			options.Logger = slog.New(slog.NewJSONHandler(jsonWriter{command.OutOrStdout()}, nil))
		}
		controller, err := registration.NewController(config, options)
		if err != nil {
			return err
		}
		ctx, stop := interruptible(command.Context())
		defer stop()
		if !once {
			surviveBrokenPipes()
			surviveHangUps()
			controller.Run(ctx)
			return nil
		}
		outcomes, err := controller.Sync(ctx)
		if asJSON {
			return errors.Join(err, writeIndented(command.OutOrStdout(), append([]registration.Outcome{}, outcomes...)))
		}
		var text strings.Builder
		for _, o := range outcomes {
			fmt.Fprintln(&text, printable.Text(fmt.Sprintf("%s %s (%s.%s)", o.Name, o.Action, o.Kind, o.Group)))
		}
		if err != nil && len(outcomes) == 0 {
			return err
		}
		_, writeErr := fmt.Fprint(command.OutOrStdout(), cmp.Or(text.String(), "There is no CRD to register.\n"))
		return errors.Join(err, writeErr)
	}
	return command
}

func addSkipGroupsFlag(command *cobra.Command, name string, options *registration.Options) {
	command.Flags().StringSliceVar(&options.SkipGroups, name, registration.DefaultSkipGroups(),
		"the API `groups` not to register, in place of the default ones")
}
