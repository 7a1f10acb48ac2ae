package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/coracle/coracle/internal/manifest"
	"github.com/coracle/coracle/internal/serverflags"
	"github.com/coracle/coracle/internal/validate"
)

// validateFlags are those of coracle validate.
type validateFlags struct {
	validate.Options
	output           string
	schemas, exclude []string
	fromCluster      bool
	connection       connectionFlags
}

func validateCommand() *cobra.Command {
	f := &validateFlags{}
	command := &cobra.Command{
		Use: "validate PATH...", Short: "Check manifests against their CRDs and policies, with no cluster",
		Long: "Create the objects on a throwaway server, and report each one that it refuses, with its file and line.\n" +
			"A PATH is a file, a folder, or - for standard input. A folder with a kustomization is built.\n" +
			"Nothing is fetched, and no webhook is called.",
		Example: "  coracle validate config/crd config/samples\n" +
			"  coracle validate . --schemas ../crds --ignore-missing-schemas -o github\n" +
			"  helm template ./chart --include-crds | coracle validate -",
		RunE: f.run,
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVarP(&f.output, "output", "o", "", "json, junit, or github for annotations in GitHub Actions")
	flags.StringArrayVar(&f.schemas, "schemas", nil, "a `path` with CRDs to validate against, which are not checked themselves; repeatable")
	flags.BoolVar(&f.fromCluster, "schemas-from-cluster", false,
		"also use the CRDs of the cluster that kubectl would reach; --kubeconfig, --context and --server imply it")
	flags.BoolVar(&f.IgnoreMissingSchemas, "ignore-missing-schemas", false,
		"do not fail for a kind that has no CRD; its objects count as not checked")
	flags.StringSliceVar(&f.Skip, "skip", nil, "`kinds` not to check, each as Kind, Kind.group or apiVersion/Kind")
	flags.StringArrayVar(&f.exclude, "exclude", nil,
		"a `glob` of files and folders to leave out, such as '*.sops.yaml' or 'apps/**/test'; repeatable")
	serverflags.Version(flags, &f.Config.KubernetesVersion)
	serverflags.Features(flags, &f.Config)
	serverflags.NodePorts(flags, &f.Config, "any port, with a warning outside 30000-32767")
	f.connection.add(command)
	return command
}

func (f *validateFlags) run(command *cobra.Command, paths []string) error {
	err := f.check(command, paths)
	if err != nil && f.output == "github" {
		// A runner reads commands from standard error too.
		return errors.New(withoutWorkflowCommands(err.Error()))
	}
	return err
}

func (f *validateFlags) check(command *cobra.Command, paths []string) error {
	write := map[string]func(report, io.Writer) error{
		"": report.writeText, "json": report.writeJSON, "junit": report.writeJUnit, "github": report.writeGitHub,
	}[f.output]
	switch {
	case len(paths) == 0:
		return errors.New("name the manifests to validate: files, folders, or - for standard input")
	case write == nil:
		return fmt.Errorf("there is no output format %q; use json, junit or github, or leave it out", f.output)
	case slices.Contains(paths, manifest.Stdin) && slices.Contains(f.schemas, manifest.Stdin):
		return errors.New("standard input can hold the manifests or the schemas, but not both")
	}
	if err := manifest.Globs(f.exclude).Check(); err != nil {
		return fmt.Errorf("--exclude: %w", err)
	}
	set := manifest.Load(paths, manifest.Options{Stdin: command.InOrStdin(), Exclude: f.exclude})
	if len(set.Documents) == 0 && len(set.Errors) == 0 {
		return errors.New(strings.Join(append([]string{"the paths hold no objects"}, set.SkipNotes()...), "; "))
	}
	if len(set.Documents) == 0 && f.output == "" {
		return set.Err()
	}
	if err := f.readSchemas(command, set.Documents); err != nil {
		return err
	}
	verdicts, err := validate.Documents(command.Context(), set.Documents, f.Options)
	if err != nil {
		return err
	}
	r := report{set: set, verdicts: verdicts}
	return errors.Join(write(r, command.OutOrStdout()), set.Err(), r.failure())
}

func (f *validateFlags) readSchemas(command *cobra.Command, documents []manifest.Document) error {
	for _, path := range f.schemas {
		set := manifest.Load([]string{path}, manifest.Options{Stdin: command.InOrStdin()})
		if err := set.Err(); err != nil {
			return fmt.Errorf("--schemas: %w", err)
		}
		for _, note := range set.SkipNotes() {
			command.PrintErrln("Warning: --schemas:", withoutWorkflowCommands(note))
		}
		found := slices.DeleteFunc(set.Documents, func(d manifest.Document) bool { return !d.IsDefinition() })
		if len(found) == 0 {
			return fmt.Errorf("--schemas: there is no CRD in %q", path)
		}
		f.Schemas = append(f.Schemas, found...)
	}
	namesCluster := slices.ContainsFunc([]string{"kubeconfig", "context", "server"}, command.Flags().Changed)
	if !f.fromCluster && !namesCluster {
		return nil
	}
	config, err := f.connection.restConfig(command)
	if err != nil {
		return err
	}
	found, err := validate.ClusterSchemas(command.Context(), config, documents)
	if apierrors.IsForbidden(err) {
		command.PrintErrln("Warning: you may not list the cluster's CRDs, so its OpenAPI schemas are used; " +
			"they lack a CRD's rules for names")
		found, err = validate.PublishedSchemas(command.Context(), config, documents)
	}
	f.Schemas = append(f.Schemas, found...)
	return err
}
