package main

import (
	"errors"
	"path"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/coracle/coracle/internal/manifest"
	"github.com/coracle/coracle/internal/printable"
	"github.com/coracle/coracle/internal/toolkit/apply"
)

type applyFlags struct {
	apply.Options
	connection connectionFlags
	paths      []string
	atomic     bool
	json       jsonFlag
}

func applyCommand() *cobra.Command {
	var f applyFlags
	command := &cobra.Command{
		Use: "apply -f PATH", Short: "Apply manifests server-side, or with --atomic all of them or none",
		Long: "Apply files, folders and kustomizations, each object after those that it needs. " +
			"With --atomic they are one transaction, which only Coracle has.",
		Example: "  coracle apply -f examples/quickstart --atomic\n  helm template shop ./chart | coracle apply -f - --atomic --dry-run",
		RunE: func(command *cobra.Command, args []string) error {
			if len(f.paths) == 0 || len(args) > 0 {
				return errors.New("name each file or folder with a -f of its own: coracle apply -f PATH")
			}
			return f.run(command)
		},
	}
	f.connection.add(command)
	f.json.add(command)
	flags := command.Flags()
	flags.StringArrayVarP(&f.paths, "filename", "f", nil, "a file or a folder, or - for standard input; the `path` may be repeated")
	flags.StringVarP(&f.connection.overrides.Context.Namespace, "namespace", "n", "",
		"the `namespace` of the objects that name none, in place of the context's")
	flags.BoolVar(&f.atomic, "atomic", false, "write all objects or none")
	flags.BoolVar(&f.DryRun, "dry-run", false, "have the server check everything, and store nothing")
	flags.BoolVar(&f.ForceConflicts, "force-conflicts", false, "take fields from other field managers")
	flags.StringVar(&f.FieldManager, "field-manager", "coracle", "the `name` that owns the applied fields")
	return command
}

func (f *applyFlags) run(command *cobra.Command) error {
	documents, err := f.read(command)
	if err != nil {
		return err
	}
	config, err := f.connection.restConfig(command)
	if err != nil {
		return err
	}
	nameSession(config)
	if f.Namespace, err = f.connection.namespace(); err != nil {
		return err
	}
	ctx, stop := interruptible(command.Context())
	defer stop()
	results, out := []apply.Result{}, newDiffWriter(command.OutOrStdout())
	report := func(result apply.Result) {
		for _, text := range result.Warnings {
			command.PrintErrf("Warning: %s: %s\n", describeApplied(result), printable.Text(text))
		}
		if f.json {
			results = append(results, result)
		} else {
			out.line(plain, f.describe(result))
			_ = out.flush() // the last flush reports the error
		}
	}
	if f.atomic {
		var all []apply.Result
		all, err = apply.Atomically(ctx, config, documents, f.Options)
		for _, result := range all {
			report(result)
		}
	} else {
		err = apply.Each(ctx, config, documents, f.Options, report)
	}
	if f.json {
		return errors.Join(err, writeIndented(command.OutOrStdout(), results))
	}
	return errors.Join(err, out.flush())
}

// read returns the objects in the order in which they are applied.
func (f *applyFlags) read(command *cobra.Command) ([]manifest.Document, error) {
	documents, err := readManifests(command, f.paths)
	if err != nil {
		return nil, err
	}
	if len(documents) == 0 {
		return nil, errors.New("there are no objects to apply")
	}
	return documents, apply.Check(documents)
}

func (f *applyFlags) describe(result apply.Result) string {
	line := describeApplied(result) + " " + printable.Text(string(result.Outcome))
	switch {
	case result.Note != "":
		return line + " (dry run; " + result.Note + ")"
	case f.DryRun:
		return line + " (dry run)"
	}
	return line
}

func describeApplied(result apply.Result) string {
	kind := schema.FromAPIVersionAndKind(result.APIVersion, result.Kind).GroupKind()
	return printable.Text(kind.String() + " " + path.Join(result.Namespace, result.Name))
}
