package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/coracle/coracle/backup"
	"github.com/coracle/coracle/internal/plural"
)

func addRestoreFlags(command *cobra.Command, options *backup.RestoreOptions, suspend bool) {
	flags := command.Flags()
	options.Namespaces = map[string]string{}
	flags.Var(namespaceMap(options.Namespaces), "map-namespace", "put a namespace's objects into another; repeatable")
	flags.BoolVar(&options.Suspend, "suspend", suspend, "create the objects paused, until coracle activate")
	flags.BoolVar(&options.Update, "update", false, "update the objects that exist, which are otherwise skipped")
	flags.BoolVar(&options.DryRun, "dry-run", false, "show the changes, and make none")
	flags.Bool("show-secrets", false, "show the values of Secrets in the diff of a dry run")
	options.WebhookTimeout = backup.DefaultWebhookTimeout
	flags.DurationVar(&options.WebhookTimeout, "webhook-timeout", options.WebhookTimeout,
		"how long to try objects again while a webhook does not answer; 0 fails them at once")
}

// namespaceMap is the flag --map-namespace.
type namespaceMap map[string]string

func (namespaceMap) Type() string   { return "old=new" }
func (namespaceMap) String() string { return "" }

func (m namespaceMap) Set(text string) error {
	for pair := range strings.SplitSeq(text, ",") {
		old, target, _ := strings.Cut(pair, "=")
		old, target = strings.TrimSpace(old), strings.TrimSpace(target)
		switch {
		case old == "" || target == "":
			return errors.New("want OLD=NEW")
		case m[old] != "" && m[old] != target:
			return fmt.Errorf("%q is mapped twice", old)
		}
		m[old] = target
	}
	return nil
}

func restoreCommand() *cobra.Command {
	var options backup.RestoreOptions
	var archive archiveFlags
	var strict bool
	command := withServer(&cobra.Command{
		Use: "restore FILE", Short: "Create the objects of a backup, with their owners linked", Args: oneArchive,
		Long: "Check an archive, and create its objects, each after those that it needs.\n" +
			"It can be stopped and run again. The FILE - is standard input.",
		Example: "  coracle restore shop.tar.gz --dry-run\n  coracle restore all.tar.gz -n shop\n" +
			"  coracle restore shop.tar.gz --map-namespace shop=staging --suspend",
	}, func(ctx context.Context, r *backupRun, args []string) error {
		snapshot, err := archive.read(ctx, r, args[0])
		if err != nil {
			return err
		}
		return errors.Join(r.restore(ctx, r.config, snapshot, options, strict), snapshot.Close())
	})
	addSelectionFlags(command, &options.Only)
	command.Flags().Lookup("namespace").Usage = "only this `namespace`, as the archive names it; repeatable"
	addRestoreFlags(command, &options, false)
	command.Flags().BoolVar(&strict, "strict", false, "fail if an object exists and differs from the saved one")
	archive.add(command)
	return command
}

func (r *backupRun) restore(
	ctx context.Context, to *rest.Config, snapshot *backup.Snapshot, options backup.RestoreOptions, strict bool,
) error {
	switch {
	case options.WebhookTimeout < 0:
		return fmt.Errorf("--webhook-timeout must not be negative, as %v is", options.WebhookTimeout)
	case options.WebhookTimeout == 0:
		options.WebhookTimeout = -1
	}
	r.warnOfArchive(snapshot.Report())
	printer := r.newOutcomePrinter(options.DryRun)
	options.Progress, options.Diff = r.show, printer.diff
	if options.Suspend && !options.DryRun {
		printer.next = "What was written is suspended; coracle activate starts it."
	}
	outcomes, err := backup.Restore(ctx, to, snapshot, options)
	err = printer.print(outcomes, err)
	differing := 0
	for _, outcome := range outcomes {
		if outcome.Differs && outcome.Action == backup.Skipped {
			differing++
		}
	}
	if differing == 0 {
		return err
	}
	message := "left " + plural.Count(differing, "existing object") + " different from the backup"
	if !options.Update {
		message += "; --update writes the saved content"
	}
	if strict {
		return errors.Join(err, errors.New(message))
	}
	r.command.PrintErrln("Warning:", message)
	return err
}

// warnOfArchive tells what a snapshot lacks, to whoever restores it.
func (r *backupRun) warnOfArchive(report backup.Report) {
	r.warn(report)
	if !report.FieldManagers {
		r.command.PrintErrln("Warning: the archive has no field managers, so a later server-side apply, " +
			"such as helm upgrade, changes its fields but removes none that it has not applied since")
	}
}
