package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/coracle/coracle/backup"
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

// archiveFlags say how to read an archive.
type archiveFlags struct {
	keyFiles []string
	maxBytes int64
}

func (f *archiveFlags) add(command *cobra.Command) {
	f.maxBytes = backup.DefaultMaxBytes
	command.Flags().StringArrayVarP(&f.keyFiles, "identity", "i", nil,
		"decrypt with the age secret keys in this `file`; repeatable")
	command.Flags().Var((*byteSize)(&f.maxBytes), "max-size", "the most that the archive may unpack to")
}

func (f *archiveFlags) read(ctx context.Context, r *backupRun, name string) (*backup.Snapshot, error) {
	identities, err := readIdentities(f.keyFiles)
	if err != nil {
		return nil, err
	}
	options := backup.ReadOptions{Identities: identities, MaxBytes: f.maxBytes, Progress: r.show}
	return readArchive(ctx, name, r.command.InOrStdin(), options)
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

func readArchive(ctx context.Context, name string, in io.Reader, options backup.ReadOptions) (*backup.Snapshot, error) {
	if name == "-" {
		name = "standard input"
	} else {
		file, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }() // it is only read
		in = file
	}
	snapshot, err := backup.Read(ctx, in, options)
	switch {
	case err == nil:
		return snapshot, nil
	case errors.Is(err, backup.ErrTooLarge):
		err = fmt.Errorf("%w; raise --max-size if you trust it", err)
	case errors.Is(err, backup.ErrEncrypted) && len(options.Identities) == 0:
		err = fmt.Errorf("%w; pass --identity", err)
	}
	return nil, fmt.Errorf("%s: %w", name, err)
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
	message := "left " + counted(differing, "existing object") + " different from the backup"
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
