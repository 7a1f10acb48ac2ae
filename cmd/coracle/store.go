package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/coracle/coracle"
)

// damageStatus is the exit status of a command that has done its work, and has found damage.
const damageStatus = 2

func storeCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "store", Short: "Check, repair and copy a server's store", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(copyStoreCommand(), checkStoreCommand(), repairStoreCommand())
	return command
}

func copyStoreCommand() *cobra.Command {
	var options coracle.CopyOptions
	var asJSON jsonFlag
	command := &cobra.Command{
		Use: "copy FROM TO", Short: "Copy everything between SQLite and PostgreSQL", Args: cobra.ExactArgs(2),
		Long: "Copy objects, with their UIDs and resourceVersions, history and credentials into a store that has never been used.\n" +
			"FROM and TO are data folders or postgres:// URLs. A server may be running on FROM: the copy is of one moment.\n" +
			"Damaged records are named, and copied without their values. The exit status is then 2.\n" +
			"What is encrypted stays so, and needs no key. With a key file, the copy is encrypted with its first key.",
		Example: "  coracle store copy ./coracle-data postgres://coracle@db.example.com/coracle\n" +
			"  coracle store copy ./coracle-data ./copy-of-today",
		RunE: func(command *cobra.Command, args []string) error {
			return copyStore(command, args[0], args[1], options, asJSON)
		},
	}
	addEncryptionFlags(command, &options.EncryptionKeyFile, &options.EncryptedResources)
	asJSON.add(command)
	return command
}

func copyStore(command *cobra.Command, from, to string, options coracle.CopyOptions, asJSON jsonFlag) error {
	ctx, stop := interruptible(command.Context())
	defer stop()
	progress := &percentage{line: newProgressLine(command), label: "copying"}
	options.Progress = progress.show
	err := coracle.CopyStoreWith(ctx, from, to, options)
	progress.line.clear()
	result := copyResult{Revision: progress.last, Damaged: []coracle.DamagedRecord{}}
	if damage, copied := errors.AsType[*coracle.DamageError](err); copied {
		result.Damaged = damage.Records
		err = &exitError{status: damageStatus, cause: err}
	} else if err != nil {
		return err
	}
	if asJSON {
		return withFailure(err, writeIndented(command.OutOrStdout(), result))
	}
	_, writeErr := fmt.Fprint(command.OutOrStdout(), result.text())
	return withFailure(err, writeErr)
}

func checkStoreCommand() *cobra.Command {
	var options coracle.CheckOptions
	var asJSON jsonFlag
	command := &cobra.Command{
		Use: "check STORE", Short: "Find damaged records", Args: cobra.ExactArgs(1),
		Long: "Read every current object and all of history, and name what is damaged. Nothing is changed.\n" +
			"STORE is a data folder or a postgres:// URL. A server may be running on it.\n" +
			"The exit status is 0 for a sound store, 2 for a damaged one, and 1 if the check could not finish.",
		Example: "  coracle store check ./coracle-data\n  coracle store check postgres://coracle@db.example.com/coracle -o json",
		RunE: func(command *cobra.Command, args []string) error {
			ctx, stop := interruptible(command.Context())
			defer stop()
			progress := &percentage{line: newProgressLine(command), label: "checking"}
			options.Progress = progress.show
			report, err := coracle.CheckStore(ctx, args[0], options)
			progress.line.clear()
			return finishReport(command, report, err, asJSON, checkSummary)
		},
	}
	addReadingKeyFlag(command, &options.EncryptionKeyFile)
	asJSON.add(command)
	return command
}

func repairStoreCommand() *cobra.Command {
	var asJSON jsonFlag
	var options coracle.RepairOptions
	command := &cobra.Command{
		Use: "repair STORE", Short: "Set damaged records aside", Args: cobra.ExactArgs(1),
		Long: "Save the bytes of each damaged record in a file, and take them out of the store. A damaged object is deleted,\n" +
			"unless it is a namespace, a CRD, an owner or a part of admission. A SQLite file with broken pages is rebuilt.\n" +
			"STORE is a data folder, whose server must be stopped, or a postgres:// URL.\n" +
			"The exit status is 0 if the store is sound now, 2 if damage remains, and 1 if the repair could not finish.",
		Example: "  coracle store repair ./coracle-data",
		RunE: func(command *cobra.Command, args []string) error {
			ctx, stop := interruptible(command.Context())
			defer stop()
			progress := &percentage{line: newProgressLine(command), label: "checking"}
			options.Progress = progress.show
			report, err := coracle.RepairStore(ctx, args[0], options)
			progress.line.clear()
			return finishReport(command, report, err, asJSON, repairSummary)
		},
	}
	addReadingKeyFlag(command, &options.EncryptionKeyFile)
	asJSON.add(command)
	command.Flags().StringVar(&options.Into, "into", "",
		"the `folder` for the damaged bytes (default damaged in the data folder, or ./coracle-damaged for PostgreSQL)")
	return command
}
