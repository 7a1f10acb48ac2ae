package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/coracle/coracle/backup"
	"github.com/coracle/coracle/internal/plural"
	"github.com/coracle/coracle/internal/printable"
)

// backupRun is one run of a command that is built on package backup.
type backupRun struct {
	command    *cobra.Command
	connection connectionFlags
	config     *rest.Config
	json       jsonFlag
	progress   progressLine
	shownAt    time.Time
	shownStep  string
	// showSecrets leaves the values of Secrets in the text of a dry run.
	showSecrets bool
}

// withServer gives a command the flags to reach a server, and runs it there.
func withServer(command *cobra.Command, run func(ctx context.Context, r *backupRun, args []string) error) *cobra.Command {
	r := &backupRun{command: command}
	r.connection.add(command)
	r.json.add(command)
	command.RunE = func(_ *cobra.Command, args []string) (err error) {
		if r.config, err = r.connection.restConfig(command); err != nil {
			return err
		}
		r.showSecrets, _ = command.Flags().GetBool("show-secrets") // only the commands that restore have it
		return r.run(func(ctx context.Context) error { return run(ctx, r, args) })
	}
	return command
}

// run shows the progress of some work, and ends it on a signal.
func (r *backupRun) run(work func(context.Context) error) error {
	r.progress = newProgressLine(r.command)
	defer r.progress.clear()
	ctx, stop := interruptible(r.command.Context())
	defer stop()
	if err := work(ctx); err != nil {
		// It may quote an archive or an object.
		return errors.New(printable.Text(err.Error()))
	}
	return nil
}

func (r *backupRun) show(p backup.Progress) {
	if time.Since(r.shownAt) < 100*time.Millisecond && p.Step == r.shownStep {
		return
	}
	r.shownAt, r.shownStep = time.Now(), p.Step
	if p.Total > 0 {
		r.progress.show("%s: %d of %s", p.Step, p.Done, plural.Count(p.Total, "object"))
	} else {
		r.progress.show("%s: %s", p.Step, plural.Count(p.Done, "object"))
	}
}

// warn tells what a snapshot lacks.
func (r *backupRun) warn(report backup.Report) {
	r.progress.clear()
	lines := slices.Clone(report.Notes)
	if report.Inconsistent != "" {
		lines = append(lines, "the objects were not all read at one resourceVersion: "+report.Inconsistent)
	}
	for _, kind := range report.Unregistered {
		lines = append(lines, "left out "+kind+
			", which has objects and no registration; see coracle register, or --unregistered")
	}
	for _, omission := range report.LeftOut {
		if !omission.Harmless {
			lines = append(lines, "left out "+omission.String())
		}
	}
	for _, refusal := range report.Refused {
		lines = append(lines, "its own CRD would refuse to restore "+refusal)
	}
	for _, line := range lines {
		r.command.PrintErrln("Warning:", printable.Text(line))
	}
}

func addSelectionFlags(command *cobra.Command, selection *backup.Selection) {
	flags := command.Flags()
	flags.StringSliceVarP(&selection.Namespaces, "namespace", "n", nil,
		"only this `namespace`; repeatable (default all but kube-system, kube-public and kube-node-lease)")
	flags.StringVarP(&selection.Labels, "selector", "l", "", "only the objects whose labels match this `selector`")
	flags.StringSliceVar(&selection.Kinds, "kind", nil, "only this `kind`, as kubectl names it; repeatable")
	flags.StringSliceVar(&selection.ExcludeKinds, "exclude-kind", nil, "not this `kind`; repeatable")
	// A script's unset variable must not stand for everything.
	command.PreRunE = func(*cobra.Command, []string) error {
		for name, values := range map[string][]string{"namespace": selection.Namespaces, "kind": selection.Kinds} {
			if flags.Changed(name) && len(values) == 0 {
				return fmt.Errorf("--%s is empty; leave it out to take all", name)
			}
		}
		return nil
	}
}

func addTakeFlags(command *cobra.Command, options *backup.TakeOptions) {
	addSelectionFlags(command, &options.Selection)
	command.Flags().BoolVar(&options.Unregistered, "unregistered", false,
		"take the custom kinds that have no registration too")
	command.Flags().BoolVar(&options.All, "all", false,
		"take everything: every kind and namespace, what the cluster makes itself, and the statuses")
	command.Flags().BoolVar(&options.Strict, "strict", false, "fail, and write nothing, if anything would be left out")
}

// take adds advice to the error of a strict backup.
func (r *backupRun) take(ctx context.Context, options backup.TakeOptions) (*backup.Snapshot, error) {
	options.Progress = r.show
	snapshot, err := backup.Take(ctx, r.config, options)
	if errors.Is(err, backup.ErrIncomplete) && !options.All {
		err = fmt.Errorf("%w; pass --all to take it, or --exclude-kind to do without", err)
	}
	return snapshot, err
}

func backupCommand() *cobra.Command {
	var options backup.TakeOptions
	var keys, keyFiles []string
	command := withServer(&cobra.Command{
		Use:   "backup FILE",
		Short: "Save applications, custom resources included, as they were at one moment",
		Args:  oneArchive,
		Long: "Save the registered kinds with their CRDs, the namespaced built-in kinds, and the cluster-scoped\n" +
			"objects that people made, all read at one resourceVersion. Each kind that is left out is named.\n" +
			"The data in volumes is not saved. The FILE - is standard output.",
		Example: "  coracle register --once\n  coracle backup shop.tar.gz -n shop\n" +
			"  coracle backup all.tar.gz.age --all --strict --recipients-file team.txt",
	}, func(ctx context.Context, r *backupRun, args []string) (err error) {
		recipients, err := readRecipients(keys, keyFiles)
		if err != nil {
			return err
		}
		file, out := args[0], r.command.OutOrStdout()
		if err := checkDestination(r.command, file); err != nil {
			return err
		}
		snapshot, err := r.take(ctx, options)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, snapshot.Close()) }()
		report := snapshot.Report()
		r.progress.show("writing %s", plural.Count(report.Objects, "object"))
		if file == "-" {
			err, file, out = snapshot.Write(ctx, out, recipients...), "standard output", r.command.ErrOrStderr()
		} else {
			err = snapshot.WriteFile(ctx, file, recipients...)
		}
		if err != nil {
			return err
		}
		r.warn(report)
		if r.json {
			return writeIndented(out, report)
		}
		_, err = fmt.Fprint(out, describeReport(report, file))
		return err
	})
	command.AddCommand(verifyCommand())
	addTakeFlags(command, &options)
	command.Flags().StringArrayVarP(&keys, "recipient", "r", nil, "encrypt to this age public `key`; repeatable")
	command.Flags().StringArrayVarP(&keyFiles, "recipients-file", "R", nil,
		"encrypt to the age public keys in this `file`; repeatable")
	return command
}

// checkDestination finds the usual mistakes before the server is read.
func checkDestination(command *cobra.Command, file string) error {
	if file == "-" && isTerminal(command.OutOrStdout()) {
		return errors.New("an archive is not for a terminal; name a file, or pipe it")
	}
	if info, err := os.Stat(file); err == nil && info.IsDir() && file != "-" {
		return fmt.Errorf("%s is a folder; name a file", file)
	}
	_, err := os.Stat(filepath.Dir(file))
	return err
}

func describeReport(report backup.Report, file string) string {
	var text strings.Builder
	for _, kind := range slices.Sorted(maps.Keys(report.Kinds)) {
		fmt.Fprintf(&text, "%7d %s\n", report.Kinds[kind], printable.Text(kind))
	}
	for _, omission := range report.LeftOut {
		if omission.Harmless {
			fmt.Fprintf(&text, "Left out %s.\n", printable.Text(omission.String()))
		}
	}
	moment := "not at one resourceVersion"
	if report.ResourceVersion != "" {
		moment = "at resourceVersion " + printable.Text(report.ResourceVersion)
	}
	fmt.Fprintf(&text, "Saved %s to %s, %s.\n", plural.Count(report.Objects, "object"), printable.Text(file), moment)
	return text.String()
}
